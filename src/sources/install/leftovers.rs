//! Clears the temporary files of writes that were killed, wherever plugdeck writes.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files;
use crate::base::host::Host;
use crate::base::{contain, disk, temporary};
use crate::model::workspace::Workspace;
use crate::sources::credentials::Vault;

pub fn clear_abandoned(workspace: &Workspace, host: &Host) {
    let mut folders = vec![workspace.root.clone(), Vault::new(host).folder];
    folders.extend(private_folders(workspace));
    folders.extend(folders_of_linked_files(workspace));

    for folder in folders {
        temporary::clear_abandoned(&folder);
    }
}

/// What the first release left. Its files have no lock, so only the install lock tells that they
/// are not being written.
pub fn of_first_release(workspace: &Workspace) -> Vec<PathBuf> {
    // Beside the user's files, only the content shows whose a file is.
    let mut found = temporary::unmarked_files(&workspace.root);
    found.retain(|path| holds_records(path));

    for folder in private_folders(workspace) {
        found.extend(temporary::unmarked_files(&folder));
    }
    found
}

/// The caller holds the install lock.
pub fn clear_those_of_first_release(workspace: &Workspace) -> anyhow::Result<()> {
    for path in of_first_release(workspace) {
        disk::remove(&path)?;
    }
    Ok(())
}

/// The private folder, and those directly in it.
fn private_folders(workspace: &Workspace) -> Vec<PathBuf> {
    let mut folders = vec![workspace.private_dir()];
    for entry in files::readable_entries(&workspace.private_dir()) {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            folders.push(entry.path());
        }
    }
    folders
}

/// A settings file that is a link is written where the link leads.
fn folders_of_linked_files(workspace: &Workspace) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for entry in files::readable_entries(&workspace.root) {
        let path = entry.path();
        if path.extension().is_some_and(|ending| ending == "json")
            && path.is_symlink()
            && let Some(target) = contain::resolve(&path)
        {
            folders.extend(target.parent().map(Path::to_owned));
        }
    }
    folders
}

fn holds_records(path: &Path) -> bool {
    let bytes = fs::read(path).unwrap_or_default();
    let Ok(Value::Object(object)) = serde_json::from_slice(&bytes) else {
        return false;
    };
    object.keys().eq(["version", "plugins", "marketplaces"])
}
