//! Clicks and the wheel.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use crate::frontend::tui::keys::{Action, Motion};
use crate::frontend::tui::model::dialog::Dialog;
use crate::frontend::tui::model::{App, Focus};

const WHEEL_LINES: usize = 3;

impl App {
    pub(super) fn on_mouse(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::ScrollUp => self.on_wheel(Motion::Up, position),
            MouseEventKind::ScrollDown => self.on_wheel(Motion::Down, position),
            MouseEventKind::Down(MouseButton::Left) => self.on_click(position),
            _ => {}
        }
    }

    fn on_wheel(&mut self, motion: Motion, position: Position) {
        if let Some(Dialog::Form(_)) = self.dialogs.last() {
            return;
        }

        let are_panes_covered =
            !self.dialogs.is_empty() || self.search.is_some() || self.usage.is_some();
        if are_panes_covered {
            for _ in 0..WHEEL_LINES {
                self.act(Action::Move(motion));
            }
        } else if self.areas.tree.contains(position) {
            self.move_in_tree(motion);
        } else {
            for _ in 0..WHEEL_LINES {
                self.move_in_details(motion);
            }
        }
    }

    fn on_click(&mut self, position: Position) {
        if let Some(dialog) = self.dialogs.last_mut() {
            if let Dialog::Install(dialog) = dialog {
                dialog.cursor.click(position);
            }
        } else if let Some(search) = &mut self.search {
            search.cursor.click(position);
        } else if let Some(usage) = &mut self.usage {
            usage.cursor.click(position);
        } else if self.areas.tree.contains(position) {
            self.click_in_tree(position);
        } else if self.areas.details.contains(position) && self.tree.selected().is_some() {
            self.click_in_details(position);
        }
    }

    fn click_in_tree(&mut self, position: Position) {
        self.focus = Focus::Tree;
        self.details.log.is_typing = false;

        let was_selected = self.tree.cursor.index;
        if !self.tree.cursor.click(position) {
            return;
        }

        // A click on the fold marker, or a second one on a heading, folds or unfolds.
        let clicked = self.tree.cursor.index;
        let Some(shown) = self.tree.rows.get(clicked) else {
            return;
        };
        let is_on_marker = position.x == self.tree.cursor.area.x + 1;
        let is_second_click = shown.row.is_heading() && clicked == was_selected;
        if !is_on_marker && !is_second_click {
            return;
        }

        if shown.hides_rows {
            self.tree.unfold(&self.snapshot);
        } else if self.tree.shows_rows_under(clicked) {
            self.tree.fold(&self.snapshot);
        }
    }

    fn click_in_details(&mut self, position: Position) {
        self.focus = Focus::Details;
        self.tree.is_typing = false;

        let mut tabs = self.areas.tabs.iter();
        if let Some(clicked) = tabs.find(|tab| tab.area.contains(position)) {
            self.show_tab(clicked.tab);
        } else {
            self.details.cursor.click(position);
        }
    }
}
