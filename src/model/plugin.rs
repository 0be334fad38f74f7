//! What may be shown of a plugin.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::lossy_path;
use crate::model::setting::DeclaredSetting;

/// A plugin is disabled while a file of this name is in its folder.
pub const SENTINEL: &str = ".disabled";

/// A folder is a skill if it has this file.
pub const SKILL_FILE: &str = "SKILL.md";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PluginFormat {
    AgentPlugins,
    Vellum,
    Claude,
    Codex,
    Cursor,
    Copilot,
    Gemini,
    Kiro,
    Mcpb,
    Registry,
    Skills,
}

impl fmt::Display for PluginFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PluginState {
    Enabled,
    Disabled,
    Invalid,
    Ignored,
}

impl PluginState {
    pub fn word(self) -> &'static str {
        match self {
            Self::Enabled => "enabled",
            Self::Disabled => "disabled",
            Self::Invalid => "invalid",
            Self::Ignored => "ignored",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PluginInfo {
    /// The folder's name.
    pub name: String,

    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    pub format: Option<PluginFormat>,
    pub state: PluginState,

    /// Why it is invalid or ignored, also while it is disabled.
    pub load_error: Option<String>,

    /// Relative to the folder.
    pub manifest: Option<String>,

    /// The name in its manifest.
    pub declared_name: Option<String>,

    pub version: Option<String>,
    pub description: Option<String>,
    pub skills: Vec<Skill>,

    /// Parts for another host, such as hooks, that plugdeck does not run.
    pub not_run: Vec<String>,

    pub settings: Vec<DeclaredSetting>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    #[serde(serialize_with = "lossy_path")]
    pub file: PathBuf,
}
