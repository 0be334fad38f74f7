//! `config.json`: the cap on all tools, and the user's own servers as an earlier Vellum kept them.
//! The rest of it is not plugdeck's.

use std::path::Path;

use anyhow::{bail, ensure};
use serde_json::{Value, json};

use super::edit_file;
use crate::base::diagnostic::{Code, Severity};
use crate::base::document::edit::Editor;
use crate::base::document::{self, Member, Node, NodeKind, Report};
use crate::base::text;
use crate::model::server::{
    MAX_TOOL_CAP, NamedValue, NewEndpoint, NewServer, Risk, Transport, Tuning,
};
use crate::model::switch::{Position, Switched};
use crate::model::workspace::{CONFIG_FILE, Workspace};
use crate::sources::formats::entry::{self, Scope, ServerEntry};

const SERVERS_PATH: [&str; 2] = ["mcp", "servers"];
const GLOBAL_CAP: &str = "globalMaxTools";
const VELLUMS_GLOBAL_CAP: &str = "mcpGlobalMaxTools";

const SERVER_FIELDS: [&str; 6] = [
    "transport",
    "enabled",
    "defaultRiskLevel",
    "maxTools",
    "allowedTools",
    "blockedTools",
];

#[derive(Clone, Default)]
pub struct Config {
    pub(super) servers: Vec<OwnServer>,
    pub global_max_tools: Option<usize>,

    /// The cap on all tools could not be read, so any tool may be over it.
    pub global_cap_is_unknown: bool,
}

#[derive(Clone)]
pub struct OwnServer {
    pub entry: ServerEntry,
    pub tuning: Tuning,
}

impl Config {
    /// Stands in for a file of which there is no good version to go by. One that never mentions
    /// the cap on all tools has not set it, and costs the plugins nothing.
    pub(super) fn unreadable(path: &Path) -> Self {
        let text = document::read_text_lossy(path, document::MAX_BYTES).ok();
        let has_cap =
            |text: &String| text.contains(GLOBAL_CAP) || text.contains(VELLUMS_GLOBAL_CAP);
        Self {
            global_cap_is_unknown: text.as_ref().is_none_or(has_cap),
            ..Self::default()
        }
    }

    /// `None` when the file's shape is too wrong to tell which servers it means.
    pub(super) fn read(report: &mut Report<'_>, workspace: &Workspace) -> Option<Self> {
        let root = report.root()?;
        warn_of_misplaced_servers(report, root);
        if workspace.is_vellums {
            warn_if_not_plain_json(report);
        }

        let mut config = Self::default();
        let mcp = match root.member("mcp") {
            Some(mcp) => Some(report.object(mcp)?),
            None => None,
        };

        let vellums_limit = root
            .get("tools")
            .and_then(|it| it.member(VELLUMS_GLOBAL_CAP));
        if let Some(limit) = vellums_limit.or(mcp.and_then(|it| it.member(GLOBAL_CAP))) {
            config.global_max_tools = report.whole_number(limit, MAX_TOOL_CAP);
            config.global_cap_is_unknown = config.global_max_tools.is_none();
        }

        if let Some(servers) = mcp.and_then(|it| it.member("servers")) {
            let scope = Scope::workspace(&workspace.root);
            for server in report.object(servers)?.members() {
                config.servers.push(read_server(report, server, &scope));
            }
        }
        Some(config)
    }
}

pub(super) fn warn_if_not_plain_json(report: &mut Report<'_>) {
    if let Some(offset) = report.document.first_extension {
        report.warn(
            Code::JsonSyntax,
            offset,
            "Vellum cannot read this file, because it is not plain JSON",
            "remove its comments, trailing commas and no-break spaces",
        );
    }
}

/// The rest of the file is another program's, so this is the one stray key known to be a mistake.
fn warn_of_misplaced_servers(report: &mut Report<'_>, root: &Node) {
    if let Some(misplaced) = root.member("mcpServers") {
        report.warn(
            Code::UnknownField,
            misplaced.offset,
            "`mcpServers` is not read in this file",
            "put each under `mcp.servers.<id>.transport`, or add it with `plugdeck mcp add`",
        );
    }
}

