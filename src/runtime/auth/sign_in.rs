//! One OAuth sign-in, from discovery to stored tokens.
//!
//! The caller shows the address; nothing here opens a browser.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use rmcp::transport::auth::{
    AuthError, AuthorizationMetadata, AuthorizationRequest, AuthorizationSession, CredentialStore,
    InMemoryCredentialStore,
};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::sleep;
use url::Url;

use super::callback::Callback;
use super::grant::url_digest;
use super::oauth::{self, Discovered, ProtectedServer};
use super::resource;
use crate::base::{redact, text};
use crate::model::credentials::{Binding, Grant, SecretStore, Secrets, Tokens};
use crate::model::server::{OAuthClient, address};
use crate::sources::credentials::Vault;

const MAX_ERROR_CODE_BYTES: usize = 80;

pub struct SignInRequest {
    pub vault: Vault,
    pub binding: Binding,
    pub url: Url,
    pub ca_file: Option<PathBuf>,
    pub client: OAuthClient,
    pub client_secret: Option<String>,

    /// If there are any, they replace those that the server suggests.
    pub scopes: Vec<String>,

    /// What to ask tokens for, if not the server itself.
    pub resource: Option<String>,

    /// Where the authorization server's metadata is, if the entry says.
    pub metadata_url: Option<String>,

    /// The server's `WWW-Authenticate` header, if it sent one.
    pub challenge: Option<String>,

    pub secrets: Secrets,
}

/// Most often the server has no OAuth at all, and takes a key.
#[derive(Debug, thiserror::Error)]
#[error(
    "the server offers plugdeck no sign-in ({0}); \
     give it a key with `plugdeck secret set --header`, or set `oauthClientId` in plugdeck.json"
)]
pub struct CannotRegister(String);

/// A sign-in that waits for the user's consent.
pub struct SignIn {
    request: SignInRequest,
    session: AuthorizationSession,
    address: Url,
    store: InMemoryCredentialStore,
    client_secret: Option<String>,
    callback: Callback,
}

impl SignIn {
    pub async fn begin(request: SignInRequest) -> anyhow::Result<Self> {
        let server = request.binding.owner.server_id();
        let outcome = Self::prepare(request).await;

        // The error goes only to the user: it may quote the authorization server's answer.
        match &outcome {
            Ok(_) => tracing::info!(%server, "a sign-in waits for consent"),
            Err(_) => tracing::info!(%server, "a sign-in could not be started"),
        }
        outcome
    }

    async fn prepare(request: SignInRequest) -> anyhow::Result<Self> {
        let server = ProtectedServer {
            url: &request.url,
            challenge: request.challenge.as_deref(),
            ca_file: request.ca_file.as_deref(),
            resource: request.resource.as_deref(),
            metadata_url: request.metadata_url.as_deref(),
        };
        let mut discovered = server.discover().await.map_err(cannot_start)?;
        check_endpoints(&discovered.metadata)?;
        require_pkce(&discovered, &request.client)?;
        require_same_issuer(&discovered.metadata, &request)?;

        let callback = Callback::listen(request.client.callback_port).await?;

        let mut scopes = request.scopes.clone();
        if scopes.is_empty() {
            scopes = discovered.manager.select_initial_scopes(&[]).await;
        }
        scopes.extend(step_up_scopes(&request).await?);
        scopes.sort();
        scopes.dedup();

        let authorization =
            authorization_request(&request, &mut discovered, &callback.address, scopes).await?;
        let client_secret = authorization.client_secret.clone();
        let session = AuthorizationSession::new(discovered.manager, authorization)
            .await
            .map_err(|(_, error)| cannot_start(error))?;

        let mut address = Url::parse(session.get_authorization_url())?;
        if let Some(resource) = &request.resource {
            resource::replace_in_address(&mut address, resource);
        }

        Ok(Self {
            request,
            session,
            address,
            store: discovered.store,
            client_secret,
            callback,
        })
    }

    /// Where the user consents.
    pub fn address(&self) -> &str {
        self.address.as_str()
    }

    /// Waits for the browser's return, or for that address to be pasted, and stores the tokens.
    pub async fn finish(
        self,
        pasted: &mut mpsc::Receiver<String>,
        timeout: Duration,
    ) -> anyhow::Result<SecretStore> {
        let server = self.request.binding.owner.server_id();
        let outcome = self.obtain_tokens(pasted, timeout).await;

        // The error goes only to the user: it may quote the authorization code.
        match &outcome {
            Ok(store) => tracing::info!(%server, ?store, "signed in"),
            Err(_) => tracing::info!(%server, "a sign-in failed"),
        }
        outcome
    }

    async fn obtain_tokens(
        mut self,
        pasted: &mut mpsc::Receiver<String>,
        timeout: Duration,
    ) -> anyhow::Result<SecretStore> {
        let redirect = tokio::select! {
            Some(address) = self.callback.next_visit() => address,
            Some(address) = pasted.recv() => address,
            () = sleep(timeout) => {
                bail!("the browser did not come back within {}", text::duration(timeout))
            }
        };
        let redirect = redirect.trim();

        self.check_redirect(redirect)?;
        let grant = self.exchange_code(redirect).await?;

        let SignInRequest { vault, binding, .. } = self.request;
        let save = move || vault.change(&binding, |secrets| secrets.grant = Some(grant));
        let ((), secret_store) = spawn_blocking(save).await??;
        Ok(secret_store)
    }

