//! Masks the values in a JSON text that may be secret, and its comments, so that its lines can be
//! quoted.
//!
//! It works on broken JSON too, and keeps every byte offset.

use std::iter;

use crate::base::{redact, text};

/// Every value under one of these keys is masked.
const SECRET_SECTIONS: [&str; 5] = ["env", "headers", "http_headers", "auth", "oauth"];

/// Bounds the cost of comparing a key with the sections' names.
const MAX_COMPARED_KEY_BYTES: usize = 32;

/// `text` with a `*` for each byte that may be part of a secret.
pub fn secrets(text: &str) -> String {
    let mut masker = Masker::default();
    while let Some(first) = text[masker.masked.len()..].chars().next() {
        masker.take_token(&text[masker.masked.len()..], first);
    }
    masker.masked
}

#[derive(Default)]
struct Masker {
    /// As long as the part of the text that has been read.
    masked: String,

    open_brackets: Vec<Bracket>,

    /// Whether the last key or flag announced a secret.
    next_is_secret: bool,

    follows_colon: bool,
}

struct Bracket {
    is_object: bool,
    holds_secrets: bool,
}

impl Masker {
    /// Appends the token at the start of `rest`.
    fn take_token(&mut self, rest: &str, first: char) {
        if let Some(length) = comment_length(rest) {
            push_masked_comment(&mut self.masked, &rest[..length]);
        } else if first.is_whitespace() {
            self.masked.push(first);
        } else if is_delimiter(first) {
            self.take_punctuation(first);
        } else {
            self.take_key_or_value(rest, first);
        }
    }

    fn take_punctuation(&mut self, mark: char) {
        match mark {
            '{' | '[' => {
                self.open_brackets.push(Bracket {
                    is_object: mark == '{',
                    holds_secrets: self.expects_secret(),
                });
                self.next_is_secret = false;
            }
            '}' | ']' => {
                self.open_brackets.pop();
                self.next_is_secret = false;
            }
            _ => {}
        }

        self.follows_colon = mark == ':';
        self.masked.push(mark);
    }

    fn take_key_or_value(&mut self, rest: &str, first: char) {
        let (token, after) = rest.split_at(token_length(rest, first));
        let unquoted = token.trim_matches(['"', '\'']);

        let is_in_list = self
            .open_brackets
            .last()
            .is_some_and(|open| !open.is_object);
        let is_value_due = self.follows_colon || is_in_list;
        let is_secret_due = is_value_due && self.expects_secret();
        self.follows_colon = false;

        // A colon follows a key, but may also be part of a secret that has no quotes.
        if starts_with_colon(after) && !is_secret_due {
            self.next_is_secret = is_secret_key(unquoted);
            self.masked.push_str(token);
            return;
        }

        if self.expects_secret() {
            push_masked(&mut self.masked, &rest[..secret_length(rest, token)], 0);
        } else {
            push_masked(&mut self.masked, token, secret_suffix_start(token));
        }

        let is_key_without_colon = !is_value_due && is_secret_key(unquoted);
        self.next_is_secret = is_key_without_colon || is_credential_flag(unquoted);
    }

    fn expects_secret(&self) -> bool {
        let innermost = self.open_brackets.last();
        self.next_is_secret || innermost.is_some_and(|open| open.holds_secrets)
    }
}

fn is_delimiter(c: char) -> bool {
    c.is_whitespace() || "{}[]:,".contains(c)
}

fn starts_with_colon(text: &str) -> bool {
    text.trim_start().starts_with(':')
}

/// The length of the comment at the start of `text`. One that is never closed takes all the rest.
fn comment_length(text: &str) -> Option<usize> {
    if let Some(body) = text.strip_prefix("/*") {
        let after = body.split_once("*/").map_or("", |(_, after)| after);
        return Some(text.len() - after.len());
    }

    let is_line_comment = text.starts_with("//") || text.starts_with('#');
    is_line_comment.then(|| text.find(['\n', '\r']).unwrap_or(text.len()))
}

fn starts_with_slash_comment(text: &str) -> bool {
    text.starts_with("//") || text.starts_with("/*")
}

/// Any comment may hold a secret, such as the key that was in use before.
fn push_masked_comment(masked: &mut String, comment: &str) {
    let marker_length = if comment.starts_with('#') { 1 } else { 2 };
    let (marker, body) = comment.split_at(marker_length);

    masked.push_str(marker);
    for byte in body.bytes() {
        masked.push(if byte == b'\n' { '\n' } else { '*' });
    }
}

/// The length of the string or bare word at the start of `text`.
fn token_length(text: &str, first: char) -> usize {
    if matches!(first, '"' | '\'') {
        return string_length(text, first);
    }

    let mut later_chars = text.char_indices().skip(1);
    later_chars
        .find(|&(offset, c)| is_delimiter(c) || starts_with_slash_comment(&text[offset..]))
        .map_or(text.len(), |(offset, _)| offset)
}

