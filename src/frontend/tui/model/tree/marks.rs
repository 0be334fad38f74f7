//! The rows that are marked, for `space` to switch together.

use std::collections::HashSet;
use std::ops::Range;

use super::{Identity, Row, Tree};
use crate::model::outline::Outline;
use crate::model::switch::Switch;

impl Tree {
    /// The switches of the marked rows, shown or not.
    pub fn marked_switches(&self, outline: &Outline) -> Vec<Switch> {
        if self.marked.is_empty() {
            return Vec::new();
        }

        self.all_rows()
            .filter(|row| self.is_marked(row, outline))
            .map(|row| row.switch(outline))
            .collect()
    }

    /// A mark lapses while its row has no switch of its own.
    pub fn is_marked(&self, row: &Row, outline: &Outline) -> bool {
        self.marked.contains(&row.identity(outline)) && row.has_own_switch(outline)
    }

    /// Marks or unmarks what the selected row stands for, and steps to the next that can be.
    pub fn toggle_mark(&mut self, outline: &Outline) -> Result<(), String> {
        let selected = self.cursor.index;
        if self.has_own_switch_at(selected, outline) {
            self.toggle_marks(&[selected], outline)?;
        } else if let Some(plugin) = self.parent_of(selected)
            && self.has_own_switch_at(plugin, outline)
        {
            self.toggle_marks(&[plugin], outline)?;
        } else {
            return self.toggle_outermost(self.under(selected), outline);
        }

        let mut later = selected + 1..self.rows.len();
        let next = later.find(|position| self.has_own_switch_at(*position, outline));
        self.cursor.index = next.unwrap_or(selected);
        Ok(())
    }

    /// Marks or unmarks every row that is shown.
    pub fn toggle_all_marks(&mut self, outline: &Outline) -> Result<(), String> {
        self.toggle_outermost(0..self.rows.len(), outline)
    }

    /// Leaves out a plugin's parts: switched along with it, they would stay off when it came back.
    fn toggle_outermost(&mut self, rows: Range<usize>, outline: &Outline) -> Result<(), String> {
        let has_switch = |position| self.has_own_switch_at(position, outline);
        let is_outermost = |position: &usize| {
            has_switch(*position) && !self.parent_of(*position).is_some_and(has_switch)
        };

        let positions: Vec<usize> = rows.filter(is_outermost).collect();
        self.toggle_marks(&positions, outline)
    }

    /// Marks these rows, or unmarks them if all of them are marked.
    fn toggle_marks(&mut self, positions: &[usize], outline: &Outline) -> Result<(), String> {
        if positions.is_empty() {
            return Err("Only a row with a checkbox can be marked.".to_owned());
        }

        let identity = |position: &usize| self.rows[*position].row.identity(outline);
        let identities: HashSet<Identity> = positions.iter().map(identity).collect();
        if identities.is_subset(&self.marked) {
            self.marked.retain(|row| !identities.contains(row));
        } else {
            self.marked.extend(identities);
        }
        Ok(())
    }

    fn has_own_switch_at(&self, position: usize, outline: &Outline) -> bool {
        let shown = self.rows.get(position);
        shown.is_some_and(|shown| shown.row.has_own_switch(outline))
    }
}
