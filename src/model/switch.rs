//! How a plugin or server is switched on and off.

use super::agent::{AgentItem, ItemId, ItemKind};
use super::outline::{Outline, PluginRow, ServerRow};
use super::plugin::Skill;
use super::scope::{Ruling, Switchable};
use super::server::{ServerId, ServerOrigin};

/// The place on disk that says whether something is enabled.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Switch {
    /// The plugin is off while `.disabled` is in its folder.
    Sentinel { plugin: String },

    /// The server is off while its `enabled` in `config.json` is false.
    ConfigKey { server: String },

    /// The server is off while its `enabled` in `plugdeck.json` is false.
    SettingsKey { server: String },

    /// The skill is off while `disabledSkills` in `plugdeck.json` has it.
    Skill { plugin: String, skill: String },

    /// The tool is off while its server's `blockedTools` in `plugdeck.json` has it.
    Tool { server: ServerId, tool: String },

    /// It is on in every project unless `projectOnly` in `plugdeck.json` has it.
    EveryProject(Switchable),

    /// The project's `.plugdeck.json`.
    InProject(Switchable),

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

    pub fn applied_to(self, was_on: bool) -> Switched {
        Switched {
            was_on,
            is_on: self.is_on(was_on),
        }
    }

    pub fn on_if(is_on: bool) -> Self {
        if is_on { Self::On } else { Self::Off }
    }
}

/// What came of moving a switch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Switched {
    pub was_on: bool,
    pub is_on: bool,
}

impl Switch {
    /// The workspace's thing that it switches.
    pub fn thing(&self) -> Option<Switchable> {
        Some(match self {
            Self::Sentinel { plugin } => Switchable::Plugin(plugin.clone()),
            Self::ConfigKey { server } | Self::SettingsKey { server } => {
                Switchable::Server(ServerId::new(server))
            }
            Self::Skill { plugin, skill } => Switchable::skill(plugin, skill),
            Self::Tool { server, tool } => Switchable::Tool {
                server: server.clone(),
                tool: tool.clone(),
            },
            Self::EveryProject(thing) | Self::InProject(thing) => thing.clone(),
            Self::InAgent(_) | Self::Absent { .. } => return None,
        })
    }

    /// The switch that has decided how a thing stands: `self`, unless its ruling names another.
    pub fn or_deciding(self, thing: Switchable, ruling: Ruling) -> Self {
        match ruling {
            Ruling::Everywhere => self,
            Ruling::Elsewhere => Self::EveryProject(thing),
            Ruling::OnHere | Ruling::OffHere | Ruling::AwaitsSync | Ruling::Unknown => {
                Self::InProject(thing)
            }
        }
    }
}

impl Outline {
    /// The switch that turns a thing off in every project. A plugin's server has none.
    pub fn switch_everywhere(&self, thing: &Switchable) -> Option<Switch> {
        Some(match thing {
            Switchable::Plugin(name) => self.plugin(name)?.switch(),
            Switchable::Server(id) => self.server(id.as_str())?.switch(),
            Switchable::Skill(address) => {
                let (plugin, skill) = self.skill_at(address)?;
                plugin.skill_switch(skill)
            }
            Switchable::Tool { server, tool } => Switch::Tool {
                server: server.clone(),
                tool: tool.clone(),
            },
        })
    }

    /// Where the switch stood at the last scan. `None` if there is no such switch.
    pub fn is_on(&self, switch: &Switch) -> Option<bool> {
        match switch {
            Switch::Sentinel { .. }
            | Switch::ConfigKey { .. }
            | Switch::SettingsKey { .. }
            | Switch::Skill { .. }
            | Switch::Tool { .. } => Some(!self.standing(&switch.thing()?)?.is_off_everywhere),
            Switch::EveryProject(thing) => Some(!self.project_only.contains(thing)),
            Switch::InProject(thing) => Some(self.standing(thing)?.is_on()),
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
            ServerOrigin::Workspace if self.is_in_mcp_file() => Switch::SettingsKey {
                server: self.key.clone(),
            },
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
