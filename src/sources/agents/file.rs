//! One of an agent's files, and a change to it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::document::Syntax;
use crate::base::document::change::KeyChange;

/// Claude Code's `.claude.json` reaches tens of megabytes.
pub const MAX_FILE_BYTES: u64 = 256 * 1024 * 1024;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentFile {
    pub path: PathBuf,

    /// What the agent itself accepts there.
    pub syntax: Syntax,

    pub lock: AgentLock,
}

/// The lock that an agent takes to write a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum AgentLock {
    None,

    /// Held while this folder exists.
    Folder(PathBuf),

    /// Held by `flock` on this file.
    File(PathBuf),
}

impl AgentFile {
    pub fn new(path: PathBuf, syntax: Syntax) -> Self {
        Self {
            path,
            syntax,
            lock: AgentLock::None,
        }
    }

    pub fn change(&self, change: KeyChange) -> FileChange {
        FileChange {
            file: self.clone(),
            change,
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub file: AgentFile,
    pub change: KeyChange,
}
