//! What a server is called, what to run or dial for it, and how its user has tuned it.

pub mod address;
mod new;
mod oauth;
mod origin;
mod spec;
mod template;
mod tool_patterns;
mod tuning;
mod tuning_keys;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use new::{Blank, NamedValue, NewEndpoint, NewServer, SECRET_PREFIX, ServerDraft};
pub use oauth::{DeclaredSignIn, OAuthClient};
pub use origin::ServerOrigin;
pub use spec::{HeadersHelper, Inheritance, LocalSpec, RemoteSpec, ServerSpec, WorkingFolder};
pub use template::{Fallback, FolderForm, Hole, Template, Variable};
pub use tool_patterns::{ToolPattern, ToolPatterns, matches_wildcard};
pub use tuning::{
    DeclaredTuning, IDLE_SECONDS, MAX_TOOL_CAP, Risk, Share, Start, TIMEOUT_SECONDS, Tuning,
    TuningChange,
};
pub use tuning_keys::TuningKey;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ServerId(Arc<str>);

impl ServerId {
    pub fn new(id: &str) -> Self {
        Self(id.into())
    }

    /// `<plugin>__<key>`, or the plugin's name alone when the key repeats it.
    pub fn of_plugin(plugin: &str, key: &str) -> Self {
        if plugin == key {
            Self::new(plugin)
        } else {
            Self::new(&format!("{plugin}__{key}"))
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ServerId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transport {
    Stdio,
    StreamableHttp,
    Sse,
}

impl Transport {
    pub const ALL: [Self; 3] = [Self::Stdio, Self::StreamableHttp, Self::Sse];

    /// As `type` spells it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::StreamableHttp => "streamable-http",
            Self::Sse => "sse",
        }
    }

    /// For a narrow column.
    pub fn short(self) -> &'static str {
        match self {
            Self::StreamableHttp => "http",
            Self::Stdio | Self::Sse => self.word(),
        }
    }
}
