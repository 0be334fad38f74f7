//! The rules and the folders that an entry is read against.

use std::path::{Path, PathBuf};

use super::DeclaredVariables;
use crate::base::diagnostic::Severity;
use crate::model::plugin::PluginFormat;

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

    /// Which host's plugin it is, in the `Host` dialect.
    pub format: Option<PluginFormat>,

    pub variables: DeclaredVariables,
}

impl<'a> Scope<'a> {
    pub fn plugin(dialect: Dialect, root: &'a Path, data: PathBuf, workspace: &'a Path) -> Self {
        Self {
            dialect,
            root,
            data,
            workspace,
            format: None,
            variables: DeclaredVariables::default(),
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
