//! The only code that changes `plugins/`, in a way that survives a kill at any point.
//!
//! A change has three steps:
//!
//! 1. It is written down in `pending.json`.
//! 2. One rename commits it.
//! 3. The rest is done: the old version is kept or deleted, data is moved, the records are
//!    updated, and `pending.json` is deleted.
//!
//! Step 3 tells from the disk whether step 2 happened, and may be repeated. So the next transaction
//! finishes or undoes an interrupted change by running it again.

mod finish;
mod pending;
mod staging;
mod user_data;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use self::pending::{Pending, PendingChange};
use super::files::{self, INSTALL_STATE};
use super::leftovers;
use crate::base::crash;
use crate::base::disk::{self, Access, failed};
use crate::base::host::Host;
use crate::model::install::Record;
use crate::model::workspace::Workspace;
use crate::sources::workspace;

pub use staging::Stage;
pub use user_data::{UserData, kept_data_dir};

// What a transaction keeps in the workspace's private folder.
const LOCK_NAME: &str = "install";
const PENDING_FILE: &str = "pending.json";
const STAGING_DIR: &str = "staging";
const PREVIOUS_DIR: &str = "previous";
const ASIDE_DIR: &str = "aside";
const REMOVED_DIR: &str = "removed";

/// Holds the workspace's install lock.
pub struct Transaction<'a> {
    workspace: &'a Workspace,
    host: &'a Host,
    _lock: File,
}

impl<'a> Transaction<'a> {
    /// Waits for the install lock, and cleans up after any killed command.
    pub fn begin(workspace: &'a Workspace, host: &'a Host) -> anyhow::Result<Self> {
        let transaction = Self::lock(workspace, host)?;
        transaction.recover()?;
        Ok(transaction)
    }

    /// Cleans up after a killed command, if there was one and no other holds the install lock.
    pub fn recover_if_idle(workspace: &'a Workspace, host: &'a Host) -> anyhow::Result<()> {
        let private_dir = workspace.private_dir();
        let has_stages = fs::read_dir(private_dir.join(STAGING_DIR))
            .is_ok_and(|mut stages| stages.next().is_some());
        let has_leftovers = has_stages || !leftovers::of_first_release(workspace).is_empty();
        if !has_leftovers && !private_dir.join(PENDING_FILE).exists() {
            return Ok(());
        }

        let lock = disk::lock_file(&workspace::lock_path(workspace, LOCK_NAME))?;
        if lock.try_lock().is_err() {
            return Ok(());
        }

        let transaction = Self {
            workspace,
            host,
            _lock: lock,
        };
        transaction.recover()
    }

    /// Whether a change to the plugin has begun and is not finished.
    pub fn is_pending(workspace: &Workspace, name: &str) -> bool {
        // A file that cannot be read stops every change, but need not stop every server.
        let pending = Pending::read(&workspace.private_dir().join(PENDING_FILE));
        pending.is_ok_and(|pending| pending.is_some_and(|pending| pending.name == name))
    }

    /// Makes `incoming` the plugin `name`, with the switch and data of the one that it replaces,
    /// and with that one's `carried` paths.
    pub fn place(
        &self,
        name: &str,
        incoming: &Path,
        record: &Record,
        user_data: UserData,
        carried: Vec<PathBuf>,
    ) -> anyhow::Result<()> {
        let installed = self.installed_dir(name);
        let replaces = is_present(&installed);
        if replaces {
            self.mirror_install_state(&installed, incoming)?;
        }
        if user_data == UserData::Inside && !incoming.is_symlink() {
            let kept = kept_data_dir(self.workspace, name);
            let data_source = if replaces { &installed } else { &kept };
            self.link_user_data(name, data_source, incoming)?;
        }
        disk::create_folder(&self.workspace.plugins_dir(), Access::Usual)?;

        self.write_pending(&Pending {
            name: name.to_owned(),
            user_data,
            change: self.describe_placing(incoming, record)?,
            carried: Some(carried),
        })?;

        let committed = if replaces {
            self.swap(incoming, &installed)
        } else {
            fs::rename(incoming, &installed)
        };
        self.crash_point();

        // This undoes the change if the rename failed, so it comes before that error is raised.
        let finished = self.finish_pending();
        committed.map_err(failed("write", &installed))?;
        finished
    }

