//! What is stored for a server, and which server that is.
//!
//! A credential is found only by its whole [`Binding`], never by a server's id, which any plugin can claim.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::digest::sha256_hex;
use crate::model::server::ServerOrigin;

/// Which server a credential belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerIdentity {
    pub workspace: PathBuf,
    #[serde(rename = "plugin")]
    pub origin: ServerOrigin,
    pub key: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    #[serde(flatten)]
    pub owner: ServerIdentity,
    /// A digest of the URL, or of the command and its arguments.
    pub endpoint: String,
}

impl Binding {
    /// A name for the keychain and for lock files that gives nothing away.
    pub fn account(&self) -> String {
        let ServerIdentity {
            workspace,
            origin,
            key,
        } = &self.owner;
        let plugin = origin.plugin();
        let parts = serde_json::json!([workspace.to_string_lossy(), plugin, key, self.endpoint]);
        sha256_hex(parts.to_string().as_bytes())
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
    pub grant: Option<Grant>,
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.variables.is_empty()
            && self.headers.is_empty()
            && self.client_secret.is_none()
            && self.grant.is_none()
    }
}

/// The outcome of a sign-in. Its fields are plugdeck's own, so that the stored form does not follow rmcp's.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    /// A digest of the URL as dialled: a variable in it may since have been given another value.
    pub url: String,
    /// The `WWW-Authenticate` header that led to the authorization server.
    pub challenge: Option<String>,
    pub issuer: Option<String>,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
    #[serde(flatten)]
    pub tokens: Tokens,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// In seconds since 1970; a little before the access token expires.
    pub renew_at: Option<i64>,
}

/// Where one secret goes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SecretSlot {
    Variable(String),
    Header(String),
    ClientSecret,
}

impl SecretSlot {
    /// Refuses a name or value that could not be handed to a server as it is.
    pub fn check(&self, value: &str) -> anyhow::Result<()> {
        anyhow::ensure!(!value.is_empty(), "the value is empty");
        anyhow::ensure!(!value.contains('\0'), "the value holds a NUL character");
        match self {
            Self::Variable(name) => {
                let is_name = !name.is_empty()
                    && name
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
                anyhow::ensure!(
                    is_name,
                    "a variable's name takes letters, digits, `_` and `-`; give the value separately"
                );
            }
            Self::Header(name) => {
                anyhow::ensure!(
                    http::HeaderName::try_from(name).is_ok(),
                    "that is not an HTTP header's name"
                );
                anyhow::ensure!(
                    !crate::model::server::address::is_client_header(name),
                    "plugdeck writes `{name}` itself"
                );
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
            Self::ClientSecret => {
                return std::mem::replace(&mut secrets.client_secret, value).is_some();
            }
            Self::Variable(name) => (&mut secrets.variables, name.clone()),
            Self::Header(name) => (&mut secrets.headers, name.to_ascii_lowercase()),
        };
        match value {
            Some(value) => map.insert(name, value).is_some(),
            None => map.remove(&name).is_some(),
        }
    }
}

impl std::fmt::Display for SecretSlot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Variable(name) => write!(formatter, "variable {name}"),
            Self::Header(name) => write!(formatter, "header {name}"),
            Self::ClientSecret => formatter.write_str("OAuth client secret"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretStore {
    Keychain,
    File,
}

impl SecretStore {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Keychain => "the system keychain",
            Self::File => "an owner-only file in your data folder",
        }
    }
}

/// What is stored for one binding, without any value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CredentialSummary {
    #[serde(flatten)]
    pub binding: Binding,
    pub place: SecretStore,
    /// Changes when the user changes a credential, but not when a token is renewed.
    pub revision: u32,
    pub variables: Vec<String>,
    pub headers: Vec<String>,
    pub client_secret: bool,
    pub signed_in: bool,
    /// Scopes that the server has since asked for; the next sign-in requests them.
    #[serde(default)]
    pub wanted_scopes: Vec<String>,
}

impl CredentialSummary {
    pub fn describe(&self) -> String {
        let headers = self.headers.iter().map(|name| format!("header {name}"));
        let flags = [
            (self.client_secret, "client secret"),
            (self.signed_in, "sign-in"),
        ];
        let others = flags
            .into_iter()
            .filter(|(is_stored, _)| *is_stored)
            .map(|(_, name)| name.to_owned());
        let stored: Vec<String> = self
            .variables
            .iter()
            .cloned()
            .chain(headers)
            .chain(others)
            .collect();
        format!("{}, in {}", stored.join(", "), self.place.describe())
    }
}

#[derive(Default)]
pub struct CredentialIndex(pub Vec<CredentialSummary>);

impl CredentialIndex {
    pub fn of(&self, owner: &ServerIdentity) -> impl Iterator<Item = &CredentialSummary> {
        self.0
            .iter()
            .filter(move |listing| listing.binding.owner == *owner)
    }

    pub fn find(&self, binding: &Binding) -> Option<&CredentialSummary> {
        self.0.iter().find(|listing| listing.binding == *binding)
    }

    pub fn in_workspace(&self, workspace: &Path) -> impl Iterator<Item = &CredentialSummary> {
        self.0
            .iter()
            .filter(move |listing| listing.binding.owner.workspace == workspace)
    }
}
