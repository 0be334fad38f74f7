//! `serve`: runs the gateway until its agent leaves.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::anyhow;
use tokio::net::TcpListener;

use super::invocation::{warn_of_other_project, warn_of_settings};
use super::{CommandResult, Invocation, Verdict, output};
use crate::base::text;
use crate::frontend::args::ServeArgs;
use crate::frontend::gateway::{self, AgentProject, Gateway};
use crate::ops::credentials::{self, GatewayToken};
use crate::ops::{Backend, project};

struct HttpEndpoint {
    listener: TcpListener,
    token: GatewayToken,
}

pub async fn serve(invocation: &Invocation, args: ServeArgs) -> CommandResult {
    let backend = invocation.backend().await?;

    // First, so that no server starts for a port that is taken.
    let endpoint = match args.http {
        Some(address) => Some(listen(backend, address).await?),
        None => None,
    };

    // Over HTTP there are many agents, and none of them speaks for the others.
    let follows_roots = endpoint.is_none() && invocation.flags.project.is_none();
    let found_project = backend.project();
    if follows_roots {
        project::unsettle(backend);
    }

    let engine = backend.shared_engine(|_| true).await?;
    warn_of_settings(&engine.snapshot().outline);

    let agent_project = if follows_roots {
        AgentProject::following(backend.clone(), engine.clone(), found_project)
    } else {
        warn_of_other_project(&engine.snapshot().outline, backend);
        AgentProject::fixed(engine.clone(), found_project)
    };
    let gateway = Gateway::new(engine.clone(), agent_project, args.max_risk);

    tokio::select! {
        outcome = run_gateway(gateway, endpoint) => outcome,
        reason = engine.ended() => {
            let reason = reason.unwrap_or("the supervisor has ended".to_owned());
            Err(anyhow!(reason))
        }
    }
}

async fn listen(backend: &Backend, address: SocketAddr) -> anyhow::Result<HttpEndpoint> {
    let token = credentials::gateway_token(backend).await?;
    let listener = TcpListener::bind(address)
        .await
        .map_err(|error| anyhow!("cannot listen on {address}: {}", text::cause(&error)))?;

    Ok(HttpEndpoint { listener, token })
}

async fn run_gateway(gateway: Arc<Gateway>, endpoint: Option<HttpEndpoint>) -> CommandResult {
    let Some(HttpEndpoint { listener, token }) = endpoint else {
        if let Err(error) = gateway::stdio::serve(gateway).await {
            output::record_failure(&error);
        }
        return Ok(Verdict::Well);
    };

    let token_place = match &token.file {
        Some(file) => file.display().to_string(),
        None => "PLUGDECK_TOKEN".to_owned(),
    };
    output::note(&format!(
        "Serving http://{}{}\nThe bearer token is in {token_place}",
        listener.local_addr()?,
        gateway::http::PATH
    ));

    gateway::http::serve(gateway, listener, gateway::http::Token::new(&token.values)).await?;
    Ok(Verdict::Well)
}