    /// Deletes the plugin. Its `kept` paths join its data, unless this `purges` that.
    pub fn remove(
        &self,
        name: &str,
        purges: bool,
        user_data: UserData,
        kept: Vec<PathBuf>,
    ) -> anyhow::Result<()> {
        self.write_pending(&Pending {
            name: name.to_owned(),
            user_data,
            change: PendingChange::Remove { purges },
            carried: Some(kept),
        })?;

        let installed = self.installed_dir(name);
        let committed = fs::rename(&installed, self.private_path(REMOVED_DIR));
        self.crash_point();

        let finished = self.finish_pending();
        committed.map_err(failed("remove", &installed))?;
        finished
    }

    /// Where the version before the installed one is kept for a rollback.
    pub fn previous_dir(&self, name: &str) -> PathBuf {
        self.private_path(PREVIOUS_DIR).join(name)
    }

    fn lock(workspace: &'a Workspace, host: &'a Host) -> anyhow::Result<Self> {
        Ok(Self {
            workspace,
            host,
            _lock: workspace::lock(workspace, LOCK_NAME)?,
        })
    }

    /// Finishes or undoes a change that another transaction left pending.
    fn recover(&self) -> anyhow::Result<()> {
        let pending_file = self.private_path(PENDING_FILE);
        if pending_file.exists() {
            tracing::info!(path = %pending_file.display(), "recovering an unfinished change");
        }
        self.finish_pending()?;
        leftovers::clear_those_of_first_release(self.workspace)
    }

    /// Gives `incoming` exactly those files of [`INSTALL_STATE`] that `installed` has.
    fn mirror_install_state(&self, installed: &Path, incoming: &Path) -> anyhow::Result<()> {
        for name in INSTALL_STATE {
            let original = installed.join(name);
            let link = incoming.join(name);

            disk::remove(&link)?;
            if is_present(&original) {
                files::hard_link_tree(&original, &link)?;
            }
            self.crash_point();
        }
        Ok(())
    }

    fn describe_placing(&self, incoming: &Path, record: &Record) -> anyhow::Result<PendingChange> {
        let metadata = incoming
            .symlink_metadata()
            .map_err(failed("read", incoming))?;
        let relative = incoming.strip_prefix(self.workspace.private_dir())?;

        Ok(PendingChange::Place {
            incoming: relative.to_owned(),
            identity: disk::identity(&metadata),
            record: Box::new(record.clone()),
        })
    }

    fn swap(&self, incoming: &Path, installed: &Path) -> io::Result<()> {
        if disk::exchange(incoming, installed).is_ok() {
            return Ok(());
        }

        // Here two folders cannot trade places atomically. Finishing the change moves the one that
        // is set aside to where it belongs.
        fs::rename(installed, self.private_path(ASIDE_DIR))?;
        fs::rename(incoming, installed)
    }

    fn write_pending(&self, pending: &Pending) -> anyhow::Result<()> {
        self.crash_point();
        pending.write(&self.private_path(PENDING_FILE))?;
        self.crash_point();
        Ok(())
    }

    fn private_path(&self, name: &str) -> PathBuf {
        self.workspace.private_dir().join(name)
    }

    fn installed_dir(&self, name: &str) -> PathBuf {
        self.workspace.plugins_dir().join(name)
    }

    /// In a debug build, the tests make the process die at each of these points in turn.
    fn crash_point(&self) {
        crash::point(crash::fatal_step(self.host));
    }
}

/// Unlike [`Path::exists`], this is also true of a link that leads nowhere.
fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
