//! Hides secrets in text that is about to be shown or stored in a log.

use std::borrow::Cow;
use std::sync::{PoisonError, RwLock};

use serde_json::Value;

pub const HIDDEN: &str = "[hidden]";

/// Hiding `1` or `true` wherever they occur would garble a log and protect nothing.
const SHORTEST_DECLARED: usize = 6;
const SHORTEST_STORED: usize = 3;

/// The secret values of one server. It only grows, so that a rotated token stays hidden.
#[derive(Default)]
pub struct Redactor {
    longest_first: RwLock<Vec<String>>,
}

impl Redactor {
    /// A value from a manifest's `env`, `headers` or URL query.
    pub fn hide_declared(&self, value: &str) {
        self.hide(value, SHORTEST_DECLARED);
    }

    /// What [`arguments`] hides of a command's arguments.
    pub fn hide_arguments(&self, given: &[String]) {
        for (argument, shown) in given.iter().zip(arguments(given.to_vec())) {
            if is_shell_line(argument) {
                shell_line(argument, |secret| self.hide_declared(secret));
            } else if let Some(at) = shown.find(HIDDEN) {
                self.hide_declared(argument.get(at..).unwrap_or(argument));
            }
        }
    }

    /// A value that the user gave as a secret.
    pub fn hide_secret(&self, value: &str) {
        self.hide(value, SHORTEST_STORED);
    }

    fn hide(&self, value: &str, shortest: usize) {
        let quoted = Value::from(value).to_string();
        let encoded: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
        let token = value
            .split_once(' ')
            .filter(|(scheme, _)| is_auth_scheme(scheme))
            .map(|(_, token)| token);
        // Logs are kept by line, so each line of a key file must be known on its own.
        let forms = [value, &quoted[1..quoted.len() - 1], &encoded]
            .into_iter()
            .chain(token)
            .chain(value.lines());
        let mut known = self
            .longest_first
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        for form in forms.map(str::trim).filter(|form| form.len() >= shortest) {
            if let Err(at) =
                known.binary_search_by(|other| (form.len(), form).cmp(&(other.len(), other)))
            {
                known.insert(at, form.to_owned());
            }
        }
    }

    pub fn apply<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for secret in self
            .longest_first
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
        {
            if text.contains(secret.as_str()) {
                text = Cow::Owned(text.replace(secret.as_str(), HIDDEN));
            }
        }
        text
    }

    pub fn finds_secret(&self, text: &str) -> bool {
        matches!(self.apply(text), Cow::Owned(_))
    }

    /// Redacts, then cuts to `limit` bytes, so that the cut cannot leave half a secret.
    pub fn apply_clipped(&self, text: &str, limit: usize) -> String {
        crate::base::text::clip(&self.apply(text), limit).into_owned()
    }

    pub fn apply_to_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(redacted) = self.apply(text) {
                    *text = redacted;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply_to_json(item)),
            Value::Object(members) => members
                .values_mut()
                .for_each(|member| self.apply_to_json(member)),
            _ => {}
        }
    }
}

fn is_auth_scheme(word: &str) -> bool {
    ["bearer", "basic", "token"]
        .iter()
        .any(|scheme| word.eq_ignore_ascii_case(scheme))
}

/// A URL, valid or not, without its query or user information.
pub fn url(url: &str) -> String {
    let (base, query) = url
        .split_once('?')
        .map_or((url, String::new()), |(base, _)| {
            (base, format!("?{HIDDEN}"))
        });
    match user_information(base) {
        Some(user) => format!(
            "{}{HIDDEN}{}{query}",
            &base[..user.start],
            &base[user.end..]
        ),
        None => format!("{base}{query}"),
    }
}

/// Where `user:password` stands in a URL.
pub fn user_information(url: &str) -> Option<std::ops::Range<usize>> {
    let start = url.find("://")? + 3;
    let authority = url[start..].split(['/', '?']).next()?;
    Some(start..start + authority.rfind('@')?)
}

