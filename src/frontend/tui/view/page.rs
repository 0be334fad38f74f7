//! Builds and draws a page: paragraphs, headings and labelled values, wrapped to one width.

use std::iter;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::spans::{cell, wrap};
use super::theme;
use crate::base::text;
use crate::frontend::tui::model::cursor::Cursor;

/// More than fills any pane. A description may be megabytes long, and is laid out for each frame.
const MAX_PARAGRAPH_BYTES: usize = 16 * 1024;

const LABEL_WIDTH: usize = 10;

pub struct Page {
    pub width: usize,
    pub lines: Vec<Line<'static>>,
}

impl Page {
    pub fn new(width: u16) -> Self {
        Self {
            width: width.into(),
            lines: Vec::new(),
        }
    }

    /// A blank line, unless the page is empty or already ends in one.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|last| last.width() > 0) {
            self.lines.push(Line::default());
        }
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.paragraph(text, theme::STRONG);
    }

    pub fn paragraph(&mut self, text: &str, style: Style) {
        self.hanging(Span::default(), text, style);
    }

    /// A paragraph with a hanging indent: it starts after `prefix`, and later lines align with it.
    pub fn hanging(&mut self, prefix: Span<'static>, text: &str, style: Style) {
        let text = text::clip(text, MAX_PARAGRAPH_BYTES);
        let lines = wrap(&text, self.width.saturating_sub(prefix.width()));

        let indent = Span::raw(" ".repeat(prefix.width()));
        let prefixes = iter::once(prefix).chain(iter::repeat(indent));
        for (line, prefix) in lines.into_iter().zip(prefixes) {
            let spans = vec![prefix, Span::styled(line, style)];
            self.lines.push(Line::from(spans));
        }
    }

    pub fn indented(&mut self, text: &str, style: Style) {
        self.hanging(Span::raw("  "), text, style);
    }

    /// A labelled value; nothing when the value is empty.
    pub fn field(&mut self, label: &str, value: &str) {
        self.styled_field(label, value, theme::PLAIN);
    }

    pub fn styled_field(&mut self, label: &str, value: &str, style: Style) {
        if !value.is_empty() {
            let label = cell(label, LABEL_WIDTH, theme::FAINT);
            self.hanging(label, value, style);
        }
    }

    pub fn draw(&self, frame: &mut Frame<'_>, area: Rect) {
        draw_lines(frame, area, &self.lines);
    }

    pub fn draw_scrolled(&self, frame: &mut Frame<'_>, area: Rect, cursor: &mut Cursor) {
        draw_scrolled(frame, area, &self.lines, cursor);
    }
}

pub fn draw_lines(frame: &mut Frame<'_>, area: Rect, lines: &[Line<'_>]) {
    for (row, line) in area.rows().zip(lines) {
        frame.render_widget(line, row);
    }
}

/// Arrows on the border to the right of `area` show that there is more above or below.
pub fn draw_scrolled(frame: &mut Frame<'_>, area: Rect, lines: &[Line<'_>], cursor: &mut Cursor) {
    let visible = cursor.text_window(area, lines.len());

    // A column of padding lies between the text and the border.
    let border_x = area.right() + 1;
    if visible.start > 0 {
        draw_arrow(frame, Position::new(border_x, area.y), "▲");
    }
    if visible.end < lines.len() {
        let last_row = area.bottom().saturating_sub(1);
        draw_arrow(frame, Position::new(border_x, last_row), "▼");
    }

    draw_lines(frame, area, &lines[visible]);
}

fn draw_arrow(frame: &mut Frame<'_>, position: Position, arrow: &str) {
    if let Some(cell) = frame.buffer_mut().cell_mut(position) {
        cell.set_symbol(arrow);
    }
}

/// A faint paragraph, such as the reason why a pane is empty.
pub fn draw_note(frame: &mut Frame<'_>, area: Rect, note: &str) {
    let mut page = Page::new(area.width);
    page.paragraph(note, theme::FAINT);
    page.draw(frame, area);
}
