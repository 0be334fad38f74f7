//! `/`, `!` and `T`: narrowing the tree, and searching the log, the traffic or the catalog.

use super::ActionResult;
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::details::Tab;
use crate::frontend::tui::model::search::Search;
use crate::frontend::tui::model::{App, Focus};

impl App {
    /// Searches what has the focus. A tab without a search of its own filters the tree.
    pub(super) fn start_search(&mut self) {
        match self.focused_tab() {
            Some(Tab::Tools) => self.open_catalog(),
            Some(Tab::Log | Tab::Traffic) => self.details.log.is_typing = true,
            _ => {
                self.focus = Focus::Tree;
                self.tree.is_typing = true;
            }
        }
    }

    /// While a filter is being typed, the arrows move in what it filters. Any other action ends
    /// the typing.
    pub(super) fn act_in_filter(&mut self, action: Action) {
        match action {
            Action::Move(motion) if self.tree.is_typing => self.move_in_tree(motion),
            Action::Move(motion) => self.move_in_details(motion),
            Action::Back => {
                self.clear_typed_filter();
                self.stop_typing_filter();
            }
            _ => self.stop_typing_filter(),
        }
    }

    fn clear_typed_filter(&mut self) {
        if self.tree.is_typing {
            self.tree.filter.reset();
            self.tree.refilter(&self.snapshot);
        } else {
            self.details.end_search();
        }
    }

    fn stop_typing_filter(&mut self) {
        self.tree.is_typing = false;
        self.details.log.is_typing = false;
    }

    pub(super) fn toggle_problems_only(&mut self) {
        self.focus = Focus::Tree;
        self.tree.shows_problems_only = !self.tree.shows_problems_only;
        self.tree.refilter(&self.snapshot);
    }

    pub(super) fn show_all_rows(&mut self) {
        self.tree.filter.reset();
        self.tree.shows_problems_only = false;
        self.tree.refilter(&self.snapshot);
    }

    pub(super) fn open_catalog(&mut self) {
        self.search = Some(Search::new(&self.snapshot.catalog));
    }

    pub(super) fn act_in_catalog(&mut self, action: Action) -> ActionResult {
        let Some(search) = &mut self.search else {
            return Ok(());
        };

        match action {
            Action::Move(motion) => search.cursor.go(motion, search.matches.len()),
            Action::OtherPane | Action::Filter => search.is_typing = !search.is_typing,
            Action::Back | Action::Left | Action::Catalog => self.search = None,
            Action::Enter
            | Action::Right
            | Action::Toggle
            | Action::ToggleInProject
            | Action::Copy => {
                self.act_on_tool(action)?;
            }
            _ => return Err("That key is for the tree; esc goes back to it.".to_owned()),
        }
        Ok(())
    }
}
