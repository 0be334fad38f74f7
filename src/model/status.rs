//! What has been observed of a server that may run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::failure::{Failure, Phase};

/// Long enough for a server's timeout to show as its status, which then gives the reason.
pub const FAILURE_DELAY: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Declared,
    Connecting {
        since: Timestamp,
        retry: Option<Retry>,
    },
    Connected {
        since: Timestamp,
        server_info: Arc<ServerInfo>,

        /// It does not answer probes while it works on a call.
        is_busy: bool,

        /// Counts changes of its prompts and resources.
        list_changes: u32,
    },
    Retrying {
        retry: Retry,

        /// When the next attempt starts.
        at: Timestamp,
    },
    Failed {
        failure: Arc<Failure>,
        attempts: u32,
    },
    NeedsAuth(Arc<Failure>),
}

/// An attempt that follows a failure.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    pub failure: Arc<Failure>,
    pub attempt: u32,

    /// `None` when it is tried for as long as it takes.
    pub last_attempt: Option<u32>,
}

impl fmt::Display for Retry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Attempt {}", self.attempt)?;
        if let Some(last_attempt) = self.last_attempt {
            write!(formatter, " of {last_attempt}")?;
        }
        Ok(())
    }
}

/// What the user has asked of a server in this run, as opposed to "enabled", which is on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DesiredState {
    Connected,
    Disconnected,
}

impl Status {
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Retrying { retry, .. } => Some(&retry.failure),
            Self::Failed { failure, .. } | Self::NeedsAuth(failure) => Some(failure),
            _ => None,
        }
    }

    /// Like [`Self::failure`], but also while the next attempt is under way.
    pub fn last_failure(&self) -> Option<&Failure> {
        match self {
            Self::Connecting { retry, .. } => Some(&retry.as_ref()?.failure),
            _ => self.failure(),
        }
    }

    /// `None` unless it is connected.
    pub fn server_info(&self) -> Option<&ServerInfo> {
        match self {
            Self::Connected { server_info, .. } => Some(server_info),
            _ => None,
        }
    }

    pub fn is_connecting(&self) -> bool {
        matches!(self, Self::Connecting { .. })
    }

    /// Whether a call does well to wait: it is connecting, or has just dropped and is about to.
    pub fn is_expected_soon(&self) -> bool {
        match self {
            Self::Retrying { retry, .. } => retry.failure.phase == Phase::Running,
            _ => self.is_connecting(),
        }
    }
}

/// What a server says of itself in the handshake.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ServerInfo {
    pub protocol: String,
    pub pid: Option<u32>,

    /// Its own name and version.
    pub implementation: Option<String>,

    /// Its `serverInfo` and `capabilities`, for a gateway that passes itself off as this server.
    pub identity: Option<Value>,
    pub capabilities: Value,

    pub instructions: Option<String>,
    pub has_tools: bool,
    pub has_prompts: bool,
    pub has_resources: bool,
    pub has_completions: bool,

    /// It sends a notification when one of its lists changes.
    pub announces_changes: bool,
}
