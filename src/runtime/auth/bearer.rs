//! The access token of a signed-in server, renewed before it expires and after it is refused.
//!
//! Renewal never opens a browser. It holds a lock across processes, since a refresh token may work
//! only once.

use std::path::PathBuf;
use std::sync::Arc;

use rmcp::transport::auth::{AuthError, CredentialStore, OAuthClientConfig, WWWAuthenticateParams};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use url::Url;

use super::oauth::{self, ProtectedServer};
use crate::base::redact::Redactor;
use crate::model::credentials::{Binding, Grant, Secrets, Tokens};
use crate::sources::credentials::Vault;

/// Why a token could not be renewed.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// Only the user can fix it.
    #[error("{0}")]
    SignInAgain(String),

    #[error("{0}")]
    TryLater(String),
}

impl Refusal {
    fn sign_in_again(reason: &str) -> Self {
        Self::SignInAgain(reason.to_owned())
    }

    fn from_refresh_error(error: AuthError) -> Self {
        match error {
            AuthError::TokenRefreshRejected(_) => {
                Self::sign_in_again("the sign-in was revoked or has expired")
            }
            AuthError::AuthorizationRequired => {
                Self::sign_in_again("it has a new authorization server")
            }
            // OAuth's `invalid_client` and `unauthorized_client`.
            AuthError::TokenRefreshFailed(message) if message.contains("_client") => {
                Self::sign_in_again("its authorization server no longer knows this client")
            }
            error => {
                let cause = oauth::describe(&error);
                Self::TryLater(format!("the sign-in could not be renewed: {cause}"))
            }
        }
    }
}

#[derive(Clone)]
pub struct Bearer {
    vault: Vault,
    binding: Binding,
    url: Url,
    ca_file: Option<PathBuf>,
    redactor: Arc<Redactor>,
    tokens: Arc<Mutex<Tokens>>,
}

impl Bearer {
    /// `None` unless the user has signed in to this very URL.
    pub fn new(
        vault: Vault,
        binding: Binding,
        url: Url,
        ca_file: Option<PathBuf>,
        secrets: &Secrets,
        redactor: Arc<Redactor>,
    ) -> Option<Self> {
        let grant = secrets.grant.as_ref().filter(|grant| grant.is_for(&url))?;

        if let Some(client_secret) = &grant.client_secret {
            redactor.hide_secret(client_secret);
        }
        hide_tokens(&redactor, &grant.tokens);

        Some(Self {
            vault,
            binding,
            url,
            ca_file,
            redactor,
            tokens: Arc::new(Mutex::new(grant.tokens.clone())),
        })
    }

    /// The access token, renewed first if it is about to expire.
    pub async fn token(&self) -> Result<String, Refusal> {
        let tokens = self.tokens.lock().await.clone();
        if !tokens.is_due() {
            return Ok(tokens.access_token);
        }

        match self.replace(tokens.access_token.clone()).await {
            // The old token has a little time left.
            Err(Refusal::TryLater(_)) => Ok(tokens.access_token),
            outcome => outcome,
        }
    }

    /// An access token other than `stale`.
    pub async fn replace(&self, stale: String) -> Result<String, Refusal> {
        // In a task, so that a cancelled request cannot drop a rotated token before it is stored.
        let renewal = tokio::spawn(self.clone().renew_unless_replaced(stale));

        match renewal.await {
            Ok(outcome) => outcome,
            Err(_) => Err(Refusal::TryLater("the renewal was interrupted".to_owned())),
        }
    }

    /// Remembers the scopes that a 403 asks for, for the next sign-in.
    pub async fn note_challenge(&self, challenge: &str) {
        let Some(scope) = WWWAuthenticateParams::parse(challenge, &self.url).scope else {
            return;
        };
        let scopes: Vec<String> = scope.split_whitespace().map(str::to_owned).collect();

        let save_scopes = move |vault: &Vault, binding: &Binding| {
            vault.update(binding, |_, summary| summary.wanted_scopes = scopes)
        };
        // If this fails, the next sign-in asks for the usual scopes, and the server says so again.
        if let Err(error) = self.with_vault(save_scopes).await {
            let server = self.binding.owner.server_id();
            tracing::warn!(%server, %error, "could not store the scopes that a server asks for");
        }
    }

