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

/// A URL, valid or not, with its query and user information hidden.
pub fn url(url: &str) -> String {
    let query_start = url.find('?');
    let base = &url[..query_start.unwrap_or(url.len())];

    let mut redacted = base.to_owned();
    if let Some(user_information) = user_information(base) {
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
    fn a_url_loses_its_credentials() {
        assert_eq!(
            url("https://me:pw@host/mcp?key=1"),
            "https://[hidden]@host/mcp?[hidden]"
        );
    }
}
