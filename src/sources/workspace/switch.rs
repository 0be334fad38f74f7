//! Moves a [`Switch`] on disk.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::bail;

use super::{config, mcp_file, project_only, skill_switches, tool_switches};
use crate::base::text;
use crate::model::delivery::skill_address;
use crate::model::plugin::SENTINEL;
use crate::model::switch::{Position, Switch, Switched};
use crate::model::workspace::Workspace;

pub fn set(workspace: &Workspace, switch: &Switch, position: Position) -> anyhow::Result<Switched> {
    let switched = match switch {
        Switch::Sentinel { plugin } => switch_plugin(workspace, plugin, position)?,
        Switch::ConfigKey { server } => config::switch_server(workspace, server, position)?,
        Switch::SettingsKey { server } => mcp_file::switch_server(workspace, server, position)?,
        Switch::Skill { plugin, skill } => {
            skill_switches::set(workspace, &skill_address(plugin, skill), position)?
        }
        Switch::Tool { server, tool } => tool_switches::set(workspace, server, tool, position)?,
        Switch::EveryProject(thing) => project_only::set(workspace, thing, position)?,
        Switch::InProject(thing) => bail!("the project, not the workspace, switches {thing}"),
        Switch::InAgent(item) => bail!("{} is not in the workspace", item.name),
        Switch::Absent { reason } => bail!("{reason}"),
    };

    if switched.is_on != switched.was_on {
        tracing::info!(?switch, is_on = switched.is_on, "moved a switch");
    }
    Ok(switched)
}

fn switch_plugin(
    workspace: &Workspace,
    plugin: &str,
    position: Position,
) -> anyhow::Result<Switched> {
    let sentinel = workspace.plugins_dir().join(plugin).join(SENTINEL);
    let metadata = sentinel.symlink_metadata();
    let was_on = metadata.is_err();
    let is_on = position.is_on(was_on);

    let path = sentinel.display();
    if is_on {
        if let Err(error) = remove_sentinel(&sentinel, metadata) {
            let cause = text::cause(&error);
            bail!("cannot enable {plugin}: {cause} (could not remove {path})");
        }
    } else if was_on && let Err(error) = File::create_new(&sentinel) {
        let cause = text::cause(&error);
        bail!("cannot disable {plugin}: {cause} (could not write {path})");
    }
    Ok(Switched { was_on, is_on })
}

fn remove_sentinel(sentinel: &Path, metadata: io::Result<Metadata>) -> io::Result<()> {
    match metadata {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(sentinel),
        Ok(_) => fs::remove_file(sentinel),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        // A folder that cannot be read may well hold a sentinel, and this fails with the cause.
        Err(_) => fs::remove_file(sentinel),
    }
}