fn read_server(report: &mut Report<'_>, server: &Member, scope: &Scope<'_>) -> OwnServer {
    let mut options = OwnServerOptions {
        is_enabled: true,
        tuning: Tuning::with_risk(Risk::High),
    };

    let mut entry = entry::read_with(report, server, scope, |report| {
        let fields = report.object(server)?;
        for field in fields.members() {
            options.read_field(report, field);
        }

        let help = "put `type` and `command` or `url` inside `transport`";
        let transport = report.required(fields, "transport", help)?;
        report.object(transport)
    });
    entry.disabled = !options.is_enabled;

    OwnServer {
        entry,
        tuning: options.tuning,
    }
}

/// The fields of a server that stand beside its `transport`.
struct OwnServerOptions {
    is_enabled: bool,
    tuning: Tuning,
}

impl OwnServerOptions {
    /// An invalid value is reported, which makes the whole entry invalid.
    fn read_field(&mut self, report: &mut Report<'_>, field: &Member) {
        match field.key.as_str() {
            "transport" => {}
            "enabled" => {
                if let Some(is_enabled) = report.boolean(field) {
                    self.is_enabled = is_enabled;
                }
            }
            "defaultRiskLevel" => {
                if let Some(risk) = report.choice(field, &Risk::ALL, Risk::word) {
                    self.tuning.risk = risk;
                }
            }
            "maxTools" => {
                if let Some(max_tools) = report.whole_number(field, MAX_TOOL_CAP) {
                    self.tuning.max_tools = max_tools;
                }
            }
            "allowedTools" => self.tuning.allowed_tools = Some(report.owned_strings(field)),
            "blockedTools" => self.tuning.blocked_by_config = report.owned_strings(field),
            "disabled" => {
                let help = "write \"enabled\": false";
                report.unknown_field(field, &[], Severity::Warning, help);
            }
            _ => {
                let help = "remove it, or move it into `transport`";
                report.unknown_field(field, &SERVER_FIELDS, Severity::Warning, help);
            }
        }
    }
}

pub(super) fn switch_server(
    workspace: &Workspace,
    id: &str,
    position: Position,
) -> anyhow::Result<Switched> {
    let mut switched = Switched {
        was_on: true,
        is_on: true,
    };
    edit_file(workspace, CONFIG_FILE, |file| {
        switched = set_enabled(file, id, position)?;
        Ok(())
    })?;
    Ok(switched)
}

pub(super) fn transport_json(server: &NewServer) -> Value {
    let mut entry = match &server.endpoint {
        NewEndpoint::Command { program, arguments } => {
            json!({ "type": Transport::Stdio, "command": program, "args": arguments })
        }
        NewEndpoint::Url { transport, url } => json!({ "type": transport, "url": url }),
    };

    if let Some(cwd) = &server.cwd {
        entry["cwd"] = cwd.as_str().into();
    }
    NamedValue::add_all(&server.values, server.endpoint.values_key(), entry)
}

pub fn add_server(workspace: &Workspace, server: &NewServer) -> anyhow::Result<()> {
    let id = server.id.as_str();
    let transport = transport_json(server);

    edit_file(workspace, CONFIG_FILE, |file| {
        let is_free = file.get(&["mcp", "servers", id]).is_none();
        ensure!(
            is_free,
            "{CONFIG_FILE} already has a server `{id}`; `plugdeck mcp remove {id}` removes it"
        );
        file.set(&SERVERS_PATH, id, json!({ "transport": transport }))
    })
}

pub fn remove_server(workspace: &Workspace, id: &str) -> anyhow::Result<()> {
    edit_file(workspace, CONFIG_FILE, |file| {
        require_server(file, id)?;
        file.remove(&SERVERS_PATH, id)
    })
}

fn set_enabled(file: &Editor, id: &str, position: Position) -> anyhow::Result<Switched> {
    require_server(file, id)?;

    let enabled = file.get(&["mcp", "servers", id, "enabled"]);
    let was_on = enabled.is_none_or(|node| matches!(node.kind, NodeKind::Bool(true)));
    let is_valid = enabled.is_none_or(|node| matches!(node.kind, NodeKind::Bool(_)));
    let is_on = position.is_on(was_on);

    if is_on != was_on || !is_valid {
        file.set(&["mcp", "servers", id], "enabled", is_on.into())?;
    }
    Ok(Switched { was_on, is_on })
}

fn require_server(file: &Editor, id: &str) -> anyhow::Result<()> {
    let servers = file.get(&SERVERS_PATH).map(Node::members);
    let servers = servers.unwrap_or_default();
    if servers.iter().any(|server| server.key == id) {
        return Ok(());
    }

    let known_ids = servers.iter().map(|server| server.key.as_str());
    bail!(text::unknown_name("server in config.json", id, known_ids))
}
