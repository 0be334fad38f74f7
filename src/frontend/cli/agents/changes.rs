//! `enable`, `disable`, `mcp add` and `mcp remove`, with `--agent`.

use super::list_files;
use crate::frontend::args::SwitchArgs;
use crate::frontend::cli::{CommandResult, Invocation, Verdict, output, switches};
use crate::model::agent::{AgentName, AgentScope, ItemKind};
use crate::model::switch::Position;
use crate::ops::agents;
use crate::ops::own_servers::NewServer;

pub async fn switch(
    invocation: &Invocation,
    agent: AgentName,
    args: SwitchArgs,
    position: Position,
) -> CommandResult {
    let backend = invocation.backend().await?;

    let kind = if args.server {
        Some(ItemKind::Server)
    } else if args.skill {
        Some(ItemKind::Skill)
    } else {
        None
    };

    // One wrong name leaves everything as it is.
    let items = agents::switches::find(backend, agent, args.names, kind).await?;
    let moved = agents::switches::set(backend, items.clone(), position, args.scope).await?;

    let mut verdict = Verdict::Well;
    for (item, outcome) in items.iter().zip(moved.outcomes) {
        match outcome {
            Ok(switched) => {
                let name = format!("the {} {}", item.kind.word(), item.name);
                let state = switches::describe(&name, switched);
                output::say(&format!("{state} in {}", agent.title()));
            }
            Err(error) => {
                output::warn(&format!("{error:#}"));
                verdict = Verdict::NotWell;
            }
        }
    }

    if !moved.files.is_empty() {
        let files = list_files(&moved.files, backend.host());
        output::say(&format!("Changed {files}. {}", aftermath(agent)));
    }
    Ok(verdict)
}

pub async fn add_server(
    invocation: &Invocation,
    agent: AgentName,
    server: NewServer,
    scope: Option<AgentScope>,
) -> CommandResult {
    let backend = invocation.backend().await?;

    let id = server.id.clone();
    let files = agents::servers::add(backend, agent, server, scope).await?;

    let files = list_files(&files, backend.host());
    output::say(&format!("added {id} to {files}\n{}", aftermath(agent)));
    Ok(Verdict::Well)
}

pub async fn remove_server(
    invocation: &Invocation,
    agent: AgentName,
    name: String,
    scope: Option<AgentScope>,
) -> CommandResult {
    let backend = invocation.backend().await?;
    let files = agents::servers::remove(backend, agent, name.clone(), scope).await?;

    let files = list_files(&files, backend.host());
    output::say(&format!(
        "removed {name} from {files}\n{}",
        aftermath(agent)
    ));
    Ok(Verdict::Well)
}

pub(super) fn aftermath(agent: AgentName) -> String {
    let when_noticed = agents::when_noticed(agent);
    format!("{when_noticed} `plugdeck undo` takes it back.")
}
