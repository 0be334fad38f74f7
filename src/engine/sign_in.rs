//! Starts a sign-in: asks the server how it wants to be authorized, and hands that to OAuth.

use std::sync::Arc;

use anyhow::bail;
use tokio::task::spawn_blocking;
use tracing::Instrument;

use crate::base::text;
use crate::model::credentials::Secrets;
use crate::model::failure::Remedy;
use crate::model::server::ServerSpec;
use crate::plan::Target;
use crate::runtime::Context;
use crate::runtime::auth::{SignIn, SignInRequest};
use crate::runtime::connection::Connection;
use crate::runtime::launch::prepare::remote_url;

pub async fn begin(target: &Target, context: Arc<Context>) -> anyhow::Result<SignIn> {
    let launch = &target.launch;
    let ServerSpec::Remote(remote) = &launch.spec else {
        bail!(
            "it is a local process, which has no sign-in; `plugdeck secret set` gives it a variable"
        );
    };

    let secrets = load_secrets(target, &context).await?;
    let url = remote_url(remote, &launch.passed, &secrets)?;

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
        client: remote.oauth.clone(),
        challenge,
        secrets,
    };
    SignIn::begin(request).await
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
    let timeout = target.tuning.connect_timeout;
    let mut connection = Connection::new(context.clone(), Arc::default());
    let failure = connection.open(&target.launch, None, timeout).await.err();
    connection.close().await;

    let Some(failure) = failure else {
        return Ok(None);
    };
    if failure.remedy != Remedy::Credentials {
        bail!("{} {}", failure.headline(), text::sentence(&failure.advice));
    }
    Ok(failure.challenge)
}
