//! Removes a plugin, and tells beforehand what would be lost with it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;

use super::local_changes::{self, LocalChanges};
use super::transaction::UserData;
use super::{Installer, source};
use crate::base::disk;
use crate::sources::workspace;
use crate::sources::workspace::pause::Pause;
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
        let changes = LocalChanges::find(&self.workspace, &plugin.info, &record.release, None);
        let has_edits = changes.map_or(true, |changes| changes.is_edited)
            || self.has_edited_previous(name).unwrap_or(true);
        has_edits.then_some(EDITS_ARE_LOST)
    }

    /// Removes a plugin and its credentials, and with `purges` its data too. The `pause` must have
    /// taken effect.
    pub async fn remove(&self, name: &str, purges: bool, pause: Arc<Pause>) -> anyhow::Result<()> {
        let name = name.to_owned();
        self.transact(move |transaction, installer| {
            // The work goes on if its caller is cancelled, and so must the pause.
            let _pause = pause;

            // With records that cannot be read, the removal could begin but never finish.
            let records = Records::read(&installer.workspace)?;
            let release = records.plugins.get(&name).map(|record| &record.release);

            let plugin = workspace::load(&installer.workspace, &name).plugin.info;
            let kept = local_changes::data_to_keep(&installer.workspace, &plugin, release);
            transaction.remove(&name, purges, UserData::between(plugin.format, None), kept)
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
