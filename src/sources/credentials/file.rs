//! `credentials.json`: an owner-only list of what is stored for which server, and where.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{anyhow, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::disk::{self, Access};
use crate::base::document::{self, Versioned};
use crate::model::credentials::{Binding, CredentialSummary, Secrets};

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CredentialsFile {
    version: u32,

    #[serde(default)]
    pub credentials: Vec<StoredCredential>,

    /// The fingerprint of each former file whose entries are in this one.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub merged_files: BTreeSet<String>,

    /// The accounts of keychain entries that are no longer listed, and have yet to be deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stranded: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredCredential {
    #[serde(flatten)]
    pub summary: CredentialSummary,

    /// Those that are not in the keychain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<Secrets>,

    /// The release did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_at: Option<Timestamp>,
}

impl CredentialsFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        if !path.exists() {
            return Ok(Self {
                version: FORMAT_VERSION,
                credentials: Vec::new(),
                merged_files: BTreeSet::new(),
                stranded: Vec::new(),
            });
        }
        let text = document::read_text(path, MAX_BYTES).map_err(|problem| problem.into_error())?;

        // The parser's own message is left out, because it may quote a value.
        let path = path.display();
        let damaged = |error: serde_json::Error| {
            let line = error.line();
            anyhow!("{path} is damaged at line {line}; repair or delete it")
        };

        let Versioned { version } = serde_json::from_str(&text).map_err(damaged)?;
        ensure!(
            version == FORMAT_VERSION,
            "{path} has format version {version}; upgrade plugdeck to use it"
        );
        serde_json::from_str(&text).map_err(damaged)
    }

    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let bytes = serde_json::to_vec_pretty(self)?;
        disk::replace(path, &bytes, Access::OwnerOnly)
    }

    /// Takes the entry for `binding` out of the list.
    pub fn take(&mut self, binding: &Binding) -> Option<StoredCredential> {
        let index = self
            .credentials
            .iter()
            .position(|stored| stored.summary.binding == *binding)?;
        Some(self.credentials.remove(index))
    }
}
