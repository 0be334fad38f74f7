//! Cuts areas of the screen into smaller ones. No result reaches outside the area it came from.

use ratatui::layout::{Margin, Rect};

/// The narrowest window in which two panes stand side by side.
pub const TWO_PANES_MIN_WIDTH: u16 = 100;

/// `area` less a column on each side.
pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// The first `count` rows of `area`, and the rest.
pub fn split_top(area: Rect, count: usize) -> [Rect; 2] {
    [take_rows(area, count), skip_rows(area, count)]
}

/// All but the last `count` rows of `area`, and those rows.
pub fn split_bottom(area: Rect, count: usize) -> [Rect; 2] {
    split_top(area, usize::from(area.height).saturating_sub(count))
}

/// The first `count` rows of `area`.
pub fn take_rows(area: Rect, count: usize) -> Rect {
    let height = at_most(count, area.height);
    Rect { height, ..area }
}

/// `area` without its first `count` rows.
pub fn skip_rows(area: Rect, count: usize) -> Rect {
    let skipped = at_most(count, area.height);
    Rect {
        y: area.y + skipped,
        height: area.height - skipped,
        ..area
    }
}

/// The first `count` columns of `area`.
pub fn take_columns(area: Rect, count: usize) -> Rect {
    let width = at_most(count, area.width);
    Rect { width, ..area }
}

/// `area` without its first `count` columns.
pub fn skip_columns(area: Rect, count: usize) -> Rect {
    let skipped = at_most(count, area.width);
    Rect {
        x: area.x + skipped,
        width: area.width - skipped,
        ..area
    }
}

fn at_most(count: usize, limit: u16) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX).min(limit)
}
