//! Creates the temporary folders in which releases are prepared, and deletes abandoned ones.

use std::fs::File;
use std::path::Path;

use tempfile::TempDir;

use super::{STAGING_DIR, Transaction};
use crate::base::disk::{self, Access, failed};
use crate::sources::install::files;

const STAGE_LOCK_FILE: &str = "lock";

/// A folder in which a release is prepared. Dropping it deletes the folder and all that is in it.
pub struct Stage {
    folder: TempDir,

    /// While this is held, no other process takes the folder for abandoned.
    _lock: File,
}

impl Stage {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Leaves the folder for a later transaction to delete.
    pub fn abandon(mut self) {
        self.folder.disable_cleanup(true);
    }
}

impl Transaction<'_> {
    pub fn create_stage(&self) -> anyhow::Result<Stage> {
        let staging = self.private_path(STAGING_DIR);
        disk::create_folder(&staging, Access::Usual)?;
        let folder = tempfile::tempdir_in(&staging).map_err(failed("write in", &staging))?;
        self.crash_point();

        let lock = disk::lock(&folder.path().join(STAGE_LOCK_FILE))?;
        Ok(Stage {
            folder,
            _lock: lock,
        })
    }

    pub(super) fn remove_abandoned_stages(&self) -> anyhow::Result<()> {
        for entry in files::readable_entries(&self.private_path(STAGING_DIR)) {
            let stage = entry.path();
            if is_abandoned(&stage) {
                tracing::info!(path = %stage.display(), "found an abandoned staging folder");
                disk::remove(&stage)?;
            }
        }
        Ok(())
    }
}

fn is_abandoned(stage: &Path) -> bool {
    let lock = disk::lock_file(&stage.join(STAGE_LOCK_FILE));
    lock.is_ok_and(|lock| lock.try_lock().is_ok())
}
