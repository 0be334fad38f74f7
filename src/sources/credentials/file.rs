//! `credentials.json`: an owner-only list of what is stored for which server, and where.

use std::path::Path;

use anyhow::{anyhow, ensure};
use serde::{Deserialize, Serialize};

use crate::base::disk::{self, Access};
use crate::base::document::{self, Versioned};
use crate::model::credentials::{Binding, CredentialSummary, Secrets};

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
pub struct CredentialsFile {
    version: u32,

    #[serde(default)]
    pub credentials: Vec<StoredCredential>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredCredential {
    #[serde(flatten)]
    pub summary: CredentialSummary,

    /// `None` when they are in the keychain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<Secrets>,
}

impl CredentialsFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        if !path.exists() {
            return Ok(Self {
                version: FORMAT_VERSION,
                credentials: Vec::new(),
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
