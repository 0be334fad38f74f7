//! Reads a workspace from disk into an [`Inventory`], and writes its switches and settings back.

pub mod config;
pub mod delivered;
mod last_good;
mod locate;
pub mod mcp_file;
pub mod own_entry;
pub mod pause;
mod plugins;
pub mod project_only;
pub mod records;
mod scanner;
pub mod settings;
mod skill_switches;
mod source_files;
pub mod switch;
pub mod tool_switches;
mod vellum;
pub mod watch;
pub mod working_copy;

use std::fs::File;
use std::path::PathBuf;

use crate::base::disk::{self, Access};
use crate::base::document::edit::{self, BlankFile, Editor};
use crate::model::workspace::Workspace;

pub use last_good::MAX_ABSENCE;
pub use locate::{at, locate};
pub use plugins::{Installed, load, placement, plugin_names};
pub use scanner::{Inventory, Scanner, passed_variables, scan, settings};

/// Waits for one of the workspace's locks.
pub fn lock(workspace: &Workspace, name: &str) -> anyhow::Result<File> {
    disk::create_folder(&workspace.private_dir(), Access::Usual)?;
    disk::lock(&lock_path(workspace, name))
}

pub fn lock_path(workspace: &Workspace, name: &str) -> PathBuf {
    workspace.private_dir().join(format!("{name}.lock"))
}

/// Edits one of the workspace's own files in place, under the lock that they share.
fn edit_file(
    workspace: &Workspace,
    file_name: &str,
    change: impl FnMut(&Editor) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let _lock = lock(workspace, "settings")?;
    edit::update(&workspace.root.join(file_name), BlankFile::Broken, change)
}