    /// Refuses a redirect that reports an error, or that belongs to another sign-in.
    fn check_redirect(&self, redirect: &str) -> anyhow::Result<()> {
        let Ok(redirect) = Url::parse(redirect) else {
            bail!("that is not an address; paste all of the browser's address bar");
        };

        let state = query_value(&redirect, "state");
        let expected_state = query_value(&self.address, "state");
        let is_ours = state == expected_state;

        if (is_ours || state.is_none())
            && let Some(error) = query_value(&redirect, "error")
        {
            if error == "access_denied" {
                bail!("consent was denied");
            }
            let error = text::clip(&error, MAX_ERROR_CODE_BYTES);
            bail!("the authorization server answered `{error}`");
        }

        ensure!(
            is_ours,
            "the browser came back with the wrong `state`, so the answer was not used"
        );
        Ok(())
    }

    /// Trades the redirect's authorization code for tokens.
    async fn exchange_code(&self, redirect: &str) -> anyhow::Result<Grant> {
        let response = self
            .session
            .handle_callback_url(redirect)
            .await
            .map_err(|error| anyhow!("the sign-in was refused: {}", oauth::describe(&error)))?;

        let stored = self.store.load().await?;
        let stored = stored.context("the authorization server gave no token")?;

        Ok(Grant {
            url: url_digest(&self.request.url),
            challenge: self.request.challenge.clone(),
            issuer: stored.issuer,
            client_id: stored.client_id,
            client_secret: self.client_secret.clone(),
            scopes: stored.granted_scopes,
            resource: self.request.resource.clone(),
            metadata_url: self.request.metadata_url.clone(),
            tokens: Tokens::from_response(&response)?,
        })
    }
}

fn cannot_start(error: AuthError) -> anyhow::Error {
    anyhow!("cannot start the sign-in: {}", oauth::describe(&error))
}

fn cannot_register(error: AuthError) -> CannotRegister {
    let cause = oauth::describe(&error);
    CannotRegister(cause.trim_end_matches([':', ' ']).to_owned())
}

/// Both must be safe: one goes to the browser, and the other gets the code.
fn check_endpoints(metadata: &AuthorizationMetadata) -> anyhow::Result<()> {
    let allows_plain_http = false;
    for endpoint in [&metadata.authorization_endpoint, &metadata.token_endpoint] {
        if let Err(error) = address::parse_url(endpoint, allows_plain_http) {
            bail!("the authorization server is unsafe: {error}");
        }
    }
    Ok(())
}

/// A server from before there was metadata has no way to say so, and is taken on trust.
fn require_pkce(discovered: &Discovered, client: &OAuthClient) -> anyhow::Result<()> {
    let is_mentioned = discovered
        .metadata
        .code_challenge_methods_supported
        .is_some();
    ensure!(
        is_mentioned || !discovered.is_published || client.assumes_pkce,
        "its authorization server does not say that it has PKCE, which protects the sign-in; if \
         you know that it has, set `oauthAssumePkce` in plugdeck.json"
    );
    Ok(())
}

/// A client that was registered ahead of time belongs to one issuer. No other may see its secret.
fn require_same_issuer(
    metadata: &AuthorizationMetadata,
    request: &SignInRequest,
) -> anyhow::Result<()> {
    if let Some(grant) = &request.secrets.grant
        && request.client.client_id.as_ref() == Some(&grant.client_id)
        && let Some(earlier) = &grant.issuer
    {
        ensure!(
            metadata.issuer.as_ref() == Some(earlier),
            "its OAuth client belongs to {}, and the server now names another authorization \
             server; if you trust that one, run `plugdeck logout` first",
            redact::url(earlier)
        );
    }
    Ok(())
}

/// The scopes that the server has asked for since the last sign-in, with those it granted then.
async fn step_up_scopes(request: &SignInRequest) -> anyhow::Result<Vec<String>> {
    let vault = request.vault.clone();
    let index = spawn_blocking(move || vault.index()).await??;
    let Some(summary) = index.find(&request.binding) else {
        return Ok(Vec::new());
    };

    let mut scopes = summary.wanted_scopes.clone();
    if !scopes.is_empty()
        && let Some(grant) = &request.secrets.grant
    {
        scopes.extend_from_slice(&grant.scopes);
    }
    Ok(scopes)
}

/// Identifies the client by its configured id, else by its metadata document, else by registering.
async fn authorization_request(
    request: &SignInRequest,
    discovered: &mut Discovered,
    redirect_uri: &str,
    scopes: Vec<String>,
) -> anyhow::Result<AuthorizationRequest> {
    let mut authorization = AuthorizationRequest::new(redirect_uri).with_initial_scope_selection();

    if let Some(client_id) = &request.client.client_id {
        authorization.client_id = Some(client_id.clone());
        authorization.client_secret = request.client_secret.clone();
    } else if request.client.metadata_url.is_some() && takes_metadata_url(&discovered.metadata) {
        authorization.client_metadata_url = request.client.metadata_url.clone();
    } else {
        // The session could register too, but would not give up the secret that renewal needs.
        let scope_names: Vec<&str> = scopes.iter().map(String::as_str).collect();
        let client = discovered
            .manager
            .register_client("plugdeck", redirect_uri, &scope_names)
            .await
            .map_err(cannot_register)?;

        authorization.client_id = Some(client.client_id);
        authorization.client_secret = client.client_secret;
    }

    authorization.scopes = scopes;
    Ok(authorization)
}

fn takes_metadata_url(metadata: &AuthorizationMetadata) -> bool {
    let fields = &metadata.additional_fields;
    fields.get("client_id_metadata_document_supported") == Some(&Value::Bool(true))
}

fn query_value(url: &Url, name: &str) -> Option<String> {
    let (_, value) = url.query_pairs().find(|(key, _)| key == name)?;
    Some(value.into_owned())
}
