//! Walks, copies and hard-links a plugin's whole tree of files.

use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, bail, ensure};
use tokio_util::sync::CancellationToken;

use crate::base::contain;
use crate::base::disk::{self, failed};
use crate::model::plugin::SENTINEL;

const MAX_BYTES: u64 = 1 << 30;
const MAX_FILES: usize = 200_000;

/// What running a server leaves beside its code. None of it counts as a local edit.
const BUILD_PRODUCTS: [&str; 5] = [".git", "__pycache__", "node_modules", ".venv", ".DS_Store"];

/// The files that belong to an install and not to its release: the switch, and the install date.
pub const INSTALL_STATE: [&str; 2] = [SENTINEL, "install-meta.json"];

pub struct WalkEntry {
    /// The path from the root of the walk.
    pub relative: PathBuf,
    pub metadata: Metadata,
}

pub fn is_build_product(path: &Path) -> bool {
    BUILD_PRODUCTS.iter().any(|name| path.ends_with(name))
}

/// Whether `relative` is one of `names`, directly in the plugin's folder.
pub fn is_one_of(relative: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| relative == Path::new(name))
}

/// The entries of `folder` that can be read. A folder that is missing has none.
pub fn readable_entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Everything under `root`, sorted by path, so with parents first. Links are not followed.
pub fn walk(root: &Path, is_skipped: impl Fn(&Path) -> bool) -> anyhow::Result<Vec<WalkEntry>> {
    let mut entries = Vec::new();
    let mut unvisited = vec![PathBuf::new()];

    while let Some(folder) = unvisited.pop() {
        let path = root.join(&folder);
        for entry in fs::read_dir(&path).map_err(failed("read", &path))? {
            let entry = entry.map_err(failed("read", &path))?;
            let relative = folder.join(entry.file_name());
            if is_skipped(&relative) {
                continue;
            }
            let Ok(metadata) = entry.metadata() else {
                continue;
            };

            if metadata.is_dir() {
                unvisited.push(relative.clone());
            }
            entries.push(WalkEntry { relative, metadata });
            ensure!(
                entries.len() <= MAX_FILES,
                "{} holds more than the limit of 200,000 files",
                root.display()
            );
        }
    }

    entries.sort_by(|left, right| left.relative.cmp(&right.relative));
    Ok(entries)
}

/// Copies a release without its [`INSTALL_STATE`]. With an `install-meta.json` of its own, a
/// release could claim to be the older install.
pub fn copy_release(
    from: &Path,
    to: &Path,
    cancellation: &CancellationToken,
) -> anyhow::Result<()> {
    let is_skipped = |path: &Path| path.ends_with(".git") || is_one_of(path, &INSTALL_STATE);
    let entries = walk(from, is_skipped)?;

    let total_bytes: u64 = entries.iter().map(|entry| entry.metadata.len()).sum();
    ensure!(
        total_bytes <= MAX_BYTES,
        "the plugin is larger than the limit of 1 GiB; `--link` uses a folder where it is"
    );

    fs::create_dir(to).map_err(failed("create", to))?;
    for entry in entries {
        ensure!(!cancellation.is_cancelled(), "cancelled");
        copy_entry(&entry, from, to)?;
    }
    Ok(())
}

fn copy_entry(entry: &WalkEntry, from: &Path, to: &Path) -> anyhow::Result<()> {
    let WalkEntry { relative, metadata } = entry;
    let copy = to.join(relative);
    let copy_failed = failed("copy", relative);

    if metadata.is_dir() {
        fs::create_dir(&copy).map_err(copy_failed)?;
    } else if metadata.is_file() {
        fs::copy(from.join(relative), &copy).map_err(copy_failed)?;
    } else if metadata.is_symlink() {
        let target = relative_link_target(from, relative)?;
        disk::symlink(&target, &copy).map_err(copy_failed)?;
    } else {
        bail!("`{}` is not a file, folder or link", relative.display());
    }
    Ok(())
}

/// A link's target, written so that it stays inside the plugin wherever that is moved.
fn relative_link_target(root: &Path, link: &Path) -> anyhow::Result<PathBuf> {
    let leads_outside = || {
        let link = link.display();
        format!("the link `{link}` leads outside the plugin; put the real file there")
    };
    let target = contain::resolve_within(&root.join(link), root).with_context(leads_outside)?;
    let resolved_root = contain::resolve(root).with_context(leads_outside)?;

    let up_to_root: PathBuf = link.components().skip(1).map(|_| "..").collect();
    let down_to_target = target.strip_prefix(resolved_root)?;
    Ok(Path::new(".").join(up_to_root).join(down_to_target))
}

/// Gives a file or folder a second path, so that a server's writes to its files show under both.
pub fn hard_link_tree(from: &Path, to: &Path) -> anyhow::Result<()> {
    let metadata = from.symlink_metadata().map_err(failed("read", from))?;
    let contents = if metadata.is_dir() {
        walk(from, |_| false)?
    } else {
        Vec::new()
    };

    hard_link_entry(from, to, &metadata).map_err(failed("keep", from))?;
    for entry in contents {
        let original = from.join(&entry.relative);
        let link = to.join(&entry.relative);
        hard_link_entry(&original, &link, &entry.metadata).map_err(failed("keep", &original))?;
    }
    Ok(())
}

fn hard_link_entry(original: &Path, link: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.is_dir() {
        fs::create_dir(link)?;
        fs::set_permissions(link, metadata.permissions())?;
    } else if metadata.is_symlink() {
        disk::symlink(&original.read_link()?, link)?;
    } else if metadata.is_file() {
        // Not every file system has hard links.
        let is_linked = fs::hard_link(original, link).is_ok();
        if !is_linked {
            fs::copy(original, link)?;
        }
    }
    Ok(())
}

/// Moves those files from `old` to `new` that `new` lacks, or has an older version of.
pub fn move_newer_files(old: &Path, new: &Path) {
    if old.is_dir() && !old.is_symlink() && new.is_dir() {
        for entry in readable_entries(old) {
            move_newer_files(&entry.path(), &new.join(entry.file_name()));
        }
    } else if modified_time(old) > modified_time(new)
        && let Err(error) = fs::rename(old, new)
    {
        tracing::warn!(path = %old.display(), %error, "cannot carry over a newer data file");
    }
}

/// `None`, which is less than any time, for a file that is missing.
fn modified_time(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}
