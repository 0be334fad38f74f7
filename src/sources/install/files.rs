//! Walks and hard-links a plugin's whole tree of files.

use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use crate::base::disk::{self, failed};
use crate::model::plugin::SENTINEL;

pub const MAX_FILES: usize = 200_000;

/// What running a server leaves beside its code. None of it counts as a local edit.
const BUILD_PRODUCTS: [&str; 3] = [".git", "__pycache__", ".DS_Store"];

/// The build products that a server needs, and does not make again by itself.
const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", ".venv"];

pub const VELLUM_DATA_DIR: &str = "data";
pub const VELLUM_CONFIG_FILE: &str = "config.json";

/// What Vellum keeps for the user in a plugin's folder.
pub const VELLUM_USER_DATA: [&str; 2] = [VELLUM_DATA_DIR, VELLUM_CONFIG_FILE];

/// The files that belong to an install and not to its release: the switch, and the install date.
pub const INSTALL_STATE: [&str; 2] = [SENTINEL, "install-meta.json"];

pub struct WalkEntry {
    /// The path from the root of the walk.
    pub relative: PathBuf,
    pub metadata: Metadata,
}

pub fn is_build_product(path: &Path) -> bool {
    is_package_folder(path) || BUILD_PRODUCTS.iter().any(|name| path.ends_with(name))
}

pub fn is_package_folder(path: &Path) -> bool {
    PACKAGE_FOLDERS.iter().any(|name| path.ends_with(name))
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
