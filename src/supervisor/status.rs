//! What has been observed of a server that may run.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::mcp::{Failure, Hello};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Declared,
    Connecting {
        since: Timestamp,
    },
    Connected {
        since: Timestamp,
        hello: Arc<Hello>,
        /// It does not answer probes while it works on a call.
        is_busy: bool,
        /// Counts changes of its prompts and resources.
        list_changes: u32,
    },
    Retrying {
        failure: Arc<Failure>,
        /// The attempt that starts `at`, and the last there will be.
        attempt: u32,
        last_attempt: Option<u32>,
        at: Timestamp,
    },
    Failed {
        failure: Arc<Failure>,
        attempts: u32,
    },
    NeedsAuth(Arc<Failure>),
}

/// What the user has asked of a server in this run. It is kept apart from enabled, which is on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wish {
    Connected,
    Disconnected,
}

impl Status {
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Retrying { failure, .. } | Self::Failed { failure, .. } | Self::NeedsAuth(failure) => Some(failure),
            _ => None,
        }
    }

    pub fn hello(&self) -> Option<&Hello> {
        if let Self::Connected { hello, .. } = self { Some(hello) } else { None }
    }

    pub fn is_connecting(&self) -> bool {
        matches!(self, Self::Connecting { .. })
    }
}
