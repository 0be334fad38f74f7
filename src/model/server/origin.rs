//! Where a server is declared.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ServerId;
use crate::model::workspace::CONFIG_FILE;

/// Stored credentials spell it as the plugin's name or `null`, so that is how it serialises. Another
/// variant needs a shape of its own, such as an object, or it would be read back as one of these.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ServerOrigin {
    /// One of the user's own, in `config.json`.
    Workspace,

    /// The plugin in the folder of this name.
    Plugin(String),
}

impl ServerOrigin {
    /// The name of the plugin that declares it, if one does.
    pub fn plugin(&self) -> Option<&str> {
        match self {
            Self::Workspace => None,
            Self::Plugin(name) => Some(name),
        }
    }

    /// The id that the entry under `key` claims.
    pub fn server_id(&self, key: &str) -> ServerId {
        match self {
            Self::Workspace => ServerId::new(key),
            Self::Plugin(name) => ServerId::of_plugin(name, key),
        }
    }
}

impl fmt::Display for ServerOrigin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Workspace => formatter.write_str(CONFIG_FILE),
            Self::Plugin(name) => write!(formatter, "the plugin `{name}`"),
        }
    }
}
