//! Masks the values in a JSON text that may be secret, so that its lines can be quoted.
//!
//! It works on broken JSON too, and keeps every byte offset.

use crate::base::redact;

const SECRET_SECTIONS: [&str; 5] = ["env", "headers", "http_headers", "auth", "oauth"];

pub fn secrets(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    // For each open bracket, whether what it holds is secret.
    let mut sections: Vec<bool> = Vec::new();
    let mut next_is_secret = false;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let in_secret = sections.last().copied().unwrap_or(false);
        let (token, after) = rest.split_at(token_length(rest, first));
        let word = token.trim_matches(['"', '\'']);
        match first {
            '{' | '[' => {
                sections.push(in_secret || std::mem::take(&mut next_is_secret));
                masked.push(first);
            }
            '}' | ']' => {
                sections.pop();
                next_is_secret = false;
                masked.push(first);
            }
            ':' | ',' => masked.push(first),
            _ if first.is_whitespace() => masked.push(first),
            _ if after.trim_start_matches([' ', '\t']).starts_with(':') => {
                next_is_secret = opens_secrets(word) || redact::names_a_credential(word);
                masked.push_str(token);
            }
            _ => {
                let is_secret = in_secret || next_is_secret;
                next_is_secret = word.starts_with('-')
                    && !word.contains('=')
                    && redact::names_a_credential(word);
                push_value(&mut masked, token, is_secret);
            }
        }
        rest = after;
    }
    masked
}

/// A misspelt section is just the kind that gets quoted.
fn opens_secrets(key: &str) -> bool {
    let key = crate::base::text::clip(key, 32).to_lowercase();
    SECRET_SECTIONS
        .iter()
        .any(|section| key.starts_with(section) || strsim::osa_distance(&key, section) <= 1)
        && key != "author"
}

fn token_length(text: &str, first: char) -> usize {
    let is_structure = |c: char| c.is_whitespace() || "{}[]:,".contains(c);
    if is_structure(first) {
        return first.len_utf8();
    }
    if !matches!(first, '"' | '\'') {
        return text.find(is_structure).unwrap_or(text.len());
    }
    let mut escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        match c {
            '\n' => return at,
            c if c == first && !escaped => return at + 1,
            c => escaped = c == '\\' && !escaped,
        }
    }
    text.len()
}

fn push_value(masked: &mut String, token: &str, is_secret: bool) {
    let assigned = token
        .find(['=', ':'])
        .filter(|at| redact::names_a_credential(&token[..*at]));
    let query = token.find('?').filter(|_| token.contains("://"));
    let secret_from = if is_secret {
        0
    } else {
        assigned.or(query).map_or(token.len(), |at| at + 1)
    };
    let user = redact::user_information(token).unwrap_or(0..0);
    for (at, c) in token.char_indices() {
        let is_quote = c == '"' && (at == 0 || at == token.len() - 1);
        if !is_quote && (at >= secret_from || user.contains(&at)) {
            masked.extend(std::iter::repeat_n('*', c.len_utf8()));
        } else {
            masked.push(c);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_that_may_be_secret_are_masked_in_place() {
        let text =
            r#"{"env":{"A":"é\"x",B:bare},"url":"https://u:p@h/?k=v","args":["--token","t","x"],}"#;
        let masked = r#"{"env":{"A":"*****",B:****},"url":"https://***@h/?***","args":["--token","*","x"],}"#;
        assert_eq!(super::secrets(text), masked);
        for misspelt in [
            "envs",
            "ENV",
            "evn",
            "environment",
            "Headers",
            "heaers",
            "header",
        ] {
            assert!(
                !super::secrets(&text.replace("env", misspelt)).contains("bare"),
                "{misspelt}"
            );
        }
    }
}
