//! The access token of a signed-in server, renewed before it expires and after it is refused.
//!
//! Renewal never opens a browser. It holds a lock across processes, since a refresh token may work only once.

use std::sync::Arc;

use rmcp::transport::auth::{AuthError, CredentialStore, OAuthClientConfig, WWWAuthenticateParams};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use url::Url;

use super::oauth;
use crate::base::redact::Redactor;
use crate::model::credentials::{Binding, Grant, Secrets, Tokens};
use crate::sources::credentials::Vault;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// Only the user can mend it.
    #[error("{0}")]
    SignInAgain(String),
    #[error("{0}")]
    TryLater(String),
}

#[derive(Clone)]
pub struct Bearer {
    vault: Vault,
    binding: Binding,
    url: Url,
    redactor: Arc<Redactor>,
    tokens: Arc<Mutex<Tokens>>,
}

impl Bearer {
    /// `None` unless the user has signed in to this very URL.
    pub fn new(
        vault: Vault,
        binding: Binding,
        url: Url,
        secrets: &Secrets,
        redactor: Arc<Redactor>,
    ) -> Option<Self> {
        let grant = secrets.grant.as_ref().filter(|grant| grant.is_for(&url))?;
        if let Some(secret) = &grant.client_secret {
            redactor.hide_secret(secret);
        }
        hide(&redactor, &grant.tokens);
        Some(Self {
            vault,
            binding,
            url,
            redactor,
            tokens: Arc::new(Mutex::new(grant.tokens.clone())),
        })
    }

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

    /// A token other than `stale`.
    pub async fn replace(&self, stale: String) -> Result<String, Refusal> {
        let bearer = self.clone();
        // A task of its own, so that a cancelled request cannot drop a rotated token before it is stored.
        let renewal = tokio::spawn(async move {
            let mut tokens = bearer.tokens.lock().await;
            if tokens.access_token == stale {
                *tokens = bearer.renew(&stale).await?;
                hide(&bearer.redactor, &tokens);
            }
            Ok(tokens.access_token.clone())
        });
        renewal
            .await
            .unwrap_or_else(|_| Err(Refusal::TryLater("the renewal was interrupted".to_owned())))
    }

    /// Remembers the scopes that a 403 asks for, for the next sign-in.
    pub async fn note_challenge(&self, challenge: &str) {
        let Some(scope) = WWWAuthenticateParams::parse(challenge, &self.url).scope else {
            return;
        };
        let note = move |vault: &Vault, binding: &Binding| {
            vault.update(binding, |_, listing| {
                listing.wanted_scopes = scope.split_whitespace().map(Into::into).collect()
            })
        };
        // Without the note the next sign-in asks for the usual scopes, and the server says so again.
        let _ = self.in_vault(note).await;
    }

    async fn renew(&self, stale: &str) -> Result<Tokens, Refusal> {
        let load = |vault: &Vault, binding: &Binding| {
            Ok((vault.lock(&binding.account())?, vault.load(binding)?))
        };
        let (_lock, secrets) = self.in_vault(load).await?;
        let grant = secrets.grant.filter(|grant| grant.is_for(&self.url));
        let grant = grant.ok_or_else(|| Refusal::SignInAgain("you are signed out".to_owned()))?;
        if grant.tokens.access_token != stale && !grant.tokens.is_due() {
            return Ok(grant.tokens);
        }
        if grant.tokens.refresh_token.is_none() {
            return Err(Refusal::SignInAgain("the sign-in has expired".to_owned()));
        }
        let renewed = self
            .ask_for_tokens(&grant)
            .await
            .map_err(|error| match error {
                AuthError::TokenRefreshRejected(_) => {
                    Refusal::SignInAgain("the sign-in was revoked or has expired".to_owned())
                }
                AuthError::AuthorizationRequired => {
                    Refusal::SignInAgain("it has a new authorization server".to_owned())
                }
                AuthError::TokenRefreshFailed(words) if words.contains("_client") => {
                    Refusal::SignInAgain(
                        "its authorization server no longer knows this client".to_owned(),
                    )
                }
                error => Refusal::TryLater(format!(
                    "the sign-in could not be renewed: {}",
                    oauth::describe(&error)
                )),
            })?;
        let tokens = renewed.clone();
        let store = move |secrets: &mut Secrets| {
            // A sign-in or sign-out that came in between wins.
            let current = secrets
                .grant
                .as_mut()
                .filter(|now| now.tokens.refresh_token == grant.tokens.refresh_token);
            if let Some(current) = current {
                current.tokens = tokens.clone();
            }
        };
        self.in_vault(move |vault, binding| vault.update(binding, |secrets, _| store(secrets)))
            .await?;
        Ok(renewed)
    }

    async fn ask_for_tokens(&self, grant: &Grant) -> Result<Tokens, AuthError> {
        let mut found = oauth::discover(&self.url, grant.challenge.as_deref()).await?;
        let mut client = OAuthClientConfig::new(&grant.client_id, self.url.as_str());
        client.client_secret = grant.client_secret.clone();
        found.manager.configure_client(client)?;
        found.store.save(grant.to_rmcp()).await?;
        let response = found.manager.refresh_token().await?;
        Tokens::from_response(&response)
            .map_err(|error| AuthError::TokenRefreshFailed(error.to_string()))
    }

    async fn in_vault<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Vault, &Binding) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (vault, binding) = (self.vault.clone(), self.binding.clone());
        let outcome = spawn_blocking(move || call(&vault, &binding))
            .await
            .unwrap_or_else(|error| Err(error.into()));
        outcome.map_err(|error| Refusal::SignInAgain(format!("{error:#}")))
    }
}

fn hide(redactor: &Redactor, tokens: &Tokens) {
    std::iter::once(&tokens.access_token)
        .chain(&tokens.refresh_token)
        .for_each(|token| redactor.hide_secret(token));
}
