//! How a plugin or server is switched on and off.

use super::agent::{AgentItem, ItemId, ItemKind};
use super::outline::{Eligibility, Outline, PluginRow, ServerRow};
use super::plugin::{PluginState, Skill};
use super::server::ServerOrigin;

/// The place on disk that says whether something is enabled.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Switch {
    /// The plugin is off while `.disabled` is in its folder.
    Sentinel { plugin: String },

    /// The server is off while its `enabled` in `config.json` is false.
    ConfigKey { server: String },

    /// The skill is off while `disabledSkills` in `plugdeck.json` has it.
    Skill { plugin: String, skill: String },

    /// The agent's own switch for one of its plugins, servers or skills.
    InAgent(ItemId),

    /// There is nothing to flip, and this says what to do instead.
    Absent { reason: String },
}

/// Where a switch is to go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    On,
    Off,

    /// The opposite of what the disk says, which a snapshot may not show yet.
    Flipped,
}

impl Position {
    pub fn is_on(self, was_on: bool) -> bool {
        match self {
            Self::On => true,
            Self::Off => false,
            Self::Flipped => !was_on,
        }
    }
}

/// What came of moving a switch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Switched {
    pub was_on: bool,
    pub is_on: bool,
}

impl Outline {
    /// Where the switch stood at the last scan. `None` if there is no such switch.
    pub fn is_on(&self, switch: &Switch) -> Option<bool> {
        match switch {
            Switch::Sentinel { plugin } => {
                Some(self.plugin(plugin)?.info.state != PluginState::Disabled)
            }
            Switch::ConfigKey { server } => {
                let row = self.own_servers().find(|row| row.key == *server)?;
                Some(row.eligibility != Eligibility::Disabled)
            }
            Switch::Skill { plugin, skill } => {
                Some(!self.plugin(plugin)?.disabled_skills.contains(skill))
            }
            Switch::InAgent(id) => self.agent_item(id).map(AgentItem::is_switched_on),
            Switch::Absent { .. } => None,
        }
    }

    /// Where switches go together: off, if any is on.
    pub fn common_position(&self, switches: &[Switch]) -> Position {
        let is_on = |switch| self.is_on(switch) == Some(true);
        if switches.iter().any(is_on) {
            Position::Off
        } else {
            Position::On
        }
    }

    fn agent_item(&self, id: &ItemId) -> Option<&AgentItem> {
        let agent = self.agent(id.agent)?;
        let plugins = agent.plugins.iter().map(|plugin| &plugin.item);
        let servers = self.servers[agent.servers.clone()].iter();
        let servers = servers.filter_map(|server| server.agent_item.as_ref());
        let skills = agent.skills.iter().map(|skill| &skill.item);

        plugins
            .chain(servers)
            .chain(skills)
            .find(|item| item.id == *id)
    }
}

impl PluginRow {
    pub fn has_switched_off(&self, skill: &Skill) -> bool {
        self.disabled_skills.contains(&skill.name)
    }

    pub fn skill_switch(&self, skill: &Skill) -> Switch {
        Switch::Skill {
            plugin: self.info.name.clone(),
            skill: skill.name.clone(),
        }
    }

    pub fn switch(&self) -> Switch {
        Switch::Sentinel {
            plugin: self.info.name.clone(),
        }
    }
}

impl ServerRow {
    pub fn switch(&self) -> Switch {
        match &self.origin {
            ServerOrigin::Workspace => Switch::ConfigKey {
                server: self.key.clone(),
            },
            ServerOrigin::Agent { agent } => Switch::InAgent(ItemId {
                agent: *agent,
                kind: ItemKind::Server,
                name: self.key.clone(),
            }),
            ServerOrigin::Lent { lender } => Switch::Absent {
                reason: format!("it runs for as long as an agent has started `{lender}`"),
            },
            ServerOrigin::Plugin(plugin) => {
                let id = &self.id;
                let reason = format!("`{id}` is a server of a plugin; name its plugin, `{plugin}`");
                Switch::Absent { reason }
            }
        }
    }
}
