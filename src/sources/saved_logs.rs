//! The end of each server's log, which outlasts the plugdeck that ran the server.
//!
//! The lines have been redacted. One that is lost or damaged costs nothing else.

use std::fs;
use std::io::Write as _;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::base::digest::sha256_hex;
use crate::base::disk::{self, Access};
use crate::base::host::Host;
use crate::model::journal::JournalEntry;
use crate::model::server::ServerId;
use crate::model::workspace::Workspace;

pub const MAX_LINES: usize = 200;
const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 3600);

/// In hexadecimal digits.
const NAME_LENGTH: usize = 24;

#[derive(Clone)]
pub struct SavedLogs {
    folder: PathBuf,
    workspace: PathBuf,
}

impl SavedLogs {
    pub fn of(workspace: &Workspace, host: &Host) -> Self {
        Self {
            folder: host.state_dir.join("server-logs"),
            workspace: workspace.root.clone(),
        }
    }

    pub fn read(&self, id: &ServerId) -> Vec<JournalEntry> {
        let bytes = fs::read(self.file(id)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn write(&self, id: &ServerId, entries: &[JournalEntry]) {
        // Not flushed to the disk, which would hold up the stop of hundreds of servers.
        let write = || -> anyhow::Result<()> {
            disk::create_folder(&self.folder, Access::OwnerOnly)?;
            let mut file = NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec(entries)?)?;
            file.persist(self.file(id))?;
            Ok(())
        };

        if let Err(error) = write() {
            tracing::warn!(server = %id, %error, "a server's log is not saved");
        }
    }

    pub fn forget(&self, id: &ServerId) {
        // Most often there is none.
        let _ = fs::remove_file(self.file(id));
    }

    /// Of every workspace.
    pub fn remove_old(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let modified = entry.metadata().and_then(|it| it.modified());
            if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_AGE)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn file(&self, id: &ServerId) -> PathBuf {
        let digest = sha256_hex(format!("{}\0{id}", self.workspace.display()).as_bytes());
        self.folder.join(format!("{digest:.NAME_LENGTH$}.json"))
    }
}
