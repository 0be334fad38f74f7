//! Starts a sign-in: asks the server how it wants to be authorized, and hands that to OAuth.

use std::sync::Arc;

use anyhow::bail;
use tokio::task::spawn_blocking;
use tracing::Instrument;

use crate::base::text;
use crate::model::credentials::Secrets;
use crate::model::failure::{Failure, Remedy};
use crate::model::server::{OAuthClient, RemoteSpec, ServerSpec, Template};
use crate::plan::Target;
use crate::runtime::Context;
use crate::runtime::auth::{SignIn, SignInRequest};
use crate::runtime::connection::Connection;
use crate::runtime::launch::UserValues;
use crate::runtime::launch::prepare::remote_url;

pub async fn begin(target: &Target, context: Arc<Context>) -> anyhow::Result<SignIn> {
    let launch = &target.launch;
    let ServerSpec::Remote(remote) = &launch.spec else {
        bail!(
            "it is a local process, which has no sign-in; `plugdeck secret set` gives it a variable"
        );
    };

    let secrets = load_secrets(target, &context).await?;
    let values = UserValues::new(launch, &secrets, &context.host);
    let url = remote_url(remote, &values)?;
    let client = client(remote, &values)?;
    let client_secret = match &secrets.client_secret {
        Some(stored) => Some(stored.clone()),
        None => fill_if_declared(remote.sign_in.client_secret.as_ref(), &values)?,
    };

    let id = launch.owner.server_id();
    tracing::info!(server = %id, "starting a sign-in");

    let span = tracing::info_span!("server", id = %id);
    let challenge = fetch_challenge(target, &context).instrument(span).await?;
    // A server that still accepts the stored token sends no challenge.
    let challenge = challenge.or_else(|| secrets.grant.as_ref()?.challenge.clone());

    let request = SignInRequest {
        vault: context.vault.clone(),
        binding: launch.binding(),
        url,
        ca_file: launch.ca_file.clone(),
        client,
        client_secret,
        scopes: remote.sign_in.scopes.clone(),
        resource: remote.sign_in.resource.clone(),
        metadata_url: remote.sign_in.metadata_url.clone(),
        challenge,
        secrets,
    };
    SignIn::begin(request).await
}

/// The client of the user's settings, completed from the entry.
fn client(remote: &RemoteSpec, values: &UserValues<'_>) -> Result<OAuthClient, Failure> {
    let mut client = remote.oauth.clone();
    client.callback_port = client.callback_port.or(remote.sign_in.callback_port);
    if client.client_id.is_none() {
        client.client_id = fill_if_declared(remote.sign_in.client_id.as_ref(), values)?;
    }
    Ok(client)
}

/// An optional variable that is left blank declares nothing.
fn fill_if_declared(
    template: Option<&Template>,
    values: &UserValues<'_>,
) -> Result<Option<String>, Failure> {
    let filled = template.map(|template| values.fill(template)).transpose()?;
    Ok(filled.filter(|text| !text.is_empty()))
}

async fn load_secrets(target: &Target, context: &Context) -> anyhow::Result<Secrets> {
    let vault = context.vault.clone();
    let binding = target.launch.binding();
    spawn_blocking(move || vault.load(&binding)).await?
}

/// Connects once, for the `WWW-Authenticate` header with which the server refuses.
async fn fetch_challenge(
    target: &Target,
    context: &Arc<Context>,
) -> anyhow::Result<Option<String>> {
    let mut connection = Connection::new(context.clone(), context.starter(), Arc::default());
    let failure = connection.open(target, None, drop).await.err();
    connection.close().await;

    let Some(failure) = failure else {
        return Ok(None);
    };
    if failure.remedy != Remedy::Credentials {
        bail!("{} {}", failure.headline(), text::sentence(&failure.advice));
    }
    Ok(failure.challenge)
}
