//! Sets up rmcp's authorization manager for a server, for both signing in and renewing.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, InMemoryCredentialStore,
    OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use url::{Origin, Url};

use super::resource::ResourceHttpClient;
use crate::base::{redact, text};
use crate::model::server::address;
use crate::runtime::net::{self, Clients};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_RESPONSE_BYTES: usize = 1 << 20;
const MAX_ERROR_BYTES: usize = 400;

/// A manager that has found the server's authorization server.
pub struct Discovered {
    pub manager: AuthorizationManager,
    pub metadata: AuthorizationMetadata,

    /// Where the manager leaves the tokens that it gets.
    pub store: InMemoryCredentialStore,
}

/// `resource` is what to ask tokens for, if not the server itself.
pub async fn discover(
    url: &Url,
    challenge: Option<&str>,
    ca_file: Option<&Path>,
    resource: Option<&str>,
) -> Result<Discovered, AuthError> {
    let mut manager = new_manager(url, ca_file, resource).await?;
    let resolved = manager.resolve_metadata_from_challenge(challenge).await?;
    let metadata = resolved.metadata;

    let store = InMemoryCredentialStore::new();
    manager.set_metadata(metadata.clone());
    manager.set_credential_store(store.clone());

    Ok(Discovered {
        manager,
        metadata,
        store,
    })
}

/// rmcp's own HTTP client keeps a remote server from pointing at private addresses. But it sends
/// loopback through a proxy, so a server on this machine gets plugdeck's client.
async fn new_manager(
    url: &Url,
    ca_file: Option<&Path>,
    resource: Option<&str>,
) -> Result<AuthorizationManager, AuthError> {
    if let Some(resource) = resource {
        let inner = LoopbackHttpClient::new(url, ca_file).await?;
        let client = Arc::new(ResourceHttpClient::new(inner, url, resource));
        AuthorizationManager::new_with_oauth_http_client(url.clone(), client).await
    } else if address::is_loopback(url) {
        let client = Arc::new(LoopbackHttpClient::new(url, ca_file).await?);
        AuthorizationManager::new_with_oauth_http_client(url.clone(), client).await
    } else {
        AuthorizationManager::new(url.clone()).await
    }
}

/// An error's message, without the query of any URL in it.
pub fn describe(error: &AuthError) -> String {
    let message = match error {
        AuthError::HttpError(error) => net::root_cause(error),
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

/// An HTTP client for rmcp that reaches loopback addresses without a proxy.
struct LoopbackHttpClient {
    clients: Clients,
    server_origin: Origin,

    /// For the server's own origin, if the server has a `caFile`.
    server_client: Option<reqwest::Client>,
}

impl LoopbackHttpClient {
    async fn new(server_url: &Url, ca_file: Option<&Path>) -> Result<Self, AuthError> {
        let mut server_client = None;
        if let Some(ca_file) = ca_file {
            let built = net::client_trusting(ca_file, server_url).await;
            server_client = Some(built.map_err(AuthError::InternalError)?);
        }

        Ok(Self {
            clients: Clients::default(),
            server_origin: server_url.origin(),
            server_client,
        })
    }

    async fn client_for(&self, url: &Url) -> Result<reqwest::Client, String> {
        match &self.server_client {
            Some(client) if url.origin() == self.server_origin => Ok(client.clone()),
            _ => self.clients.get(url).await,
        }
    }
}

impl OAuthHttpClient for LoopbackHttpClient {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(request.request)?;
            *request.timeout_mut() = Some(REQUEST_TIMEOUT);

            let client = self.client_for(request.url()).await?;
            let response = client
                .execute(request)
                .await
                .map_err(|error| net::root_cause(&error))?;

            let status = response.status();
            let headers = response.headers().clone();
            let body = net::read_body(response, MAX_RESPONSE_BYTES)
                .await?
                .ok_or("the answer is larger than 1 MiB")?;

            let mut converted = http::Response::new(body);
            *converted.status_mut() = status;
            *converted.headers_mut() = headers;
            Ok(converted)
        })
    }
}
