//! Moves credentials out of the data folder, where the first release kept them inside a workspace.
//!
//! That release may still be installed, and write there again, so a move merges and can happen any
//! number of times. An old file is deleted only once its content is safe in the vault, and every
//! step may be repeated, so a kill loses nothing.

use std::fs::File;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::file::CredentialsFile;
use super::{CREDENTIALS_FILE, FILE_LOCK, Vault, merge};
use crate::base::{contain, crash, disk};

/// A `credentials.json` in a former folder.
pub struct FormerFile {
    content: CredentialsFile,
    modified: Timestamp,

    /// Differs for each file that is written there.
    fingerprint: String,
}

impl FormerFile {
    /// `None` when another process has just moved it.
    pub fn read(path: &Path) -> anyhow::Result<Option<Self>> {
        match Self::read_existing(path) {
            Err(_) if !path.exists() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    fn read_existing(path: &Path) -> anyhow::Result<Self> {
        let metadata = path.metadata().map_err(disk::failed("read", path))?;
        let modified = Timestamp::try_from(metadata.modified()?)?;

        Ok(Self {
            content: CredentialsFile::read(path)?,
            modified,
            fingerprint: format!("{} {modified}", disk::identity(&metadata)),
        })
    }

    /// Does nothing the second time, which would bring back what the user has since removed.
    pub fn merge_into(self, file: &mut CredentialsFile) {
        if !file.merged_files.insert(self.fingerprint) {
            return;
        }

        for mut incoming in self.content.credentials {
            incoming.changed_at.get_or_insert(self.modified);
            let merged = match file.take(&incoming.summary.binding) {
                Some(present) => merge::merge(present, incoming),
                None => incoming,
            };
            file.credentials.push(merged);
        }
    }
}

impl Vault {
    /// The files of this name that are still to be moved.
    pub(super) fn former_files(&self, name: &str) -> Vec<PathBuf> {
        let new_path = self.folder.join(name);
        let paths = self.former_folders.iter().map(|folder| folder.join(name));
        paths
            .filter(|path| path.exists() && !is_same_file(path, &new_path))
            .collect()
    }

    pub(super) fn move_credentials(&self) -> anyhow::Result<()> {
        self.move_files(CREDENTIALS_FILE, |path| {
            let mut file = CredentialsFile::read(&self.path())?;
            if let Some(former) = FormerFile::read(path)? {
                former.merge_into(&mut file);
            }
            file.write(&self.path())
        })
    }

    /// Has `store` put each former file of this name into the vault, and then deletes that file.
    pub(super) fn move_files(
        &self,
        name: &str,
        store: impl Fn(&Path) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        for path in self.former_files(name) {
            let _lock = self.lock(FILE_LOCK)?;
            let _former_lock = self.lock_former_folder(&path)?;
            crash::point(self.fatal_step);

            // Another process may have moved it while this one waited.
            if !path.exists() {
                continue;
            }

            store(&path)?;
            disk::sync_folder(&self.folder)?;
            crash::point(self.fatal_step);

            disk::remove(&path)?;
            tracing::info!(from = ?path, to = ?self.folder, "moved credentials");
            crash::point(self.fatal_step);
        }
        Ok(())
    }

    /// Takes the lock under which the release writes `file`, unless that is the vault's own.
    ///
    /// The lock file stays for good, since the release may be waiting on it.
    fn lock_former_folder(&self, file: &Path) -> anyhow::Result<Option<File>> {
        let folder = file.with_file_name("");
        disk::create_unversioned_folder(&folder)?;

        let name = format!("{FILE_LOCK}.lock");
        let lock = folder.join(&name);
        if is_same_file(&lock, &self.folder.join(&name)) {
            return Ok(None);
        }
        disk::lock(&lock).map(Some)
    }
}

/// A link, or `XDG_DATA_HOME`, can make the old place and the new one the same.
fn is_same_file(one: &Path, other: &Path) -> bool {
    contain::resolve(one) == contain::resolve(other)
}
