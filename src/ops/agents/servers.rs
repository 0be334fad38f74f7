//! Finding, adding and removing an agent's own servers, and agreeing to start those of a project.

use std::path::PathBuf;

use super::{ask, blame_broken_file, not_found, read};
use crate::base::host::Host;
use crate::base::text;
use crate::model::agent::{AgentName, AgentScope, without_marketplace};
use crate::model::credentials::ServerIdentity;
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::server::ServerOrigin;
use crate::ops::own_servers::{self, NewServer};
use crate::ops::{Backend, OpError, OpResult};
use crate::sources::agents::{approvals, history};

/// The rows that the names of an agent's servers or plugins stand for. With no names, those of all
/// that are not switched off.
pub async fn find(
    backend: &Backend,
    agent: AgentName,
    names: &[String],
) -> OpResult<Vec<ServerRow>> {
    let outline = backend.for_agents(Some(agent)).outline().await?;
    let agent_row = outline.agent(agent).ok_or_else(|| not_found(agent))?;
    let all = &outline.servers[agent_row.servers.clone()];

    if names.is_empty() {
        let is_off = |row: &&ServerRow| {
            matches!(
                row.eligibility,
                Eligibility::Disabled | Eligibility::PluginDisabled
            )
        };
        return Ok(all.iter().filter(|row| !is_off(row)).cloned().collect());
    }

    let mut rows = Vec::new();
    for name in names {
        rows.extend(rows_named(all, agent, name)?);
    }
    Ok(rows)
}

fn rows_named(all: &[ServerRow], agent: AgentName, name: &str) -> OpResult<Vec<ServerRow>> {
    if let Some(row) = all
        .iter()
        .find(|row| row.key == name || row.id.as_str() == name)
    {
        return Ok(vec![row.clone()]);
    }

    let is_of_plugin = |row: &&ServerRow| {
        let plugin = row
            .agent_item
            .as_ref()
            .and_then(|item| item.plugin.as_deref());
        plugin.is_some_and(|plugin| plugin == name || without_marketplace(plugin) == name)
    };
    let rows: Vec<ServerRow> = all.iter().filter(is_of_plugin).cloned().collect();
    if rows.is_empty() {
        return Err(unknown_server(
            agent,
            name,
            all.iter().map(|row| row.key.as_str()),
        ));
    }
    Ok(rows)
}

pub(super) fn unknown_server<'a>(
    agent: AgentName,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> OpError {
    let kind = format!("server of {}", agent.title());
    OpError::Invalid(text::unknown_name(&kind, name, known))
}

/// Returns the files that changed. With no scope, it is for every project.
pub async fn add(
    backend: &Backend,
    agent: AgentName,
    server: NewServer,
    scope: Option<AgentScope>,
) -> OpResult<Vec<PathBuf>> {
    let add_now = move |backend: &Backend| {
        let NewServer {
            id,
            endpoint,
            values,
            ..
        } = own_servers::check(server)?;
        let scope = scope.unwrap_or(AgentScope::User);
        read(backend, agent)?;

        let changes = ask(backend, agent, |rules, scan| {
            rules.add_server(scan, &id, &endpoint, &values, scope)
        })?;
        let summary = format!("add the server {id} to {}", agent.title());
        Ok(history::apply(backend.host(), &summary, &changes)?.files)
    };
    backend.for_agents(None).write(add_now).await
}

/// Returns the files that changed. With no scope, it is the entry that the agent goes by.
///
/// What its copy was given is forgotten, unless another entry of the name takes its place.
pub async fn remove(
    backend: &Backend,
    agent: AgentName,
    name: String,
    scope: Option<AgentScope>,
) -> OpResult<Vec<PathBuf>> {
    let remove_now = move |backend: &Backend| {
        let declared_in = declaring_scope(backend, agent, &name)?;
        let scope = scope.unwrap_or(declared_in);

        let changes = ask(backend, agent, |rules, scan| {
            rules.remove_server(scan, &name, scope)
        })?;
        let summary = format!("remove the server {name} from {}", agent.title());
        let applied = history::apply(backend.host(), &summary, &changes)?;

        if declaring_scope(backend, agent, &name).is_err() {
            forget_credentials(backend, agent, name)?;
        }
        Ok(applied.files)
    };
    backend.for_agents(None).write(remove_now).await
}

fn forget_credentials(backend: &Backend, agent: AgentName, name: String) -> OpResult<()> {
    let identity = ServerIdentity {
        workspace: backend.workspace().root.clone(),
        origin: ServerOrigin::Agent { agent },
        key: name,
    };

    let vault = &backend.context.vault;
    vault.forget(|binding| binding.owner == identity)?;
    Ok(())
}

fn declaring_scope(backend: &Backend, agent: AgentName, name: &str) -> OpResult<AgentScope> {
    let inventory = read(backend, agent)?;
    let items = inventory.servers.iter().map(|server| &server.item);

    let Some(item) = items.clone().find(|item| item.id.name == name) else {
        let known = items.map(|item| item.id.name.as_str());
        let unknown = unknown_server(agent, name, known);
        return Err(blame_broken_file(backend, agent, unknown));
    };
    if let Some(plugin) = &item.plugin {
        return Err(OpError::Invalid(format!(
            "`{name}` comes with the plugin `{plugin}`, so it can be disabled, but not removed"
        )));
    }
    Ok(item.scope)
}

/// What the user is to see before their yes.
pub fn preview_of_unapproved(row: &ServerRow, host: &Host) -> Vec<PreviewLine> {
    let is_local = row.is_local();
    let plain = |label, text| PreviewLine::new(PreviewMark::Plain, label, text);

    let warning = format!("{} comes with this project's files", row.key);
    let file = host.abbreviate(&row.file);
    let mut lines = vec![
        PreviewLine::new(PreviewMark::Warning, "Server", warning),
        plain(
            if is_local { "Runs" } else { "Dials" },
            row.endpoint.clone().unwrap_or_default(),
        ),
        plain("File", format!("{file}:{}", row.line)),
    ];

    if !row.setting_names.is_empty() {
        let label = if is_local { "Env" } else { "Headers" };
        lines.push(plain(label, row.setting_names.join(", ")));
    }
    if !row.read_variables.is_empty() {
        lines.push(plain("Reads", row.read_variables.join(", ")));
    }
    lines
}

/// Records the user's yes to these entries as the rows show them, and not to any later version.
pub async fn approve(backend: &Backend, rows: &[ServerRow]) -> OpResult<()> {
    let mut digests = Vec::new();
    for row in rows {
        if let Eligibility::Unapproved(digest) = &row.eligibility {
            tracing::info!(server = %row.id, "approving a project's server");
            digests.push(digest.clone());
        }
    }

    let grant_all = move |backend: &Backend| {
        for digest in &digests {
            approvals::grant(backend.host(), digest)?;
        }
        Ok(())
    };
    backend.for_agents(None).write(grant_all).await
}
