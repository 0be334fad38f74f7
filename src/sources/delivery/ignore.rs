//! Keeps the links in a project out of its commits, since they lead to paths of this machine.

use std::fs;
use std::path::Path;

use super::links::LinkMap;
use crate::base::disk::{self, Access};
use crate::base::document;

const FILE: &str = ".gitignore";

/// Tells our file from one of the user's, which is left alone.
const FIRST_LINE: &str = "# plugdeck's links, which work only on this machine\n";

/// Has git ignore those of `links` that lie in `folder`, and nothing else there.
pub fn update(folder: &Path, links: &LinkMap) -> anyhow::Result<()> {
    let path = folder.join(FILE);
    let old = match fs::read_to_string(&path) {
        Ok(text) if text.starts_with(FIRST_LINE) && !path.is_symlink() => text,
        _ if document::is_absent(&path) => String::new(),
        _ => return Ok(()),
    };

    // A link's name has no character that git would take for a wildcard.
    let mut lines = String::new();
    for link in links.keys().filter_map(|it| it.strip_prefix(folder).ok()) {
        lines += &format!("/{}\n", link.display()).replace('\\', "/");
    }
    if lines.is_empty() {
        return disk::remove(&path);
    }

    let new = format!("{FIRST_LINE}/{FILE}\n{lines}");
    if new == old {
        return Ok(());
    }
    disk::replace(&path, new.as_bytes(), Access::Usual)
}
