//! `credentials.json`: an owner-only list of what is stored for whom, and where.
//!
//! The list alone answers "is this variable given?", so the keychain is opened only for a value.
//! Without a keychain the values stand in the same file. Every call here may block.

pub mod gateway_token;
mod keychain;

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::base::disk::{self, Access};
use crate::base::document;
use crate::base::host::Host;
use crate::model::credentials::{
    Binding, CredentialIndex, CredentialSummary, SecretStore, Secrets,
};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone)]
pub struct Vault {
    pub folder: PathBuf,
    avoids_keychain: bool,
}

#[derive(Serialize, Deserialize)]
struct CredentialsFile {
    version: u32,
    #[serde(default)]
    credentials: Vec<StoredCredential>,
}

#[derive(Serialize, Deserialize)]
struct StoredCredential {
    #[serde(flatten)]
    listing: CredentialSummary,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    values: Option<Secrets>,
}

impl StoredCredential {
    fn secrets(&self) -> anyhow::Result<Secrets> {
        if self.listing.place == SecretStore::File {
            return Ok(self.values.clone().unwrap_or_default());
        }
        let Some(text) = keychain::read(self.listing.binding.account())? else {
            return Ok(Secrets::default());
        };
        serde_json::from_str(&text)
            .ok()
            .context("the keychain's entry is damaged; delete it there and give it again")
    }
}

impl Vault {
    pub fn new(host: &Host) -> Self {
        Self {
            folder: host.data_dir.join("credentials"),
            avoids_keychain: host.var("PLUGDECK_CREDENTIALS") == Some("file"),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("credentials.json")
    }

    pub fn index(&self) -> anyhow::Result<CredentialIndex> {
        Ok(CredentialIndex(
            self.read()?
                .credentials
                .into_iter()
                .map(|item| item.listing)
                .collect(),
        ))
    }

    pub fn load(&self, binding: &Binding) -> anyhow::Result<Secrets> {
        let stored = self.read()?;
        let item = stored
            .credentials
            .iter()
            .find(|item| item.listing.binding == *binding);
        item.map_or(Ok(Secrets::default()), StoredCredential::secrets)
    }

    /// A change that the user asked for, on which the server reconnects.
    pub fn change<T>(
        &self,
        binding: &Binding,
        change: impl FnOnce(&mut Secrets) -> T,
    ) -> anyhow::Result<(T, SecretStore)> {
        self.update(binding, |secrets, listing| {
            listing.revision = fastrand::u32(..);
            (change(secrets), listing.place)
        })
    }

    /// Forgets the server's tokens, also those for an endpoint that it once had. False when there were none.
    pub fn sign_out(&self, binding: &Binding) -> anyhow::Result<bool> {
        let signed_in: Vec<CredentialSummary> = self
            .index()?
            .of(&binding.owner)
            .filter(|it| it.signed_in)
            .cloned()
            .collect();
        signed_in.iter().try_for_each(|it| {
            self.change(&it.binding, |secrets| secrets.grant = None)
                .map(drop)
        })?;
        Ok(!signed_in.is_empty())
    }

    pub fn update<T>(
        &self,
        binding: &Binding,
        change: impl FnOnce(&mut Secrets, &mut CredentialSummary) -> T,
    ) -> anyhow::Result<T> {
        let _lock = self.lock("credentials")?;
        let mut stored = self.read()?;
        let position = stored
            .credentials
            .iter()
            .position(|item| item.listing.binding == *binding);
        let (mut secrets, mut listing) = match position.map(|at| stored.credentials.remove(at)) {
            Some(item) => (item.secrets()?, item.listing),
            None => (Secrets::default(), self.new_listing(binding)),
        };
        let outcome = change(&mut secrets, &mut listing);
        listing.variables = secrets.variables.keys().cloned().collect();
        listing.headers = secrets.headers.keys().cloned().collect();
        listing.client_secret = secrets.client_secret.is_some();
        listing.signed_in = secrets.grant.is_some();
        match (listing.place, secrets.is_empty()) {
            (SecretStore::File, true) => {}
            (SecretStore::File, false) => stored.credentials.push(StoredCredential {
                listing,
                values: Some(secrets),
            }),
            (SecretStore::Keychain, true) => keychain::delete(binding.account())?,
            (SecretStore::Keychain, false) => {
                keychain::write(binding.account(), serde_json::to_string(&secrets)?)?;
                stored.credentials.push(StoredCredential {
                    listing,
                    values: None,
                });
            }
        }
        self.write(&stored).map(|()| outcome)
    }

    /// Removes everything stored for the bindings that match, and returns how many there were.
    pub fn forget(&self, matches: impl Fn(&Binding) -> bool) -> anyhow::Result<usize> {
        if !self
            .index()?
            .0
            .iter()
            .any(|listing| matches(&listing.binding))
        {
            return Ok(0);
        }
        let _lock = self.lock("credentials")?;
        let mut stored = self.read()?;
        let gone: Vec<StoredCredential> = stored
            .credentials
            .extract_if(.., |item| matches(&item.listing.binding))
            .collect();
        // Unlisted first: whatever a locked keychain then keeps can no longer reach a server.
        self.write(&stored)?;
        for item in gone
            .iter()
            .filter(|item| item.listing.place == SecretStore::Keychain)
        {
            keychain::delete(item.listing.binding.account())?;
        }
        Ok(gone.len())
    }

    pub fn lock(&self, name: &str) -> anyhow::Result<File> {
        disk::create_folder(&self.folder, Access::OwnerOnly)?;
        disk::lock(&self.folder.join(format!("{name}.lock")))
    }

    fn new_listing(&self, binding: &Binding) -> CredentialSummary {
        CredentialSummary {
            binding: binding.clone(),
            place: if self.avoids_keychain || !keychain::exists() {
                SecretStore::File
            } else {
                SecretStore::Keychain
            },
            revision: 0,
            variables: Vec::new(),
            headers: Vec::new(),
            client_secret: false,
            signed_in: false,
            wanted_scopes: Vec::new(),
        }
    }

    fn read(&self) -> anyhow::Result<CredentialsFile> {
        let path = self.path();
        if !path.exists() {
            return Ok(CredentialsFile {
                version: VERSION,
                credentials: Vec::new(),
            });
        }
        let text = document::read_text(&path, MAX_BYTES).map_err(|problem| problem.into_error())?;
        // The parser's own message may quote a value.
        let damaged = |error: serde_json::Error| {
            anyhow::anyhow!(
                "{} is damaged at line {}; repair or delete it",
                path.display(),
                error.line()
            )
        };
        let version = serde_json::from_str::<document::Versioned>(&text)
            .map_err(damaged)?
            .version;
        ensure!(
            version == VERSION,
            "{} has format version {version}; upgrade plugdeck to use it",
            path.display()
        );
        serde_json::from_str(&text).map_err(damaged)
    }

    fn write(&self, stored: &CredentialsFile) -> anyhow::Result<()> {
        disk::replace(
            &self.path(),
            &serde_json::to_vec_pretty(stored)?,
            Access::OwnerOnly,
        )
    }
}
