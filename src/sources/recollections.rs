//! Keeps what servers offered at their last run, in `remembered/` in the state folder.
//!
//! There is a folder for each workspace and project, and a file for each server. It is only a
//! cache: a file that is damaged, old or of another version is deleted, and its server is started.
//!
//! All of it blocks.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::digest::sha256_hex;
use crate::base::disk::{self, Access};
use crate::base::host::Host;
use crate::model::recollection::Recollection;
use crate::model::server::ServerId;
use crate::model::workspace::Workspace;

const FORMAT_VERSION: u32 = 1;
const NAME_LENGTH: usize = 20;
const MAX_FILE_BYTES: u64 = 32 << 20;

/// After this long a server is asked again, and the files of what is gone are cleared away.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MemoryEntry {
    pub server: ServerId,

    /// A digest of the definition and the stored credentials that it ran with.
    pub definition: String,

    /// A digest of the values of its `passEnv`.
    pub passed: String,

    /// `None` says that the server asks for roots, so each project has an entry of its own.
    pub recollection: Option<Recollection>,
}

#[derive(Serialize, Deserialize)]
struct MemoryFile<'a> {
    version: u32,
    checksum: String,
    #[serde(borrow)]
    entry: &'a RawValue,
}

/// In each method, a `project` of `None` means the servers that all projects share.
#[derive(Clone)]
pub struct RecollectionStore {
    root: PathBuf,
    workspace: PathBuf,
}

impl RecollectionStore {
    pub fn of(workspace: &Workspace, host: &Host) -> Self {
        Self {
            root: host.state_dir.join("remembered"),
            workspace: workspace.root.clone(),
        }
    }

    pub fn read(&self, project: Option<&Path>) -> Vec<MemoryEntry> {
        let mut entries = Vec::new();
        for file in children(&self.folder(project)) {
            match read_entry(&file) {
                Some(entry) => entries.push(entry),
                None => remove(&file),
            }
        }
        entries
    }

    /// Not atomic, since the checksum gives half a file away.
    pub fn write(&self, project: Option<&Path>, entry: &MemoryEntry) -> anyhow::Result<()> {
        let folder = self.folder(project);
        if !folder.exists() {
            self.clear_old();
            disk::create_unversioned_folder(&self.root)?;
            disk::create_folder(&folder, Access::OwnerOnly)?;
        }

        let text = serde_json::value::to_raw_value(entry)?;
        let content = serde_json::to_vec(&MemoryFile {
            version: FORMAT_VERSION,
            checksum: sha256_hex(text.get().as_bytes()),
            entry: &text,
        })?;

        let file = self.file(project, &entry.server);
        fs::write(&file, content).map_err(disk::failed("write", &file))
    }

    pub fn forget(&self, project: Option<&Path>, server: &ServerId) {
        remove(&self.file(project, server));
    }

    fn clear_old(&self) {
        for folder in children(&self.root) {
            for file in children(&folder).filter(|file| !is_usable(file)) {
                remove(&file);
            }

            // It fails unless the folder is empty now.
            let _ = fs::remove_dir(folder);
        }
    }

    fn folder(&self, project: Option<&Path>) -> PathBuf {
        self.root
            .join(name_for(&format!("{:?}", (&self.workspace, project))))
    }

    fn file(&self, project: Option<&Path>, server: &ServerId) -> PathBuf {
        let name = name_for(server.as_str());
        self.folder(project).join(format!("{name}.json"))
    }
}

fn name_for(key: &str) -> String {
    sha256_hex(key.as_bytes())[..NAME_LENGTH].to_owned()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.flatten().map(|entry| entry.path())
}

fn is_usable(file: &Path) -> bool {
    let Ok(metadata) = file.symlink_metadata() else {
        return false;
    };

    let age = metadata.modified().ok().and_then(|at| at.elapsed().ok());
    metadata.is_file() && metadata.len() <= MAX_FILE_BYTES && age.is_none_or(|age| age < MAX_AGE)
}

fn read_entry(file: &Path) -> Option<MemoryEntry> {
    if !is_usable(file) {
        return None;
    }

    let content = fs::read(file).ok()?;
    let stored: MemoryFile<'_> = serde_json::from_slice(&content).ok()?;
    let text = stored.entry.get();
    if stored.version != FORMAT_VERSION || stored.checksum != sha256_hex(text.as_bytes()) {
        return None;
    }
    serde_json::from_str(text).ok()
}

/// A file that stays is passed over again.
fn remove(file: &Path) {
    let _ = fs::remove_file(file);
}
