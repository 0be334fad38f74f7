//! The rows of the tree, after folding and filtering, and which of them is selected.
//!
//! The tree has two levels. A group is the row of a plugin or a file, and its servers follow it.

mod filter;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use tui_input::Input;

use self::filter::GroupFilter;
use super::cursor::Cursor;
use crate::base::diagnostic::Diagnostic;
use crate::model::outline::{Outline, ServerRow};
use crate::model::plugin::PluginState;
use crate::model::server::ServerOrigin;
use crate::model::snapshot::Snapshot;
use crate::model::workspace::CONFIG_FILE;

#[derive(Clone)]
pub enum Row {
    /// An index into [`Outline::plugins`].
    Plugin(usize),

    Server {
        /// An index into [`Outline::servers`].
        index: usize,
        /// Whether it is the last server that is shown in its group.
        is_last: bool,
    },

    /// `config.json`, or another of the workspace's files that has a problem.
    File(PathBuf),
}

/// Names a row in a way that outlasts a rescan, which its index does not.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Identity {
    Plugin(String),
    Server { origin: ServerOrigin, key: String },
    File(PathBuf),
}

impl Identity {
    fn of_server(server: &ServerRow) -> Self {
        Self::Server {
            origin: server.origin.clone(),
            key: server.key.clone(),
        }
    }
}

impl Row {
    pub fn identity(&self, outline: &Outline) -> Identity {
        match self {
            Self::Plugin(index) => Identity::Plugin(outline.plugins[*index].info.name.clone()),
            Self::Server { index, .. } => Identity::of_server(&outline.servers[*index]),
            Self::File(path) => Identity::File(path.clone()),
        }
    }

    /// Its servers in [`Outline::servers`].
    pub fn servers(&self, outline: &Outline) -> Range<usize> {
        match self {
            Self::Plugin(index) => outline.plugins[*index].servers.clone(),
            Self::Server { index, .. } => *index..*index + 1,
            Self::File(path) if path.ends_with(CONFIG_FILE) => {
                // The workspace's own servers come after those of every plugin.
                let start = outline.plugins.last().map_or(0, |last| last.servers.end);
                start..outline.servers.len()
            }
            Self::File(_) => 0..0,
        }
    }

    fn is_disabled_plugin(&self, outline: &Outline) -> bool {
        match self {
            Self::Plugin(index) => outline.plugins[*index].info.state == PluginState::Disabled,
            Self::Server { .. } | Self::File(_) => false,
        }
    }
}

#[derive(Default)]
pub struct Tree {
    pub rows: Vec<Row>,
    pub cursor: Cursor,
    pub filter: Input,
    pub is_typing: bool,
    pub shows_problems_only: bool,
    pub folded: HashSet<Identity>,

    /// How many rows, shown or not, need the user.
    pub attention: usize,

    /// For each row that has any, its indexes into [`Outline::diagnostics`].
    diagnostics: HashMap<Identity, Vec<usize>>,

    /// The row to select again after a rebuild.
    last_selected: Option<Identity>,
}

impl Tree {
    pub fn selected(&self) -> Option<&Row> {
        self.rows.get(self.cursor.index)
    }

    /// Whether a filter of either kind is on.
    pub fn is_narrowed(&self) -> bool {
        self.shows_problems_only || !self.filter.value().is_empty()
    }

    /// Whether a group is folded. A filter shows its matches even in a group that was.
    pub fn hides_servers_of(&self, group: &Row, outline: &Outline) -> bool {
        !self.is_narrowed() && self.folded.contains(&group.identity(outline))
    }

    /// Remembers the selected row, so that the selection can follow it when the rows change.
    ///
    /// Returns whether it is another row than the last time.
    pub fn note_selection(&mut self, outline: &Outline) -> bool {
        let Some(row) = self.selected() else {
            return false;
        };
        let selected = Some(row.identity(outline));

        let has_changed = selected != self.last_selected;
        self.last_selected = selected;
        has_changed
    }

    /// Selects this row, if it is shown.
    pub fn select(&mut self, wanted: &Identity, outline: &Outline) {
        let is_wanted = |row: &Row| row.identity(outline) == *wanted;
        if let Some(index) = self.rows.iter().position(is_wanted) {
            self.cursor.index = index;
        }
    }

