//! Warns of a credential that is written out in a plugin's files.

use super::Scope;
use crate::base::diagnostic::Code;
use crate::base::document::{Member, Report};
use crate::base::redact;
use crate::model::server::Template;

/// How the tokens of well-known services start.
const TOKEN_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "ghp_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AKIA",
    "eyJ",
];

/// The shortest value that counts as a credential because of its prefix.
const MIN_PREFIXED_LENGTH: usize = 20;

/// The shortest value that counts as a credential because of its variable's or header's name.
const MIN_NAMED_LENGTH: usize = 6;

/// Warns when a plugin ships what looks like a real credential as the value of `member`.
pub fn warn_if_literal(
    report: &mut Report<'_>,
    member: &Member,
    value: &Template,
    scope: &Scope<'_>,
) {
    if scope.dialect.is_own() {
        return;
    }
    let Some(value) = value.as_literal() else {
        return;
    };

    let name = &member.key;
    if looks_like_credential(name, value) {
        let message = format!(
            "`{name}` looks like a credential, and everyone who gets the plugin can read it"
        );
        let help = "remove it; users give their own with `plugdeck secret set`";
        report.warn(Code::LiteralCredential, member.value.offset, message, help);
    }
}

fn looks_like_credential(name: &str, value: &str) -> bool {
    if value.contains("${") {
        return false;
    }

    // The last word, since a header's value may start with a scheme such as `Bearer`.
    let token = value.rsplit(' ').next().unwrap_or_default();
    let has_known_prefix = TOKEN_PREFIXES
        .iter()
        .any(|prefix| token.starts_with(prefix));
    if has_known_prefix && token.len() >= MIN_PREFIXED_LENGTH {
        return true;
    }

    let is_path = token.starts_with('/');
    redact::names_a_credential(name) && token.len() >= MIN_NAMED_LENGTH && !is_path
}
