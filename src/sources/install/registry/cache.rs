//! The Registry's answers to the latest searches. One that is lost or damaged is asked for again.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::digest::sha256_hex;
use crate::base::disk::{self, Access};
use crate::model::workspace::Workspace;
use crate::sources::install::files;

const MAX_SEARCHES: usize = 40;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CachedSearch {
    pub fetched_at: Timestamp,
    pub has_more: bool,

    /// Each is a `server.json`.
    pub servers: Vec<Value>,
}

impl CachedSearch {
    pub fn is_within(&self, lifetime: Duration) -> bool {
        let age = Timestamp::now().duration_since(self.fetched_at);
        Duration::try_from(age).is_ok_and(|age| age < lifetime)
    }
}

pub fn read(workspace: &Workspace, url: &str) -> Option<CachedSearch> {
    let bytes = fs::read(file(workspace, url)).ok()?;
    serde_json::from_slice(&bytes).ok()
}

pub fn write(workspace: &Workspace, url: &str, search: &CachedSearch) {
    let folder = folder(workspace);
    let store = || {
        disk::create_folder(&folder, Access::Usual)?;
        let content = serde_json::to_vec(search)?;
        disk::replace(&file(workspace, url), &content, Access::Usual)
    };

    match store() {
        Ok(()) => remove_oldest(&folder),
        Err(error) => tracing::warn!(%error, "the Registry's answer is not kept"),
    }
}

fn remove_oldest(folder: &Path) {
    let mut entries = Vec::from_iter(files::readable_entries(folder));
    entries.sort_by_cached_key(|entry| Reverse(entry.metadata().and_then(|it| it.modified()).ok()));

    for old in entries.iter().skip(MAX_SEARCHES) {
        // Another plugdeck may have been faster.
        let _ = fs::remove_file(old.path());
    }
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.private_dir().join("registry")
}

fn file(workspace: &Workspace, url: &str) -> PathBuf {
    folder(workspace).join(format!("{}.json", sha256_hex(url.as_bytes())))
}
