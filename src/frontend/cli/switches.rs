//! `enable`, `disable`, `mcp add` and `mcp remove`.

use std::path::Path;

use super::{CommandResult, Invocation, output, require_plugin, wrong_call};
use crate::base::text;
use crate::model::server::{NewEndpoint, ServerOrigin, Transport, address};
use crate::model::switch::{Position, Switch};
use crate::sources::workspace::{config, switch};

pub async fn set_enabled(run: &Invocation, names: &[String], enabled: bool) -> CommandResult {
    let workspace = run.workspace()?;
    for name in names {
        require_plugin(&workspace, name)
            .map_err(|unknown| point_to_switch(run, name).unwrap_or(unknown))?;
    }
    let (word, mut is_well) = (if enabled { "enabled" } else { "disabled" }, true);
    for name in names {
        match switch::set(
            &workspace,
            &Switch::Sentinel {
                plugin: name.clone(),
            },
            if enabled { Position::On } else { Position::Off },
        )
        .map(|switched| switched.was_on != switched.is_on)
        {
            Ok(changed) => output::say(&format!(
                "{} is {}{word}",
                text::line(name),
                if changed { "" } else { "already " }
            )),
            Err(error) => {
                output::warn(&format!("{error:#}"));
                is_well = false;
            }
        }
    }
    run.apply(&workspace).await;
    Ok(is_well)
}

/// Where the switch is, when `name` is a server's id.
fn point_to_switch(run: &Invocation, name: &str) -> Option<anyhow::Error> {
    let switch = match run.plan().ok()?.outline.server(name)?.origin.plugin() {
        Some(plugin) => format!("name its plugin, `{plugin}`"),
        None => "press space on it in the screen, or set its `enabled` in config.json".to_owned(),
    };
    Some(wrong_call(format!(
        "no plugin is named `{name}`, which is a server; {switch}"
    )))
}

pub async fn add_server(
    run: &Invocation,
    id: &str,
    url: Option<String>,
    is_sse: bool,
    command: Vec<String>,
) -> CommandResult {
    let workspace = run.workspace()?;
    if id.trim().is_empty() || id.contains(text::is_unprintable) {
        return Err(wrong_call("a server's id must be printable text"));
    }
    let transport = match (url, command.split_first()) {
        (Some(url), _) => {
            address::parse_url(&url, true)
                .map_err(|fault| wrong_call(format!("{fault}; {}", fault.help())))?;
            NewEndpoint::Url {
                transport: if is_sse {
                    Transport::Sse
                } else {
                    Transport::StreamableHttp
                },
                url,
            }
        }
        (None, Some((first, _)))
            if first
                .split_once('=')
                .is_some_and(|(name, _)| !name.contains(['/', '\\'])) =>
        {
            let instead =
                format!("add the server without it, and then run `plugdeck secret set {id} NAME`");
            return Err(wrong_call(format!(
                "no shell runs the command, so it cannot start with a variable; {instead}"
            )));
        }
        (None, Some((program, args))) if !program.contains(' ') || Path::new(program).exists() => {
            // The server runs in the workspace, where a path from this folder would mean something else.
            let program = if program.contains(['/', '\\']) {
                std::path::absolute(program)?.to_string_lossy().into_owned()
            } else {
                program.clone()
            };
            let is_only_here = |argument: &&String| {
                Path::new(argument).exists() && !workspace.root.join(argument).exists()
            };
            if let Some(relative) = args.iter().find(is_only_here) {
                let root = workspace.root.display();
                output::warn(&format!(
                    "it runs in {root}, so if `{relative}` means the one here, give its whole path"
                ));
            }
            NewEndpoint::Command {
                program,
                arguments: args.to_vec(),
            }
        }
        (None, _) => {
            return Err(wrong_call(
                "give the command and its arguments as separate words after `--`",
            ));
        }
    };
    let replaced = run
        .plan()?
        .outline
        .server(id)
        .and_then(|row| row.origin.plugin().map(str::to_owned));
    config::add_server(&workspace, id, &transport)?;
    run.apply(&workspace).await;
    output::say(&format!("added {id} to config.json"));
    if let Some(plugin) = replaced {
        output::warn(&format!(
            "it overrides the server of that id in the plugin {plugin}"
        ));
    }
    Ok(true)
}

pub async fn remove_server(run: &Invocation, id: &str) -> CommandResult {
    let outline = run.plan()?.outline;
    let workspace = &outline.workspace;
    let own = || {
        outline
            .servers
            .iter()
            .filter(|row| row.origin == ServerOrigin::Workspace)
            .map(|row| row.id.as_str())
    };
    let is_readable = !outline
        .diagnostics
        .iter()
        .any(|it| it.is_error() && it.plugin.is_none() && it.server.is_none());
    if is_readable && !own().any(|known| known == id) {
        return Err(wrong_call(text::unknown_name(
            "server in config.json",
            id,
            own(),
        )));
    }
    config::remove_server(workspace, id)?;
    run.context.vault.forget(|it| {
        it.owner.workspace == workspace.root
            && it.owner.origin == ServerOrigin::Workspace
            && it.owner.key == id
    })?;
    run.apply(workspace).await;
    output::say(&format!("removed {id} from config.json"));
    Ok(true)
}
