//! Moving through the tree, the tabs and what a tab shows.

use super::ActionResult;
use crate::frontend::tui::keys::{Arrangement, Motion};
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::model::details::{Log, LogAnchor, Tab};
use crate::frontend::tui::model::{App, Focus};

impl App {
    pub(super) fn move_in_tree(&mut self, motion: Motion) {
        self.tree.cursor.go(motion, self.tree.rows.len());
    }

    /// The keys that arrange the tree, or mark its rows. From the details they lead back to it.
    pub(super) fn arrange_tree(&mut self, arrangement: Arrangement) -> ActionResult {
        self.focus = Focus::Tree;
        let snapshot = &self.snapshot;
        let tree = &mut self.tree;

        match arrangement {
            Arrangement::FoldAll => tree.fold_all(snapshot),
            Arrangement::UnfoldAll => tree.unfold_all(snapshot),
            Arrangement::NextGroup => tree.select_next_group(),
            Arrangement::PreviousGroup => tree.select_previous_group(),
            Arrangement::Sort => tree.sort_next_way(snapshot),
            Arrangement::Mark => tree.toggle_mark(&snapshot.outline)?,
            Arrangement::MarkAll => tree.toggle_all_marks(&snapshot.outline)?,
        }
        Ok(())
    }

    pub(super) fn open_details(&mut self) {
        // In a narrow window nothing shows which tab was left open.
        if self.areas.details.is_empty() {
            self.show_tab(Tab::Overview);
        }
        self.focus = Focus::Details;
    }

    /// Goes `step` tabs to the right, and wraps around at either end.
    pub(super) fn step_tabs(&mut self, step: isize) {
        let count = Tab::ALL.len() as isize;
        let index = (self.details.tab as isize + step).rem_euclid(count);
        self.show_tab(Tab::ALL[index as usize]);

        // While both panes are in view, the tree keeps the focus.
        if self.areas.details.is_empty() {
            self.focus = Focus::Details;
        }
    }

    pub(super) fn focus_tab(&mut self, tab: Tab) {
        self.show_tab(tab);
        self.focus = Focus::Details;
    }

    pub(super) fn show_tab(&mut self, tab: Tab) {
        if self.details.tab != tab {
            self.details.tab = tab;
            self.reset_details_position();
        }
    }

    /// Forgets the details pane's selection, scrolling and search.
    pub(super) fn reset_details_position(&mut self) {
        self.details.cursor = Cursor::default();
        self.details.log = Log::default();
    }

    pub(super) fn move_in_details(&mut self, motion: Motion) {
        let length = match self.details.tab {
            Tab::Overview => return self.details.cursor.scroll(motion),
            Tab::Log => return self.scroll_log(motion),
            Tab::Tools => self.tools().len(),
            Tab::Problems => self.problems().len(),
            Tab::Browse => self.readables().len(),
            Tab::Traffic => self.details.matching().len(),
        };
        self.details.cursor.go(motion, length);
    }

    fn scroll_log(&mut self, motion: Motion) {
        let page = self.details.cursor.area.height as isize - 1;
        let log = &mut self.details.log;

        match motion {
            Motion::Up => log.pending_scroll += 1,
            Motion::Down => log.pending_scroll -= 1,
            Motion::PageUp => log.pending_scroll += page,
            Motion::PageDown => log.pending_scroll -= page,
            Motion::First => {
                log.anchor = Some(LogAnchor::at_end_of(0));
                log.pending_scroll = 0;
            }
            Motion::Last => {
                log.anchor = None;
                log.pending_scroll = 0;
            }
        }
    }
}
