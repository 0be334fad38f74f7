//! The git repository that a project lies in, whose files may have come from anyone.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use crate::base::host::Host;
use crate::base::{contain, document};

/// The top of the worktree that holds `folder`.
pub fn root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// `folder` and those above it, up to its [`root`]. Outside a repository, `folder` alone.
pub fn folders_up_to_root(folder: &Path) -> Vec<&Path> {
    let top = root(folder).unwrap_or(folder);
    let inside = folder
        .ancestors()
        .take_while(|above| above.starts_with(top));
    inside.collect()
}

/// `None` unless `top` is a linked worktree, whose `.git` is a file that leads to the repository.
pub fn main_worktree(top: &Path) -> Option<PathBuf> {
    let read = |path: PathBuf| document::read_text(&path, document::MAX_BYTES).ok();

    let pointer = read(top.join(".git"))?;
    let own_folder = top.join(pointer.strip_prefix("gitdir:")?.trim());
    let common = read(own_folder.join("commondir"))?;
    let common = contain::resolve(&own_folder.join(common.trim()))?;

    if common.ends_with(".git") {
        common.parent().map(Path::to_owned)
    } else {
        Some(common)
    }
}

/// The root of the repository that shares this file. One of the user's dotfiles is not such.
pub fn sharing<'a>(file: &'a Path, host: &Host) -> Option<&'a Path> {
    let in_home = file.strip_prefix(&host.home).unwrap_or(file);
    if in_home.to_string_lossy().starts_with('.') {
        return None;
    }

    // By name, since a link on the way may lead into another repository.
    let is_real = |folder: &&Path| !folder.is_symlink();
    let mut folders = file.ancestors().skip(1).filter(is_real);
    let top = folders.find(|folder| folder.join(".git").exists())?;
    (!host.home.starts_with(top)).then_some(top)
}

/// A clone can bring a link that would turn a write to its file into one to any of the user's.
pub fn require_no_link_out(file: &Path, host: &Host) -> anyhow::Result<()> {
    let Some(top) = sharing(file, host) else {
        return Ok(());
    };

    ensure!(
        contain::resolve_within(file, top).is_some(),
        "{} leads out of its repository by a link, so nothing is written there; edit it by hand",
        host.abbreviate(file)
    );
    Ok(())
}
