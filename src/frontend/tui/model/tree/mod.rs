//! The rows of the tree, after sorting, folding and filtering, and which of them is selected.
//!
//! A plugin or a file has its servers under it. Beside agents, headings make a level above those.

mod diagnostics;
mod filter;
mod folds;
mod marks;
mod name;
mod node;
mod order;
mod row;
mod shown;

use std::collections::HashSet;
use std::ops::Range;

use tui_input::Input;

use self::diagnostics::RowDiagnostics;
use self::filter::ToolDescriptions;
use self::folds::Folds;
use self::node::TreeNode;
use super::cursor::Cursor;
use crate::base::diagnostic::Diagnostic;
use crate::model::agent::ItemState;
use crate::model::outline::Outline;
use crate::model::snapshot::Snapshot;

pub use self::filter::{FirstMatch, FoundBy};
pub use self::folds::Fold;
pub use self::name::telling_marketplace;
pub use self::order::TreeOrder;
pub use self::row::{Identity, Row};
pub use self::shown::{ShownRow, TreeLevel};

#[derive(Default)]
pub struct Tree {
    pub rows: Vec<ShownRow>,
    pub cursor: Cursor,
    pub filter: Input,
    pub is_typing: bool,
    pub shows_problems_only: bool,
    pub order: TreeOrder,

    /// The rows that `space` switches together.
    pub marked: HashSet<Identity>,

    /// How many rows, shown or not, need the user.
    pub attention: usize,

    roots: Vec<TreeNode>,
    diagnostics: RowDiagnostics,
    folds: Folds,
    tool_descriptions: ToolDescriptions,

    /// The row to select again after a rebuild.
    last_selected: Option<Identity>,
}

impl Tree {
    pub fn selected(&self) -> Option<&Row> {
        Some(&self.rows.get(self.cursor.index)?.row)
    }

    /// Shown or not.
    pub fn all_rows(&self) -> impl Iterator<Item = &Row> {
        node::walk(&self.roots).into_iter().map(|node| &node.row)
    }

    /// Whether a filter of either kind is on.
    pub fn is_narrowed(&self) -> bool {
        self.shows_problems_only || !self.filter.value().is_empty()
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

    /// Selects this row, or the one that it is folded into. Returns whether either is shown.
    pub fn select(&mut self, wanted: &Identity, outline: &Outline) -> bool {
        let position_of = |identity: &Identity| {
            let mut rows = self.rows.iter();
            rows.position(|shown| shown.row.identity(outline) == *identity)
        };
        let folded_into = || {
            let above = node::ancestors(&self.roots, wanted, outline)?;
            let position = above.iter().find_map(position_of)?;
            self.rows[position].hides_rows.then_some(position)
        };

        let Some(position) = position_of(wanted).or_else(folded_into) else {
            return false;
        };
        self.cursor.index = position;
        true
    }

    /// Goes down to the next heading, or where there are none, to the next plugin or file.
    pub fn select_next_group(&mut self) {
        let mut later = self.cursor.index + 1..self.rows.len();
        if let Some(position) = later.find(|position| self.starts_group(*position)) {
            self.select_group(position);
        }
    }

    pub fn select_previous_group(&mut self) {
        let mut earlier = 0..self.cursor.index;
        if let Some(position) = earlier.rfind(|position| self.starts_group(*position)) {
            self.select_group(position);
        }
    }

    fn starts_group(&self, position: usize) -> bool {
        self.rows[position].level == self.top_level()
    }

    /// Scrolls so that the group's rows come into view, and not only its first line.
    fn select_group(&mut self, position: usize) {
        self.cursor.index = position;

        let end_of_view = self.cursor.offset + usize::from(self.cursor.area.height);
        if self.under(position).end > end_of_view {
            self.cursor.offset = position;
        }
    }

    /// The positions of the rows that are shown under the one at `position`.
    fn under(&self, position: usize) -> Range<usize> {
        let Some((parent, later)) = self.rows.get(position..).and_then(<[_]>::split_first) else {
            return 0..0;
        };

        let deeper = later.iter().take_while(|shown| shown.level > parent.level);
        position + 1..position + 1 + deeper.count()
    }

    pub fn shows_rows_under(&self, position: usize) -> bool {
        !self.under(position).is_empty()
    }

    fn parent_of(&self, position: usize) -> Option<usize> {
        let level = self.rows.get(position)?.level;
        let mut earlier = self.rows[..position].iter();
        earlier.rposition(|shown| shown.level < level)
    }

    /// The row's diagnostics, with those of the rows under it.
    pub fn diagnostics<'a>(
        &'a self,
        row: &Row,
        outline: &'a Outline,
    ) -> impl Iterator<Item = &'a Diagnostic> + use<'a> {
        self.diagnostics.of_row(row, outline)
    }

