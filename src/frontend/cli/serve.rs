//! `serve`: runs the gateway until its agent leaves.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::anyhow;
use tokio::net::TcpListener;
use tokio::time::Instant;

use super::invocation::warn_of_settings;
use super::{CommandResult, Invocation, Verdict, output};
use crate::base::text;
use crate::frontend::args::ServeArgs;
use crate::frontend::gateway::{self, AgentProject, Gateway, GatewayMode, GatewayOptions};
use crate::model::project::Project;
use crate::model::server::ServerId;
use crate::model::visitor::{Visitor, VisitorKind};
use crate::ops::connections;
use crate::ops::credentials::{self, GatewayToken};
use crate::ops::loans::{self, LoanRequest};
use crate::ops::{Backend, Engine, OpResult, names};

struct HttpEndpoint {
    listener: TcpListener,
    token: GatewayToken,
}

pub async fn serve(invocation: &Invocation, args: ServeArgs) -> CommandResult {
    let started = Instant::now();
    if !args.command.is_empty() {
        return serve_adopted(invocation, args, started).await;
    }

    let backend = match invocation.backend().await {
        Ok(backend) => backend,
        Err(error) => return serve_outage(error, &args, started).await,
    };
    let mode = choose_mode(backend, &args).await?;

    // First, so that no server starts for a port that is taken.
    let endpoint = match args.http {
        Some(address) => Some(listen(backend, address).await?),
        None => None,
    };

    // Over HTTP there are many agents, and none of them speaks for the others.
    let follows_roots = endpoint.is_none() && invocation.flags.project.is_none();
    let kind = match endpoint {
        Some(_) => VisitorKind::HttpGateway,
        None => VisitorKind::StdioGateway,
    };
    let mut visitor = backend.visitor(kind);
    if follows_roots && mode.holds_servers_for_roots() {
        visitor.project = Project::Unsettled;
    }

    let engine = start_servers(backend, &mode, visitor).await?;
    warn_of_settings(&engine.snapshot().outline);

    let agent_project = if follows_roots {
        AgentProject::following(backend.clone(), engine.clone(), &mode)
    } else {
        AgentProject::fixed()
    };
    let options = GatewayOptions {
        mode,
        max_risk: args.max_risk,
        is_read_only: args.read_only,
        started,
        outage: None,
    };
    run_until_either_ends(engine, agent_project, options, endpoint).await
}

async fn run_until_either_ends(
    engine: &Engine,
    agent_project: AgentProject,
    options: GatewayOptions,
    endpoint: Option<HttpEndpoint>,
) -> CommandResult {
    let gateway = Gateway::new(engine.clone(), agent_project, options);

    tokio::select! {
        outcome = run_gateway(gateway, endpoint) => outcome,
        reason = engine.ended() => {
            let reason = reason.unwrap_or("the supervisor has ended".to_owned());
            Err(anyhow!(reason))
        }
    }
}

async fn serve_adopted(
    invocation: &Invocation,
    args: ServeArgs,
    started: Instant,
) -> CommandResult {
    let backend = invocation.backend_for_loan().await?;
    let request = LoanRequest {
        lender: ServerId::new(&args.only.unwrap_or_default()),
        command: args.command,
        declared: args.declared,
    };
    let lender = loans::lender(backend, request)?;

    let mode = lender
        .only
        .clone()
        .map_or(GatewayMode::Catalog, GatewayMode::Only);
    let engine = start_servers(backend, &mode, lender).await?;

    let options = GatewayOptions {
        mode,
        max_risk: args.max_risk,
        is_read_only: args.read_only,
        started,
        outage: None,
    };
    run_until_either_ends(engine, AgentProject::fixed(), options, None).await
}

async fn choose_mode(backend: &Backend, args: &ServeArgs) -> anyhow::Result<GatewayMode> {
    let Some(name) = &args.only else {
        return Ok(args.agent.map_or(GatewayMode::Catalog, GatewayMode::Agent));
    };

    let outline = backend.outline().await?;
    let row = names::find_server(&outline, name)?;
    Ok(GatewayMode::Only(row.id.clone()))
}

/// The supervisor, with the servers that the mode offers on their way.
async fn start_servers<'a>(
    backend: &'a Backend,
    mode: &GatewayMode,
    visitor: Visitor,
) -> OpResult<&'a Engine> {
    let visitor = Visitor {
        default_start: Some(mode.default_start()),
        is_engaged: true,
        only: mode.only_server().cloned(),
        ..visitor
    };
    let is_lender = visitor.loan.is_some();

    let engine = match backend.shared_engine(visitor.clone()).await {
        Ok(engine) => engine,
        Err(error) if mode.is_unattended() => {
            let reason = format!("{error:#}");
            tracing::warn!(reason, "running servers that are not shared");
            output::warn(&format!("this agent gets servers of its own: {reason}"));
            backend.unshared_engine(visitor).await
        }
        Err(error) => return Err(error),
    };

    // The server may be newer than the running supervisor's last scan.
    if mode.only_server().is_some() && !is_lender {
        connections::rescan(engine).await?;
    }
    Ok(engine)
}

/// An agent may refuse to start without its gateway. So it gets one that has no tools, and says why.
async fn serve_outage(error: anyhow::Error, args: &ServeArgs, started: Instant) -> CommandResult {
    let (Some(agent), None) = (args.agent, args.http) else {
        return Err(error);
    };

    let reason = format!("{error:#}");
    tracing::warn!(reason, "serving no tools");
    output::warn(&reason);

    let engine = Engine::vacant(reason.clone());
    let agent_project = AgentProject::fixed();
    let options = GatewayOptions {
        mode: GatewayMode::Agent(agent),
        max_risk: args.max_risk,
        is_read_only: args.read_only,
        started,
        outage: Some(reason),
    };
    run_gateway(Gateway::new(engine, agent_project, options), None).await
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
