//! The JSON that `list`, `check` and `validate` print. Its keys are public interface.

use std::borrow::Cow;

use serde::Serialize;

use crate::base::diagnostic::Diagnostic;
use crate::model::catalog;
use crate::model::outline::ServerRow;
use crate::model::plugin::{About, Format, State};
use crate::model::server::{Risk, ServerId, Transport};
use crate::model::snapshot::{Snapshot, Word};

#[derive(Serialize)]
pub struct Report<'a> {
    workspace: Cow<'a, str>,
    plugins: Vec<Plugin<'a>>,
    servers: Vec<Server<'a>>,
    diagnostics: &'a [Diagnostic],
    agents: Vec<&'a str>,
}

#[derive(Serialize)]
pub struct Plugin<'a> {
    name: &'a str,
    version: Option<&'a str>,
    description: Option<&'a str>,
    path: Cow<'a, str>,
    format: Option<Format>,
    state: State,
    skills: Vec<&'a str>,
}

#[derive(Serialize)]
struct Server<'a> {
    id: &'a ServerId,
    source: &'static str,
    plugin: Option<&'a str>,
    key: &'a str,
    transport: Option<Transport>,
    status: Word,
    reason: Option<String>,
    risk: Risk,
    protocol: Option<&'a str>,
    pid: Option<u32>,
    tools: Vec<&'a str>,
}

impl<'a> Report<'a> {
    pub fn new(snapshot: &'a Snapshot, rows: impl IntoIterator<Item = &'a ServerRow>) -> Self {
        let outline = &snapshot.outline;
        Self {
            workspace: outline.workspace.root.to_string_lossy(),
            plugins: outline.plugins.iter().map(|plugin| Plugin::new(&plugin.about)).collect(),
            servers: rows.into_iter().map(|row| Server::new(snapshot, row)).collect(),
            diagnostics: &outline.diagnostics,
            agents: snapshot.live.agents.values().map(|agent| agent.name.as_str()).collect(),
        }
    }
}

impl<'a> Plugin<'a> {
    pub fn new(about: &'a About) -> Self {
        Self {
            name: &about.name,
            version: about.version.as_deref(),
            description: about.description.as_deref(),
            path: about.path.to_string_lossy(),
            format: about.format,
            state: about.state,
            skills: about.skills.iter().map(|skill| skill.name.as_str()).collect(),
        }
    }
}

impl<'a> Server<'a> {
    fn new(snapshot: &'a Snapshot, row: &'a ServerRow) -> Self {
        let hello = snapshot.status(row).and_then(|status| status.hello());
        Self {
            id: &row.id,
            source: if row.plugin.is_some() { "plugin" } else { "workspace" },
            plugin: row.plugin.as_deref(),
            key: &row.key,
            transport: row.transport,
            status: snapshot.word(row),
            reason: snapshot.reason(row),
            risk: row.tuning.risk,
            protocol: hello.map(|hello| hello.protocol.as_str()),
            pid: hello.and_then(|hello| hello.pid),
            tools: catalog::offered(snapshot.tools(row)).map(|item| item.name.as_str()).collect(),
        }
    }
}
