//! Installs, updates, rolls back and removes plugins.
//!
//! A release is fetched into a staging folder, validated, and shown to the user as a [`Proposal`].
//! Only an accepted proposal is swapped into `plugins/`, by a transaction that survives a kill.
//!
//! Nothing of a plugin runs here. Preparing a proposal changes nothing but its staging folder, and
//! is cancelled by dropping the future.
//!
//! The synchronous functions here block on the disk. The `async` ones call them only through
//! `Installer::run_blocking`, and hand a staging folder over to it to be deleted.

mod archive;
mod contents;
mod copy;
mod dependencies;
mod digest;
mod discovery;
mod download;
mod fetch;
mod files;
mod first_install;
mod git;
mod leftovers;
mod listed_entry;
mod local_changes;
pub mod marketplace;
mod moves;
mod other_agents;
mod pinned;
pub mod preview;
mod proposal;
mod registry;
mod removal;
mod shipped;
mod single_file;
pub mod source;
mod stage;
mod transaction;
mod update;

use std::sync::Arc;

use anyhow::{Context as _, ensure};
use tokio::task::spawn_blocking;

use self::transaction::Transaction;
use crate::base::host::Host;
use crate::base::process::Reaper;
use crate::model::install::Record;
use crate::model::workspace::Workspace;
use crate::sources::workspace::pause::Lease;
use crate::sources::workspace::records::Records;

pub use archive::unpack as unpack_bundle;
pub use discovery::{DiscoveredPlugin, SeveralPlugins};
pub use proposal::Proposal;
pub use update::Update;

#[derive(Clone)]
pub struct Installer {
    pub workspace: Workspace,
    pub host: Arc<Host>,
    pub reaper: Arc<Reaper>,

    /// Receives a line of status for the user, such as git's progress.
    pub progress: Arc<dyn Fn(&str) + Send + Sync>,
}

/// Cleans up after an install, update or removal that was killed.
pub fn tidy(workspace: &Workspace, host: &Host) -> anyhow::Result<()> {
    leftovers::clear_abandoned(workspace, host);
    Transaction::recover_if_idle(workspace, host)
}

/// Lets a server of the plugin run. `None` until any change to the plugin is over.
///
/// A change that was killed may have moved half of the data, so this finishes it first.
pub fn try_lease(workspace: &Workspace, host: &Host, name: &str) -> anyhow::Result<Option<Lease>> {
    let lease = Lease::try_take(workspace, name)?;
    if lease.is_none() || !Transaction::is_pending(workspace, name) {
        return Ok(lease);
    }

    Transaction::recover_if_idle(workspace, host)
        .context("an interrupted change to its plugin cannot be finished")?;
    Ok(None)
}

impl Installer {
    fn read_record(&self, name: &str) -> anyhow::Result<Record> {
        let mut records = Records::read(&self.workspace)?;
        records.plugins.remove(name).with_context(|| {
            format!("plugdeck did not install {name}, so it does not know where it came from")
        })
    }

    fn is_name_free(&self, name: &str) -> bool {
        let path = self.workspace.plugins_dir().join(name);
        path.symlink_metadata().is_err()
    }

    fn require_free_name(&self, name: &str) -> anyhow::Result<()> {
        ensure!(
            self.is_name_free(name),
            "the name `{name}` is already taken; `plugdeck update {name}` updates it, and --name \
             picks another"
        );
        Ok(())
    }

    fn report_progress(&self, status: &str) {
        (self.progress)(status);
    }

    /// Waits for the install lock.
    fn begin_transaction(&self) -> anyhow::Result<Transaction<'_>> {
        Transaction::begin(&self.workspace, &self.host)
    }

    /// Runs `work` under the install lock, off the async runtime.
    async fn transact<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction<'_>, &Self) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        self.run_blocking(move |installer| {
            let transaction = installer.begin_transaction()?;
            work(&transaction, installer)
        })
        .await
    }

    /// Runs `work` off the async runtime. Once begun, it is not interrupted by a cancellation.
    async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let installer = self.clone();
        spawn_blocking(move || work(&installer)).await?
    }
}
