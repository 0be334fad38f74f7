//! What the names on a command line stand for.

use super::wrong_call;
use crate::base::text;
use crate::model::outline::{Outline, PluginRow, ServerRow};
use crate::model::workspace::Workspace;
use crate::sources::workspace;

pub fn require_plugin(workspace: &Workspace, name: &str) -> anyhow::Result<()> {
    let names = workspace::plugin_names(workspace)
        .map_err(crate::base::disk::failed("read", &workspace.plugins_dir()))?;
    if names.iter().any(|known| known == name) {
        return Ok(());
    }
    Err(wrong_call(text::unknown_name(
        "plugin",
        name,
        names.iter().map(String::as_str),
    )))
}

/// The rows that ids, or the names of their plugins, stand for.
pub fn find_servers<'a>(
    outline: &'a Outline,
    names: &[String],
) -> anyhow::Result<Vec<&'a ServerRow>> {
    let mut rows: Vec<&ServerRow> = Vec::new();
    for name in names {
        match (outline.server(name), outline.plugin(name)) {
            (Some(row), _) => rows.push(row),
            (None, Some(plugin)) if plugin.servers.is_empty() => {
                return Err(has_no_servers(outline, plugin));
            }
            (None, Some(plugin)) => rows.extend(&outline.servers[plugin.servers.clone()]),
            (None, None) => {
                return Err(wrong_call(text::unknown_name(
                    "server",
                    name,
                    outline.servers.iter().map(|row| row.id.as_str()),
                )));
            }
        }
    }
    Ok(rows)
}

pub fn find_server<'a>(outline: &'a Outline, name: &str) -> anyhow::Result<&'a ServerRow> {
    match find_servers(outline, &[name.to_owned()])?[..] {
        [only] => Ok(only),
        ref several => {
            let ids: Vec<&str> = several.iter().map(|row| row.id.as_str()).collect();
            Err(wrong_call(format!(
                "the plugin `{name}` has several servers; name one of {}",
                ids.join(", ")
            )))
        }
    }
}

fn has_no_servers(outline: &Outline, PluginRow { info, .. }: &PluginRow) -> anyhow::Error {
    let problems = outline
        .diagnostics
        .iter()
        .filter(|problem| problem.plugin.as_ref() == Some(&info.name));
    let why = problems
        .min_by_key(|problem| problem.severity)
        .map(|problem| {
            format!(
                ": {}: {}; {}",
                problem.place(&info.path),
                problem.message,
                problem.help
            )
        });
    anyhow::anyhow!(
        "the plugin `{}` has no servers{}",
        info.name,
        why.unwrap_or_default()
    )
}
