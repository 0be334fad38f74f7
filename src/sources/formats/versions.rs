//! Picks among the versions of a plugin that an agent keeps side by side.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Each folder is named after its version.
pub fn in_use(folders: Vec<PathBuf>) -> Option<PathBuf> {
    folders
        .into_iter()
        .max_by_key(|folder| VersionRank::of(folder))
}

/// Orders the cached versions of a plugin: `local` wins, then the highest, then the newest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct VersionRank {
    is_local: bool,
    numbers: Option<Vec<u64>>,
    modified: Option<SystemTime>,
}

impl VersionRank {
    fn of(folder: &Path) -> Self {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let parts = name.trim_start_matches('v').split('.');
        let modified = folder.metadata().and_then(|metadata| metadata.modified());
        Self {
            is_local: name == "local",
            numbers: parts.map(|part| part.parse().ok()).collect(),
            modified: modified.ok(),
        }
    }
}
