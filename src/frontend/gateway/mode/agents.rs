//! What each agent allows a server, as far as the gateway has to fit itself to that.

use std::time::Duration;

use crate::model::agent::AgentName;

pub const USUAL_INSTRUCTION_BYTES: usize = 16 * 1024;

pub struct AgentHabits {
    /// A little less than it waits for a server. One that takes longer is left out altogether.
    pub patience: Duration,

    /// The most of a server's instructions that its model is to get.
    pub max_instruction_bytes: usize,

    /// It starts its servers in the project. An editor may start them anywhere.
    pub starts_in_project: bool,
}

impl AgentHabits {
    pub fn of(agent: AgentName) -> Self {
        let usual = Self {
            patience: Duration::from_secs(22),
            max_instruction_bytes: USUAL_INSTRUCTION_BYTES,
            starts_in_project: true,
        };

        match agent {
            // With `alwaysLoad`, its first request waits 7 s. It takes later tools as they come.
            AgentName::Claude => Self {
                patience: Duration::from_secs(6),
                max_instruction_bytes: 4096,
                ..usual
            },
            // Its entry allows 60 s, and it never asks for the list again.
            AgentName::Codex | AgentName::Gemini => Self {
                patience: Duration::from_secs(55),
                ..usual
            },
            AgentName::Copilot => Self {
                patience: Duration::from_secs(35),
                ..usual
            },
            AgentName::Opencode => usual,
            AgentName::Cursor | AgentName::Vscode | AgentName::ClaudeDesktop => Self {
                starts_in_project: false,
                ..usual
            },
        }
    }
}
