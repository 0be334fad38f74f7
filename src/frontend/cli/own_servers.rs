//! `mcp add` and `mcp remove`.

use super::{CommandResult, Invocation, Verdict, agents, output};
use crate::frontend::args::{AddServerArgs, RemoveServerArgs};
use crate::model::server::{NewEndpoint, Transport};
use crate::ops::own_servers::{self, NewServer};

pub async fn add(invocation: &Invocation, args: AddServerArgs) -> CommandResult {
    let place = args.place;
    let id = args.id.clone();
    let server = NewServer {
        id: id.clone(),
        endpoint: endpoint(args),
    };
    if let Some(agent) = place.agent {
        return agents::changes::add_server(invocation, agent, server, place.scope).await;
    }

    let backend = invocation.backend().await?;
    invocation.warn_of_settings().await?;

    let added = own_servers::add(backend, server).await?;

    output::say(&format!("added {id} to {}", added.file));
    for warning in &added.warnings {
        output::warn(warning);
    }
    Ok(Verdict::Well)
}

pub async fn remove(invocation: &Invocation, args: RemoveServerArgs) -> CommandResult {
    let RemoveServerArgs { server, place } = args;
    if let Some(agent) = place.agent {
        return agents::changes::remove_server(invocation, agent, server.id, place.scope).await;
    }

    let backend = invocation.backend().await?;
    invocation.warn_of_settings().await?;

    let file = own_servers::remove(backend, &server.id).await?;

    output::say(&format!("removed {} from {file}", server.id));
    Ok(Verdict::Well)
}

fn endpoint(args: AddServerArgs) -> NewEndpoint {
    if let Some(url) = args.url {
        let transport = if args.sse {
            Transport::Sse
        } else {
            Transport::StreamableHttp
        };
        return NewEndpoint::Url { transport, url };
    }

    // clap demands a URL or a command.
    let mut words = args.command.into_iter();
    NewEndpoint::Command {
        program: words.next().unwrap_or_default(),
        arguments: words.collect(),
    }
}
