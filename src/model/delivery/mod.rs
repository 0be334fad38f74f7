//! Which of a plugin's skills, commands and subagents a linked agent gets, and why not the rest.

mod summary;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::agent::AgentName;

pub use summary::summarize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PartKind {
    Skill,
    Command,
    Subagent,
}

impl PartKind {
    pub const ALL: [Self; 3] = [Self::Skill, Self::Command, Self::Subagent];

    pub fn word(self) -> &'static str {
        match self {
            Self::Skill => "skill",
            Self::Command => "command",
            Self::Subagent => "subagent",
        }
    }

    /// In a plugin and in an agent alike. A manifest's key for it is the same word.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Skill => "skills",
            Self::Command => "commands",
            Self::Subagent => "agents",
        }
    }
}

/// What one agent gets of one plugin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentReach {
    pub agent: AgentName,

    /// The name of the project's folder. `None` is every project.
    pub project: Option<String>,

    pub delivered: BTreeMap<PartKind, usize>,

    /// What the plugin has, and this agent gets none of, such as `hooks`.
    pub left_out: Vec<String>,

    pub remarks: Vec<PartRemark>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartRemark {
    pub kind: PartKind,
    pub name: String,
    pub remark: Remark,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remark {
    /// Delivered under another name, beside one that has its own.
    Renamed { to: String, rival: Rival },

    /// Not delivered: the agent takes one of each name.
    Shadowed(Rival),

    /// Found beside its namesake in another agent's folder. The agent takes whichever it likes.
    Contested(Rival),

    /// Not delivered, for this reason.
    Unfit(String),

    /// Delivered, with a placeholder that only a plugin's host fills in.
    NeedsPluginRoot,

    /// Delivered, with hooks in its own front matter.
    HasOwnHooks,

    /// Switched off, yet found by an agent that searches the folder of this other skill.
    StaysInside(String),
}

/// Who else has a part's name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rival {
    User,
    Agent,
    Plugin(String),
}

impl Remark {
    pub fn is_clash(&self) -> bool {
        matches!(
            self,
            Self::Renamed { .. } | Self::Shadowed(_) | Self::Contested(_)
        )
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Renamed { to, rival } => {
                write!(formatter, "delivered as `{to}`, since {rival} has the name")
            }
            Self::Shadowed(rival) => write!(formatter, "not delivered, since {rival} has the name"),
            Self::Contested(rival) => {
                write!(formatter, "found beside {rival}, and either may be loaded")
            }
            Self::Unfit(reason) => write!(formatter, "not delivered, since {reason}"),
            Self::NeedsPluginRoot => {
                formatter.write_str("not whole, since ${CLAUDE_PLUGIN_ROOT} is not filled in there")
            }
            Self::HasOwnHooks => {
                formatter.write_str("delivered with the hooks in its front matter")
            }
            Self::StaysInside(outer) => {
                write!(formatter, "off, but still found inside the skill `{outer}`")
            }
        }
    }
}

impl fmt::Display for Rival {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User => formatter.write_str("one of your own"),
            Self::Agent => formatter.write_str("a built-in one"),
            Self::Plugin(plugin) => write!(formatter, "one of the plugin `{plugin}`"),
        }
    }
}

/// `PLUGIN:SKILL`, as commands and the settings name a skill.
pub fn skill_address(plugin: &str, skill: &str) -> String {
    format!("{plugin}:{skill}")
}
