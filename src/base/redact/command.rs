//! Hides the credentials in a command's arguments.

use super::{HIDDEN, looks_like_token, names_a_credential, url};

/// A command's arguments, with the values of credential flags and the secret parts of URLs hidden.
pub fn arguments(arguments: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut redacted = Vec::new();
    let mut follows_credential_flag = false;

    for argument in arguments {
        let is_credential = follows_credential_flag && is_literal_value(&argument);
        follows_credential_flag = false;

        if is_shell_line(&argument) {
            redacted.push(redact_shell_line(&argument, |_| {}));
        } else if is_credential {
            redacted.push(HIDDEN.to_owned());
        } else if let Some(prefix) = credential_prefix(&argument) {
            redacted.push(format!("{prefix}{HIDDEN}"));
        } else if looks_like_token(&argument) {
            redacted.push(HIDDEN.to_owned());
        } else if argument.contains("://") {
            redacted.push(url(&argument));
        } else {
            follows_credential_flag = argument.starts_with('-') && names_a_credential(&argument);
            redacted.push(argument);
        }
    }

    redacted
}

/// A shell's script on one line, with its credentials hidden. A line break stays visible, or what
/// follows a comment would seem to be part of it.
pub fn script(script: &str) -> String {
    redact_shell_line(script, |_| {}).replace('\n', " ↵ ")
}

/// Whether an argument is neither another flag nor a placeholder such as `${TOKEN}`.
fn is_literal_value(argument: &str) -> bool {
    !argument.starts_with('-') && !argument.starts_with("${")
}

/// The `--token=` of `--token=value`, or the `Authorization:` of `Authorization: value`.
fn credential_prefix(argument: &str) -> Option<&str> {
    let separator = argument.find(['=', ':'])?;
    let name = &argument[..separator];
    names_a_credential(name).then_some(&argument[..=separator])
}

/// Whether an argument looks like a whole script, such as the one after `sh -c`.
pub(super) fn is_shell_line(argument: &str) -> bool {
    argument.contains([';', '|', '`', '(', '\n'])
        || argument.contains("&&")
        || argument.split(' ').count() > 3
}

/// Hides the credentials in a script, and passes each of them to `on_secret`.
///
/// Only single words are hidden, so that a command cannot hide behind a credential's name.
pub(super) fn redact_shell_line(line: &str, mut on_secret: impl FnMut(&str)) -> String {
    let mut redacted = String::new();
    let mut previous = ShellWord::default();

    for piece in line.split_inclusive(is_delimiter) {
        let text = piece.trim_end_matches(is_delimiter);
        let word = ShellWord {
            before: previous.after,
            text,
            after: &piece[text.len()..],
        };

        if word.is_secret_after(&previous) {
            on_secret(word.text);
            redacted.push_str(HIDDEN);
        } else {
            redacted.push_str(word.text);
        }
        redacted.push_str(word.after);

        // An opening quote must not separate a name from its value, as in `TOKEN='value'`.
        let is_opening_quote = matches!(piece, "'" | "\"");
        if !is_opening_quote {
            previous = word;
        }
    }

    redacted
}

fn is_delimiter(c: char) -> bool {
    !c.is_alphanumeric() && !"._~%+-/".contains(c)
}

/// A word of a script, with the delimiter on each side of it.
#[derive(Default)]
struct ShellWord<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

impl ShellWord<'_> {
    fn is_secret_after(&self, previous: &Self) -> bool {
        if self.text.is_empty() {
            return false;
        }

        let name = previous.text;
        match self.before {
            // `TOKEN=secret`, or any value in a URL's query.
            "=" => names_a_credential(name) || matches!(previous.before, "?" | "&"),
            // `--token secret`
            " " if name.starts_with('-') => names_a_credential(name) && !self.text.starts_with('-'),
            // `Bearer secret`
            " " => matches!(name, "Bearer" | "Basic"),
            // `scheme://user:secret@host`
            ":" => name.starts_with("//") && self.after == "@",
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_lose_their_credentials() {
        let given = [
            "--api-key",
            "k1",
            "--token=k2",
            "Authorization: k3",
            "--port",
            "1",
        ];
        let expected = [
            "--api-key",
            "[hidden]",
            "--token=[hidden]",
            "Authorization:[hidden]",
            "--port",
            "1",
        ];

        assert_eq!(arguments(given.map(String::from)), expected);
    }

    #[test]
    fn a_shell_line_loses_its_credentials_and_none_of_its_commands() {
        let line = "TOKEN='k1' a --api-key k2 pg://me:k3@db/x?a=k4&b=k5&b; \
                    c -H \"Bearer k6\" --token $(d) PORT=1";

        let mut expected = line.to_owned();
        for secret in ["k1", "k2", "k3", "k4", "k5", "k6"] {
            expected = expected.replace(secret, HIDDEN);
        }

        assert_eq!(arguments([line.to_owned()]), [expected]);
    }
}
