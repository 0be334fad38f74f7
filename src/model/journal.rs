//! The entries of a server's log and traffic.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Feed {
    Log,
    Traffic,
}

impl Feed {
    /// How many entries are kept.
    pub fn capacity(self) -> usize {
        match self {
            Self::Log => 2000,
            Self::Traffic => 200,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JournalEntry {
    pub number: u64,
    pub at: Timestamp,
    pub source: EntryKind,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum EntryKind {
    Stderr,

    /// What the server printed where only messages belong.
    Stdout,

    /// An MCP log notification.
    Notification,

    /// A note of plugdeck's own.
    Plugdeck,

    /// An entry of the traffic feed.
    Message(Box<TrafficMessage>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrafficMessage {
    pub is_outgoing: bool,
    pub is_error: bool,

    /// The method and what it names; for an answer, those of its request.
    pub title: String,

    pub took: Option<Duration>,

    /// The agent on whose behalf it was sent.
    pub agent: Option<Arc<str>>,
}

impl EntryKind {
    /// The mark that tells a log line apart from ordinary stderr.
    pub fn tag(&self) -> &'static str {
        match self {
            Self::Stdout => "[stdout] ",
            Self::Notification => "[mcp] ",
            Self::Plugdeck => "[plugdeck] ",
            Self::Stderr | Self::Message(_) => "",
        }
    }
}

impl JournalEntry {
    /// The time of day at which it was added.
    pub fn clock(&self) -> String {
        text::clock(self.at)
    }
}
