//! What may be shown of a server's entry.

use std::collections::BTreeSet;

use crate::model::outline::{Eligibility, ServerRow};
use crate::model::scope::Ruling;
use crate::model::server::{Hole, ServerOrigin, ServerSpec, Tuning};
use crate::sources::formats::entry::ServerEntry;

/// A row that goes by the entry and its settings alone, so it is either runnable or invalid.
pub fn new(origin: ServerOrigin, entry: &ServerEntry, tuning: Tuning) -> ServerRow {
    let eligibility = match &entry.spec {
        Ok(_) => Eligibility::Runnable,
        Err(reason) => Eligibility::Invalid(reason.clone()),
    };

    let spec = entry.spec.as_ref().ok();
    ServerRow {
        id: origin.server_id(&entry.key),
        origin,
        key: entry.key.clone(),
        transport: entry.transport,
        eligibility,
        ruling: Ruling::Everywhere,
        file: entry.file.clone(),
        line: entry.line,
        endpoint: spec.map(ServerSpec::describe),
        setting_names: spec.map(setting_names).unwrap_or_default(),
        optional_variables: spec.map(optional_variables).unwrap_or_default(),
        read_variables: spec.map(read_variables).unwrap_or_default(),
        uses_project: spec.is_some_and(ServerSpec::uses_project),
        tuning,
        credentials: None,
        withheld: None,
        earlier_secrets: None,
        headers_helper: None,
        agent_item: None,
    }
}

/// The names of the variables or headers that the entry sets.
fn setting_names(spec: &ServerSpec) -> Vec<String> {
    let mut names = Vec::new();
    for (name, _) in spec.settings() {
        names.push(name.clone());
    }
    names
}

fn optional_variables(spec: &ServerSpec) -> Vec<String> {
    let names = spec.optional_variables();
    names.into_iter().map(str::to_owned).collect()
}

fn read_variables(spec: &ServerSpec) -> Vec<String> {
    let names = spec.holes().filter_map(|hole| match hole {
        Hole::Variable(variable) => Some(variable.name.clone()),
        Hole::File { path, .. } => Some(path.display().to_string()),
        Hole::Home | Hole::Project { .. } => None,
    });
    BTreeSet::from_iter(names).into_iter().collect()
}
