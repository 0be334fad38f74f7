//! Stores each server's secrets in the system keychain, or without one in an owner-only file.
//!
//! `credentials.json` lists what is stored. That list alone tells whether a variable is given, so
//! the keychain is opened only for a value. Every call here may block.

mod change_log;
mod file;
pub mod gateway_token;
mod keychain;
mod long_entries;
mod merge;
mod migration;

use std::fs::File;
use std::path::PathBuf;

use anyhow::Context as _;
use jiff::Timestamp;

use self::file::{CredentialsFile, StoredCredential};
use self::migration::FormerFile;
use crate::base::host::Host;
use crate::base::{crash, disk};
use crate::model::credentials::{
    Binding, CredentialIndex, CredentialSummary, SecretStore, Secrets,
};

const FOLDER: &str = "credentials";
const CREDENTIALS_FILE: &str = "credentials.json";

/// The lock that is held while `credentials.json` is changed.
const FILE_LOCK: &str = "credentials";

#[derive(Clone)]
pub struct Vault {
    pub folder: PathBuf,

    /// Where the first release may have kept what is now in `folder`.
    former_folders: Vec<PathBuf>,

    avoids_keychain: bool,
    fatal_step: Option<u32>,
}

impl Vault {
    pub fn new(host: &Host) -> Self {
        let mut former_folders = vec![host.usual_data_dir.join(FOLDER), host.data_dir.join(FOLDER)];
        former_folders.dedup();

        Self {
            folder: host.state_dir.join(FOLDER),
            former_folders,
            avoids_keychain: host.var("PLUGDECK_CREDENTIALS") == Some("file"),
            fatal_step: crash::fatal_step(host),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(CREDENTIALS_FILE)
    }

    /// What is stored, without any value.
    pub fn index(&self) -> anyhow::Result<CredentialIndex> {
        self.migrate();

        let file = self.read()?;
        let summaries = file.credentials.into_iter().map(|stored| stored.summary);
        Ok(CredentialIndex(summaries.collect()))
    }

    pub fn load(&self, binding: &Binding) -> anyhow::Result<Secrets> {
        let mut file = self.read()?;
        match file.take(binding) {
            Some(stored) => read_secrets(&stored),
            None => Ok(Secrets::default()),
        }
    }

    /// Makes a change that the user asked for. It gets a new revision, so the server reconnects.
    pub fn change<T>(
        &self,
        binding: &Binding,
        change: impl FnOnce(&mut Secrets) -> T,
    ) -> anyhow::Result<(T, SecretStore)> {
        self.update(binding, |secrets, summary| {
            summary.revision = fastrand::u32(..);
            let outcome = change(secrets);
            (outcome, summary.place)
        })
    }

    /// Forgets the server's tokens, also those for an endpoint that it once had. Returns whether
    /// there were any.
    pub fn sign_out(&self, binding: &Binding) -> anyhow::Result<bool> {
        let index = self.index()?;

        let mut was_signed_in = false;
        for summary in index.of(&binding.owner) {
            if summary.signed_in {
                self.change(&summary.binding, |secrets| secrets.grant = None)?;
                was_signed_in = true;
            }
        }
        Ok(was_signed_in)
    }

    /// Reads, changes and stores a server's secrets, under the lock.
    pub fn update<T>(
        &self,
        binding: &Binding,
        change: impl FnOnce(&mut Secrets, &mut CredentialSummary) -> T,
    ) -> anyhow::Result<T> {
        let _lock = self.lock(FILE_LOCK)?;
        let mut file = self.read()?;

        let stored = file.take(binding);
        let mut secrets = match &stored {
            Some(stored) => read_secrets(stored)?,
            None => Secrets::default(),
        };
        let mut summary = match stored {
            Some(stored) => stored.summary,
            None => self.empty_summary(binding),
        };

        let old_secrets = secrets.clone();
        let outcome = change(&mut secrets, &mut summary);
        summary.list(&secrets);
        let changes = change_log::differences(&old_secrets, &secrets);
        let store = summary.place;

        if !secrets.is_empty() {
            file.credentials.push(store_secrets(secrets, summary)?);
        } else if store == SecretStore::Keychain {
            keychain::delete(binding.account())?;
        }
        file.write(&self.path())?;

        change_log::log_changed(&binding.owner, store, &changes);
        Ok(outcome)
    }

    /// Removes everything stored for the bindings that match, and returns how many there were.
    pub fn forget(&self, matches: impl Fn(&Binding) -> bool) -> anyhow::Result<usize> {
        // Checked before locking, which would create the folder.
        if !self.lists(&matches)? {
            self.retry_stranded();
            return Ok(0);
        }

        let _lock = self.lock(FILE_LOCK)?;
        let mut file = self.read()?;
        let forgotten: Vec<CredentialSummary> = file
            .credentials
            .extract_if(.., |stored| matches(&stored.summary.binding))
            .map(|stored| stored.summary)
            .collect();

        let in_keychain = forgotten
            .iter()
            .filter(|summary| summary.place == SecretStore::Keychain);
        file.stranded
            .extend(in_keychain.map(|summary| summary.binding.account()));

        // The list is written first: whatever a locked keychain then keeps cannot reach a server.
        file.write(&self.path())?;
        for summary in &forgotten {
            change_log::log_forgotten(summary);
        }

        if forgotten
            .iter()
            .any(|summary| summary.place == SecretStore::Keychain)
        {
            self.delete_stranded_in(&mut file)?;
        }
        Ok(forgotten.len())
    }

    /// Whether anything is stored for a binding that matches.
    fn lists(&self, matches: impl Fn(&Binding) -> bool) -> anyhow::Result<bool> {
        let CredentialIndex(summaries) = self.index()?;
        Ok(summaries.iter().any(|summary| matches(&summary.binding)))
    }

    /// Deletes the entries that were forgotten while the keychain was locked.
    pub fn delete_stranded(&self) -> anyhow::Result<()> {
        if self.read()?.stranded.is_empty() {
            return Ok(());
        }

        let _lock = self.lock(FILE_LOCK)?;
        self.delete_stranded_in(&mut self.read()?)
    }

    /// An entry that is stranded already is no reason for another removal to fail.
    fn retry_stranded(&self) {
        if let Err(error) = self.delete_stranded() {
            tracing::warn!(%error, "the keychain still has a forgotten entry");
        }
    }

    fn delete_stranded_in(&self, file: &mut CredentialsFile) -> anyhow::Result<()> {
        while let Some(account) = file.stranded.pop() {
            // It may have been given again since.
            let is_in_use = file.credentials.iter().any(|stored| {
                let summary = &stored.summary;
                summary.place == SecretStore::Keychain && summary.binding.account() == account
            });
            if !is_in_use {
                keychain::delete(account).context(
                    "a forgotten secret stays in the keychain until a later removal can delete it",
                )?;
            }
            file.write(&self.path())?;
        }
        Ok(())
    }

    /// Waits for a lock that all of the user's plugdeck processes share.
    pub fn lock(&self, name: &str) -> anyhow::Result<File> {
        disk::create_unversioned_folder(&self.folder)?;
        disk::lock(&self.folder.join(format!("{name}.lock")))
    }

    /// A failure stops nothing, since what has not moved is read where it is.
    fn migrate(&self) {
        let outcomes = [self.move_credentials(), gateway_token::move_tokens(self)];
        for error in outcomes.into_iter().filter_map(Result::err) {
            tracing::warn!(%error, "could not move credentials out of the data folder");
        }
    }

    /// `credentials.json`, together with any former one that is still there.
    fn read(&self) -> anyhow::Result<CredentialsFile> {
        // These come first, so that one which moves meanwhile is seen in one place or the other.
        let mut former_files = Vec::new();
        for path in self.former_files(CREDENTIALS_FILE) {
            former_files.extend(FormerFile::read(&path)?);
        }

        let mut file = CredentialsFile::read(&self.path())?;
        for former in former_files {
            former.merge_into(&mut file);
        }
        Ok(file)
    }

    fn empty_summary(&self, binding: &Binding) -> CredentialSummary {
        let place = if self.avoids_keychain || !keychain::is_available() {
            SecretStore::File
        } else {
            SecretStore::Keychain
        };

        CredentialSummary {
            binding: binding.clone(),
            place,
            revision: 0,
            variables: Vec::new(),
            headers: Vec::new(),
            client_secret: false,
            signed_in: false,
            wanted_scopes: Vec::new(),
        }
    }
}

fn read_secrets(stored: &StoredCredential) -> anyhow::Result<Secrets> {
    let mut secrets = match stored.summary.place {
        SecretStore::File => Secrets::default(),
        SecretStore::Keychain => read_from_keychain(&stored.summary.binding)?,
    };
    merge::overlay(&mut secrets, stored.values.clone().unwrap_or_default());
    Ok(secrets)
}

fn read_from_keychain(binding: &Binding) -> anyhow::Result<Secrets> {
    let Some(json) = keychain::read(binding.account())? else {
        return Ok(Secrets::default());
    };

    // The parser's own message is left out, because it may quote a value.
    let secrets = serde_json::from_str(&json).ok();
    secrets.context("the keychain's entry is damaged; delete it there and give it again")
}

/// Puts the secrets where `summary` says that they go, and returns the entry for the file.
fn store_secrets(secrets: Secrets, summary: CredentialSummary) -> anyhow::Result<StoredCredential> {
    let values = match summary.place {
        SecretStore::File => Some(secrets),
        SecretStore::Keychain => {
            let json = serde_json::to_string(&secrets)?;
            keychain::write(summary.binding.account(), json)?;
            None
        }
    };
    Ok(StoredCredential {
        summary,
        values,
        changed_at: Some(Timestamp::now()),
    })
}
