//! `pending.json`: the change that a transaction has begun and not yet finished.
//!
//! Another version of plugdeck may have to finish it, so fields and variants keep their names.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context as _, ensure};
use serde::{Deserialize, Serialize};

use super::UserData;
use crate::base::disk::{self, Access, failed};
use crate::model::install::Record;

#[derive(Serialize, Deserialize)]
pub struct Pending {
    /// The plugin's folder in `plugins/`.
    pub name: String,
    pub user_data: UserData,
    pub change: PendingChange,

    /// What moves out of the outgoing folder, relative to it: into the new version, or to where a
    /// removed plugin's data is kept. The first release did not write this.
    #[serde(default)]
    pub carried: Option<Vec<PathBuf>>,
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
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.map_err(failed("read", path))?,
        };
        let damaged = || format!("{} is damaged", path.display());
        let pending: Self = serde_json::from_slice(&bytes).with_context(damaged)?;

        // The name becomes part of paths that are deleted, so it must not lead anywhere else.
        let name = OsStr::new(&pending.name);
        let is_plain_name = Path::new(name).file_name() == Some(name);
        ensure!(is_plain_name, damaged());

        let mut parts = pending
            .carried
            .iter()
            .flatten()
            .flat_map(|path| path.components());
        ensure!(
            parts.all(|part| matches!(part, Component::Normal(_))),
            damaged()
        );

        Ok(Some(pending))
    }

    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let bytes = serde_json::to_vec(self)?;
        disk::replace(path, &bytes, Access::Usual)
    }
}
