//! Keeps the user's data with a plugin through updates, changes of format, and removal.
//!
//! Most formats keep data in `plugin-data/<name>`, which a swap does not touch. The `vellum` format
//! keeps it inside the plugin's folder, as Vellum does for any format, so there it has to be
//! carried along. The plugin's servers are stopped for all of this.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::pending::Pending;
use super::{Transaction, is_present};
use crate::base::disk;
use crate::model::install::Record;
use crate::model::plugin::PluginFormat;
use crate::model::workspace::Workspace;
use crate::sources::formats::KEPT_DATA_DIR;
use crate::sources::install::files::{self, VELLUM_CONFIG_FILE, VELLUM_DATA_DIR, VELLUM_USER_DATA};
use crate::sources::install::moves;
use crate::sources::workspace;

/// Where the user's data lies, relative to the plugin's folder, before and after a change.
///
/// The names of the variants are stored in `pending.json`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum UserData {
    Outside,
    Inside,
    MovesOut,
    MovesIn,
}

impl UserData {
    /// A format is `None` where there is no plugin, or its manifest is too broken to tell.
    pub fn between(old: Option<PluginFormat>, new: Option<PluginFormat>) -> Self {
        // An unknown format is taken to be like the other one. If both are unknown, data is looked
        // for inside, where it could otherwise be lost.
        let keeps_data_inside =
            |format: Option<PluginFormat>| matches!(format, Some(PluginFormat::Vellum) | None);
        let was_inside = keeps_data_inside(old.or(new));
        let is_inside = keeps_data_inside(new.or(old));

        match (was_inside, is_inside) {
            (true, true) => Self::Inside,
            (true, false) => Self::MovesOut,
            (false, true) => Self::MovesIn,
            (false, false) => Self::Outside,
        }
    }
}

pub fn kept_data_dir(workspace: &Workspace, name: &str) -> PathBuf {
    let data_dir = workspace::placement(workspace, name).data_dir();
    data_dir.join(KEPT_DATA_DIR)
}

impl Transaction<'_> {
    pub(super) fn data_dir(&self, name: &str) -> PathBuf {
        workspace::placement(self.workspace, name).data_dir()
    }

    /// Before a swap: gives `incoming` the user's data in `from`, in place of its own defaults.
    pub(super) fn link_user_data(
        &self,
        name: &str,
        from: &Path,
        incoming: &Path,
    ) -> anyhow::Result<()> {
        // A kept version has no defaults, but may have links from a rollback that was interrupted.
        let is_rollback = incoming == self.previous_dir(name);

        for part in VELLUM_USER_DATA {
            let original = from.join(part);
            let link = incoming.join(part);
            if is_present(&original) {
                disk::remove(&link)?;
                files::hard_link_tree(&original, &link)?;
            } else if is_rollback {
                disk::remove(&link)?;
            }
            self.crash_point();
        }
        Ok(())
    }

    /// After a swap: leaves the user's data where the new version looks for it.
    pub(super) fn hand_over_user_data(
        &self,
        pending: &Pending,
        record: &Record,
    ) -> anyhow::Result<()> {
        let name = &pending.name;
        let installed = self.installed_dir(name);
        let previous = self.previous_dir(name);
        let kept = kept_data_dir(self.workspace, name);
        let is_first_install = record.previous.is_none();

        match pending.user_data {
            UserData::Inside if is_first_install => self.drop_linked_data(&kept, &installed)?,
            UserData::Inside => self.drop_linked_data(&previous, &installed)?,
            UserData::Outside if is_first_install => {
                self.fill_in(&VELLUM_USER_DATA, &kept, &installed)?;
            }
            UserData::Outside => {}
            UserData::MovesOut => self.move_data_out(name)?,
            UserData::MovesIn => self.move_data_in(name)?,
        }
        moves::remove_if_empty(&kept);

        let carried = pending.carried.as_deref().unwrap_or_default();
        self.fill_in(carried, &previous, &installed)
    }

    /// Moves the user's data out of a `removed` plugin's folder, before that is deleted.
    pub(super) fn keep_user_data(&self, pending: &Pending, removed: &Path) -> anyhow::Result<()> {
        if removed.is_symlink() {
            return Ok(());
        }

        let kept = kept_data_dir(self.workspace, &pending.name);
        let everything = VELLUM_USER_DATA.map(PathBuf::from);
        for path in pending.carried.as_deref().unwrap_or(&everything) {
            moves::displace(&removed.join(path), &kept.join(path))?;
            self.crash_point();
        }
        Ok(())
    }

    /// Deletes the data that `installed` has links to.
    fn drop_linked_data(&self, old: &Path, installed: &Path) -> anyhow::Result<()> {
        for part in VELLUM_USER_DATA {
            // A socket cannot be linked, and another program may have written since.
            moves::move_newer(&old.join(part), &installed.join(part))?;
            disk::remove(&old.join(part))?;
            self.crash_point();
        }
        Ok(())
    }

    fn fill_in(&self, paths: &[impl AsRef<Path>], from: &Path, to: &Path) -> anyhow::Result<()> {
        for path in paths {
            moves::fill_in(&from.join(path), &to.join(path))?;
            self.crash_point();
        }
        Ok(())
    }

    fn move_data_out(&self, name: &str) -> anyhow::Result<()> {
        let previous = self.previous_dir(name);
        let inside = previous.join(VELLUM_DATA_DIR);
        let outside = self.data_dir(name);

        for file in moves::names_in(&inside)? {
            moves::displace(&inside.join(&file), &outside.join(&file))?;
            self.crash_point();
        }

        let kept_config = kept_data_dir(self.workspace, name).join(VELLUM_CONFIG_FILE);
        moves::displace(&previous.join(VELLUM_CONFIG_FILE), &kept_config)
    }

    fn move_data_in(&self, name: &str) -> anyhow::Result<()> {
        let installed = self.installed_dir(name);
        let inside = installed.join(VELLUM_DATA_DIR);
        let outside = self.data_dir(name);

        for file in moves::names_in(&outside)? {
            if file != KEPT_DATA_DIR {
                moves::replace(&outside.join(&file), &inside.join(&file))?;
                self.crash_point();
            }
        }

        let kept_config = kept_data_dir(self.workspace, name).join(VELLUM_CONFIG_FILE);
        moves::replace(&kept_config, &installed.join(VELLUM_CONFIG_FILE))
    }
}
