//! `mcp add` and `mcp remove`.

use std::io::{self, IsTerminal};
use std::path::Path;

use super::prompt::Echo;
use super::{CommandResult, Invocation, Verdict, agents, output, prompt, usage_error};
use crate::base::{document, text};
use crate::frontend::args::{AddServerArgs, RemoveServerArgs};
use crate::model::server::{NamedValue, NewEndpoint, NewServer, ServerDraft, Transport};
use crate::ops::{own_servers, snippets};

pub async fn add(invocation: &Invocation, args: AddServerArgs) -> CommandResult {
    if let Some(agent) = args.place.agent {
        let scope = args.place.scope;
        return agents::changes::add_server(invocation, agent, typed_server(args)?, scope).await;
    }

    let backend = invocation.backend().await?;
    invocation.warn_of_settings().await?;

    // The snippet may have come through stdin, and the keys are read from the terminal itself.
    let may_ask = !args.consent.yes && io::stderr().is_terminal();

    let mut drafts;
    if let Some(file) = &args.from {
        drafts = snippets::read(backend, &read_snippet(file).await?)?;
        if let Some(id) = &args.id {
            choose(&mut drafts, id)?;
        }

        let lines = snippets::preview(&drafts, backend.outline().await?.own_servers_file);
        output::preview(
            &format!("Add {}", text::count(drafts.len(), "server")),
            &lines,
        );

        if may_ask {
            let question = "Add it? A command runs with your rights. [y/N] ";
            let answer = prompt::terminal_line(question, Echo::On).await?;
            anyhow::ensure!(
                answer.is_some_and(|it| prompt::is_yes(&it)),
                "nothing was added"
            );
        }
    } else {
        drafts = vec![snippets::draft_of(backend, typed_server(args)?)?];
    }

    if may_ask {
        for draft in &mut drafts {
            ask_for_blanks(draft).await?;
        }
    }

    for added in snippets::add(backend, drafts).await? {
        output::say(&format!("added {} to {}", added.id, added.file));
        for warning in &added.warnings {
            output::warn(warning);
        }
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

async fn read_snippet(file: &Path) -> anyhow::Result<String> {
    if file != "-" {
        let text = document::read_text(file, snippets::MAX_BYTES as u64);
        return text.map_err(|problem| usage_error(problem.into_error()));
    }

    if prompt::has_terminal() {
        output::note("Paste the snippet, and then press enter and ctrl-d.");
    }
    prompt::all_input(snippets::MAX_BYTES)
        .await
        .map_err(usage_error)
}

/// Renames an only server, or keeps one of several.
fn choose(drafts: &mut Vec<ServerDraft>, id: &str) -> anyhow::Result<()> {
    if let [only] = &mut drafts[..] {
        only.server.id = id.to_owned();
    }

    let ids = drafts.iter().map(|draft| draft.server.id.as_str());
    if ids.clone().all(|known| known != id) {
        return Err(usage_error(text::unknown_name(
            "server in the snippet",
            id,
            ids,
        )));
    }
    drafts.retain(|draft| draft.server.id == id);
    Ok(())
}

async fn ask_for_blanks(draft: &mut ServerDraft) -> anyhow::Result<()> {
    let id = &draft.server.id;

    for blank in draft.blanks.iter_mut().filter(|it| it.value.is_none()) {
        let (name, example) = (&blank.name, &blank.example);
        let (echo, remark) = match blank.is_path {
            true => (Echo::On, "enter skips it"),
            false => (Echo::Off, "hidden; enter skips it"),
        };
        let question = format!("{name} of {id}, for `{example}` ({remark}): ");

        let answer = prompt::terminal_line(&question, echo).await?;
        let answer = answer.ok_or_else(|| anyhow::anyhow!("nothing was added"))?;
        blank.value = Some(answer.trim().to_owned()).filter(|it| !it.is_empty());
    }
    Ok(())
}

/// No error quotes a flag's value, which may be a secret.
fn typed_server(args: AddServerArgs) -> anyhow::Result<NewServer> {
    let variables = args.variables.iter().map(|it| NamedValue::of_variable(it));
    let headers = args.headers.iter().map(|it| NamedValue::of_header(it));
    let values: Option<Vec<_>> = variables.chain(headers).collect();
    let values =
        values.ok_or_else(|| usage_error("write --env NAME=VALUE, or --header 'Name: value'"))?;

    let transport = if args.sse {
        Transport::Sse
    } else {
        Transport::StreamableHttp
    };

    // clap demands an id, and a URL or a command.
    let endpoint = match args.url {
        Some(url) => NewEndpoint::Url { transport, url },
        None => NewEndpoint::of_words(args.command),
    };
    Ok(NewServer {
        values,
        ..NewServer::new(args.id.unwrap_or_default(), endpoint)
    })
}
