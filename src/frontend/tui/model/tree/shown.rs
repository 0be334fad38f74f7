//! Lists the rows that are left after folding and filtering.

use super::filter::{FoundBy, SoughtWords};
use super::folds::Fold;
use super::node::TreeNode;
use super::{Row, Tree};
use crate::model::snapshot::Snapshot;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TreeLevel {
    Heading,

    /// A plugin, a file, or an agent's loose server or skill.
    Entry,

    /// A server or a skill under its plugin or file.
    Part,
}

pub struct ShownRow {
    pub row: Row,
    pub level: TreeLevel,
    pub fold: Fold,

    /// Whether unfolding would show more under it.
    pub hides_rows: bool,

    /// How many rows need the user: itself and those under it, shown or not.
    pub attention: usize,

    pub found_by: Option<FoundBy>,
}

/// What a row takes over from the one above it.
struct Inherited<'a> {
    level: TreeLevel,
    words: &'a SoughtWords<'a>,

    /// The diagnostics of a disabled plugin do not count as problems.
    is_switched_off: bool,
}

impl Tree {
    pub(super) fn shown_rows(&self, snapshot: &Snapshot) -> Vec<ShownRow> {
        let query = self.filter.value().to_lowercase();
        let top = Inherited {
            level: self.top_level(),
            words: &SoughtWords::new(&query),
            is_switched_off: false,
        };

        let roots = self.roots.iter();
        roots
            .flat_map(|node| self.rows_of(node, &top, snapshot))
            .collect()
    }

    pub(super) fn top_level(&self) -> TreeLevel {
        match self.roots.first() {
            Some(node) if node.row.is_heading() => TreeLevel::Heading,
            _ => TreeLevel::Entry,
        }
    }

    /// The node's row and those under it, or none if the filters pass none of them.
    fn rows_of(
        &self,
        node: &TreeNode,
        inherited: &Inherited,
        snapshot: &Snapshot,
    ) -> Vec<ShownRow> {
        let row = &node.row;
        let outline = &snapshot.outline;
        let fold = self.fold_of(row, outline);
        let is_switched_off = inherited.is_switched_off || row.is_switched_off(outline);

        let missing = inherited.words.missing_from(row, snapshot);
        let mut found_by = None;
        if !missing.is_empty() {
            found_by = missing.find_behind(row, snapshot, &self.tool_descriptions);
        }
        let is_found = missing.is_empty() || found_by.is_some();
        let passes = is_found && self.passes_problems_only(row, is_switched_off, snapshot);

        // What is under a row that was found comes with it, except for a plugin's many skills.
        let nothing = SoughtWords::default();
        let level = match inherited.level {
            TreeLevel::Heading => TreeLevel::Entry,
            TreeLevel::Entry | TreeLevel::Part => TreeLevel::Part,
        };

        let mut below = Vec::new();
        let mut hides_rows = false;
        for child in &node.children {
            let is_tucked_away = level == TreeLevel::Part
                && fold != Fold::WithSkills
                && matches!(child.row, Row::Skill { .. } | Row::PluginSkill { .. });
            if is_tucked_away && missing.is_empty() {
                hides_rows = !self.shows_problems_only;
                continue;
            }

            let comes_along = is_found && !is_tucked_away;
            let inherited = Inherited {
                level,
                words: if comes_along { &nothing } else { &missing },
                is_switched_off,
            };
            let rows = self.rows_of(child, &inherited, snapshot);
            hides_rows |= is_tucked_away && passes && rows.is_empty();
            below.extend(rows);
        }

        if below.is_empty() && !passes {
            return Vec::new();
        }
        if fold == Fold::Closed {
            hides_rows |= !below.is_empty();
            below.clear();
        }

        let mut rows = vec![ShownRow {
            row: row.clone(),
            level: inherited.level,
            fold,
            hides_rows,
            attention: self.attention_in(node, snapshot),
            found_by,
        }];
        rows.extend(below);
        rows
    }

    fn passes_problems_only(&self, row: &Row, is_switched_off: bool, snapshot: &Snapshot) -> bool {
        if !self.shows_problems_only || self.needs_attention(row, snapshot) {
            return true;
        }

        let mut diagnostics = self.diagnostics(row, &snapshot.outline);
        !row.is_heading() && !is_switched_off && diagnostics.next().is_some()
    }
}
