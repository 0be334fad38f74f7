//! Where a server is declared.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ServerId;
use crate::model::agent::AgentName;

/// Stored credentials spell it as `null`, the plugin's name or an object, so that is how it
/// serialises. Another variant needs a shape of its own, or it would be read back as one of these.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ServerOrigin {
    /// One of the user's own, in `config.json` or `mcp.json`.
    Workspace,

    /// The plugin in the folder of this name.
    Plugin(String),

    /// An agent's own files, or one of its plugins.
    Agent { agent: AgentName },

    /// The adopted entry of this id, which an agent has started.
    Lent { lender: ServerId },
}

impl ServerOrigin {
    /// The name of the workspace's plugin that declares it, if one does.
    pub fn plugin(&self) -> Option<&str> {
        match self {
            Self::Workspace | Self::Agent { .. } | Self::Lent { .. } => None,
            Self::Plugin(name) => Some(name),
        }
    }

    pub fn agent(&self) -> Option<AgentName> {
        match self {
            Self::Workspace | Self::Plugin(_) | Self::Lent { .. } => None,
            Self::Agent { agent } => Some(*agent),
        }
    }

    pub fn is_lent(&self) -> bool {
        matches!(self, Self::Lent { .. })
    }

    /// The id that the entry under `key` claims.
    pub fn server_id(&self, key: &str) -> ServerId {
        match self {
            Self::Workspace | Self::Lent { .. } => ServerId::new(key),
            Self::Plugin(name) => ServerId::of_plugin(name, key),
            Self::Agent { agent } => ServerId::new(&format!("{agent}/{key}")),
        }
    }
}

impl fmt::Display for ServerOrigin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Workspace => formatter.write_str("your own"),
            Self::Plugin(name) => write!(formatter, "the plugin `{name}`"),
            Self::Agent { agent } => formatter.write_str(agent.title()),
            Self::Lent { lender } => write!(formatter, "the adopted entry `{lender}`"),
        }
    }
}