    /// Of several requests that were refused with the same token, only the first renews it.
    async fn renew_unless_replaced(self, stale: String) -> Result<String, Refusal> {
        let mut tokens = self.tokens.lock().await;
        if tokens.access_token == stale {
            let renewed = self.renew(&stale).await;
            *tokens = renewed.inspect_err(|refusal| self.log_refusal(refusal))?;
            hide_tokens(&self.redactor, &tokens);
        }
        Ok(tokens.access_token.clone())
    }

    fn log_refusal(&self, refusal: &Refusal) {
        let server = self.binding.owner.server_id();
        // The authorization server's message may quote the token that it refuses.
        let reason = refusal.to_string();
        let reason = self.redactor.apply(&reason);
        tracing::warn!(%server, reason = &*reason, "could not renew a token");
    }

    async fn renew(&self, stale: &str) -> Result<Tokens, Refusal> {
        let server = self.binding.owner.server_id();
        let _lock = self
            .with_vault(|vault, binding| vault.lock(&binding.account()))
            .await?;
        let grant = self.load_grant().await?;

        let was_renewed_elsewhere = grant.tokens.access_token != stale && !grant.tokens.is_due();
        if was_renewed_elsewhere {
            tracing::info!(%server, "using a token that was renewed elsewhere");
            return Ok(grant.tokens);
        }
        if grant.tokens.refresh_token.is_none() {
            return Err(Refusal::sign_in_again("the sign-in has expired"));
        }

        let renewed = self
            .request_tokens(&grant)
            .await
            .map_err(Refusal::from_refresh_error)?;
        self.store_tokens(grant.tokens, renewed.clone()).await?;

        tracing::info!(%server, "renewed a token");
        Ok(renewed)
    }

    async fn load_grant(&self) -> Result<Grant, Refusal> {
        let secrets = self.with_vault(Vault::load).await?;
        match secrets.grant {
            Some(grant) if grant.is_for(&self.url) => Ok(grant),
            _ => Err(Refusal::sign_in_again("you are signed out")),
        }
    }

    async fn request_tokens(&self, grant: &Grant) -> Result<Tokens, AuthError> {
        let server = ProtectedServer {
            url: &self.url,
            challenge: grant.challenge.as_deref(),
            ca_file: self.ca_file.as_deref(),
            resource: grant.resource.as_deref(),
            metadata_url: grant.metadata_url.as_deref(),
        };
        let mut discovered = server.discover().await?;

        let mut client = OAuthClientConfig::new(&grant.client_id, self.url.as_str());
        client.client_secret = grant.client_secret.clone();
        discovered.manager.configure_client(client)?;
        discovered.store.save(grant.to_rmcp()).await?;

        let response = discovered.manager.refresh_token().await?;
        Tokens::from_response(&response)
            .map_err(|error| AuthError::TokenRefreshFailed(error.to_string()))
    }

    async fn store_tokens(&self, old: Tokens, renewed: Tokens) -> Result<(), Refusal> {
        self.with_vault(move |vault, binding| {
            vault.update(binding, |secrets, _| swap_tokens(secrets, &old, renewed))
        })
        .await
    }

    /// Runs `call` off the async runtime, since the vault blocks.
    async fn with_vault<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Vault, &Binding) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let vault = self.vault.clone();
        let binding = self.binding.clone();

        let joined = spawn_blocking(move || call(&vault, &binding)).await;
        let outcome = joined.unwrap_or_else(|error| Err(error.into()));
        outcome.map_err(|error| Refusal::SignInAgain(format!("{error:#}")))
    }
}

/// Does nothing unless `old` is still stored: a sign-in or sign-out that came in between wins.
fn swap_tokens(secrets: &mut Secrets, old: &Tokens, renewed: Tokens) {
    if let Some(grant) = &mut secrets.grant
        && grant.tokens.refresh_token == old.refresh_token
    {
        grant.tokens = renewed;
    }
}

fn hide_tokens(redactor: &Redactor, tokens: &Tokens) {
    redactor.hide_secret(&tokens.access_token);
    if let Some(refresh_token) = &tokens.refresh_token {
        redactor.hide_secret(refresh_token);
    }
}
