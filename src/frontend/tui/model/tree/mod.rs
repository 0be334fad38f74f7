//! The rows of the tree, after folding and filtering, and which of them is selected.
//!
//! A plugin or a file has its servers under it. Beside agents, headings make a level above those.

mod diagnostics;
mod filter;
mod node;
mod row;

use std::collections::HashSet;

use tui_input::Input;

use self::diagnostics::RowDiagnostics;
use self::filter::GroupFilter;
use self::node::TreeNode;
use super::cursor::Cursor;
use crate::base::diagnostic::Diagnostic;
use crate::model::outline::Outline;
use crate::model::snapshot::Snapshot;
use crate::model::switch::Switch;

pub use self::row::{Identity, Row};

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

    /// The rows that `space` switches together.
    pub marked: HashSet<Identity>,

    roots: Vec<TreeNode>,
    diagnostics: RowDiagnostics,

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
        self.diagnostics.of_row(row, outline)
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

    /// The switches of the marked rows, shown or not, each once.
    pub fn marked_switches(&self, outline: &Outline) -> Vec<Switch> {
        let mut switches = Vec::new();
        for node in node::walk(&self.roots) {
            if !self.marked.contains(&node.row.identity(outline)) {
                continue;
            }

            let switch = node.row.switch(outline);
            if !matches!(switch, Switch::Absent { .. }) && !switches.contains(&switch) {
                switches.push(switch);
            }
        }
        switches
    }

    /// Makes the rows anew, after a change to the snapshot, the filter or the folds.
    pub fn rebuild(&mut self, snapshot: &Snapshot) {
        let outline = &snapshot.outline;
        self.diagnostics = RowDiagnostics::new(outline);
        self.roots = node::roots(outline, &self.diagnostics);

        let all = node::walk(&self.roots).into_iter();
        self.attention = all
            .filter(|node| self.needs_attention(&node.row, snapshot))
            .count();

        let query = self.filter.value().to_lowercase();
        self.rows = self.shown_rows(&self.roots, &query, snapshot);

        self.cursor.index = self.cursor.index.min(self.rows.len().saturating_sub(1));
        if let Some(identity) = self.last_selected.clone() {
            self.select(&identity, outline);
        }
    }

    /// Whether the row itself needs the user, whatever the rows under it do.
    fn needs_attention(&self, row: &Row, snapshot: &Snapshot) -> bool {
        let outline = &snapshot.outline;
        if let Some(server) = row.server(outline) {
            return snapshot.needs_attention(server);
        }

        let is_exempt = row.is_heading() || row.is_disabled_plugin(outline);
        !is_exempt && self.first_own_error(row, outline).is_some()
    }

    /// The rows that pass the filters.
    fn shown_rows(&self, groups: &[TreeNode], query: &str, snapshot: &Snapshot) -> Vec<Row> {
        let mut rows = Vec::new();
        for group in groups {
            let filter = GroupFilter::new(self, &group.row, query, snapshot);
            let below = if group.row.is_heading() {
                self.shown_rows(&group.children, query, snapshot)
            } else {
                let children = group.children.iter().map(|child| child.row.clone());
                children.filter(|row| filter.keeps(row)).collect()
            };
            if below.is_empty() && !filter.keeps(&group.row) {
                continue;
            }

            rows.push(group.row.clone());
            if !self.hides_servers_of(&group.row, &snapshot.outline) {
                rows.extend(below);
            }
        }
        rows
    }
}
