//! A server's `blockedTools` and `keptTools` in `plugdeck.json`.

use std::collections::BTreeMap;

use super::edit_file;
use crate::base::document::Node;
use crate::base::document::edit::Editor;
use crate::model::catalog::name::is_name_of;
use crate::model::server::ServerId;
use crate::model::switch::{Position, Switched};
use crate::model::workspace::{SETTINGS_FILE, Workspace};

pub const BLOCKED: &str = "blockedTools";
pub const KEPT: &str = "keptTools";

/// Blocks or allows a tool. One that is blocked gives up its place under the cap.
pub fn set(
    workspace: &Workspace,
    server: &ServerId,
    tool: &str,
    position: Position,
) -> anyhow::Result<Switched> {
    let mut was_on = true;

    edit_file(workspace, SETTINGS_FILE, |file| {
        let mut others = listed(file, server, BLOCKED);
        let count = others.len();
        others.retain(|listed| !is_name_of(listed, server, tool));
        was_on = others.len() == count;

        match (was_on, position.is_on(was_on)) {
            (true, false) => block(file, server, &[tool]),
            (false, true) => file.set(&["servers", server.as_str()], BLOCKED, others.into()),
            _ => Ok(()),
        }
    })?;
    Ok(position.applied_to(was_on))
}

/// Blocks the tools of several servers in one write.
pub fn block_all(
    workspace: &Workspace,
    tools: &BTreeMap<ServerId, Vec<String>>,
) -> anyhow::Result<()> {
    edit_file(workspace, SETTINGS_FILE, |file| {
        for (server, names) in tools {
            let names = Vec::from_iter(names.iter().map(String::as_str));
            block(file, server, &names)?;
        }
        Ok(())
    })
}

/// Gives a tool its place under the caps before the server's others.
pub fn keep(workspace: &Workspace, server: &ServerId, tool: &str) -> anyhow::Result<()> {
    edit_file(workspace, SETTINGS_FILE, |file| {
        let entry = ["servers", server.as_str()];
        file.set_listed(&entry, KEPT, tool, true).map(drop)
    })
}

fn block(file: &Editor, server: &ServerId, tools: &[&str]) -> anyhow::Result<()> {
    let entry = ["servers", server.as_str()];

    let mut blocked = listed(file, server, BLOCKED);
    blocked.retain(|listed| !tools.contains(listed));
    blocked.extend(tools);
    file.set(&entry, BLOCKED, blocked.into())?;

    let mut kept = listed(file, server, KEPT);
    let count = kept.len();
    kept.retain(|listed| !tools.iter().any(|tool| is_name_of(listed, server, tool)));
    if kept.len() < count {
        file.set(&entry, KEPT, kept.into())?;
    }
    Ok(())
}

fn listed<'a>(file: &'a Editor, server: &ServerId, key: &str) -> Vec<&'a str> {
    let list = file.get(&["servers", server.as_str(), key]);
    list.into_iter().flat_map(Node::strings).collect()
}
