//! Keeps the user's data with a plugin through updates, changes of format, and removal.
//!
//! Most formats keep data in `plugin-data/<name>`, which a swap does not touch. The `vellum` format
//! keeps it inside the plugin's folder, so there it has to be carried along.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Transaction, is_present};
use crate::base::disk::{self, Access, failed};
use crate::model::install::Record;
use crate::model::plugin::PluginFormat;
use crate::sources::install::files;
use crate::sources::workspace;

const VELLUM_DATA_DIR: &str = "data";
const VELLUM_CONFIG_FILE: &str = "config.json";

/// What in a `vellum` plugin's folder belongs to its user, and not to its release.
pub const VELLUM_USER_DATA: [&str; 2] = [VELLUM_DATA_DIR, VELLUM_CONFIG_FILE];

/// Where, in `plugin-data/<name>`, a `vellum` plugin's own data waits for it to be installed again.
const KEPT_DATA_DIR: &str = ".kept-from-plugin";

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

impl Transaction<'_> {
    pub(super) fn data_dir(&self, name: &str) -> PathBuf {
        workspace::placement(self.workspace, name).data_dir()
    }

    pub(super) fn kept_data_dir(&self, name: &str) -> PathBuf {
        self.data_dir(name).join(KEPT_DATA_DIR)
    }

    /// Before a swap: gives `incoming` the user's data in `from`, in place of its own defaults.
    pub(super) fn link_user_data(&self, from: &Path, incoming: &Path) -> anyhow::Result<()> {
        for name in VELLUM_USER_DATA {
            let original = from.join(name);
            if is_present(&original) {
                let link = incoming.join(name);
                disk::remove(&link)?;
                files::hard_link_tree(&original, &link)?;
            }
            self.crash_point();
        }
        Ok(())
    }

    /// After a swap: leaves the user's data where the new version looks for it.
    pub(super) fn hand_over_user_data(
        &self,
        name: &str,
        user_data: UserData,
        record: &Record,
    ) -> anyhow::Result<()> {
        let installed = self.installed_dir(name);
        let previous = self.previous_dir(name);
        let outside = self.data_dir(name);
        let kept = self.kept_data_dir(name);
        let is_config = |file: &OsStr| file == VELLUM_CONFIG_FILE;

        match user_data {
            UserData::Outside => {}
            UserData::Inside => {
                // What a running server wrote just before the swap is still in the old folder.
                for part in VELLUM_USER_DATA {
                    files::move_newer_files(&previous.join(part), &installed.join(part));
                    disk::remove(&previous.join(part))?;
                }

                let is_first_install = record.previous.is_none();
                if is_first_install {
                    disk::remove(&kept)?;
                }
            }
            UserData::MovesOut => {
                self.move_entries(&previous.join(VELLUM_DATA_DIR), &outside, |_| true)?;
                self.move_entries(&previous, &kept, is_config)?;
            }
            UserData::MovesIn => {
                let inside = installed.join(VELLUM_DATA_DIR);
                self.move_entries(&outside, &inside, |file| file != KEPT_DATA_DIR)?;
                self.move_entries(&kept, &installed, is_config)?;
            }
        }
        Ok(())
    }

    /// Moves the user's data out of a `removed` plugin's folder, before that is deleted.
    pub(super) fn keep_user_data(
        &self,
        name: &str,
        user_data: UserData,
        removed: &Path,
    ) -> anyhow::Result<()> {
        if user_data != UserData::Inside || removed.is_symlink() {
            return Ok(());
        }

        let is_user_data = |file: &OsStr| VELLUM_USER_DATA.iter().any(|part| file == *part);
        self.move_entries(removed, &self.kept_data_dir(name), is_user_data)
    }

    /// Moves the chosen entries of one folder into another, replacing any of the same name.
    fn move_entries(
        &self,
        from: &Path,
        to: &Path,
        is_chosen: impl Fn(&OsStr) -> bool,
    ) -> anyhow::Result<()> {
        for entry in files::readable_entries(from) {
            let name = entry.file_name();
            if !is_chosen(&name) {
                continue;
            }

            let destination = to.join(name);
            disk::create_folder(to, Access::Usual)?;
            disk::remove(&destination)?;
            fs::rename(entry.path(), &destination).map_err(failed("move data to", &destination))?;
            self.crash_point();
        }
        Ok(())
    }
}
