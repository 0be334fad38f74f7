//! The changes that plugdeck has made to agents' files, which `undo` takes back.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::agent::AgentName;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PastChange {
    pub summary: String,
    pub at: Timestamp,
    pub files: Vec<PathBuf>,
    pub link: Option<LinkStep>,
}

/// What it takes to put an agent's skills right when a link or an unlink is undone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkStep {
    pub agent: AgentName,
    pub direction: LinkDirection,
    pub workspace: PathBuf,
    pub routes_before: Vec<SkillRoute>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum LinkDirection {
    Link,
    Unlink,
}

/// Whose skills an agent gets, and where.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SkillRoute {
    pub workspace: PathBuf,

    /// `None` is every project.
    pub project: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undone {
    pub change: PastChange,

    /// Whether every file has its very bytes back. Otherwise only the keys were put back, because
    /// something else has changed since.
    pub is_exact: bool,
}
