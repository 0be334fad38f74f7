//! Checks the names and subfolders that become paths, so that none leads out of its folder.

use std::path::{Component, Path, PathBuf};

use anyhow::{bail, ensure};

use crate::base::{contain, text};

const MAX_NAME_BYTES: usize = 128;

/// A relative path without `.` parts. `None` stands for the root itself.
pub fn clean_subfolder(subfolder: &str) -> anyhow::Result<Option<String>> {
    let mut parts = Vec::new();
    for component in Path::new(subfolder).components() {
        match component {
            Component::Normal(part) => parts.push(part.to_string_lossy()),
            Component::CurDir => {}
            _ => bail!("the subfolder `{subfolder}` climbs out of its source"),
        }
    }

    if parts.is_empty() {
        return Ok(None);
    }
    Ok(Some(parts.join("/")))
}

/// The subfolder `inner` of the subfolder `outer`. `None` stands for the root.
pub fn join_subfolders(outer: Option<&str>, inner: Option<&str>) -> Option<String> {
    match (outer, inner) {
        (Some(outer), Some(inner)) => Some(format!("{outer}/{inner}")),
        _ => outer.or(inner).map(str::to_owned),
    }
}

/// The path of `subfolder`, which must be a folder inside `root`, also after following links.
pub fn resolve_subfolder(root: &Path, subfolder: Option<&str>) -> anyhow::Result<PathBuf> {
    let Some(subfolder) = clean_subfolder(subfolder.unwrap_or_default())? else {
        return Ok(root.to_owned());
    };

    let Some(path) = contain::resolve_within(&root.join(&subfolder), root) else {
        bail!("the subfolder `{subfolder}` is a link that leaves its source")
    };
    ensure!(path.is_dir(), "the source has no subfolder `{subfolder}`");
    Ok(path)
}

/// The name of a plugin or marketplace must work both as a folder's name and as a word in commands.
pub fn check_name(name: &str) -> anyhow::Result<()> {
    let is_forbidden = |c: char| text::is_unprintable(c) || "/\\:@".contains(c);
    let is_safe = (1..=MAX_NAME_BYTES).contains(&name.len())
        && !name.starts_with(['.', '-', ' '])
        && !name.contains(is_forbidden);
    ensure!(
        is_safe,
        "`{name}` cannot be a name: it must be one plain folder name; choose another with --name"
    );
    Ok(())
}
