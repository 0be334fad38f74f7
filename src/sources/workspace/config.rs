//! `config.json`: the user's own servers, in Vellum's shape, among other things that are not plugdeck's.

use std::path::Path;

use anyhow::{bail, ensure};
use serde_json::json;

use super::lock;
use crate::base::diagnostic::{Code, Severity};
use crate::base::document::edit::{self, Editor};
use crate::base::document::{Member, Node, NodeKind, Report};
use crate::base::text;
use crate::model::server::{MAX_TOOL_CAP, NewEndpoint, Risk, Transport, Tuning};
use crate::model::switch::{Position, Switched};
use crate::model::workspace::{CONFIG_FILE, Workspace};
use crate::sources::formats::entry::{self, Scope, ServerEntry};

const SERVERS: [&str; 2] = ["mcp", "servers"];

#[derive(Clone, Default)]
pub struct Config {
    pub servers: Vec<OwnServer>,
    pub global_max_tools: Option<usize>,
}

#[derive(Clone)]
pub struct OwnServer {
    pub entry: ServerEntry,
    pub tuning: Tuning,
}

impl Config {
    /// `None` when the file's shape is too wrong to tell which servers it means.
    pub(super) fn read(report: &mut Report<'_>, workspace: &Path) -> Option<Self> {
        let root = report.root()?;
        // The rest of the file is another program's, so this is the one stray key that is known to be a mistake.
        if let Some(pasted) = root.member("mcpServers") {
            let help =
                "put each under `mcp.servers.<id>.transport`, or add it with `plugdeck mcp add`";
            report.warn(
                Code::UnknownField,
                pasted.at,
                "`mcpServers` is not read in this file",
                help,
            );
        }
        let Some(mcp) = root.member("mcp") else {
            return Some(Self::default());
        };
        let mcp = report.object(mcp)?;
        let global_max_tools = mcp
            .member("globalMaxTools")
            .and_then(|cap| report.whole_number(cap, MAX_TOOL_CAP));
        let declared = mcp.member("servers").map_or(Some(&[][..]), |servers| {
            report.object(servers).map(Node::members)
        })?;
        let scope = Scope::workspace(workspace);
        let servers = declared
            .iter()
            .map(|member| read_server(report, member, &scope))
            .collect();
        Some(Self {
            servers,
            global_max_tools,
        })
    }
}

fn read_server(report: &mut Report<'_>, member: &Member, scope: &Scope<'_>) -> OwnServer {
    let known = [
        "transport",
        "enabled",
        "defaultRiskLevel",
        "maxTools",
        "allowedTools",
        "blockedTools",
    ];
    let mut tuning = Tuning::with_risk(Risk::High);
    let mut enabled = true;
    let entry = entry::read_with(report, member, scope, |report| {
        let fields = report.object(member)?;
        for field in fields.members() {
            match field.key.as_str() {
                "transport" => {}
                "enabled" => enabled = report.boolean(field).unwrap_or(enabled),
                "defaultRiskLevel" => {
                    tuning.risk = report
                        .choice(field, &Risk::ALL, Risk::word)
                        .unwrap_or(tuning.risk)
                }
                "maxTools" => {
                    tuning.max_tools = report
                        .whole_number(field, MAX_TOOL_CAP)
                        .unwrap_or(tuning.max_tools)
                }
                "allowedTools" => tuning.allowed_tools = Some(report.owned_strings(field)),
                "blockedTools" => tuning.blocked_by_config = report.owned_strings(field),
                "disabled" => {
                    report.unknown_field(field, &[], Severity::Warning, "write \"enabled\": false")
                }
                _ => report.unknown_field(
                    field,
                    &known,
                    Severity::Warning,
                    "remove it, or move it into `transport`",
                ),
            }
        }
        let transport = report.required(
            fields,
            "transport",
            "put `type` and `command` or `url` inside `transport`",
        )?;
        report.object(transport)
    });
    OwnServer {
        entry: ServerEntry {
            disabled: !enabled,
            ..entry
        },
        tuning,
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
    edit_config(workspace, |file| {
        require_server(file, id)?;

        let enabled = file.get(&["mcp", "servers", id, "enabled"]);
        let was_on = !enabled.is_some_and(|node| matches!(node.kind, NodeKind::Bool(false)));
        let is_on = position.is_on(was_on);
        switched = Switched { was_on, is_on };
        if is_on == was_on {
            return Ok(());
        }

        file.set(&["mcp", "servers", id], "enabled", is_on.into())
    })?;
    Ok(switched)
}

pub fn add_server(workspace: &Workspace, id: &str, endpoint: &NewEndpoint) -> anyhow::Result<()> {
    let transport = match endpoint {
        NewEndpoint::Command { program, arguments } => {
            json!({ "type": Transport::Stdio, "command": program, "args": arguments })
        }
        NewEndpoint::Url { transport, url } => json!({ "type": transport, "url": url }),
    };

    edit_config(workspace, |file| {
        let is_free = file.get(&["mcp", "servers", id]).is_none();
        ensure!(
            is_free,
            "{CONFIG_FILE} already has a server `{id}`; `plugdeck mcp remove {id}` removes it"
        );
        file.set(&SERVERS, id, json!({ "transport": transport }))
    })
}

pub fn remove_server(workspace: &Workspace, id: &str) -> anyhow::Result<()> {
    edit_config(workspace, |file| {
        require_server(file, id)?;
        file.remove(&SERVERS, id);
        Ok(())
    })
}

fn edit_config(
    workspace: &Workspace,
    change: impl FnOnce(&Editor) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let _lock = lock(workspace, "settings")?;
    edit::update(&workspace.root.join(CONFIG_FILE), change)
}

fn require_server(file: &Editor, id: &str) -> anyhow::Result<()> {
    let servers = file.get(&SERVERS).map_or(&[][..], Node::members);
    if !servers.iter().any(|server| server.key == id) {
        bail!(text::unknown_name(
            "server in config.json",
            id,
            servers.iter().map(|server| server.key.as_str())
        ));
    }
    Ok(())
}
