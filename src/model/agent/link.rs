//! Whether an agent has the workspace, and the plugins that it then has twice.

use std::path::PathBuf;

use super::{AgentPluginRow, AgentRow, ItemId, without_marketplace};
use crate::model::outline::{Outline, PluginRow};
use crate::model::plugin::PluginState;

/// The name of the entry through which an agent gets the workspace.
pub const LINK_NAME: &str = "plugdeck";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum LinkState {
    #[default]
    Absent,

    Sound,

    /// The entry is sound, and its switch is off.
    Off,

    /// Never empty.
    Stale(Vec<LinkFault>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LinkFault {
    /// Another program's entry of that name, in this file, wins here.
    Hidden(PathBuf),

    /// A private entry for this project alone, in this file, runs plugdeck.
    OneProject(PathBuf),

    ProgramGone(PathBuf),
    OtherProgram(PathBuf),
    OtherWorkspace(PathBuf),

    /// What the entry should have and does not, such as `--agent codex`.
    Edited(Vec<String>),

    /// Flags with which the entry does not serve the workspace, such as `--only`.
    WrongFlags(Vec<String>),

    /// The workspace has no record of where the agent's skills go.
    NoDelivery,

    /// A `passEnv` names them, and the agent would keep them from plugdeck.
    LacksVariables(Vec<String>),
}

impl LinkState {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Absent => "not linked",
            Self::Sound => "linked",
            Self::Off => "link disabled",
            Self::Stale(_) => "stale link",
        }
    }

    /// Whether the agent gets the workspace in this project, if not quite as it should.
    pub fn gives_workspace(&self) -> bool {
        match self {
            Self::Absent | Self::Off => false,
            Self::Sound => true,
            Self::Stale(faults) => !faults.iter().any(LinkFault::keeps_workspace_away),
        }
    }
}

impl LinkFault {
    fn keeps_workspace_away(&self) -> bool {
        matches!(
            self,
            Self::Hidden(_) | Self::ProgramGone(_) | Self::OtherWorkspace(_) | Self::WrongFlags(_)
        )
    }
}

/// A plugin that is enabled both in the workspace and in an agent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DoubledPlugin {
    pub in_workspace: String,
    pub in_agent: ItemId,
}

impl AgentRow {
    /// Those of the workspace's `plugins` that it has twice once it is linked.
    pub fn doubles(&self, plugins: &[PluginRow]) -> Vec<DoubledPlugin> {
        let mut doubles = Vec::new();
        for plugin in plugins {
            for own in self.plugins.iter().filter(|own| is_double(plugin, own)) {
                doubles.push(DoubledPlugin {
                    in_workspace: plugin.info.name.clone(),
                    in_agent: own.item.id.clone(),
                });
            }
        }
        doubles
    }
}

impl Outline {
    pub fn linked_agents(&self) -> impl Iterator<Item = &AgentRow> {
        let agents = self.agents.iter();
        agents.filter(|agent| agent.link.gives_workspace())
    }

    /// The linked agents' own copies of one of the workspace's plugins.
    pub fn doubles_of(&self, plugin: &PluginRow) -> Vec<DoubledPlugin> {
        let agents = self.linked_agents();
        let plugins = std::slice::from_ref(plugin);
        agents.flat_map(|agent| agent.doubles(plugins)).collect()
    }

    /// The workspace's copy of an agent's plugin, if the agent is linked.
    pub fn double_of(&self, own: &AgentPluginRow) -> Option<DoubledPlugin> {
        self.linked_agents()
            .find(|agent| agent.name == own.item.id.agent)?;
        let plugin = self.plugins.iter().find(|plugin| is_double(plugin, own))?;

        Some(DoubledPlugin {
            in_workspace: plugin.info.name.clone(),
            in_agent: own.item.id.clone(),
        })
    }
}

/// By the names in their manifests, since either may have been installed under another.
fn is_double(plugin: &PluginRow, own: &AgentPluginRow) -> bool {
    let info = &plugin.info;
    let name = info.declared_name.as_deref().unwrap_or(&info.name);

    let declared = own
        .info
        .as_ref()
        .and_then(|own| own.declared_name.as_deref());
    let own_name = declared.unwrap_or_else(|| without_marketplace(&own.item.id.name));

    name == own_name && info.state == PluginState::Enabled && own.item.is_on()
}
