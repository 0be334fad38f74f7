//! The JSON that `list`, `check` and `validate` print. Its keys are public interface.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::base::diagnostic::Diagnostic;
use crate::model::agent::AgentName;
use crate::model::catalog;
use crate::model::delivery::{AgentReach, PartKind};
use crate::model::instance::InstanceInfo;
use crate::model::outline::{PluginRow, ServerRow};
use crate::model::plugin::{PluginFormat, PluginInfo, PluginState};
use crate::model::project::Project;
use crate::model::scope::Ruling;
use crate::model::server::{Risk, ServerId, ServerOrigin, Transport};
use crate::model::snapshot::{DisplayStatus, Snapshot};
use crate::model::status::Status;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceJson<'a> {
    workspace: Cow<'a, str>,
    project: Option<Cow<'a, str>>,
    plugins: Vec<PluginJson<'a>>,
    servers: Vec<ServerJson<'a>>,
    diagnostics: &'a [Diagnostic],
    agents: Vec<&'a str>,
    supervisor_pid: Option<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PluginJson<'a> {
    name: &'a str,
    version: Option<&'a str>,
    description: Option<&'a str>,
    path: Cow<'a, str>,
    format: Option<PluginFormat>,
    state: PluginState,
    skills: Vec<&'a str>,

    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    disabled_skills: &'a [String],

    #[serde(skip_serializing_if = "Ruling::is_everywhere")]
    scope: Ruling,

    /// One for each linked agent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reach: Vec<ReachJson<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReachJson<'a> {
    agent: AgentName,
    project: Option<&'a str>,
    delivered: &'a BTreeMap<PartKind, usize>,
    left_out: &'a [String],
    remarks: Vec<RemarkJson<'a>>,
}

#[derive(Serialize)]
struct RemarkJson<'a> {
    kind: PartKind,
    name: &'a str,
    remark: String,
}

#[derive(Serialize)]
struct ServerJson<'a> {
    id: &'a ServerId,
    source: &'static str,
    plugin: Option<&'a str>,
    key: &'a str,
    transport: Option<Transport>,
    status: DisplayStatus,
    reason: Option<String>,

    #[serde(skip_serializing_if = "Ruling::is_everywhere")]
    scope: Ruling,

    risk: Risk,
    protocol: Option<&'a str>,
    pid: Option<u32>,
    tools: Vec<&'a str>,

    /// The tools are those of its last run.
    remembered: bool,

    instances: Vec<InstanceJson<'a>>,

    /// The variables of its `passEnv` that it runs without.
    lacking: &'a [String],
}

#[derive(Serialize)]
struct InstanceJson<'a> {
    /// `None` for one that all projects share.
    project: Option<Cow<'a, str>>,

    status: DisplayStatus,
    pid: Option<u32>,
    users: &'a [String],
}

impl<'a> WorkspaceJson<'a> {
    pub fn new(snapshot: &'a Snapshot, rows: impl IntoIterator<Item = &'a ServerRow>) -> Self {
        let outline = &snapshot.outline;
        let plugins = outline.plugins.iter();
        let agents = snapshot.live.agents.values();
        let to_server = |row| ServerJson::new(snapshot, row);

        Self {
            workspace: outline.workspace.root.to_string_lossy(),
            project: snapshot.live.project.folder().map(Path::to_string_lossy),
            plugins: plugins.map(PluginJson::in_workspace).collect(),
            servers: rows.into_iter().map(to_server).collect(),
            diagnostics: &outline.diagnostics,
            agents: agents.map(|agent| agent.name.as_str()).collect(),
            supervisor_pid: snapshot.live.supervisor_pid,
        }
    }

    pub fn with_diagnostics(self, diagnostics: &'a [Diagnostic]) -> Self {
        Self {
            diagnostics,
            ..self
        }
    }
}

impl<'a> PluginJson<'a> {
    pub fn new(info: &'a PluginInfo) -> Self {
        let skill_names = info.skills.iter().map(|skill| skill.name.as_str());

        Self {
            name: &info.name,
            version: info.version.as_deref(),
            description: info.description.as_deref(),
            path: info.path.to_string_lossy(),
            format: info.format,
            state: info.state,
            skills: skill_names.collect(),
            disabled_skills: &[],
            scope: Ruling::Everywhere,
            reach: Vec::new(),
        }
    }

    fn in_workspace(row: &'a PluginRow) -> Self {
        Self {
            disabled_skills: &row.disabled_skills,
            scope: row.ruling,
            reach: row.reach.iter().map(ReachJson::new).collect(),
            ..Self::new(&row.info)
        }
    }
}

impl<'a> ReachJson<'a> {
    fn new(reach: &'a AgentReach) -> Self {
        let remarks = reach.remarks.iter().map(|part| RemarkJson {
            kind: part.kind,
            name: &part.name,
            remark: part.remark.to_string(),
        });

        Self {
            agent: reach.agent,
            project: reach.project.as_deref(),
            delivered: &reach.delivered,
            left_out: &reach.left_out,
            remarks: remarks.collect(),
        }
    }
}

impl<'a> ServerJson<'a> {
    fn new(snapshot: &'a Snapshot, row: &'a ServerRow) -> Self {
        let source = match row.origin {
            ServerOrigin::Plugin(_) => "plugin",
            ServerOrigin::Workspace => "workspace",
            ServerOrigin::Agent { .. } | ServerOrigin::Lent { .. } => "agent",
        };
        let agents_plugin = row
            .agent_item
            .as_ref()
            .and_then(|item| item.plugin.as_deref());
        let server_info = snapshot.status(row).and_then(Status::server_info);
        let tools = catalog::offered(snapshot.tools(row));
        let lacking = snapshot.status(row).and(snapshot.live.lacking.get(&row.id));

        Self {
            id: &row.id,
            source,
            plugin: row.origin.plugin().or(agents_plugin),
            key: &row.key,
            transport: row.transport,
            status: snapshot.display_status(row),
            reason: snapshot
                .reason(row)
                .filter(|_| server_info.is_none() || lacking.is_none()),
            lacking: lacking.map_or(&[], Vec::as_slice),
            scope: row.ruling,
            risk: row.tuning.risk,
            protocol: server_info.map(|info| info.protocol.as_str()),
            pid: server_info.and_then(|info| info.pid),
            tools: tools.map(|tool| tool.name.as_str()).collect(),
            remembered: snapshot.is_remembered(row),
            instances: snapshot
                .instances(row)
                .iter()
                .map(InstanceJson::new)
                .collect(),
        }
    }
}

impl<'a> InstanceJson<'a> {
    fn new(instance: &'a InstanceInfo) -> Self {
        let folder = instance.project.as_ref().and_then(Project::folder);
        Self {
            project: folder.map(Path::to_string_lossy),
            status: DisplayStatus::from(&instance.status),
            pid: instance.pid(),
            users: &instance.users,
        }
    }
}
