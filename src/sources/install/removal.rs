//! Removing a plugin, and what would be lost with it.

use super::transaction::UserData;
use super::{Installer, is_edited, source};
use crate::base::disk;
use crate::sources::workspace;
use crate::sources::workspace::records::Records;

impl Installer {
    /// Why installing it again would not bring its files back, if so.
    pub async fn loss_by_removal(&self, name: &str) -> Option<&'static str> {
        let plugin = workspace::load(&self.workspace, name).plugin;
        if plugin.info.path.is_symlink() {
            return None;
        }
        let Ok(record) = self.record(name) else {
            return Some("plugdeck did not install it, so these files may be the only copy");
        };
        let has_edits = is_edited(&plugin, &record.release).await.unwrap_or(true)
            || self.has_edited_previous(name).await.unwrap_or(true);
        has_edits.then_some("its files were edited here, and the edits are deleted too")
    }

    /// Removes a plugin and its credentials. Its files are deleted once `servers_stopped` has resolved.
    pub async fn remove(
        &self,
        name: &str,
        purges: bool,
        servers_stopped: impl Future<Output = ()>,
    ) -> anyhow::Result<()> {
        let name = name.to_owned();
        self.transact(move |transaction, installer| {
            Records::read(&installer.workspace)?;
            let plugin = workspace::load(&installer.workspace, &name).plugin.info;
            transaction.withdraw(&name, purges, UserData::between(plugin.format, None))
        })
        .await?;
        servers_stopped.await;
        self.transact(|_, _| Ok(())).await
    }

    /// Whether a plugin that is not installed has data from when it was.
    pub fn has_kept_data(&self, name: &str) -> bool {
        let holds_something = |mut listing: std::fs::ReadDir| listing.next().is_some();
        source::check_name(name).is_ok()
            && self.require_free(name).is_ok()
            && workspace::placement(&self.workspace, name)
                .data_dir()
                .read_dir()
                .is_ok_and(holds_something)
    }

    pub async fn purge_kept_data(&self, name: &str) -> anyhow::Result<()> {
        let name = name.to_owned();
        self.transact(move |_, installer| {
            anyhow::ensure!(
                installer.has_kept_data(&name),
                "another command changed {name} meanwhile"
            );
            disk::remove(&workspace::placement(&installer.workspace, &name).data_dir())
        })
        .await
    }
}
