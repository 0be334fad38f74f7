//! What a row of the tree stands for, as a place in the outline.

use std::ops::Range;
use std::path::PathBuf;

use crate::model::agent::{
    AgentItem, AgentName, AgentPluginRow, AgentRow, AgentSkill, DoubledPlugin, ItemId, ItemState,
    ItemSwitch,
};
use crate::model::outline::{Eligibility, Outline, PluginRow, ServerRow};
use crate::model::plugin::{PluginInfo, PluginState, Skill};
use crate::model::scope::{PROJECT_FILE, Ruling, Switchable};
use crate::model::server::ServerOrigin;
use crate::model::switch::Switch;

/// Each `agent` is an index into [`Outline::agents`].
#[derive(Clone)]
pub enum Row {
    /// The heading over the workspace's rows, which is there only beside agents.
    Workspace,

    /// An index into [`Outline::plugins`].
    Plugin(usize),

    /// An index into the skills of that plugin.
    PluginSkill { plugin: usize, index: usize },

    /// That of the user's own servers, or another of the workspace's files that has a problem.
    File(PathBuf),

    /// The workspace's or an agent's, as an index into [`Outline::servers`].
    Server { index: usize },

    /// The heading over an agent's rows.
    Agent(usize),

    /// An index into [`AgentRow::plugins`].
    AgentPlugin { agent: usize, index: usize },

    /// An index into [`AgentRow::skills`].
    Skill { agent: usize, index: usize },

    /// The row over the skills that an agent has from the workspace.
    Delivered(usize),

    /// An agent's file, with a problem that belongs to none of the agent's other rows.
    AgentFile { agent: usize, path: PathBuf },
}

/// Names a row in a way that outlasts a rescan, which its index does not.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Identity {
    Workspace,
    Plugin(String),
    PluginSkill(PathBuf),
    Delivered(AgentName),
    File(PathBuf),
    Server { origin: ServerOrigin, key: String },
    Agent(AgentName),
    AgentPlugin(ItemId),
    Skill { id: ItemId, file: PathBuf },
    AgentFile { agent: AgentName, path: PathBuf },
}

impl Row {
    pub fn identity(&self, outline: &Outline) -> Identity {
        match self {
            Self::Workspace => Identity::Workspace,
            Self::Plugin(index) => Identity::Plugin(outline.plugins[*index].info.name.clone()),
            Self::PluginSkill { plugin, index } => {
                Identity::PluginSkill(outline.plugins[*plugin].info.skills[*index].file.clone())
            }
            Self::Delivered(agent) => Identity::Delivered(outline.agents[*agent].name),
            Self::File(path) => Identity::File(path.clone()),
            Self::Server { index } => Identity::Server {
                origin: outline.servers[*index].origin.clone(),
                key: outline.servers[*index].key.clone(),
            },
            Self::Agent(agent) => Identity::Agent(outline.agents[*agent].name),
            Self::AgentPlugin { agent, index } => {
                Identity::AgentPlugin(outline.agents[*agent].plugins[*index].item.id.clone())
            }
            Self::Skill { agent, index } => {
                let item = &outline.agents[*agent].skills[*index].item;
                Identity::Skill {
                    id: item.id.clone(),
                    file: item.file.clone(),
                }
            }
            Self::AgentFile { agent, path } => Identity::AgentFile {
                agent: outline.agents[*agent].name,
                path: path.clone(),
            },
        }
    }

    pub fn is_heading(&self) -> bool {
        matches!(self, Self::Workspace | Self::Agent(_))
    }

    /// Whether it is the row over the user's own servers.
    pub fn is_own_servers_file(&self, outline: &Outline) -> bool {
        matches!(self, Self::File(path) if path.ends_with(outline.own_servers_file.name()))
    }

    /// The project's file has a row only while something is amiss with it.
    pub fn is_project_file(&self) -> bool {
        matches!(self, Self::File(path) if path.ends_with(PROJECT_FILE))
    }

