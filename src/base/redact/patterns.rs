//! Recognises the names and the parts of a URL that usually carry a credential.

use std::ops::Range;

use super::HIDDEN;

const CREDENTIAL_WORDS: [&str; 8] = [
    "token",
    "secret",
    "password",
    "passwd",
    "apikey",
    "api_key",
    "access_key",
    "private_key",
];

/// Names such as `TOKEN_FILE` and `MAX_TOKENS` hold a location or a number, not a credential.
const HARMLESS_SUFFIXES: [&str; 8] = [
    "_file", "_path", "_dir", "_url", "_env", "_var", "tokens", "_limit",
];

/// How some well-known services' tokens start.
const TOKEN_PREFIXES: [&str; 7] = ["sk-", "sk_", "ghp_", "github_pat_", "glpat-", "xox", "AIza"];

const MIN_TOKEN_LENGTH: usize = 20;

/// Whether an argument or a part of a URL's path is a token by its looks alone.
pub fn looks_like_token(word: &str) -> bool {
    let is_in_token = |c: char| c.is_ascii_alphanumeric() || "-_=".contains(c);
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    if word.len() < MIN_TOKEN_LENGTH || !word.chars().all(is_in_token) || !has_digit(word) {
        return false;
    }

    let is_random = |run: &str| {
        let has_both_cases = run.contains(char::is_uppercase) && run.contains(char::is_lowercase);
        run.len() >= MIN_TOKEN_LENGTH && has_both_cases && has_digit(run)
    };
    let has_prefix = TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
    has_prefix || word.split(['-', '_', '=']).any(is_random)
}

/// Whether a variable, header or flag of this name usually carries a credential.
pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('-', "_");

    let has_credential_word = CREDENTIAL_WORDS.iter().any(|word| name.contains(word));
    let is_credential_header = name.ends_with("authorization") || name == "cookie";
    if !has_credential_word && !is_credential_header {
        return false;
    }

    !HARMLESS_SUFFIXES
        .iter()
        .any(|suffix| name.ends_with(suffix))
}

/// A URL, valid or not, with its query, its user information and any token in its path hidden.
pub fn url(url: &str) -> String {
    let query_start = url.find('?');
    let base = &url[..query_start.unwrap_or(url.len())];

    let shown = |part| if looks_like_token(part) { HIDDEN } else { part };
    let mut redacted = Vec::from_iter(base.split('/').map(shown)).join("/");
    if let Some(user_information) = user_information(&redacted) {
        redacted.replace_range(user_information, HIDDEN);
    }
    if query_start.is_some() {
        redacted.push('?');
        redacted.push_str(HIDDEN);
    }

    redacted
}

/// The byte range of `user:password` in a URL.
pub fn user_information(url: &str) -> Option<Range<usize>> {
    let start = url.find("://")? + "://".len();
    let authority = url[start..].split(['/', '?']).next()?;
    let length = authority.rfind('@')?;
    Some(start..start + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_known_by_its_looks_and_a_name_is_not_one() {
        assert!(looks_like_token("sk-ant-api03-abc-def-ghi"));
        assert!(looks_like_token("0aB1cD2eF3gH4iJ5kL6mN7"));

        for name in [
            "mcp-server-sequential-thinking2",
            "sk-learn-model-server-for-mcp",
            "8f001ae99ab09fa973cb7fda30c67fc5cb477a01",
            "/home/me/Projects2024AndEarlierOnes",
        ] {
            assert!(!looks_like_token(name), "{name}");
        }
    }

    #[test]
    fn a_url_loses_its_credentials() {
        assert_eq!(
            url("https://me:pw@host/mcp?key=1"),
            "https://[hidden]@host/mcp?[hidden]"
        );
        assert_eq!(
            url("https://host/s/Zjk4NmE3YjEtYzQ1Ni00ZDIyOGFiYw/mcp"),
            "https://host/s/[hidden]/mcp"
        );
    }
}
