//! `agent list`. The keys of its JSON are public interface.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;

use super::add_problems;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::Host;
use crate::base::text;
use crate::frontend::args::OutputFormat;
use crate::frontend::cli::output::{self, Table};
use crate::frontend::cli::{CommandResult, Invocation, Verdict};
use crate::model::agent::{AgentItem, AgentName, AgentRow, ItemKind, ItemState};
use crate::model::outline::{Eligibility, Outline, ServerRow};
use crate::model::project::Project;
use crate::model::server::Transport;
use crate::ops::agents::links::doubles;

pub async fn list(invocation: &Invocation, format: OutputFormat) -> CommandResult {
    let backend = invocation.backend().await?;
    let outline = backend.for_agents(None).outline().await?;
    let outline = doubles::with_warnings(backend, outline).await?;

    if format.json {
        output::json(&AgentsJson::new(&outline, &backend.project()))?;
    } else if outline.agents.is_empty() {
        output::say("No agent has files in your home folder.");
    } else {
        output::say(&describe(&outline, backend.host()));
    }
    Ok(Verdict::Well)
}

fn describe(outline: &Outline, host: &Host) -> String {
    let mut table = Table::default();
    table.row(["NAME", "KIND", "STATE", "SCOPE", "FILE"]);

    for agent in &outline.agents {
        let link = agent.link.word();
        table.row([&format!("{} ({}), {link}", agent.name.title(), agent.name)]);

        for plugin in &agent.plugins {
            add_item(&mut table, agent, &plugin.item, host);
            add_parts(&mut table, agent, Some(&plugin.item.id.name), outline, host);
        }
        add_parts(&mut table, agent, None, outline, host);

        // There may be hundreds, and `plugdeck list` has their plugins.
        let delivered = agent.delivered_skills().count();
        if delivered > 0 {
            let skills = text::count(delivered, "skill");
            table.row([&format!("  and {skills} from the workspace")]);
        }
    }

    for agent in outline
        .agents
        .iter()
        .filter(|agent| !agent.diagnostics.is_empty())
    {
        table.row([""]);
        add_problems(&mut table, &agent.diagnostics, host);
    }
    table.render()
}

/// The servers and skills of one plugin, or those of none.
fn add_parts(
    table: &mut Table,
    agent: &AgentRow,
    plugin: Option<&String>,
    outline: &Outline,
    host: &Host,
) {
    let rows = outline.servers[agent.servers.clone()].iter();
    let servers = rows.filter_map(|row| row.agent_item.as_ref());
    let skills = agent.own_skills().map(|skill| &skill.item);

    for item in servers.chain(skills) {
        if item.plugin.as_ref() == plugin {
            add_item(table, agent, item, host);
        }
    }
}

fn add_item(table: &mut Table, agent: &AgentRow, item: &AgentItem, host: &Host) {
    let indent = if item.plugin.is_some() { "    " } else { "  " };
    let state = match item.state {
        ItemState::On if item.adoption.is_some() => "adopted",
        ItemState::On if is_doubled(agent, item) => "doubled",
        ItemState::On => "enabled",
        ItemState::Off { .. } | ItemState::PluginOff => "disabled",
        ItemState::NotLoaded(_) => "not loaded",
    };

    table.row([
        &format!("{indent}{}", item.id.name),
        item.id.kind.word(),
        state,
        item.scope.word(),
        &host.abbreviate(&item.file),
    ]);
}

fn is_doubled(agent: &AgentRow, item: &AgentItem) -> bool {
    let says_so = |problem: &Diagnostic| {
        problem.code == Code::DoubledPlugin && problem.plugin.as_ref() == Some(&item.id.name)
    };
    item.id.kind == ItemKind::Plugin && agent.diagnostics.iter().any(says_so)
}

#[derive(Serialize)]
struct AgentsJson<'a> {
    project: Option<Cow<'a, str>>,
    agents: Vec<AgentJson<'a>>,
}

#[derive(Serialize)]
struct AgentJson<'a> {
    name: AgentName,
    linked: bool,
    plugins: Vec<AgentPluginJson<'a>>,
    servers: Vec<AgentServerJson<'a>>,
    skills: Vec<AgentSkillJson<'a>>,
    diagnostics: &'a [Diagnostic],
}

#[derive(Serialize)]
struct ItemJson<'a> {
    name: &'a str,
    scope: &'static str,
    enabled: bool,
    file: Cow<'a, str>,
    plugin: Option<&'a str>,

    /// Why it is not enabled.
    reason: Option<String>,
}

#[derive(Serialize)]
struct AgentPluginJson<'a> {
    #[serde(flatten)]
    item: ItemJson<'a>,
    version: Option<&'a str>,
    description: Option<&'a str>,
    path: Option<Cow<'a, str>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AgentServerJson<'a> {
    #[serde(flatten)]
    item: ItemJson<'a>,
    transport: Option<Transport>,

    adopted: bool,

    /// Why its entry cannot be used.
    error: Option<&'a str>,

    /// The other agents that have the same server.
    also_in: Vec<AgentName>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AgentSkillJson<'a> {
    #[serde(flatten)]
    item: ItemJson<'a>,
    description: &'a str,

    /// For one that plugdeck has delivered.
    workspace_plugin: Option<&'a str>,
}

impl<'a> AgentsJson<'a> {
    fn new(outline: &'a Outline, project: &'a Project) -> Self {
        let agents = outline.agents.iter();
        Self {
            project: project.folder().map(Path::to_string_lossy),
            agents: agents.map(|agent| AgentJson::new(agent, outline)).collect(),
        }
    }
}

impl<'a> AgentJson<'a> {
    fn new(agent: &'a AgentRow, outline: &'a Outline) -> Self {
        let plugins = agent.plugins.iter().map(|plugin| {
            let info = plugin.info.as_ref();
            AgentPluginJson {
                item: ItemJson::new(&plugin.item),
                version: info.and_then(|info| info.version.as_deref()),
                description: info.and_then(|info| info.description.as_deref()),
                path: info.map(|info| info.path.to_string_lossy()),
            }
        });

        let rows = outline.servers[agent.servers.clone()].iter();
        let servers = rows.filter_map(|row| AgentServerJson::new(row, outline));

        let skills = agent.skills.iter().map(|skill| AgentSkillJson {
            item: ItemJson::new(&skill.item),
            description: &skill.description,
            workspace_plugin: skill.item.workspace_plugin.as_deref(),
        });

        Self {
            name: agent.name,
            linked: agent.link.gives_workspace(),
            plugins: plugins.collect(),
            servers: servers.collect(),
            skills: skills.collect(),
            diagnostics: &agent.diagnostics,
        }
    }
}

impl<'a> AgentServerJson<'a> {
    fn new(row: &'a ServerRow, outline: &'a Outline) -> Option<Self> {
        let twins = outline.twins(row).filter_map(|twin| twin.origin.agent());
        let mut also_in = Vec::from_iter(twins);
        also_in.dedup();

        let error = match &row.eligibility {
            Eligibility::Invalid(reason) => Some(reason.as_str()),
            _ => None,
        };
        Some(Self {
            item: ItemJson::new(row.agent_item.as_ref()?),
            transport: row.transport,
            adopted: row.is_adopted(),
            error,
            also_in,
        })
    }
}

impl<'a> ItemJson<'a> {
    fn new(item: &'a AgentItem) -> Self {
        Self {
            name: &item.id.name,
            scope: item.scope.word(),
            enabled: item.is_on(),
            file: item.file.to_string_lossy(),
            plugin: item.plugin.as_deref(),
            reason: item.why_off(),
        }
    }
}
