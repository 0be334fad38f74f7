//! Decides which stored credentials and host variables a server gets, and which it still lacks.

use std::collections::{BTreeMap, BTreeSet};

use super::Launch;
use crate::base::host::Host;
use crate::model::credentials::{CredentialIndex, CredentialSummary, ServerIdentity};
use crate::model::server::{ServerId, ServerSpec, Template, Tuning, Variable};

/// What is stored for this server, provided that its command or URL is still the same.
pub fn find_credentials(
    index: &CredentialIndex,
    owner: &ServerIdentity,
    spec: &ServerSpec,
) -> Option<CredentialSummary> {
    index
        .of(owner)
        .find(|summary| summary.binding.endpoint == spec.endpoint_digest())
        .cloned()
}

/// For a server without credentials: why it does not get those that the user may expect it to.
pub fn withheld_reason(
    index: &CredentialIndex,
    owner: &ServerIdentity,
    id: &ServerId,
    spec: &ServerSpec,
) -> Option<String> {
    let had_another_endpoint = index.of(owner).next().is_some();
    if had_another_endpoint {
        let endpoint = match spec {
            ServerSpec::Local(_) => "command",
            ServerSpec::Remote(_) => "URL",
        };
        return Some(format!(
            "Its {endpoint} has changed since you gave it credentials, so it gets none of them."
        ));
    }

    let earlier_holder = index
        .in_workspace(&owner.workspace)
        .map(|summary| &summary.binding.owner)
        .find(|other| other.origin.server_id(&other.key) == *id)?;
    Some(format!(
        "The credentials stored under this id were given to a server of {}, so it gets none of \
         them.",
        earlier_holder.origin
    ))
}

/// What was last stored for the server under any command or URL, apart from a sign-in.
pub fn earlier_secrets(
    index: &CredentialIndex,
    owner: &ServerIdentity,
) -> Option<CredentialSummary> {
    let latest = index.of(owner).last()?;
    let has_any =
        !latest.variables.is_empty() || !latest.headers.is_empty() || latest.client_secret;

    has_any.then(|| CredentialSummary {
        signed_in: false,
        ..latest.clone()
    })
}

/// The variables that `passEnv` names and the host has, with their values.
pub fn passed_variables(tuning: &Tuning, host: &Host) -> BTreeMap<String, String> {
    let mut passed = BTreeMap::new();
    for name in &tuning.pass_env {
        if let Some(value) = host.var(name) {
            passed.insert(name.clone(), value.to_owned());
        }
    }
    passed
}

/// The variables that the server requires, and that are not passed, stored or inherited.
pub fn missing_variables(
    launch: &Launch,
    stored: Option<&CredentialSummary>,
    host: &Host,
) -> Vec<String> {
    let has_value = |variable: &Variable| {
        let is_passed = launch.passed.contains_key(&variable.name);
        let is_stored = stored.is_some_and(|summary| summary.variables.contains(&variable.name));
        is_passed || is_stored || variable.inherited_value(host).is_some()
    };

    let mut missing = BTreeSet::from_iter(launch.spec.missing_variables(&has_value));
    for template in awaited_client(&launch.spec, stored) {
        missing.extend(template.missing(&has_value));
    }
    missing.into_iter().map(str::to_owned).collect()
}

/// The parts of the entry's OAuth client that a first sign-in would need.
fn awaited_client<'a>(
    spec: &'a ServerSpec,
    stored: Option<&CredentialSummary>,
) -> Vec<&'a Template> {
    let ServerSpec::Remote(remote) = spec else {
        return Vec::new();
    };
    if stored.is_some_and(|summary| summary.signed_in || !summary.headers.is_empty()) {
        return Vec::new();
    }

    let mut parts = Vec::from_iter(&remote.sign_in.client_id);
    if !stored.is_some_and(|summary| summary.client_secret) {
        parts.extend(&remote.sign_in.client_secret);
    }
    parts
}
