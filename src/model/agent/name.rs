//! The agents that plugdeck knows.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::server::ServerId;

/// Stored credentials spell it as `--agent` does.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum AgentName {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
    Cursor,
    Vscode,
    ClaudeDesktop,
}

impl AgentName {
    /// The agent in the id of one of its servers.
    pub fn of_server(id: &ServerId) -> Option<Self> {
        let (name, _) = id.as_str().split_once('/')?;
        clap::ValueEnum::from_str(name, false).ok()
    }

    /// Whether it names the folder that it starts its servers in as their root. An editor's root
    /// is another folder, and a server takes a root as leave to work there.
    pub fn offers_its_folder_as_root(self) -> bool {
        matches!(self, Self::Claude | Self::Gemini | Self::Opencode)
    }

    /// As its maker writes it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Copilot => "Copilot CLI",
            Self::Opencode => "OpenCode",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::ClaudeDesktop => "Claude Desktop",
        }
    }
}

impl fmt::Display for AgentName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
