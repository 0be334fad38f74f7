//! A scrolling list with one selected row.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::theme;
use crate::frontend::tui::model::cursor::Cursor;

pub struct ListView<'a> {
    pub cursor: &'a mut Cursor,
    pub length: usize,
    /// With the focus, the selected row is highlighted as well as marked.
    pub is_focused: bool,
}

impl ListView<'_> {
    /// Draws the rows that are in view.
    ///
    /// `row` makes the row at an index. It may fill the width less one column, for the marker.
    pub fn draw(
        self,
        frame: &mut Frame<'_>,
        area: Rect,
        row: impl Fn(usize) -> Vec<Span<'static>>,
    ) {
        let visible = self.cursor.list_window(area, self.length);

        for (row_area, index) in area.rows().zip(visible) {
            let is_selected = index == self.cursor.index;
            let marker = if is_selected { ">" } else { " " };
            let mut spans = row(index);
            spans.insert(0, Span::styled(marker, theme::KEY));

            if is_selected && self.is_focused {
                for span in &mut spans {
                    span.style = theme::SELECTED;
                }
                frame.buffer_mut().set_style(row_area, theme::SELECTED);
            }
            frame.render_widget(Line::from(spans), row_area);
        }
    }
}
