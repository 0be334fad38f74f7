//! Folds and unfolds one row, or a whole level.

use std::collections::HashMap;

use super::{Identity, Row, ShownRow, Tree, TreeLevel, node};
use crate::model::outline::Outline;
use crate::model::snapshot::Snapshot;

/// How much shows of what is under a row.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Fold {
    Closed,

    /// All but a plugin's skills, which would drown the list.
    #[default]
    Open,

    WithSkills,
}

#[derive(Default)]
pub struct Folds {
    lasting: HashMap<Identity, Fold>,

    /// A filter starts with all of its matches in view, and leaves the other folds as they were.
    pub while_narrowed: HashMap<Identity, Fold>,
}

impl Tree {
    pub(super) fn fold_of(&self, row: &Row, outline: &Outline) -> Fold {
        let folds = if self.is_narrowed() {
            &self.folds.while_narrowed
        } else {
            &self.folds.lasting
        };
        let fold = folds.get(&row.identity(outline));
        fold.copied().unwrap_or_default()
    }

    fn folds_in_force(&mut self) -> &mut HashMap<Identity, Fold> {
        if self.is_narrowed() {
            &mut self.folds.while_narrowed
        } else {
            &mut self.folds.lasting
        }
    }

    /// Folds the selected row, or if nothing shows under it, the row that it is under.
    pub fn fold(&mut self, snapshot: &Snapshot) {
        let selected = self.cursor.index;
        if !self.shows_rows_under(selected) {
            let Some(parent) = self.parent_of(selected) else {
                return;
            };
            self.cursor.index = parent;
        }
        self.set_fold(Fold::Closed, snapshot);
    }

    /// Shows more under the selected row: a plugin's servers first, and then its skills.
    pub fn unfold(&mut self, snapshot: &Snapshot) {
        let is_closed = |shown: &ShownRow| shown.fold == Fold::Closed;
        if self.rows.get(self.cursor.index).is_some_and(is_closed) {
            self.set_fold(Fold::Open, snapshot);
            if self.shows_rows_under(self.cursor.index) {
                return;
            }
        }
        self.set_fold(Fold::WithSkills, snapshot);
    }

    fn set_fold(&mut self, fold: Fold, snapshot: &Snapshot) {
        let Some(row) = self.selected() else {
            return;
        };

        let identity = row.identity(&snapshot.outline);
        self.folds_in_force().insert(identity.clone(), fold);
        self.show_rows(Some(identity), snapshot);
    }

    /// Folds every plugin, or once they are folded, every heading.
    pub fn fold_all(&mut self, snapshot: &Snapshot) {
        let shows_parts = self.rows.iter().any(|shown| shown.level == TreeLevel::Part);

        let mut closed = Vec::new();
        for node in node::walk(&self.roots) {
            if !node.children.is_empty() && node.row.is_heading() != shows_parts {
                closed.push((node.row.identity(&snapshot.outline), Fold::Closed));
            }
        }
        self.folds_in_force().extend(closed);
        self.show_rows(self.last_selected.clone(), snapshot);
    }

    /// Unfolds every heading, or once they are open, every plugin.
    pub fn unfold_all(&mut self, snapshot: &Snapshot) {
        let mut rows = self.rows.iter();
        let has_closed_heading = rows.any(|shown| shown.row.is_heading() && shown.hides_rows);

        self.folds_in_force().retain(|row, fold| {
            let is_heading = matches!(row, Identity::Workspace | Identity::Agent(_));
            *fold != Fold::Closed || (has_closed_heading && !is_heading)
        });
        self.show_rows(self.last_selected.clone(), snapshot);
    }
}