/// Whether a variable, header or flag of this name usually carries a credential.
pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('-', "_");
    let words = [
        "token",
        "secret",
        "password",
        "passwd",
        "apikey",
        "api_key",
        "access_key",
        "private_key",
    ];
    let endings = [
        "_file", "_path", "_dir", "_url", "_env", "_var", "tokens", "_limit",
    ];
    (words.iter().any(|word| name.contains(word))
        || name.ends_with("authorization")
        || name == "cookie")
        && !endings.iter().any(|ending| name.ends_with(ending))
}

/// A command's arguments, without the values of credential flags or the secret parts of URLs.
pub fn arguments(arguments: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut follows_flag = false;
    let hide = |argument: String| {
        let was_after_flag = std::mem::take(&mut follows_flag) && !argument.starts_with('-');
        match argument.find(['=', ':']) {
            _ if is_shell_line(&argument) => shell_line(&argument, |_| {}),
            _ if was_after_flag && !argument.starts_with("${") => HIDDEN.to_owned(),
            Some(at) if names_a_credential(&argument[..at]) => {
                format!("{}{HIDDEN}", &argument[..=at])
            }
            _ if argument.contains("://") => url(&argument),
            _ => {
                follows_flag = argument.starts_with('-') && names_a_credential(&argument);
                argument
            }
        }
    };
    arguments.into_iter().map(hide).collect()
}

fn is_shell_line(argument: &str) -> bool {
    argument.contains([';', '|', '`', '(', '\n'])
        || argument.contains("&&")
        || argument.split(' ').count() > 3
}

/// Hides single words only, so that what would run cannot hide behind a credential's name.
fn shell_line(line: &str, mut on_secret: impl FnMut(&str)) -> String {
    let ends_word = |c: char| !c.is_alphanumeric() && !"._~%+-/".contains(c);
    let (mut shown, mut before_name, mut name, mut after_name) = (String::new(), "", "", "");
    for piece in line.split_inclusive(ends_word) {
        let (word, end) = piece.split_at(piece.trim_end_matches(ends_word).len());
        let is_secret = !word.is_empty()
            && match after_name {
                "=" => names_a_credential(name) || matches!(before_name, "?" | "&"),
                " " if name.starts_with('-') => names_a_credential(name) && !word.starts_with('-'),
                " " => matches!(name, "Bearer" | "Basic"),
                ":" => name.starts_with("//") && end == "@",
                _ => false,
            };
        if is_secret {
            on_secret(word);
        }
        shown.extend([if is_secret { HIDDEN } else { word }, end]);
        // An opening quote stands between a name and its value.
        if !matches!(piece, "'" | "\"") {
            (before_name, name, after_name) = (after_name, word, end);
        }
    }
    shown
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

    #[test]
    fn urls_and_arguments_lose_their_credentials() {
        assert_eq!(
            url("https://me:pw@host/mcp?key=1"),
            "https://[hidden]@host/mcp?[hidden]"
        );
        let shown = arguments(
            [
                "--api-key",
                "k1",
                "--token=k2",
                "Authorization: k3",
                "--port",
                "1",
            ]
            .map(String::from),
        );
        assert_eq!(
            shown,
            [
                "--api-key",
                "[hidden]",
                "--token=[hidden]",
                "Authorization:[hidden]",
                "--port",
                "1"
            ]
        );
    }

    #[test]
    fn a_shell_line_loses_its_credentials_and_none_of_its_commands() {
        let line = "TOKEN='k1' a --api-key k2 pg://me:k3@db/x?a=k4&b=k5&b; c -H \"Bearer k6\" --token $(d) PORT=1";
        let expected = (1..=6).fold(line.to_owned(), |line, number| {
            line.replace(&format!("k{number}"), HIDDEN)
        });
        assert_eq!(arguments([line.to_owned()]), [expected]);
    }
}
