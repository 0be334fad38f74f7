//! Finishes the pending change if its rename happened, and undoes it if not.
//!
//! A kill may interrupt this too, so every step here is safe to repeat.

use std::fs;
use std::path::Path;

use super::pending::{Pending, PendingChange};
use super::{ASIDE_DIR, PENDING_FILE, PREVIOUS_DIR, REMOVED_DIR, Transaction, is_present};
use crate::base::disk::{self, Access, failed};
use crate::model::credentials::Binding;
use crate::model::install::Record;
use crate::sources::credentials::Vault;
use crate::sources::install::shipped::ShippedFiles;
use crate::sources::install::source;
use crate::sources::workspace::records::Records;

impl Transaction<'_> {
    /// Leaves no change pending, and no stage that nobody uses.
    pub(super) fn finish_pending(&self) -> anyhow::Result<()> {
        let pending_file = self.private_path(PENDING_FILE);
        if let Some(pending) = Pending::read(&pending_file)? {
            match &pending.change {
                PendingChange::Place {
                    incoming,
                    identity,
                    record,
                } => self.finish_placing(&pending, incoming, *identity, record)?,
                PendingChange::Remove { purges } => self.finish_removing(&pending, *purges)?,
            }
            self.crash_point();
            ShippedFiles::prune(self.workspace)?;
            disk::remove(&pending_file)?;
        }

        self.remove_abandoned_stages()
    }

    fn finish_placing(
        &self,
        pending: &Pending,
        incoming: &Path,
        identity: u64,
        record: &Record,
    ) -> anyhow::Result<()> {
        let name = &pending.name;
        let installed = self.installed_dir(name);

        // A swap leaves the old version where the new one came from.
        let relative = source::clean_subfolder(&incoming.to_string_lossy())?;
        let old_version = self.private_path(&relative.unwrap_or_default());
        self.restore_aside(&installed, &old_version)?;

        let is_committed = installed
            .symlink_metadata()
            .is_ok_and(|metadata| disk::identity(&metadata) == identity);
        if !is_committed {
            tracing::info!(plugin = name, "abandoned a release that was not swapped in");
            return Ok(());
        }

        self.keep_for_rollback(name, &old_version)?;
        self.crash_point();

        if !installed.is_symlink() {
            self.hand_over_user_data(pending, record)?;
        }
        self.crash_point();

        let mut records = Records::read(self.workspace)?;
        records.plugins.insert(name.clone(), record.clone());
        records.write(self.workspace)?;
        tracing::info!(plugin = name, release = %record.release, "recorded a release");
        Ok(())
    }

    /// A swap in two renames sets the old version aside. If the second rename happened, this moves
    /// it to where an atomic swap leaves it; if not, back into `plugins/`.
    fn restore_aside(&self, installed: &Path, old_version: &Path) -> anyhow::Result<()> {
        let aside = self.private_path(ASIDE_DIR);
        if !aside.exists() {
            return Ok(());
        }

        let destination = if installed.exists() {
            old_version
        } else {
            installed
        };
        fs::rename(&aside, destination).map_err(failed("restore", destination))
    }

    fn keep_for_rollback(&self, name: &str, old_version: &Path) -> anyhow::Result<()> {
        // A first install has no old version, and a rollback has swapped it there already.
        let previous = self.previous_dir(name);
        if !old_version.exists() || old_version == previous {
            return Ok(());
        }

        disk::remove(&previous)?;
        disk::create_folder(&self.private_path(PREVIOUS_DIR), Access::Usual)?;
        self.crash_point();
        fs::rename(old_version, &previous).map_err(failed("keep", &previous))
    }

    fn finish_removing(&self, pending: &Pending, purges: bool) -> anyhow::Result<()> {
        let name = &pending.name;
        let removed = self.private_path(REMOVED_DIR);
        let is_committed = is_present(&removed) || !is_present(&self.installed_dir(name));
        if !is_committed {
            tracing::info!(plugin = name, "abandoned a removal that had not begun");
            return Ok(());
        }

        if purges {
            disk::remove(&self.data_dir(name))?;
        } else {
            self.keep_user_data(pending, &removed)?;
        }
        disk::remove(&self.previous_dir(name))?;
        self.crash_point();

        let mut records = Records::read(self.workspace)?;
        if records.plugins.remove(name).is_some() {
            records.write(self.workspace)?;
        }
        self.crash_point();

        disk::remove(&removed)?;
        tracing::info!(plugin = name, purged_data = purges, "removed a plugin");

        self.forget_credentials(name)
    }

    fn forget_credentials(&self, plugin: &str) -> anyhow::Result<()> {
        let belongs_to_plugin = |binding: &Binding| {
            let owner = &binding.owner;
            owner.workspace == self.workspace.root && owner.origin.plugin() == Some(plugin)
        };
        Vault::new(self.host).forget(belongs_to_plugin)?;
        Ok(())
    }
}
