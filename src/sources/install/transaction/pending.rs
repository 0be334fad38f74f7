//! `pending.json`: the change that a transaction has begun and not yet finished.
//!
//! Another version of plugdeck may have to finish it, so fields and variants keep their names.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use serde::{Deserialize, Serialize};

use super::UserData;
use crate::base::disk::{self, Access};
use crate::model::install::Record;

#[derive(Serialize, Deserialize)]
pub struct Pending {
    /// The plugin's folder in `plugins/`.
    pub name: String,
    pub user_data: UserData,
    pub change: PendingChange,
}

#[derive(Serialize, Deserialize)]
pub enum PendingChange {
    /// An install, update or rollback.
    Place {
        /// The new version's folder, relative to the private one. After the swap, the old version
        /// lies there.
        incoming: PathBuf,

        /// The [`disk::identity`] of the new version's folder, which tells whether it is in place.
        identity: u64,

        record: Box<Record>,
    },

    Remove {
        /// Whether the plugin's data is deleted too.
        purges: bool,
    },
}

impl Pending {
    pub fn read(path: &Path) -> anyhow::Result<Option<Self>> {
        let Ok(bytes) = fs::read(path) else {
            return Ok(None);
        };
        let damaged = || format!("{} is damaged", path.display());
        let pending: Self = serde_json::from_slice(&bytes).with_context(damaged)?;

        // The name becomes part of paths that are deleted, so it must not lead anywhere else.
        let name = OsStr::new(&pending.name);
        let is_plain_name = Path::new(name).file_name() == Some(name);
        ensure!(is_plain_name, damaged());

        Ok(Some(pending))
    }

    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let bytes = serde_json::to_vec(self)?;
        disk::replace(path, &bytes, Access::Usual)
    }
}
