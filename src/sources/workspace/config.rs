//! `config.json`: the user's own servers, in Vellum's shape, among other things that are not plugdeck's.

use std::path::Path;

use anyhow::{bail, ensure};
use serde_json::{Value, json};

use crate::base::diagnostic::{Code, Severity};
use crate::base::document::Report;
use crate::base::document::edit::{self, Editor};
use crate::base::document::{Member, Node, NodeKind};
use crate::base::text;
use crate::model::server::{Risk, Tuning};
use crate::model::workspace::Workspace;
use crate::sources::formats::entry::{self, Scope, ServerEntry};

pub const FILE: &str = "config.json";
pub const MAX_TOOL_CAP: u32 = 1_000_000;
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

impl Workspace {
    pub fn toggle_server(&self, id: &str) -> anyhow::Result<()> {
        self.edit_config(|file| {
            require_server(file, id)?;
            let is_disabled = file
                .get(&["mcp", "servers", id, "enabled"])
                .is_some_and(|it| matches!(it.kind, NodeKind::Bool(false)));
            file.set(&["mcp", "servers", id], "enabled", is_disabled.into())
        })
    }

    pub fn add_server(&self, id: &str, transport: Value) -> anyhow::Result<()> {
        self.edit_config(|file| {
            let is_free = file.get(&["mcp", "servers", id]).is_none();
            ensure!(
                is_free,
                "{FILE} already has a server `{id}`; `plugdeck mcp remove {id}` removes it"
            );
            file.set(&SERVERS, id, json!({ "transport": transport }))
        })
    }

    pub fn remove_server(&self, id: &str) -> anyhow::Result<()> {
        self.edit_config(|file| {
            require_server(file, id)?;
            file.remove(&SERVERS, id);
            Ok(())
        })
    }

    fn edit_config(
        &self,
        change: impl FnOnce(&Editor) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let _lock = self.lock("settings")?;
        edit::update(&self.root.join(FILE), change)
    }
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
