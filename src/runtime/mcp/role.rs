//! Whom plugdeck speaks for, to one server.

use std::path::Path;

use serde_json::{Value, json};
use url::Url;

#[derive(Clone, Default)]
pub enum ClientRole {
    #[default]
    Own,

    /// It stands in for the agent that lent the server, which gets the tools as they are listed.
    StandIn { root: Option<Url> },
}

impl ClientRole {
    pub fn stand_in(root: Option<&Path>) -> Self {
        let root = root.and_then(|folder| Url::from_file_path(folder).ok());
        Self::StandIn { root }
    }

    /// The answer to `roots/list`, if it offers roots.
    pub fn roots(&self) -> Option<Value> {
        match self {
            Self::StandIn { root: Some(root) } => {
                Some(json!({ "roots": [{ "uri": root.as_str() }] }))
            }
            Self::StandIn { root: None } | Self::Own => None,
        }
    }
}