    /// The row's diagnostics. A group's include those of its servers.
    pub fn diagnostics<'a>(
        &'a self,
        row: &Row,
        outline: &'a Outline,
    ) -> impl Iterator<Item = &'a Diagnostic> + use<'a> {
        let indexes = self.diagnostics.get(&row.identity(outline));
        indexes
            .into_iter()
            .flatten()
            .filter_map(|index| outline.diagnostics.get(*index))
    }

    /// The group's first error that belongs to none of its servers.
    pub fn first_own_error<'a>(
        &'a self,
        group: &Row,
        outline: &'a Outline,
    ) -> Option<&'a Diagnostic> {
        self.diagnostics(group, outline)
            .find(|diagnostic| diagnostic.is_error() && diagnostic.server.is_none())
    }

    /// Makes the rows anew, after a change to the snapshot, the filter or the folds.
    pub fn rebuild(&mut self, snapshot: &Snapshot) {
        let outline = &snapshot.outline;
        self.index_diagnostics(outline);

        self.rows.clear();
        self.attention = 0;
        let query = self.filter.value().to_lowercase();
        for group in groups(outline) {
            self.attention += self.count_needing_attention(&group, snapshot);
            self.add_group(group, &query, snapshot);
        }

        self.cursor.index = self.cursor.index.min(self.rows.len().saturating_sub(1));
        if let Some(identity) = self.last_selected.clone() {
            self.select(&identity, outline);
        }
    }

    fn index_diagnostics(&mut self, outline: &Outline) {
        self.diagnostics.clear();

        for (index, diagnostic) in outline.diagnostics.iter().enumerate() {
            let group = match &diagnostic.plugin {
                Some(name) => Identity::Plugin(name.clone()),
                None => Identity::File(diagnostic.file.clone()),
            };
            self.diagnostics.entry(group).or_default().push(index);

            if let Some(key) = &diagnostic.server {
                let origin = match &diagnostic.plugin {
                    Some(name) => ServerOrigin::Plugin(name.clone()),
                    None => ServerOrigin::Workspace,
                };
                let server = Identity::Server {
                    origin,
                    key: key.clone(),
                };
                self.diagnostics.entry(server).or_default().push(index);
            }
        }
    }

    /// How many of the group's rows need the user, its own included.
    fn count_needing_attention(&self, group: &Row, snapshot: &Snapshot) -> usize {
        let outline = &snapshot.outline;
        let mut count = outline.servers[group.servers(outline)]
            .iter()
            .filter(|server| snapshot.needs_attention(server))
            .count();

        if !group.is_disabled_plugin(outline) && self.first_own_error(group, outline).is_some() {
            count += 1;
        }
        count
    }

    /// Adds the rows of a group that pass the filters.
    fn add_group(&mut self, group: Row, query: &str, snapshot: &Snapshot) {
        let outline = &snapshot.outline;
        let filter = GroupFilter::new(self, &group, query, snapshot);
        let servers: Vec<usize> = group
            .servers(outline)
            .filter(|index| filter.keeps_server(&outline.servers[*index]))
            .collect();
        if servers.is_empty() && !filter.keeps_group(&group) {
            return;
        }

        let is_folded = self.hides_servers_of(&group, outline);
        self.rows.push(group);
        if is_folded {
            return;
        }

        for &index in &servers {
            let is_last = servers.last() == Some(&index);
            self.rows.push(Row::Server { index, is_last });
        }
    }
}

/// Every plugin, then each of the workspace's files that has servers or a problem.
fn groups(outline: &Outline) -> impl Iterator<Item = Row> {
    let mut files = BTreeSet::new();
    for diagnostic in &outline.diagnostics {
        if diagnostic.plugin.is_none() {
            files.insert(diagnostic.file.clone());
        }
    }
    if let Some(last_server) = outline.servers.last()
        && last_server.origin == ServerOrigin::Workspace
    {
        files.insert(last_server.file.clone());
    }

    let plugins = (0..outline.plugins.len()).map(Row::Plugin);
    plugins.chain(files.into_iter().map(Row::File))
}
