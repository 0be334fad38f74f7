//! Remembers a server's secret values, and hides them wherever they turn up.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::{PoisonError, RwLock};

use serde_json::Value;
use url::form_urlencoded;

use super::{HIDDEN, command};
use crate::base::text;

/// Hiding `1` or `true` wherever they occur would garble a log and protect nothing.
const MIN_DECLARED_BYTES: usize = 6;

/// Lower, because the user has said that the value is a secret.
const MIN_SECRET_BYTES: usize = 3;

const AUTH_SCHEMES: [&str; 3] = ["bearer", "basic", "token"];

/// The secret values of one server. It only grows, so that a rotated token stays hidden.
#[derive(Default)]
pub struct Redactor {
    /// Longest first, so that a secret that contains another is hidden whole.
    secrets: RwLock<Vec<String>>,
}

impl Redactor {
    /// Remembers a value from a manifest's `env`, `headers` or URL query.
    pub fn hide_declared(&self, value: &str) {
        self.remember(value, MIN_DECLARED_BYTES);
    }

    /// Remembers what [`arguments`](super::arguments) hides of a command's arguments.
    pub fn hide_arguments(&self, arguments: &[String]) {
        let redacted_arguments = command::arguments(arguments.to_vec());

        for (argument, redacted) in arguments.iter().zip(redacted_arguments) {
            if command::is_shell_line(argument) {
                command::redact_shell_line(argument, |secret| self.hide_declared(secret));
            } else if let Some(secret_start) = redacted.find(HIDDEN) {
                let secret = argument.get(secret_start..).unwrap_or(argument);
                self.hide_declared(secret);
            }
        }
    }

    /// Remembers a value that the user gave as a secret.
    pub fn hide_secret(&self, value: &str) {
        self.remember(value, MIN_SECRET_BYTES);
    }

    /// Remembers each form in which a server might print `value`.
    fn remember(&self, value: &str, min_bytes: usize) {
        let json = Value::from(value).to_string();
        let json_escaped = &json[1..json.len() - 1];
        let url_encoded: String = form_urlencoded::byte_serialize(value.as_bytes()).collect();

        let mut forms = vec![value, json_escaped, &url_encoded];
        if let Some(token) = strip_auth_scheme(value) {
            forms.push(token);
        }
        // Logs are kept by line, so each line of a key file must be known on its own.
        forms.extend(value.lines());

        let mut secrets = self.secrets.write().unwrap_or_else(PoisonError::into_inner);
        for form in forms {
            let form = form.trim();
            if form.len() < min_bytes {
                continue;
            }

            if let Err(index) = secrets.binary_search_by(|known| longest_first(known, form)) {
                secrets.insert(index, form.to_owned());
            }
        }
    }

    /// `text` with each known secret hidden. It is borrowed when there was none.
    pub fn apply<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let secrets = self.secrets.read().unwrap_or_else(PoisonError::into_inner);

        let mut text = Cow::Borrowed(text);
        for secret in secrets.iter() {
            if text.contains(secret.as_str()) {
                text = Cow::Owned(text.replace(secret.as_str(), HIDDEN));
            }
        }

        text
    }

    /// The known secrets that `text` holds, longest first.
    pub fn secrets_in(&self, text: &str) -> Vec<String> {
        let secrets = self.secrets.read().unwrap_or_else(PoisonError::into_inner);
        let found = secrets.iter().filter(|secret| text.contains(*secret));
        found.cloned().collect()
    }

    pub fn finds_secret(&self, text: &str) -> bool {
        matches!(self.apply(text), Cow::Owned(_))
    }

    /// Redacts, then cuts to `limit` bytes, so that the cut cannot leave half a secret.
    pub fn apply_clipped(&self, text: &str, limit: usize) -> String {
        let redacted = self.apply(text);
        text::clip(&redacted, limit).into_owned()
    }

    /// Redacts each string value in place. Keys are left alone.
    pub fn apply_to_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(redacted) = self.apply(text) {
                    *text = redacted;
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.apply_to_json(item);
                }
            }
            Value::Object(members) => {
                for member in members.values_mut() {
                    self.apply_to_json(member);
                }
            }
            _ => {}
        }
    }
}

/// Equal lengths are ordered by content, so that a binary search finds a duplicate.
fn longest_first(left: &str, right: &str) -> Ordering {
    let by_length = right.len().cmp(&left.len());
    by_length.then_with(|| right.cmp(left))
}

/// The `abc` of `Bearer abc`.
fn strip_auth_scheme(value: &str) -> Option<&str> {
    let (scheme, token) = value.split_once(' ')?;
    let is_auth_scheme = AUTH_SCHEMES
        .iter()
        .any(|known| scheme.eq_ignore_ascii_case(known));
    is_auth_scheme.then_some(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_bare_escaped_and_without_its_scheme() {
        let redactor = Redactor::default();
        redactor.hide_declared("Bearer se\"cret-1");
        redactor.hide_declared("true");

        assert_eq!(
            redactor.apply(r#"se"cret-1 "Bearer se\"cret-1" true"#),
            r#"[hidden] "[hidden]" true"#
        );
    }

    #[test]
    fn a_cut_leaves_no_part_of_a_secret() {
        let redactor = Redactor::default();
        redactor.hide_secret("0123456789abcdef");

        assert_eq!(
            redactor.apply_clipped("key 0123456789abcdef and more", 15),
            "key [hidden]…"
        );
    }
}
