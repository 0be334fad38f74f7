//! Sets up rmcp's authorization manager for a server, for both signing in and renewing.

use std::path::Path;
use std::sync::Arc;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, InMemoryCredentialStore,
};
use url::Url;

use super::http_client::SignInHttpClient;
use super::reach::NetworkReach;
use crate::base::web;
use crate::base::{redact, text};

const MAX_ERROR_BYTES: usize = 400;

/// A manager that has found the server's authorization server.
pub struct Discovered {
    pub manager: AuthorizationManager,
    pub metadata: AuthorizationMetadata,

    /// False where the server has no metadata, and the endpoints are the usual guesses.
    pub is_published: bool,

    /// Where the manager leaves the tokens that it gets.
    pub store: InMemoryCredentialStore,
}

/// A server to get tokens for.
pub struct ProtectedServer<'a> {
    pub url: &'a Url,
    pub challenge: Option<&'a str>,
    pub ca_file: Option<&'a Path>,

    /// What to ask tokens for, if not the server itself.
    pub resource: Option<&'a str>,

    /// Where its authorization server's metadata is, if that is not to be discovered.
    pub metadata_url: Option<&'a str>,
}

impl ProtectedServer<'_> {
    pub async fn discover(&self) -> Result<Discovered, AuthError> {
        let reach = NetworkReach::of(self.url).await;
        let client = SignInHttpClient::new(self.url, reach, self.ca_file, self.resource).await;
        let client = Arc::new(client.map_err(AuthError::InternalError)?);
        let mut manager = self.new_manager(reach, client.clone()).await?;

        let (metadata, is_published) = match self.metadata_url {
            Some(url) => (read_metadata(&client, url).await?, true),
            None => {
                let resolved = manager
                    .resolve_metadata_from_challenge(self.challenge)
                    .await?;
                (resolved.metadata, resolved.source.is_discovered())
            }
        };

        let store = InMemoryCredentialStore::new();
        manager.set_metadata(metadata.clone());
        manager.set_credential_store(store.clone());

        Ok(Discovered {
            manager,
            metadata,
            is_published,
            store,
        })
    }

    /// rmcp's own HTTP client checks an address as it dials it, so it is used wherever it will do.
    /// But it sends loopback through a proxy, and knows nothing of a `caFile` or a resource.
    async fn new_manager(
        &self,
        reach: NetworkReach,
        client: Arc<SignInHttpClient>,
    ) -> Result<AuthorizationManager, AuthError> {
        let url = self.url.clone();
        let is_plain = self.ca_file.is_none() && self.resource.is_none();

        match reach {
            NetworkReach::Public if is_plain => AuthorizationManager::new(url).await,
            NetworkReach::Private if is_plain => {
                AuthorizationManager::new_allowing_private_addresses(url).await
            }
            _ => AuthorizationManager::new_with_oauth_http_client(url, client).await,
        }
    }
}

async fn read_metadata(
    client: &SignInHttpClient,
    url: &str,
) -> Result<AuthorizationMetadata, AuthError> {
    let failed =
        |cause: String| AuthError::MetadataError(format!("`authServerMetadataUrl`: {cause}"));

    let request = http::Request::get(url).body(Vec::new());
    let request = request.map_err(|error| failed(error.to_string()))?;
    let response = client.send(request).await;
    let response = response.map_err(|error| failed(error.to_string()))?;

    if !response.status().is_success() {
        return Err(failed(format!("it answered {}", response.status())));
    }
    serde_json::from_slice(response.body()).map_err(|error| failed(error.to_string()))
}

/// An error's message, without the query of any URL in it.
pub fn describe(error: &AuthError) -> String {
    let message = match error {
        AuthError::HttpError(error) => web::root_cause(error),
        _ => error.to_string(),
    };

    let clipped = text::clip(&message, MAX_ERROR_BYTES);
    let words: Vec<String> = clipped.split(' ').map(redact_if_url).collect();
    words.join(" ")
}

fn redact_if_url(word: &str) -> String {
    if word.contains("://") {
        redact::url(word)
    } else {
        word.to_owned()
    }
}
