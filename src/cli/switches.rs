//! `enable`, `disable`, `mcp add` and `mcp remove`.

use serde_json::json;

use super::{Run, Verdict, output, require_plugin, wrong_call};
use crate::server::{Transport, address};
use crate::text;

pub async fn set_enabled(run: &Run, names: &[String], enabled: bool) -> Verdict {
    let workspace = run.workspace()?;
    names.iter().try_for_each(|name| require_plugin(&workspace, name))?;
    let (word, mut is_well) = (if enabled { "enabled" } else { "disabled" }, true);
    for name in names {
        match workspace.set_enabled(name, enabled) {
            Ok(changed) => {
                output::say(&format!("{} is {}{word}", text::line(name), if changed { "" } else { "already " }))
            }
            Err(error) => {
                output::warn(&format!("{error:#}"));
                is_well = false;
            }
        }
    }
    run.apply(&workspace).await;
    Ok(is_well)
}

pub async fn add_server(run: &Run, id: &str, url: Option<String>, is_sse: bool, command: Vec<String>) -> Verdict {
    let workspace = run.workspace()?;
    if id.trim().is_empty() || id.contains(text::is_unprintable) {
        return Err(wrong_call("a server's id must be printable text"));
    }
    let transport = match (url, command.split_first()) {
        (Some(url), _) => {
            address::parse_url(&url, true).map_err(|fault| wrong_call(format!("{fault}; {}", fault.help())))?;
            json!({ "type": if is_sse { Transport::Sse } else { Transport::StreamableHttp }, "url": url })
        }
        (None, Some((program, args))) if !program.contains(' ') || std::path::Path::new(program).exists() => {
            // The server runs in the workspace, where a path from this folder would mean something else.
            let program = if program.contains(['/', '\\']) {
                std::path::absolute(program)?.to_string_lossy().into_owned()
            } else {
                program.clone()
            };
            json!({ "type": Transport::Stdio, "command": program, "args": args })
        }
        (None, _) => return Err(wrong_call("give the command and its arguments as separate words after `--`")),
    };
    let replaced = run.plan()?.outline.server(id).and_then(|row| row.plugin.clone());
    workspace.add_server(id, transport)?;
    run.apply(&workspace).await;
    output::say(&format!("added {id} to config.json"));
    replaced
        .into_iter()
        .for_each(|plugin| output::warn(&format!("it overrides the server of that id in the plugin {plugin}")));
    Ok(true)
}

pub async fn remove_server(run: &Run, id: &str) -> Verdict {
    let outline = run.plan()?.outline;
    let workspace = &outline.workspace;
    let own = || outline.servers.iter().filter(|row| row.plugin.is_none()).map(|row| row.id.as_str());
    let is_readable = !outline.diagnostics.iter().any(|it| it.is_error() && it.plugin.is_none() && it.server.is_none());
    if is_readable && !own().any(|known| known == id) {
        return Err(wrong_call(text::unknown_name("server in config.json", id, own())));
    }
    workspace.remove_server(id)?;
    run.context
        .vault
        .forget(|it| it.owner.workspace == workspace.root && it.owner.plugin.is_none() && it.owner.key == id)?;
    run.apply(workspace).await;
    output::say(&format!("removed {id} from config.json"));
    Ok(true)
}
