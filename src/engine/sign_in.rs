//! Starts a sign-in for a server: asks it how it wants to be authorized, and hands that to the OAuth flow.

use std::sync::Arc;

use anyhow::bail;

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
    let (vault, binding) = (context.vault.clone(), launch.binding());
    let secrets = tokio::task::spawn_blocking(move || vault.load(&binding)).await??;
    let url = remote_url(remote, &launch.passed, &secrets)?;

    let mut connection = Connection::new(context.clone(), Arc::default());
    let refusal = connection
        .open(launch, None, target.tuning.connect_timeout)
        .await
        .err();
    connection.close().await;
    if let Some(failure) = refusal
        .as_ref()
        .filter(|failure| failure.remedy != Remedy::Credentials)
    {
        bail!(
            "{} {}",
            failure.headline(),
            crate::base::text::sentence(&failure.advice)
        );
    }
    let earlier = secrets
        .grant
        .as_ref()
        .and_then(|grant| grant.challenge.clone());
    let challenge = refusal.and_then(|failure| failure.challenge).or(earlier);
    let (vault, binding, client) = (
        context.vault.clone(),
        launch.binding(),
        remote.oauth.clone(),
    );
    SignIn::begin(SignInRequest {
        vault,
        binding,
        url,
        client,
        challenge,
        secrets,
    })
    .await
}
