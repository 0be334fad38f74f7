//! What can be switched for one project, and which scope has decided whether it is on.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Diagnostic;
use crate::model::catalog::name::is_name_of;
use crate::model::delivery::skill_address;
use crate::model::outline::{Eligibility, Outline, PluginRow};
use crate::model::plugin::{PluginState, Skill};
use crate::model::roster::Roster;
use crate::model::server::ServerId;

/// In a project's root, and meant to be committed.
pub const PROJECT_FILE: &str = ".plugdeck.json";

/// One of the workspace's things. What the user has agreed to is stored under these serde names.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Switchable {
    Plugin(String),
    Server(ServerId),

    /// As `PLUGIN:SKILL`.
    Skill(String),

    Tool {
        server: ServerId,
        tool: String,
    },
}

/// What a project makes of a thing. Whatever is off everywhere is off, whichever this is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ruling {
    /// The project has no say in it.
    #[default]
    Everywhere,

    /// It is on only in the projects that name it, and this is one.
    OnHere,

    OffHere,

    /// It is on only in the projects that name it, and this one does not.
    Elsewhere,

    /// This project names it in a file that the user has not agreed to.
    AwaitsSync,

    /// The project's file cannot be read, and may switch it off.
    Unknown,
}

/// A project's file, as far as it is in force.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ProjectRules {
    /// Empty where there is no project.
    pub file: PathBuf,

    pub roster: Roster,

    /// What the user has agreed that this very text may switch on.
    pub agreed: BTreeSet<Switchable>,

    pub is_unreadable: bool,
    pub diagnostics: Vec<Diagnostic>,
}

/// How a thing stands in this project.
#[derive(Clone, Copy)]
pub struct Standing {
    pub is_off_everywhere: bool,
    pub ruling: Ruling,
}

impl Switchable {
    pub fn skill(plugin: &str, skill: &str) -> Self {
        Self::Skill(skill_address(plugin, skill))
    }

    /// Reads `SERVER:TOOL`. An id may have a colon of its own, which MCP's tool names do not.
    pub fn tool_at(address: &str) -> Option<Self> {
        let (server, tool) = address.rsplit_once(':')?;
        Some(Self::Tool {
            server: ServerId::new(server),
            tool: tool.to_owned(),
        })
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Plugin(_) => "plugin",
            Self::Server(_) => "server",
            Self::Skill(_) => "skill",
            Self::Tool { .. } => "tool",
        }
    }

    /// As commands and the settings name it.
    pub fn address(&self) -> String {
        match self {
            Self::Plugin(name) | Self::Skill(name) => name.clone(),
            Self::Server(id) => id.to_string(),
            Self::Tool { server, tool } => format!("{server}:{tool}"),
        }
    }
}

impl fmt::Display for Switchable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the {} `{}`", self.kind(), self.address())
    }
}

impl Ruling {
    pub fn is_on(self) -> bool {
        matches!(self, Self::Everywhere | Self::OnHere)
    }

    pub fn is_everywhere(&self) -> bool {
        *self == Self::Everywhere
    }

    /// For a row. `None` where the project has no say.
    pub fn label(self) -> Option<&'static str> {
        Some(match self {
            Self::Everywhere => return None,
            Self::OnHere => "project only",
            Self::OffHere => "off in project",
            Self::Elsewhere => "other projects",
            Self::AwaitsSync => "waits for sync",
            Self::Unknown => "held back",
        })
    }

    /// What follows "it is". `None` where the project has no say.
    pub fn clause(self) -> Option<&'static str> {
        Some(match self {
            Self::Everywhere => return None,
            Self::OnHere => "on only in the projects that name it, as this one does",
            Self::OffHere => "switched off for this project in .plugdeck.json",
            Self::Elsewhere => "on only in the projects that name it, and this one does not",
            Self::AwaitsSync => "named by this project's .plugdeck.json, and waits for a sync",
            Self::Unknown => "held back until the error in this project's .plugdeck.json is mended",
        })
    }
}

impl ProjectRules {
    /// `project_only` has what is on only in the projects that name it.
    pub fn ruling(&self, thing: &Switchable, project_only: &BTreeSet<Switchable>) -> Ruling {
        match self.roster.switches.get(thing) {
            _ if self.is_unreadable => Ruling::Unknown,
            Some(false) => Ruling::OffHere,
            _ if !project_only.contains(thing) => Ruling::Everywhere,
            Some(true) if self.agreed.contains(thing) => Ruling::OnHere,
            Some(true) => Ruling::AwaitsSync,
            None => Ruling::Elsewhere,
        }
    }
}

impl Standing {
    pub fn is_on(self) -> bool {
        !self.is_off_everywhere && self.ruling.is_on()
    }

    fn new(is_off: bool, ruling: Ruling) -> Self {
        Self {
            is_off_everywhere: is_off && ruling.is_everywhere(),
            ruling,
        }
    }
}

impl PluginRow {
    pub fn skill_ruling(&self, skill: &Skill) -> Ruling {
        let ruling = self.skill_rulings.get(&skill.name);
        ruling.copied().unwrap_or_default()
    }
}

impl Outline {
    /// By its own switches, whatever its plugin's say. `None` if the workspace does not have it.
    pub fn standing(&self, thing: &Switchable) -> Option<Standing> {
        Some(match thing {
            Switchable::Plugin(name) => {
                let plugin = self.plugin(name)?;
                Standing::new(plugin.info.state == PluginState::Disabled, plugin.ruling)
            }
            Switchable::Server(id) => {
                let server = self.server(id.as_str())?;
                Standing::new(server.eligibility == Eligibility::Disabled, server.ruling)
            }
            Switchable::Skill(address) => {
                let (plugin, skill) = self.skill_at(address)?;
                Standing::new(plugin.has_switched_off(skill), plugin.skill_ruling(skill))
            }
            Switchable::Tool { server, tool } => {
                let tuning = &self.server(server.as_str())?.tuning;
                let mut blocked = tuning.blocked_tools.iter();
                Standing {
                    is_off_everywhere: blocked.any(|listed| is_name_of(listed, server, tool)),
                    ruling: tuning.tool_rulings.get(tool).copied().unwrap_or_default(),
                }
            }
        })
    }

    /// The skill that `PLUGIN:SKILL` names, with its plugin.
    pub fn skill_at(&self, address: &str) -> Option<(&PluginRow, &Skill)> {
        self.plugins.iter().find_map(|plugin| {
            let name = address.strip_prefix(&plugin.info.name)?.strip_prefix(':')?;
            let skill = plugin.info.skills.iter().find(|it| it.name == name)?;
            Some((plugin, skill))
        })
    }
}
