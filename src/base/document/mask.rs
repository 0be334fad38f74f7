//! Masks the values in a JSON text that may be secret, so that its lines can be quoted.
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
    let mut masked = String::with_capacity(text.len());

    // For each open bracket, whether what it holds is secret.
    let mut open_brackets: Vec<bool> = Vec::new();
    // Whether the last key or flag announced a secret.
    let mut next_is_secret = false;

    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(token_length(rest, first));
        let unquoted = token.trim_matches(['"', '\'']);
        let is_in_secret_section = open_brackets.last() == Some(&true);
        let is_secret = is_in_secret_section || next_is_secret;

        match first {
            '{' | '[' => {
                open_brackets.push(is_secret);
                next_is_secret = false;
                masked.push(first);
            }
            '}' | ']' => {
                open_brackets.pop();
                next_is_secret = false;
                masked.push(first);
            }
            _ if is_delimiter(first) => masked.push(first),
            // Any other token is a key if a colon follows it, and otherwise a value.
            _ if starts_with_colon(after) => {
                next_is_secret = is_secret_key(unquoted);
                masked.push_str(token);
            }
            _ => {
                let secret_start = if is_secret {
                    0
                } else {
                    secret_suffix_start(token)
                };
                push_masked(&mut masked, token, secret_start);
                next_is_secret = is_credential_flag(unquoted);
            }
        }

        rest = after;
    }

    masked
}

fn is_delimiter(c: char) -> bool {
    c.is_whitespace() || "{}[]:,".contains(c)
}

fn starts_with_colon(text: &str) -> bool {
    text.trim_start_matches([' ', '\t']).starts_with(':')
}

/// The length of the delimiter, string or bare word at the start of `text`.
fn token_length(text: &str, first: char) -> usize {
    match first {
        '"' | '\'' => string_length(text, first),
        _ if is_delimiter(first) => first.len_utf8(),
        _ => text.find(is_delimiter).unwrap_or(text.len()),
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
