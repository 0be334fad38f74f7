//! What the names that people type stand for.

use std::path::Path;
use std::sync::Arc;

use clap::ValueEnum;

use super::{Backend, OpError, OpResult};
use crate::base::host::Host;
use crate::base::process::Reaper;
use crate::base::{disk, text};
use crate::engine::{self, Subject};
use crate::model::agent::AgentName;
use crate::model::install::Listing;
use crate::model::outline::{Outline, PluginRow, ServerRow};
use crate::model::project::Project;
use crate::sources::accepted::AcceptedStore;
use crate::sources::install::Installer;
use crate::sources::workspace;

pub async fn require_plugin(backend: &Backend, name: &str) -> OpResult<()> {
    let known = backend
        .blocking(|backend| {
            let folder = backend.workspace().plugins_dir();
            let names = workspace::plugin_names(backend.workspace());
            Ok(names.map_err(disk::failed("read", &folder))?)
        })
        .await?;

    require_among("plugin", name, known.iter().map(String::as_str))
}

/// Refuses a name that is not among the known ones, and suggests the nearest.
pub(super) fn require_among<'a>(
    kind: &str,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> OpResult<()> {
    if known.clone().any(|known| known == name) {
        return Ok(());
    }
    Err(OpError::Invalid(text::unknown_name(kind, name, known)))
}

/// The rows that server ids, or the names of their plugins, stand for.
pub fn find_servers<'a>(outline: &'a Outline, names: &[String]) -> OpResult<Vec<&'a ServerRow>> {
    let mut rows = Vec::new();
    for name in names {
        rows.extend(servers_named(outline, name)?);
    }
    Ok(rows)
}

pub fn find_server<'a>(outline: &'a Outline, name: &str) -> OpResult<&'a ServerRow> {
    let rows = servers_named(outline, name)?;
    if let [only] = rows {
        return Ok(only);
    }

    let ids: Vec<&str> = rows.iter().map(|row| row.id.as_str()).collect();
    Err(OpError::Invalid(format!(
        "the plugin `{name}` has several servers; name one of {}",
        ids.join(", ")
    )))
}

/// An agent's own server, by an id such as `codex/notes`.
pub async fn find_agents_server(backend: &Backend, id: &str) -> OpResult<Option<ServerRow>> {
    let prefix = id.split_once('/').map_or("", |(prefix, _)| prefix);
    let Ok(agent) = AgentName::from_str(prefix, false) else {
        return Ok(None);
    };

    let outline = backend.for_agents(Some(agent)).outline().await?;
    Ok(outline.server(id).cloned())
}

/// The workspace for a shell's completion, which runs before there is an async runtime.
pub fn outline_for_completion(flag: Option<&Path>, host: &Host) -> Option<Arc<Outline>> {
    let workspace = workspace::locate(flag, host).ok()?;
    Some(engine::plan_once(&workspace, Subject::Workspace, host, &Project::Absent).outline)
}

/// As agents see them, from the lists that were last accepted.
pub fn tools_for_completion(flag: Option<&Path>, host: &Host) -> Option<Vec<String>> {
    let outline = outline_for_completion(flag, host)?;
    let accepted = AcceptedStore::of(&outline.workspace, host).read().ok()?;

    let catalog = super::tools::catalog_at_rest(&outline, &accepted.servers);
    Some(catalog.items.iter().map(|it| it.name.clone()).collect())
}

/// Each as `name@marketplace`.
pub fn listings_for_completion(flag: Option<&Path>, host: &Host) -> Option<Vec<String>> {
    let installer = Installer {
        workspace: workspace::locate(flag, host).ok()?,
        host: Arc::new(host.clone()),
        reaper: Arc::new(Reaper::new(host.executable.clone())),
        progress: Arc::new(|_| {}),
    };

    let listings = installer.listings().listings;
    let usable = listings.iter().filter(|listing| listing.source.is_ok());
    Some(usable.map(Listing::address).collect())
}

fn servers_named<'a>(outline: &'a Outline, name: &str) -> OpResult<&'a [ServerRow]> {
    if let Some(row) = outline.server(name) {
        return Ok(std::slice::from_ref(row));
    }

    let Some(plugin) = outline.plugin(name) else {
        let ids = outline.servers.iter().map(|row| row.id.as_str());
        return Err(OpError::Invalid(text::unknown_name("server", name, ids)));
    };
    if plugin.servers.is_empty() {
        return Err(has_no_servers(outline, plugin));
    }
    Ok(&outline.servers[plugin.servers.clone()])
}

/// Most often a problem in its files is why, so the worst of those is named.
fn has_no_servers(outline: &Outline, plugin: &PluginRow) -> OpError {
    let name = &plugin.info.name;
    let worst = outline
        .diagnostics
        .iter()
        .filter(|problem| problem.plugin.as_ref() == Some(name))
        .min_by_key(|problem| problem.severity);

    let Some(problem) = worst else {
        return OpError::failed(format!("the plugin `{name}` has no servers"));
    };
    OpError::failed(format!(
        "the plugin `{name}` has no servers: {}: {}; {}",
        problem.place(&plugin.info.path),
        problem.message,
        problem.help
    ))
}
