//! The rules and the folders that an entry is read against.

use std::path::{Path, PathBuf};

use super::{DeclaredVariables, ServerEntry};
use crate::base::diagnostic::Severity;
use crate::base::document::{Member, Report};
use crate::model::plugin::PluginFormat;
use crate::sources::formats::Placement;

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

    /// The user's own `mcp.json`, in which Vellum expands nothing.
    VellumWorkspace,
}

impl Dialect {
    /// Whether the user wrote the entry, and not a plugin's author.
    pub(super) fn is_own(self) -> bool {
        matches!(self, Self::Workspace | Self::VellumWorkspace)
    }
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

    /// For a plugin that an agent has installed, whose rules then stand in for all of these.
    pub agents_reader: Option<EntryReader<'a>>,
}

/// Reads one server of a plugin of that format.
pub type EntryReader<'a> = &'a dyn Fn(&mut Report<'_>, &Member, PluginFormat) -> ServerEntry;

impl<'a> Scope<'a> {
    pub fn plugin(dialect: Dialect, root: &'a Path, data: PathBuf, workspace: &'a Path) -> Self {
        Self {
            dialect,
            root,
            data,
            workspace,
            format: None,
            variables: DeclaredVariables::default(),
            agents_reader: None,
        }
    }

    /// For a format whose entries have been put into the words of the hosts.
    pub fn translated(format: PluginFormat, root: &'a Path, placement: Placement<'a>) -> Self {
        let data = placement.data_dir();
        Self {
            format: Some(format),
            ..Self::plugin(Dialect::Host, root, data, placement.workspace)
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
