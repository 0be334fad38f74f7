//! Removes a plugin, and tells beforehand what would be lost with it.

use std::path::PathBuf;

use anyhow::ensure;

use super::transaction::{Transaction, UserData};
use super::{Installer, digest, source};
use crate::base::disk;
use crate::sources::workspace;
use crate::sources::workspace::records::Records;

const MAY_BE_ONLY_COPY: &str = "plugdeck did not install it, so these files may be the only copy";
const EDITS_ARE_LOST: &str = "its files were edited here, and the edits are deleted too";

impl Installer {
    /// Why installing the plugin again would not bring its files back, if it would not.
    pub async fn loss_by_removal(&self, name: &str) -> Option<&'static str> {
        let name = name.to_owned();
        let loss = self
            .run_blocking(move |installer| Ok(installer.find_loss(&name)))
            .await;
        loss.unwrap_or(Some(EDITS_ARE_LOST))
    }

    fn find_loss(&self, name: &str) -> Option<&'static str> {
        let plugin = workspace::load(&self.workspace, name).plugin;
        if plugin.info.path.is_symlink() {
            return None;
        }
        let Ok(record) = self.read_record(name) else {
            return Some(MAY_BE_ONLY_COPY);
        };

        // Files that cannot be checked count as edited.
        let has_edits = digest::is_edited(&plugin, &record.release).unwrap_or(true)
            || self.has_edited_previous(name).unwrap_or(true);
        has_edits.then_some(EDITS_ARE_LOST)
    }

    /// Removes a plugin and its credentials, and with `purges` its data too. Its files are deleted
    /// once `servers_stopped` has resolved.
    pub async fn remove(
        &self,
        name: &str,
        purges: bool,
        servers_stopped: impl Future<Output = ()>,
    ) -> anyhow::Result<()> {
        let name = name.to_owned();
        self.transact(move |transaction, installer| {
            // With records that cannot be read, the removal could begin but never finish.
            Records::read(&installer.workspace)?;

            let plugin = workspace::load(&installer.workspace, &name).plugin;
            let user_data = UserData::between(plugin.info.format, None);
            transaction.begin_removal(&name, purges, user_data)
        })
        .await?;

        servers_stopped.await;

        self.run_blocking(|installer| {
            Transaction::complete_removal(&installer.workspace, &installer.host)
        })
        .await
    }

    /// Whether a plugin that is not installed has data from when it was.
    pub fn has_kept_data(&self, name: &str) -> bool {
        if source::check_name(name).is_err() || !self.is_name_free(name) {
            return false;
        }
        let entries = self.data_dir(name).read_dir();
        entries.is_ok_and(|mut entries| entries.next().is_some())
    }

    pub async fn purge_kept_data(&self, name: &str) -> anyhow::Result<()> {
        let name = name.to_owned();
        self.transact(move |_, installer| {
            ensure!(
                installer.has_kept_data(&name),
                "another command changed {name} meanwhile"
            );
            disk::remove(&installer.data_dir(&name))?;
            tracing::info!(plugin = name, "deleted the data of a removed plugin");
            Ok(())
        })
        .await
    }

    fn data_dir(&self, name: &str) -> PathBuf {
        workspace::placement(&self.workspace, name).data_dir()
    }
}