    /// The row's first error that no server's row shows.
    pub fn first_own_error<'a>(
        &'a self,
        row: &Row,
        outline: &'a Outline,
    ) -> Option<&'a Diagnostic> {
        let has_no_servers = matches!(row, Row::AgentFile { .. });
        self.diagnostics(row, outline)
            .find(|problem| problem.is_error() && (has_no_servers || problem.server.is_none()))
    }

    /// Makes the rows anew, after a change to the snapshot or the order.
    pub fn rebuild(&mut self, snapshot: &Snapshot) {
        let outline = &snapshot.outline;
        self.diagnostics = RowDiagnostics::new(outline);

        let mut roots = node::roots(outline, &self.diagnostics);
        self.sort(&mut roots, snapshot);
        self.attention = roots
            .iter()
            .map(|node| self.attention_in(node, snapshot))
            .sum();
        self.roots = roots;

        self.show_rows(self.last_selected.clone(), snapshot);
    }

    /// Makes the rows anew after a change to either filter, with one that it found selected.
    pub fn refilter(&mut self, snapshot: &Snapshot) {
        self.folds.while_narrowed.clear();

        let is_still_shown = self.show_rows(self.last_selected.clone(), snapshot);
        let is_on_heading = self.selected().is_some_and(Row::is_heading);
        if self.is_narrowed() && (is_on_heading || !is_still_shown) {
            let first = self.rows.iter().position(|shown| !shown.row.is_heading());
            self.cursor.index = first.unwrap_or(0);
            self.cursor.offset = 0;
        }
    }

    /// Applies the folds and the filters. Returns whether `selected` could be selected.
    fn show_rows(&mut self, selected: Option<Identity>, snapshot: &Snapshot) -> bool {
        if !self.filter.value().is_empty() {
            self.tool_descriptions.adopt(&snapshot.catalog);
        }
        self.rows = self.shown_rows(snapshot);

        self.cursor.index = self.cursor.index.min(self.rows.len().saturating_sub(1));
        selected.is_some_and(|identity| self.select(&identity, &snapshot.outline))
    }

    fn attention_in(&self, node: &TreeNode, snapshot: &Snapshot) -> usize {
        let children = node.children.iter();
        let below: usize = children
            .map(|child| self.attention_in(child, snapshot))
            .sum();
        below + usize::from(self.needs_attention(&node.row, snapshot))
    }

    /// Whether the row itself needs the user, whatever the rows under it do.
    fn needs_attention(&self, row: &Row, snapshot: &Snapshot) -> bool {
        let outline = &snapshot.outline;
        if let Some(server) = row.server(outline) {
            return snapshot.needs_attention(server)
                || snapshot.has_orphans(server)
                || snapshot.tool_changes(server).is_some();
        }
        if row.is_project_file() {
            return true;
        }
        if row.is_heading() || row.skill(outline).is_some() || row.is_switched_off(outline) {
            return false;
        }

        let state = row.agent_item(outline).map(|item| &item.state);
        matches!(state, Some(ItemState::NotLoaded(_)))
            || self.first_own_error(row, outline).is_some()
    }
}
