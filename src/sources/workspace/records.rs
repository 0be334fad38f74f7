//! `plugdeck-installs.json`: where each installed plugin came from, and the added marketplaces.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::disk::{self, Access};
use crate::base::document;
use crate::model::install::{InstallSource, Record};
use crate::model::workspace::Workspace;

pub const FILE: &str = "plugdeck-installs.json";
const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Records {
    version: u32,

    #[serde(default)]
    pub plugins: BTreeMap<String, Record>,

    #[serde(default)]
    pub marketplaces: BTreeMap<String, InstallSource>,
}

impl Records {
    pub fn read(workspace: &Workspace) -> anyhow::Result<Self> {
        let path = workspace.root.join(FILE);
        if !path.exists() {
            return Ok(Self::default());
        }

        document::read_versioned(&path, MAX_BYTES, FORMAT_VERSION)
    }

    /// The caller holds the install lock.
    pub fn write(mut self, workspace: &Workspace) -> anyhow::Result<()> {
        self.version = FORMAT_VERSION;
        let text = serde_json::to_string_pretty(&self)? + "\n";
        disk::replace(&workspace.root.join(FILE), text.as_bytes(), Access::Usual)
    }
}
