//! Finds the project, and keeps plugdeck's own folders from becoming one by accident.

pub mod consent;
pub mod file;

use std::env;
use std::path::Path;

use anyhow::ensure;

use crate::base::contain;
use crate::base::host::Host;
use crate::model::project::Project;
use crate::model::scope::PROJECT_FILE;

/// A folder that has one of these is a project's root.
const ROOT_MARKERS: [&str; 2] = [PROJECT_FILE, ".git"];

/// The folder that `--project` names, else the nearest root from the current folder upwards, else
/// the current folder.
pub fn locate(flag: Option<&Path>, host: &Host) -> anyhow::Result<Project> {
    if let Some(named) = flag {
        return from_flag(named);
    }
    let Ok(current) = env::current_dir() else {
        return Ok(Project::Absent);
    };

    let root = current.ancestors().find(|folder| is_root(folder));
    Ok(at(root.unwrap_or(&current), host))
}

/// The project in a folder that the user has not named themselves.
pub fn at(folder: &Path, host: &Host) -> Project {
    match contain::resolve(folder) {
        Some(folder) if !is_plugdecks_own(&folder, host) => Project::Folder(folder),
        _ => Project::Absent,
    }
}

fn from_flag(named: &Path) -> anyhow::Result<Project> {
    ensure!(
        named.is_dir(),
        "the project {} is not a folder; correct --project",
        named.display()
    );
    Ok(Project::Folder(dunce::canonicalize(named)?))
}

/// In a worktree or a submodule, `.git` is a file.
fn is_root(folder: &Path) -> bool {
    ROOT_MARKERS
        .iter()
        .any(|marker| folder.join(marker).exists())
}

/// These folders hold credentials. A plugin that is being worked on in there is a fair project.
fn is_plugdecks_own(folder: &Path, host: &Host) -> bool {
    let is_inside = |boundary: &Path| contain::resolve_within(folder, boundary).is_some();
    let is_in_data = |data: &Path| is_inside(data) && !is_inside(&data.join("plugins"));

    is_in_data(&host.data_dir) || is_in_data(&host.usual_data_dir) || is_inside(&host.state_dir)
}
