//! Moves a [`Switch`] on disk.

use std::fs::{self, File};
use std::io::ErrorKind;

use anyhow::bail;

use super::config;
use crate::base::text;
use crate::model::plugin::SENTINEL;
use crate::model::switch::{Position, Switch, Switched};
use crate::model::workspace::Workspace;

pub fn set(workspace: &Workspace, switch: &Switch, position: Position) -> anyhow::Result<Switched> {
    match switch {
        Switch::Sentinel { plugin } => set_sentinel(workspace, plugin, position),
        Switch::ConfigKey { server } => config::switch_server(workspace, server, position),
        Switch::Absent { reason } => bail!("{reason}"),
    }
}

fn set_sentinel(
    workspace: &Workspace,
    plugin: &str,
    position: Position,
) -> anyhow::Result<Switched> {
    let sentinel = workspace.plugins_dir().join(plugin).join(SENTINEL);
    let found = sentinel.symlink_metadata();
    let was_on = found.is_err();
    let is_on = position.is_on(was_on);

    let written = match &found {
        Ok(_) if !is_on => Ok(()),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(&sentinel),
        Ok(_) => fs::remove_file(&sentinel),
        Err(_) if !is_on => File::create_new(&sentinel).map(drop),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        // A folder that cannot be read may well hold a sentinel, and this fails with the cause.
        Err(_) => fs::remove_file(&sentinel),
    };

    if let Err(error) = written {
        let cause = text::cause(&error);
        let path = sentinel.display();
        if is_on {
            bail!("cannot enable {plugin}: {cause} (could not remove {path})");
        }
        bail!("cannot disable {plugin}: {cause} (could not write {path})");
    }
    Ok(Switched { was_on, is_on })
}
