//! The rules and the folders that an entry is read against.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::Severity;

/// Whose rules an entry follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Agent Plugins 1.0.0.
    Standard,

    Vellum,

    /// Claude, Codex, Cursor or Copilot.
    Host,

    /// The user's own `config.json`.
    Workspace,
}

/// What an entry's paths and placeholders refer to.
pub struct Scope<'a> {
    pub dialect: Dialect,

    /// `PLUGIN_ROOT`, where relative paths start.
    pub root: &'a Path,

    /// `PLUGIN_DATA`.
    pub data: PathBuf,

    pub workspace: &'a Path,

    /// Defaults that the manifest gives to variables.
    pub defaults: BTreeMap<String, String>,
}

impl<'a> Scope<'a> {
    pub fn plugin(dialect: Dialect, root: &'a Path, data: PathBuf, workspace: &'a Path) -> Self {
        Self {
            dialect,
            root,
            data,
            workspace,
            defaults: BTreeMap::new(),
        }
    }

    pub fn workspace(workspace: &'a Path) -> Self {
        Self::plugin(Dialect::Workspace, workspace, PathBuf::new(), workspace)
    }

    /// The severity of something that the standard forbids and other formats forgive.
    pub(super) fn nonstandard_severity(&self) -> Severity {
        if self.dialect == Dialect::Standard {
            Severity::Error
        } else {
            Severity::Warning
        }
    }
}
