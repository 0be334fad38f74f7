//! How one agent spells its link.

use serde_json::Value;

use crate::sources::agents::command_shape::CommandShape;
use crate::sources::agents::file::AgentFile;

pub struct LinkForm {
    /// The user's, which counts in every project.
    pub file: AgentFile,

    /// The keys of the object that holds the servers.
    pub section: &'static [&'static str],

    /// The `type` of a local server, if the agent wants one.
    pub local_type: Option<&'static str>,

    pub shape: CommandShape,
    pub variables_key: &'static str,

    /// The keys that make the agent wait for the whole list. A value of the user's own stays.
    pub settings: Vec<(&'static str, Value)>,

    pub passing: Passing,
}

/// How plugdeck gets those of the agent's variables that servers need.
pub enum Passing {
    /// The entry has no say in it.
    AsItIs,

    /// The agent passes on `usual`, and those in the list under `key`.
    Listed {
        key: &'static str,
        usual: &'static [&'static str],
    },

    /// The agent keeps some to itself, unless the entry asks for them with a placeholder.
    ByPlaceholder { may_withhold: fn(&str) -> bool },

    /// The agent keeps some to itself, and fills in no placeholder for them.
    AllBut { keeps: fn(&str) -> bool },
}

impl LinkForm {
    /// With the keys that most agents have.
    pub fn usual(file: AgentFile, section: &'static [&'static str]) -> Self {
        Self {
            file,
            section,
            local_type: None,
            shape: CommandShape::Apart,
            variables_key: "env",
            settings: Vec::new(),
            passing: Passing::AsItIs,
        }
    }
}
