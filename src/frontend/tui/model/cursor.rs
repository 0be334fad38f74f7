//! A place in a list or a text, and the part of it that is in view.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use crate::frontend::tui::keys::Motion;

#[derive(Default)]
pub struct Cursor {
    pub index: usize,
    /// The first item in view.
    pub offset: usize,
    /// Where the list was last drawn, and how long it was.
    pub area: Rect,
    length: usize,
}

impl Cursor {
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
        let height = usize::from(area.height).max(1);
        (self.area, self.length, self.index) =
            (area, length, self.index.min(length.saturating_sub(1)));
        self.offset = self
            .offset
            .clamp((self.index + 1).saturating_sub(height), self.index)
            .min(length.saturating_sub(height));
        self.offset..length.min(self.offset + usize::from(area.height))
    }

    /// The lines of a text to draw in `area`; here the index is the first of them.
    pub fn text_window(&mut self, area: Rect, length: usize) -> Range<usize> {
        (self.area, self.length, self.index) = (
            area,
            0,
            self.index.min(length.saturating_sub(area.height.into())),
        );
        self.index..length.min(self.index + usize::from(area.height))
    }

    /// Selects the list item under the mouse, if there is one.
    pub fn click(&mut self, at: Position) -> bool {
        let index = self.offset + usize::from(at.y.saturating_sub(self.area.y));
        let is_on_item = self.area.contains(at) && index < self.length;
        if is_on_item {
            self.index = index;
        }
        is_on_item
    }
}
