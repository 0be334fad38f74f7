//! Stored credentials, and the OAuth flows that obtain and renew them.
//!
//! A credential is found only by its whole [`Binding`], never by a server's id, which any plugin can claim.

mod bearer;
mod callback;
mod keychain;
mod oauth;
mod sign_in;
mod vault;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use bearer::{Bearer, Refusal};
use serde::{Deserialize, Serialize};
pub use sign_in::{CannotRegister, Request, SignIn};
pub use vault::{Index, Listing, Place, Vault};

/// Which server a credential belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub workspace: PathBuf,
    /// `None` for a server of the workspace's own.
    pub plugin: Option<String>,
    pub key: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    #[serde(flatten)]
    pub owner: Owner,
    /// A digest of the URL, or of the command and its arguments.
    pub endpoint: String,
}

impl Binding {
    /// A name for the keychain and for lock files that gives nothing away.
    fn account(&self) -> String {
        let Owner { workspace, plugin, key } = &self.owner;
        let parts = serde_json::json!([workspace.to_string_lossy(), plugin, key, self.endpoint]);
        crate::server::sha256_hex(parts.to_string().as_bytes())
    }
}

/// Everything stored for one binding.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Secrets {
    pub variables: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    /// Of a pre-registered OAuth client.
    pub client_secret: Option<String>,
    pub grant: Option<oauth::Grant>,
}

impl Secrets {
    fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.headers.is_empty() && self.client_secret.is_none() && self.grant.is_none()
    }
}

/// Where one secret goes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Slot {
    Variable(String),
    Header(String),
    ClientSecret,
}

impl Slot {
    /// Refuses a name or value that could not be handed to a server as it is.
    pub fn check(&self, value: &str) -> anyhow::Result<()> {
        anyhow::ensure!(!value.is_empty(), "the value is empty");
        anyhow::ensure!(!value.contains('\0'), "the value holds a NUL character");
        match self {
            Self::Variable(name) => {
                let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
                anyhow::ensure!(
                    is_name,
                    "a variable's name takes letters, digits, `_` and `-`; give the value separately"
                );
            }
            Self::Header(name) => {
                anyhow::ensure!(http::HeaderName::try_from(name).is_ok(), "that is not an HTTP header's name");
                anyhow::ensure!(!crate::server::address::is_client_header(name), "plugdeck writes `{name}` itself");
                anyhow::ensure!(
                    http::HeaderValue::from_bytes(value.as_bytes()).is_ok(),
                    "a header's value must be one line of text"
                );
            }
            Self::ClientSecret => {}
        }
        Ok(())
    }

    /// Stores a value, or with `None` removes it. True when there was one before.
    pub fn put(&self, secrets: &mut Secrets, value: Option<String>) -> bool {
        let (map, name) = match self {
            Self::ClientSecret => return std::mem::replace(&mut secrets.client_secret, value).is_some(),
            Self::Variable(name) => (&mut secrets.variables, name.clone()),
            Self::Header(name) => (&mut secrets.headers, name.to_ascii_lowercase()),
        };
        match value {
            Some(value) => map.insert(name, value).is_some(),
            None => map.remove(&name).is_some(),
        }
    }
}

impl std::fmt::Display for Slot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Variable(name) => write!(formatter, "variable {name}"),
            Self::Header(name) => write!(formatter, "header {name}"),
            Self::ClientSecret => formatter.write_str("OAuth client secret"),
        }
    }
}

/// 256 bits from the system, in hexadecimal.
pub fn random_token() -> anyhow::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("the system gives no randomness: {error}"))?;
    Ok(crate::server::sha256_hex(&bytes))
}
