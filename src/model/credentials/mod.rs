//! What is stored for a server, and which server that is.
//!
//! A credential is found only by its whole [`Binding`], never by a server's id, which any plugin
//! can claim. The serde names here are a file format.

mod slot;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::digest::sha256_hex;
use crate::model::server::{ServerId, ServerOrigin};

pub use slot::SecretSlot;

/// Which server a credential belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerIdentity {
    pub workspace: PathBuf,
    #[serde(rename = "plugin")]
    pub origin: ServerOrigin,
    pub key: String,
}

impl ServerIdentity {
    /// The id that it claims, to name it in the log.
    pub fn server_id(&self) -> ServerId {
        self.origin.server_id(&self.key)
    }
}

/// A server together with where its credentials would go.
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
        let workspace = self.owner.workspace.to_string_lossy();
        let parts = json!([workspace, self.owner.origin, self.owner.key, self.endpoint]);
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

/// The outcome of a sign-in.
///
/// Its fields are plugdeck's own, so that the stored form does not change with rmcp's.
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

    /// The resource that the entry named for its tokens. A renewal has to ask for the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,

    /// Where the entry said that the authorization server's metadata is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata_url: Option<String>,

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
            Self::File => "an owner-only file outside the workspace",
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
    /// Makes it list what `secrets` holds.
    pub fn list(&mut self, secrets: &Secrets) {
        self.variables = secrets.variables.keys().cloned().collect();
        self.headers = secrets.headers.keys().cloned().collect();
        self.client_secret = secrets.client_secret.is_some();
        self.signed_in = secrets.grant.is_some();
    }

    pub fn describe(&self) -> String {
        let mut stored = self.variables.clone();
        for name in &self.headers {
            stored.push(format!("header {name}"));
        }
        if self.client_secret {
            stored.push("client secret".to_owned());
        }
        if self.signed_in {
            stored.push("sign-in".to_owned());
        }

        format!("{}, in {}", stored.join(", "), self.place.describe())
    }
}

/// A summary of everything that is stored, for every workspace.
#[derive(Default)]
pub struct CredentialIndex(pub Vec<CredentialSummary>);

impl CredentialIndex {
    /// What is stored for a server, also for endpoints that it no longer has.
    pub fn of(&self, owner: &ServerIdentity) -> impl Iterator<Item = &CredentialSummary> {
        self.0
            .iter()
            .filter(move |summary| summary.binding.owner == *owner)
    }

    pub fn find(&self, binding: &Binding) -> Option<&CredentialSummary> {
        self.0.iter().find(|summary| summary.binding == *binding)
    }

    pub fn in_workspace(&self, workspace: &Path) -> impl Iterator<Item = &CredentialSummary> {
        self.0
            .iter()
            .filter(move |summary| summary.binding.owner.workspace == workspace)
    }
}
