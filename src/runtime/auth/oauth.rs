//! What signing in and renewing share: the stored grant, and rmcp's authorization manager made ready for a server.

use std::sync::Arc;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, InMemoryCredentialStore,
    OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::base::digest::sha256_hex;
use crate::base::redact;
use crate::model::credentials::{Grant, Tokens};
use crate::model::server::address;
use crate::runtime::net::{self, Clients};

const MAX_RESPONSE_BYTES: usize = 1 << 20;

impl Tokens {
    pub fn from_response(response: &impl Serialize) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Response {
            access_token: String,
            refresh_token: Option<String>,
            expires_in: Option<u32>,
        }
        let Response {
            access_token,
            refresh_token,
            expires_in,
        } = serde_json::from_value(json!(response))
            .map_err(|_| anyhow::anyhow!("the authorization server's tokens are malformed"))?;
        let renew_in = expires_in.map(|lifetime| i64::from(lifetime - (lifetime / 2).min(60)));
        Ok(Self {
            access_token,
            refresh_token,
            renew_at: renew_in.map(|delay| jiff::Timestamp::now().as_second() + delay),
        })
    }

    pub fn is_due(&self) -> bool {
        self.refresh_token.is_some()
            && self
                .renew_at
                .is_some_and(|due| jiff::Timestamp::now().as_second() >= due)
    }
}

impl Grant {
    pub fn is_for(&self, url: &Url) -> bool {
        self.url == url_digest(url)
    }

    pub fn to_rmcp(&self) -> StoredCredentials {
        let Tokens {
            access_token,
            refresh_token,
            ..
        } = &self.tokens;
        let response = json!({ "access_token": access_token, "token_type": "bearer", "refresh_token": refresh_token });
        StoredCredentials::new(
            self.client_id.clone(),
            serde_json::from_value(response).ok(),
            self.scopes.clone(),
            None,
        )
        .with_issuer(self.issuer.clone())
    }
}

pub fn url_digest(url: &Url) -> String {
    sha256_hex(url.as_str().as_bytes())
}

/// A manager that has found the server's authorization server, and the store in which it leaves tokens.
pub struct Discovered {
    pub manager: AuthorizationManager,
    pub metadata: AuthorizationMetadata,
    pub store: InMemoryCredentialStore,
}

pub async fn discover(url: &Url, challenge: Option<&str>) -> Result<Discovered, AuthError> {
    // rmcp's own client keeps a remote server from pointing at private addresses, but sends loopback through a proxy.
    let mut manager = if address::is_loopback(url) {
        AuthorizationManager::new_with_oauth_http_client(
            url.clone(),
            Arc::new(LoopbackAware::default()),
        )
        .await?
    } else {
        AuthorizationManager::new(url.clone()).await?
    };
    let metadata = manager
        .resolve_metadata_from_challenge(challenge)
        .await?
        .metadata;
    let store = InMemoryCredentialStore::new();
    manager.set_metadata(metadata.clone());
    manager.set_credential_store(store.clone());
    Ok(Discovered {
        manager,
        metadata,
        store,
    })
}

/// An error's words without the query of any URL in them.
pub fn describe(error: &AuthError) -> String {
    let words = match error {
        AuthError::HttpError(error) => net::root_cause(error),
        _ => error.to_string(),
    };
    let hide = |word: &str| {
        if word.contains("://") {
            redact::url(word)
        } else {
            word.to_owned()
        }
    };
    crate::base::text::clip(&words, 400)
        .split(' ')
        .map(hide)
        .collect::<Vec<_>>()
        .join(" ")
}

#[derive(Default)]
struct LoopbackAware(Clients);

impl OAuthHttpClient for LoopbackAware {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(request.request)?;
            *request.timeout_mut() = Some(std::time::Duration::from_secs(30));
            let response = self
                .0
                .for_url(request.url())?
                .execute(request)
                .await
                .map_err(|e| net::root_cause(&e))?;
            let mut head = http::Response::new(());
            *head.status_mut() = response.status();
            *head.headers_mut() = response.headers().clone();
            let body = net::read_body(response, MAX_RESPONSE_BYTES)
                .await?
                .ok_or("the answer is larger than 1 MiB")?;
            Ok(head.map(|()| body))
        })
    }
}
