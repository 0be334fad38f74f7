//! Keeps the sentinel of a linked plugin out of its author's commits.

use std::fs::{self, OpenOptions};
use std::io::Write as _;
use std::path::{Path, PathBuf};

use crate::base::disk::failed;
use crate::base::{contain, document};
use crate::model::plugin::SENTINEL;
use crate::model::workspace::Workspace;

/// The folder that a plugin is a link to. `None` if it is no link.
pub fn of_plugin(workspace: &Workspace, plugin: &str) -> Option<PathBuf> {
    let link = workspace.plugins_dir().join(plugin);
    link.is_symlink().then(|| contain::resolve(&link))?
}

/// Adds a line to the repository's own `info/exclude`, which is never committed.
///
/// Returns whether the folder is in a repository.
pub fn exclude_sentinel(folder: &Path) -> anyhow::Result<bool> {
    let Some(top) = folder.ancestors().find(|it| it.join(".git").exists()) else {
        return Ok(false);
    };
    let relative = folder.strip_prefix(top)?.join(SENTINEL);
    let pattern = pattern_for(&relative);

    let info = git_folder(top).join("info");
    let file = info.join("exclude");
    let known = read(&file).unwrap_or_default();
    if known.lines().any(|line| line == pattern) {
        return Ok(true);
    }

    let separator = if known.is_empty() || known.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    fs::create_dir_all(&info).map_err(failed("create", &info))?;
    let opened = OpenOptions::new().create(true).append(true).open(&file);
    opened
        .and_then(|mut opened| writeln!(opened, "{separator}{pattern}"))
        .map_err(failed("write", &file))?;
    Ok(true)
}

fn pattern_for(relative: &Path) -> String {
    let mut pattern = String::new();
    for part in relative {
        pattern.push('/');
        for character in part.to_string_lossy().chars() {
            match character {
                '*' | '?' | '[' | '\\' => pattern.extend(['\\', character]),
                '\n' | '\r' => pattern.push('?'),
                _ => pattern.push(character),
            }
        }
    }
    pattern
}

/// In a submodule or a linked worktree, `.git` is a file that says where it is.
fn git_folder(top: &Path) -> PathBuf {
    let usual = top.join(".git");
    let pointer = read(&usual).unwrap_or_default();
    let Some(own) = pointer.strip_prefix("gitdir:") else {
        return usual;
    };

    let own = top.join(own.trim());
    let common = read(&own.join("commondir")).unwrap_or_default();
    own.join(common.trim())
}

fn read(file: &Path) -> Option<String> {
    document::read_text_lossy(file, document::MAX_BYTES).ok()
}
