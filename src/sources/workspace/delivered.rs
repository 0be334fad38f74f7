//! `.plugdeck/delivered`, through which each link in an agent's folder leads to its plugin.

use std::path::{Path, PathBuf};

use crate::model::workspace::{PRIVATE_DIR, Workspace};

const MARK: &str = "delivered";

pub fn folder(workspace: &Workspace) -> PathBuf {
    workspace.private_dir().join(MARK)
}

/// A link to the workspace's `plugins`.
pub fn plugins(workspace: &Workspace) -> PathBuf {
    folder(workspace).join("plugins")
}

/// Holds `PLUGIN/SKILL`, with a link to each entry of a skill's folder but its manifest.
pub fn unwrapped_skills(workspace: &Workspace) -> PathBuf {
    folder(workspace).join("unwrapped")
}

/// The target of `path`, if that is a link of this workspace's, or of one that has moved or gone.
pub fn our_target(workspace: &Workspace, path: &Path) -> Option<PathBuf> {
    let target = path.read_link().ok()?;
    let mark = mark_in(&target)?;

    let is_ours = mark == folder(workspace) || !mark.exists();
    is_ours.then_some(target)
}

/// The plugin that a file is of, if the way to it is through a workspace's link.
pub fn plugin_behind(file: &Path) -> Option<String> {
    file.ancestors().find_map(|path| {
        let target = path.read_link().ok()?;
        let below_mark = target.strip_prefix(mark_in(&target)?).ok()?;
        Some(below_mark.iter().nth(1)?.to_string_lossy().into_owned())
    })
}

fn mark_in(target: &Path) -> Option<&Path> {
    let mark = Path::new(PRIVATE_DIR).join(MARK);
    target.ancestors().find(|folder| folder.ends_with(&mark))
}