/// The length of the secret that starts with `token`, at the start of `text`.
///
/// Without proper quotes a secret may hold any delimiter, so it lasts until its line or a comment
/// ends it, or a comma leads on to something quoted.
fn secret_length(text: &str, token: &str) -> usize {
    let is_separator = |c: char| matches!(c, ' ' | '\t' | ',' | '}' | ']');

    let mut rest = &text[token.len()..];
    let is_whole_string = token.starts_with('"') && rest.trim_start().starts_with([',', '}', ']']);
    if is_whole_string {
        return token.len();
    }

    loop {
        let after_separators = rest.trim_start_matches(is_separator);
        let separators = &rest[..rest.len() - after_separators.len()];

        let mut chars = after_separators.chars();
        let has_ended = match chars.next() {
            None | Some('\n' | '\r') => true,
            Some('"') => separators.contains(','),
            Some(_) => starts_with_slash_comment(after_separators),
        };
        if has_ended {
            return text.len() - rest.len();
        }
        rest = chars.as_str();
    }
}

/// The length of a string with its quotes. One that is never closed ends with its line.
fn string_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    for (offset, c) in text.char_indices().skip(1) {
        if c == '\n' {
            return offset;
        }
        if c == quote && !is_escaped {
            return offset + 1;
        }
        is_escaped = c == '\\' && !is_escaped;
    }

    text.len()
}

fn is_secret_key(key: &str) -> bool {
    resembles_secret_section(key) || redact::names_a_credential(key)
}

/// A near miss counts too, because a misspelt key is just what a diagnostic will quote.
fn resembles_secret_section(key: &str) -> bool {
    let key = text::clip(key, MAX_COMPARED_KEY_BYTES).to_lowercase();
    if key == "author" {
        return false;
    }

    SECRET_SECTIONS
        .iter()
        .any(|section| key.starts_with(section) || strsim::osa_distance(&key, section) <= 1)
}

/// Whether this is a flag such as `--token`, whose value is the next argument.
fn is_credential_flag(value: &str) -> bool {
    value.starts_with('-') && !value.contains('=') && redact::names_a_credential(value)
}

/// Where the secret starts in `--token=secret` or `https://host/?secret`; otherwise the end.
fn secret_suffix_start(token: &str) -> usize {
    if let Some(separator) = token.find(['=', ':'])
        && redact::names_a_credential(&token[..separator])
    {
        return separator + 1;
    }

    if let Some(question_mark) = token.find('?')
        && token.contains("://")
    {
        return question_mark + 1;
    }

    token.len()
}

/// Appends a value, masking it from `secret_start` on, and masking a URL's user information.
fn push_masked(masked: &mut String, token: &str, secret_start: usize) {
    let user_information = redact::user_information(token).unwrap_or(0..0);

    for (offset, c) in token.char_indices() {
        let is_enclosing_quote = c == '"' && (offset == 0 || offset == token.len() - 1);
        let is_secret = offset >= secret_start || user_information.contains(&offset);

        if is_secret && !is_enclosing_quote {
            masked.extend(iter::repeat_n('*', c.len_utf8()));
        } else {
            masked.push(c);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BROKEN_JSON: &str =
        r#"{"env":{"A":"é\"x",B:bare},"url":"https://u:p@h/?k=v","args":["--token","t","x"],}"#;

    #[test]
    fn values_that_may_be_secret_are_masked_in_place() {
        assert_eq!(
            secrets(BROKEN_JSON),
            r#"{"env":{"A":"*****",B:****},"url":"https://***@h/?***","args":["--token","*","x"],}"#
        );
    }

    #[test]
    fn a_secret_without_proper_quotes_is_masked_to_its_end() {
        let cases = [
            (r#"{"token": abc:def}"#, r#"{"token": *******}"#),
            (
                r#"{"token": a b,c}d, "x": 1}"#,
                r#"{"token": *******, "x": 1}"#,
            ),
            (r#"{"token": "ab"cd"}"#, r#"{"token": "*****"}"#),
            (r#"{"token" = "abc"}"#, r#"{"token" ******"}"#),
            (r#"{"env": {"A": u:p@h}}"#, r#"{"env": {"A": *****}}"#),
            (r#"["--token", a:b, "x"]"#, r#"["--token", ***, "x"]"#),
        ];

        for (text, masked) in cases {
            assert_eq!(secrets(text), masked);
        }
    }

    #[test]
    fn a_comment_is_masked_and_hides_no_key() {
        let cases = [
            ("[1// it's\n,2] # old", "[1//*****\n,2] #****"),
            ("[/* a\nb */ 1]", "[/***\n**** 1]"),
            (r#"{"env"/**/: {"A": "b"}}"#, r#"{"env"/***: {"A": "*"}}"#),
        ];

        for (text, masked) in cases {
            assert_eq!(secrets(text), masked);
        }
    }

    #[test]
    fn a_misspelt_section_is_masked_too() {
        let misspellings = [
            "envs",
            "ENV",
            "evn",
            "environment",
            "Headers",
            "heaers",
            "header",
        ];

        for misspelt in misspellings {
            let masked = secrets(&BROKEN_JSON.replace("env", misspelt));
            assert!(!masked.contains("bare"), "{misspelt}");
        }
    }
}
