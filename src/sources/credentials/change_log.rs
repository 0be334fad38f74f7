//! Logs changes of credentials by server and name. No value is ever logged.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::credentials::{CredentialSummary, SecretStore, Secrets, ServerIdentity};

pub fn log_changed(owner: &ServerIdentity, store: SecretStore, changes: &[String]) {
    if changes.is_empty() {
        return;
    }
    tracing::info!(
        server = %owner.origin.server_id(&owner.key),
        workspace = %owner.workspace.display(),
        ?store,
        ?changes,
        "changed credentials"
    );
}

pub fn log_forgotten(summary: &CredentialSummary) {
    let owner = &summary.binding.owner;
    tracing::info!(
        server = %owner.origin.server_id(&owner.key),
        workspace = %owner.workspace.display(),
        names = summary.describe(),
        "forgot credentials"
    );
}

/// One phrase for each secret that differs, such as "set variable API_KEY".
pub fn differences(old: &Secrets, new: &Secrets) -> Vec<String> {
    let mut changes = map_differences("variable", &old.variables, &new.variables);
    changes.extend(map_differences("header", &old.headers, &new.headers));

    if let Some(verb) = change_verb(old.client_secret.as_ref(), new.client_secret.as_ref()) {
        changes.push(format!("{verb} client secret"));
    }
    if let Some(verb) = change_verb(access_token(old), access_token(new)) {
        changes.push(format!("{verb} sign-in"));
    }
    changes
}

fn map_differences(
    kind: &str,
    old: &BTreeMap<String, String>,
    new: &BTreeMap<String, String>,
) -> Vec<String> {
    let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();

    let mut changes = Vec::new();
    for name in names {
        if let Some(verb) = change_verb(old.get(name), new.get(name)) {
            changes.push(format!("{verb} {kind} {name}"));
        }
    }
    changes
}

fn change_verb(old: Option<&String>, new: Option<&String>) -> Option<&'static str> {
    match (old, new) {
        (None, Some(_)) => Some("set"),
        (Some(_), None) => Some("removed"),
        (Some(old), Some(new)) if old != new => Some("replaced"),
        _ => None,
    }
}

fn access_token(secrets: &Secrets) -> Option<&String> {
    let grant = secrets.grant.as_ref()?;
    Some(&grant.tokens.access_token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_described_by_names_and_never_by_values() {
        let mut old = Secrets::default();
        old.variables.insert("KEPT".into(), "value-1".into());
        old.variables.insert("TOKEN".into(), "value-2".into());
        old.headers.insert("x-key".into(), "value-3".into());

        let mut new = old.clone();
        new.variables.insert("TOKEN".into(), "value-4".into());
        new.headers.clear();
        new.client_secret = Some("value-5".into());

        let expected = [
            "replaced variable TOKEN",
            "removed header x-key",
            "set client secret",
        ];
        assert_eq!(differences(&old, &new), expected);
    }
}
