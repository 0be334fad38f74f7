//! A position in a list or a text, and the part of it that is in view.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use crate::frontend::tui::keys::Motion;

#[derive(Default)]
pub struct Cursor {
    /// In a list, the selected item. In a text, the first line in view.
    pub index: usize,

    /// The first item of a list that is in view.
    pub offset: usize,

    /// Where the list or text was last drawn.
    pub area: Rect,

    /// How many items the list had then. A text has none to click on.
    item_count: usize,
}

impl Cursor {
    /// Moves through a list of `length` items.
    pub fn go(&mut self, motion: Motion, length: usize) {
        let page = usize::from(self.area.height).saturating_sub(1).max(1);
        let index = match motion {
            Motion::Up => self.index.saturating_sub(1),
            Motion::Down => self.index.saturating_add(1),
            Motion::PageUp => self.index.saturating_sub(page),
            Motion::PageDown => self.index.saturating_add(page),
            Motion::First => 0,
            Motion::Last => usize::MAX,
        };
        self.index = index.min(length.saturating_sub(1));
    }

    /// Moves through a text, whose length is known only once it is laid out.
    pub fn scroll(&mut self, motion: Motion) {
        self.go(motion, usize::MAX);
    }

    /// The items of a list to draw in `area`, with the selected one among them.
    pub fn list_window(&mut self, area: Rect, length: usize) -> Range<usize> {
        self.area = area;
        self.item_count = length;
        self.index = self.index.min(length.saturating_sub(1));

        // Scroll just far enough to show the selection, and never past the end of the list.
        let height = usize::from(area.height).max(1);
        let min_offset = (self.index + 1).saturating_sub(height);
        let max_offset = length.saturating_sub(height);
        self.offset = self.offset.clamp(min_offset, self.index).min(max_offset);

        let end = length.min(self.offset + usize::from(area.height));
        self.offset..end
    }

    /// The lines of a text to draw in `area`.
    pub fn text_window(&mut self, area: Rect, length: usize) -> Range<usize> {
        self.area = area;
        self.item_count = 0;

        let height = usize::from(area.height);
        self.index = self.index.min(length.saturating_sub(height));

        let end = length.min(self.index + height);
        self.index..end
    }

    /// Selects the list item under the mouse. Returns whether there is one.
    pub fn click(&mut self, position: Position) -> bool {
        let row = position.y.saturating_sub(self.area.y);
        let index = self.offset + usize::from(row);

        let is_on_item = self.area.contains(position) && index < self.item_count;
        if is_on_item {
            self.index = index;
        }
        is_on_item
    }
}
