//! What a user may adjust about a server without replacing its declaration.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ToolPatterns;
use crate::base::process::DetachedChildren;
use crate::model::review::OnToolChange;
use crate::model::scope::Ruling;

/// The highest that a limit on the number of tools may be set.
pub const MAX_TOOL_CAP: u32 = 1_000_000;

/// What a timeout may be set to.
pub const TIMEOUT_SECONDS: RangeInclusive<f64> = 0.05..=86_400.0;

/// What `idleSeconds` may be set to. 0 is never.
pub const IDLE_SECONDS: RangeInclusive<f64> = 0.0..=31_536_000.0;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Low,
    Medium,
    High,
}

impl Risk {
    pub const ALL: [Self; 3] = [Self::Low, Self::Medium, Self::High];

    pub fn word(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    #[default]
    Auto,

    /// Stays `declared` until it is asked for.
    Manual,

    /// Its remembered tools are offered, and a call starts it.
    OnUse,
}

impl Start {
    pub const ALL: [Self; 3] = [Self::Auto, Self::Manual, Self::OnUse];

    pub fn word(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Manual => "manual",
            Self::OnUse => "on-use",
        }
    }
}

/// Who uses one instance of a server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Share {
    All,
    Project,
}

impl Share {
    pub const ALL: [Self; 2] = [Self::All, Self::Project];

    pub fn word(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Project => "project",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuning {
    /// `None` leaves it to whoever uses the server.
    pub start: Option<Start>,

    /// How long it stays up when nothing keeps or uses it. Zero is for ever.
    pub idle_limit: Duration,

    /// `None` leaves it to whether the server needs the project.
    pub share: Option<Share>,

    pub risk: Risk,
    pub max_tools: usize,
    pub allowed_tools: Option<Vec<String>>,

    /// From the server's entry in `config.json`.
    pub blocked_by_config: Vec<String>,

    /// From `plugdeck.json`.
    pub blocked_tools: Vec<String>,

    /// The plugin's entry offers only these, if it has such a list.
    pub enabled_by_plugin: Option<Vec<String>>,

    pub disabled_by_plugin: Vec<String>,

    /// From the settings of the agent whose server it is.
    #[serde(default)]
    pub tool_patterns: ToolPatterns,

    /// From `plugdeck.json`: offered, whatever the plugin's entry says.
    pub enabled_tools: Vec<String>,

    /// These have their places under the caps before any other.
    pub kept_tools: Vec<String>,

    /// For the tools in which the project has a say.
    pub tool_rulings: BTreeMap<String, Ruling>,

    pub on_tool_change: OnToolChange,

    /// An error in the settings leaves open which tools the user has blocked or capped.
    pub blocks_are_unknown: bool,

    pub connect_timeout: Duration,
    pub call_timeout: Duration,

    /// How long a server may be silent before it is probed, and then how long it has to answer.
    pub liveness: Duration,

    pub detached_children: DetachedChildren,

    /// A legacy server has one handshake for all agents, of which few have sampling.
    pub offers_sampling: bool,

    pub restarts_on_change: bool,

    /// The variables that the server gets from whoever starts it.
    pub pass_env: Vec<String>,
}

impl Tuning {
    /// The defaults, for a server of this risk.
    pub fn with_risk(risk: Risk) -> Self {
        Self {
            start: None,
            idle_limit: Duration::from_secs(600),
            share: None,
            risk,
            max_tools: 20,
            allowed_tools: None,
            blocked_by_config: Vec::new(),
            blocked_tools: Vec::new(),
            enabled_by_plugin: None,
            disabled_by_plugin: Vec::new(),
            tool_patterns: ToolPatterns::default(),
            enabled_tools: Vec::new(),
            kept_tools: Vec::new(),
            tool_rulings: BTreeMap::new(),
            on_tool_change: OnToolChange::Warn,
            blocks_are_unknown: false,
            connect_timeout: Duration::from_secs(30),
            call_timeout: Duration::from_secs(60),
            liveness: Duration::from_secs(12),
            detached_children: DetachedChildren::End,
            offers_sampling: false,
            restarts_on_change: false,
            pass_env: Vec::new(),
        }
    }

    /// Whether it keeps some tool from agents by its name.
    pub fn holds_tools_back(&self) -> bool {
        let has_allow_list = self.allowed_tools.is_some() || self.enabled_by_plugin.is_some();
        let block_lists = [
            &self.blocked_by_config,
            &self.blocked_tools,
            &self.disabled_by_plugin,
        ];

        has_allow_list
            || block_lists.iter().any(|list| !list.is_empty())
            || self.tool_patterns != ToolPatterns::default()
            || self.tool_rulings.values().any(|ruling| !ruling.is_on())
            || self.on_tool_change == OnToolChange::Hold
            || self.blocks_are_unknown
    }
}

/// What a host's entry says of its own server. The user's settings win over it.
#[derive(Clone, Default)]
pub struct DeclaredTuning {
    pub connect_timeout: Option<Duration>,
    pub call_timeout: Option<Duration>,
    pub enabled_tools: Option<Vec<String>>,
    pub disabled_tools: Vec<String>,
    pub tool_patterns: ToolPatterns,
}

impl DeclaredTuning {
    pub fn apply(&self, base: Tuning) -> Tuning {
        Tuning {
            connect_timeout: self.connect_timeout.unwrap_or(base.connect_timeout),
            call_timeout: self.call_timeout.unwrap_or(base.call_timeout),
            enabled_by_plugin: self.enabled_tools.clone(),
            disabled_by_plugin: self.disabled_tools.clone(),
            tool_patterns: self.tool_patterns.clone(),
            ..base
        }
    }
}

/// The settings of a server that the user wants changed. The others stay as they are written.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct TuningChange {
    pub start: Option<Start>,
    pub idle_limit: Option<Duration>,
    pub risk: Option<Risk>,
    pub max_tools: Option<usize>,
    pub connect_timeout: Option<Duration>,
    pub call_timeout: Option<Duration>,
    pub pass_env: Option<Vec<String>>,
    pub restarts_on_change: Option<bool>,
}
