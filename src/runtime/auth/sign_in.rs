//! One OAuth sign-in, from discovery to stored tokens. The caller shows the address; nothing here opens a browser.

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use rmcp::transport::auth::{
    AuthError, AuthorizationRequest, AuthorizationSession, CredentialStore,
};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use url::Url;

use super::callback::Callback;
use super::oauth::{self, Discovered};
use crate::base::text;
use crate::model::credentials::{Binding, Grant, SecretStore, Secrets, Tokens};
use crate::model::server::{OAuthClient, address};
use crate::sources::credentials::Vault;

pub struct SignInRequest {
    pub vault: Vault,
    pub binding: Binding,
    pub url: Url,
    pub client: OAuthClient,
    /// The server's `WWW-Authenticate` header, if it sent one.
    pub challenge: Option<String>,
    pub secrets: Secrets,
}

/// Most often the server has no OAuth at all, and takes a key.
#[derive(Debug, thiserror::Error)]
#[error(
    "the server offers plugdeck no sign-in ({0}); give it a key with `plugdeck secret set --header`, \
     or set `oauthClientId` in plugdeck.json"
)]
pub struct CannotRegister(String);

pub struct SignIn {
    request: SignInRequest,
    session: AuthorizationSession,
    store: rmcp::transport::auth::InMemoryCredentialStore,
    client_secret: Option<String>,
    callback: Callback,
}

impl SignIn {
    pub async fn begin(request: SignInRequest) -> anyhow::Result<Self> {
        let failed =
            |error: AuthError| anyhow!("cannot start the sign-in: {}", oauth::describe(&error));
        let Discovered {
            mut manager,
            metadata,
            store,
        } = oauth::discover(&request.url, request.challenge.as_deref())
            .await
            .map_err(failed)?;
        for endpoint in [&metadata.authorization_endpoint, &metadata.token_endpoint] {
            // One of these goes to the browser, and the other gets the code.
            address::parse_url(endpoint, false)
                .map_err(|fault| anyhow!("the authorization server is unsafe: {fault}"))?;
        }
        let callback = Callback::listen(request.client.callback_port).await?;
        let mut scopes = manager.select_initial_scopes(&[]).await;
        scopes.extend(earlier_scopes(&request)?);
        scopes.sort();
        scopes.dedup();

        let mut authorization =
            AuthorizationRequest::new(&callback.address).with_initial_scope_selection();
        let takes_metadata_url = metadata
            .additional_fields
            .get("client_id_metadata_document_supported")
            == Some(&true.into());
        if let Some(client_id) = &request.client.client_id {
            authorization.client_id = Some(client_id.clone());
            authorization.client_secret = request.secrets.client_secret.clone();
        } else if request.client.metadata_url.is_some() && takes_metadata_url {
            authorization.client_metadata_url = request.client.metadata_url.clone();
        } else {
            // Registered here rather than by the session, which would not give up the secret that renewal needs.
            let asked: Vec<&str> = scopes.iter().map(String::as_str).collect();
            let client = manager
                .register_client("plugdeck", &callback.address, &asked)
                .await
                .map_err(|error| {
                    let why = oauth::describe(&error);
                    anyhow!(CannotRegister(why.trim_end_matches([':', ' ']).to_owned()))
                })?;
            authorization.client_id = Some(client.client_id);
            authorization.client_secret = client.client_secret;
        }
        let client_secret = authorization.client_secret.clone();
        authorization.scopes = scopes;
        let session = AuthorizationSession::new(manager, authorization)
            .await
            .map_err(|(_, error)| failed(error))?;
        Ok(Self {
            request,
            session,
            store,
            client_secret,
            callback,
        })
    }

    /// Where the user consents.
    pub fn address(&self) -> &str {
        self.session.get_authorization_url()
    }

    /// Waits for the browser's return, or for that address to be pasted, and stores the tokens.
    pub async fn finish(
        mut self,
        pasted: &mut mpsc::Receiver<String>,
        patience: Duration,
    ) -> anyhow::Result<SecretStore> {
        let returned = tokio::select! {
            Some(address) = self.callback.visited() => address,
            Some(address) = pasted.recv() => address,
            () = tokio::time::sleep(patience) => {
                bail!("the browser did not come back within {}", text::duration(patience))
            }
        };
        self.check_return(returned.trim())?;
        let response = self.session.handle_callback_url(returned.trim()).await;
        let response = response
            .map_err(|error| anyhow!("the sign-in was refused: {}", oauth::describe(&error)))?;
        let stored = self
            .store
            .load()
            .await?
            .context("the authorization server gave no token")?;
        let SignInRequest {
            vault,
            binding,
            url,
            challenge,
            ..
        } = self.request;
        let grant = Grant {
            url: oauth::url_digest(&url),
            challenge,
            issuer: stored.issuer,
            client_id: stored.client_id,
            client_secret: self.client_secret,
            scopes: stored.granted_scopes,
            tokens: Tokens::from_response(&response)?,
        };
        let store = move || vault.change(&binding, |secrets| secrets.grant = Some(grant));
        Ok(spawn_blocking(store).await??.1)
    }

    fn check_return(&self, returned: &str) -> anyhow::Result<()> {
        let returned = Url::parse(returned)
            .ok()
            .context("that is not an address; paste all of the browser's address bar")?;
        let field = |url: &Url, name: &str| {
            url.query_pairs()
                .find(|(key, _)| key == name)
                .map(|(_, v)| v.into_owned())
        };
        let state = field(&returned, "state");
        let is_ours = state == field(&Url::parse(self.address())?, "state");
        match field(&returned, "error")
            .filter(|_| is_ours || state.is_none())
            .as_deref()
        {
            Some("access_denied") => bail!("consent was denied"),
            Some(error) => bail!(
                "the authorization server answered `{}`",
                text::clip(error, 80)
            ),
            None => ensure!(
                is_ours,
                "the browser came back with the wrong `state`, so the answer was not used"
            ),
        }
        Ok(())
    }
}

/// A step up keeps what was granted, and adds what the server has asked for since.
fn earlier_scopes(request: &SignInRequest) -> anyhow::Result<Vec<String>> {
    let index = request.vault.index()?;
    let wanted = index
        .find(&request.binding)
        .map_or(&[][..], |listing| &listing.wanted_scopes);
    let granted = request
        .secrets
        .grant
        .iter()
        .filter(|_| !wanted.is_empty())
        .flat_map(|grant| &grant.scopes);
    Ok(wanted.iter().chain(granted).cloned().collect())
}
