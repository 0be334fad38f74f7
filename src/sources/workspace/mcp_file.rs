//! The workspace's `mcp.json`: the user's own servers, as today's Vellum keeps them.
//!
//! Vellum drops every key that it does not know when it writes the file, so a server's switch is
//! in `plugdeck.json`.

use anyhow::ensure;
use serde_json::Value;

use super::config::{self, OwnServer};
use super::edit_file;
use crate::base::diagnostic::Severity;
use crate::base::document::{NodeKind, Report};
use crate::model::server::{NewServer, Risk, Tuning};
use crate::model::switch::{Position, Switched};
use crate::model::workspace::{MCP_FILE, SETTINGS_FILE, Workspace};
use crate::sources::formats::entry::{self, Dialect, Scope};
use crate::sources::formats::mcp_json;

const SERVERS: &str = "mcpServers";
pub(super) const ENABLED: &str = "enabled";

/// `None` when the file's shape is too wrong to tell which servers it means.
pub(super) fn read(report: &mut Report<'_>, workspace: &Workspace) -> Option<Vec<OwnServer>> {
    let root = report.root()?;
    report.unknown_fields(root, mcp_json::FIELDS, Severity::Warning, "remove it");
    if workspace.is_vellums {
        config::warn_if_not_plain_json(report);
    }

    let servers = mcp_json::required_servers(report, root)?;
    let scope = Scope {
        dialect: Dialect::VellumWorkspace,
        ..Scope::workspace(&workspace.root)
    };

    let entries = entry::read_all(report, servers, &scope).into_iter();
    let own_server = |entry| OwnServer {
        entry,
        tuning: Tuning::with_risk(Risk::Medium),
    };
    Some(entries.map(own_server).collect())
}

pub fn add_server(workspace: &Workspace, server: &NewServer) -> anyhow::Result<()> {
    let id = server.id.as_str();
    edit_file(workspace, MCP_FILE, |file| {
        ensure!(
            file.get(&[SERVERS, id]).is_none(),
            "{MCP_FILE} already has a server `{id}`; `plugdeck mcp remove {id}` removes it"
        );

        if file.before.members().is_empty() {
            file.set(&[], "$schema", mcp_json::SCHEMA.into())?;
        }
        file.set(&[SERVERS], id, config::transport_json(server))
    })
}

pub fn remove_server(workspace: &Workspace, id: &str) -> anyhow::Result<()> {
    edit_file(workspace, MCP_FILE, |file| {
        ensure!(
            file.get(&[SERVERS, id]).is_some(),
            "{MCP_FILE} has no server `{id}`"
        );
        file.remove(&[SERVERS], id)
    })
}

pub fn switch_server(
    workspace: &Workspace,
    id: &str,
    position: Position,
) -> anyhow::Result<Switched> {
    let entry = ["servers", id];
    let mut was_on = true;

    edit_file(workspace, SETTINGS_FILE, |file| {
        let enabled = file.get(&["servers", id, ENABLED]);
        was_on = enabled.is_none_or(|node| matches!(node.kind, NodeKind::Bool(true)));

        match (was_on, position.is_on(was_on)) {
            (true, false) => file.set(&entry, ENABLED, Value::Bool(false)),
            (false, true) => {
                file.remove(&entry, ENABLED)?;
                file.prune(&entry)
            }
            _ => Ok(()),
        }
    })?;
    Ok(position.applied_to(was_on))
}