    /// Its servers in [`Outline::servers`].
    pub fn servers(&self, outline: &Outline) -> Range<usize> {
        // The workspace's own servers lie between those of its plugins and those of the agents.
        let first_agent = outline.agents.first();
        let own_start = outline.plugins.last().map_or(0, |last| last.servers.end);
        let own_end = first_agent.map_or(outline.servers.len(), |first| first.servers.start);

        match self {
            Self::Workspace => 0..own_end,
            Self::Plugin(index) => outline.plugins[*index].servers.clone(),
            Self::File(_) if self.is_own_servers_file(outline) => own_start..own_end,
            Self::Server { index } => *index..*index + 1,
            Self::Agent(agent) => outline.agents[*agent].servers.clone(),
            Self::AgentPlugin { agent, index } => {
                outline.agents[*agent].plugins[*index].servers.clone()
            }
            Self::File(_)
            | Self::PluginSkill { .. }
            | Self::Skill { .. }
            | Self::Delivered(_)
            | Self::AgentFile { .. } => 0..0,
        }
    }

    /// The server that it is itself.
    pub fn server<'a>(&self, outline: &'a Outline) -> Option<&'a ServerRow> {
        match self {
            Self::Server { index } => outline.servers.get(*index),
            _ => None,
        }
    }

    pub fn skill<'a>(&self, outline: &'a Outline) -> Option<&'a AgentSkill> {
        match self {
            Self::Skill { agent, index } => outline.agents[*agent].skills.get(*index),
            _ => None,
        }
    }

    /// The skill of a workspace's plugin that it is.
    pub fn plugin_skill<'a>(&self, outline: &'a Outline) -> Option<&'a Skill> {
        match self {
            Self::PluginSkill { plugin, index } => outline.plugins[*plugin].info.skills.get(*index),
            _ => None,
        }
    }

    /// The workspace's plugin that it is, or is a server or skill of.
    pub fn plugin<'a>(&self, outline: &'a Outline) -> Option<&'a PluginRow> {
        match self {
            Self::Plugin(index) | Self::PluginSkill { plugin: index, .. } => {
                outline.plugins.get(*index)
            }
            _ => outline.plugin(self.server(outline)?.origin.plugin()?),
        }
    }

    /// The agent that it is, or belongs to.
    pub fn agent<'a>(&self, outline: &'a Outline) -> Option<&'a AgentRow> {
        match self {
            Self::Workspace | Self::Plugin(_) | Self::PluginSkill { .. } | Self::File(_) => None,
            Self::Server { .. } => outline.agent(self.server(outline)?.origin.agent()?),
            Self::Agent(agent)
            | Self::Delivered(agent)
            | Self::AgentPlugin { agent, .. }
            | Self::Skill { agent, .. }
            | Self::AgentFile { agent, .. } => outline.agents.get(*agent),
        }
    }

    /// The agent's plugin that it is, or is a server or skill of.
    pub fn agent_plugin<'a>(&self, outline: &'a Outline) -> Option<&'a AgentPluginRow> {
        let agent = self.agent(outline)?;
        match self {
            Self::AgentPlugin { index, .. } => agent.plugins.get(*index),
            _ => agent.plugin(self.agent_item(outline)?.plugin.as_deref()?),
        }
    }

    /// The agent's plugin, server or skill that it is itself.
    pub fn agent_item<'a>(&self, outline: &'a Outline) -> Option<&'a AgentItem> {
        match self {
            Self::AgentPlugin { .. } => Some(&self.agent_plugin(outline)?.item),
            Self::Skill { .. } => Some(&self.skill(outline)?.item),
            _ => self.server(outline)?.agent_item.as_ref(),
        }
    }

    /// Where the plugin that it is, or is a part of, is doubled.
    pub fn doubles(&self, outline: &Outline) -> Vec<DoubledPlugin> {
        match (self.plugin(outline), self.agent_plugin(outline)) {
            (Some(plugin), _) => outline.doubles_of(plugin),
            (None, Some(own)) => Vec::from_iter(outline.double_of(own)),
            (None, None) => Vec::new(),
        }
    }

    /// Of the plugin that it is itself, the workspace's or an agent's.
    pub fn plugin_info<'a>(&self, outline: &'a Outline) -> Option<&'a PluginInfo> {
        match self {
            Self::Plugin(_) => Some(&self.plugin(outline)?.info),
            Self::AgentPlugin { .. } => self.agent_plugin(outline)?.info.as_ref(),
            _ => None,
        }
    }

    /// What `space` flips. A part of a plugin goes with it, unless it has a switch of its own
    /// and the plugin is on.
    pub fn switch(&self, outline: &Outline) -> Switch {
        if let Some(item) = self.agent_item(outline) {
            let has_switch = matches!(item.switch, ItemSwitch::File(_));
            let item = match self.agent_plugin(outline) {
                Some(plugin) if !has_switch || !plugin.item.is_on() => &plugin.item,
                _ => item,
            };
            return match &item.switch {
                ItemSwitch::File(_) => Switch::InAgent(item.id.clone()),
                ItemSwitch::Absent(reason) => Switch::Absent {
                    reason: reason.clone(),
                },
            };
        }
        if let Some(switch) = self.workspace_switch(outline) {
            return switch;
        }

        let reason = if self.is_heading() || matches!(self, Self::Delivered(_)) {
            "A heading cannot be switched off; select a row under it."
        } else {
            "A file cannot be switched off; select a plugin, or one of its servers."
        };
        Switch::Absent {
            reason: reason.to_owned(),
        }
    }

    /// The switch that has decided how one of the workspace's rows stands.
    fn workspace_switch(&self, outline: &Outline) -> Option<Switch> {
        let thing = self.switchable(outline)?;
        let ruling = self.ruling(outline);

        match (outline.switch_everywhere(&thing)?, self.plugin(outline)) {
            // A plugin's server goes with its plugin, until the project has its say.
            (Switch::Absent { .. }, Some(plugin)) if ruling.is_everywhere() => {
                let whole = Switchable::Plugin(plugin.info.name.clone());
                Some(plugin.switch().or_deciding(whole, plugin.ruling))
            }
            (own, _) => Some(own.or_deciding(thing, ruling)),
        }
    }

    /// The workspace's thing that `p` switches. A part of a plugin that is off stands for that.
    pub fn switchable(&self, outline: &Outline) -> Option<Switchable> {
        let server = self.server(outline).filter(|it| it.agent_item.is_none());
        let own = server.map(|server| Switchable::Server(server.id.clone()));
        let Some(plugin) = self.plugin(outline) else {
            return own;
        };

        let name = &plugin.info.name;
        let skill = self.plugin_skill(outline);
        let part = match server {
            Some(server) => own.filter(|_| server.is_contributed()),
            None => skill.map(|skill| Switchable::skill(name, &skill.name)),
        };

        let part = part.filter(|_| plugin.info.state == PluginState::Enabled);
        Some(part.unwrap_or_else(|| Switchable::Plugin(name.clone())))
    }

    /// What the project makes of that thing.
    pub fn ruling(&self, outline: &Outline) -> Ruling {
        let thing = self.switchable(outline);
        let standing = thing.and_then(|thing| outline.standing(&thing));
        standing.map(|it| it.ruling).unwrap_or_default()
    }

    /// Whether it has a checkbox, which `space` flips and no other row shares.
    pub fn has_own_switch(&self, outline: &Outline) -> bool {
        if let Some(item) = self.agent_item(outline) {
            return matches!(self.switch(outline), Switch::InAgent(id) if id == item.id);
        }

        if let Self::PluginSkill { plugin, .. } = self {
            return outline.plugins[*plugin].info.state == PluginState::Enabled;
        }

        match self.server(outline) {
            Some(server) if server.origin == ServerOrigin::Workspace => true,
            Some(server) => server.is_contributed() && !server.ruling.is_everywhere(),
            None => matches!(self, Self::Plugin(_)),
        }
    }

    /// Whether its own switch is off, whatever its plugin's is.
    pub fn is_switched_off(&self, outline: &Outline) -> bool {
        if let Some(item) = self.agent_item(outline) {
            return matches!(item.state, ItemState::Off { .. });
        }

        match self {
            Self::Plugin(index) => outline.plugins[*index].info.state == PluginState::Disabled,
            Self::PluginSkill { plugin, index } => {
                let plugin = &outline.plugins[*plugin];
                plugin.has_switched_off(&plugin.info.skills[*index])
            }
            Self::Server { index } => outline.servers[*index].eligibility == Eligibility::Disabled,
            _ => false,
        }
    }
}
