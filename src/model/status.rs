//! What has been observed of a server that may run.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::failure::Failure;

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

impl std::fmt::Display for Retry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Attempt {}", self.attempt)?;
        self.last_attempt
            .map_or(Ok(()), |last| write!(formatter, " of {last}"))
    }
}

/// What the user has asked of a server in this run. It is kept apart from enabled, which is on disk.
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

    /// Also the failure that a running attempt follows.
    pub fn last_failure(&self) -> Option<&Failure> {
        if let Self::Connecting {
            retry: Some(retry), ..
        } = self
        {
            Some(&retry.failure)
        } else {
            self.failure()
        }
    }

    pub fn server_info(&self) -> Option<&ServerInfo> {
        if let Self::Connected { server_info, .. } = self {
            Some(server_info)
        } else {
            None
        }
    }

    pub fn is_connecting(&self) -> bool {
        matches!(self, Self::Connecting { .. })
    }
}

/// What a server says of itself in the handshake.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ServerInfo {
    pub protocol: String,
    pub pid: Option<u32>,
    /// Its own name and version.
    pub implementation: Option<String>,
    pub instructions: Option<String>,
    pub has_tools: bool,
    pub has_prompts: bool,
    pub has_resources: bool,
    pub has_completions: bool,
    pub announces_changes: bool,
}
