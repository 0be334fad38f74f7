//! The changes that plugdeck has made to agents' files, which `undo` takes back.

use std::path::PathBuf;

use jiff::Timestamp;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PastChange {
    pub summary: String,
    pub at: Timestamp,
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undone {
    pub change: PastChange,

    /// Whether every file has its very bytes back. Otherwise only the keys were put back, because
    /// something else has changed since.
    pub is_exact: bool,
}
