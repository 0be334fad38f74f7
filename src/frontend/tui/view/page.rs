//! Lays text out by display width. All outside text reaches the screen through here, and is made harmless on the way.

use std::borrow::Cow;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use tui_input::Input;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::theme;
use crate::base::text;
use crate::frontend::tui::model::cursor::Cursor;

/// More than fills any pane. A description may be megabytes long, and is laid out for each frame.
const MAX_PARAGRAPH_BYTES: usize = 16 * 1024;
const LABEL_WIDTH: usize = 10;

pub fn span(text: &str, style: Style) -> Span<'static> {
    Span::styled(text::line(&text::clip(text, 1024)).into_owned(), style)
}

/// At most `width` columns of a line, ending in an ellipsis when cut.
pub fn fit(text: &str, width: usize) -> String {
    let text = text::clip(text, 16 * width + 16);
    let text = text::line(&text);
    if text.width() <= width {
        return text.into_owned();
    }
    if width == 0 {
        String::new()
    } else {
        format!("{}…", &text[..prefix_length(&text, width - 1)])
    }
}

/// Exactly `width` columns.
pub fn cell(text: &str, width: usize, style: Style) -> Span<'static> {
    let fitted = fit(text, width);
    Span::styled(
        format!(
            "{fitted}{}",
            " ".repeat(width.saturating_sub(fitted.width()))
        ),
        style,
    )
}

/// How many bytes of `text` fit in `width` columns.
fn prefix_length(text: &str, width: usize) -> usize {
    let mut used = 0;
    let mut graphemes = text.grapheme_indices(true);
    let overflowing = graphemes.find(|(_, grapheme)| {
        used += grapheme.width();
        used > width
    });
    overflowing.map_or(text.len(), |(at, _)| at)
}

/// Breaks at spaces where it can, and keeps line breaks and indentation.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for mut rest in text::block(text).trim_end().split('\n').map(str::trim_end) {
        loop {
            let fits = prefix_length(rest, width).max(rest.ceil_char_boundary(1));
            if fits >= rest.len() {
                break lines.push(rest.to_owned());
            }
            let space = rest[..rest.ceil_char_boundary(fits + 1)]
                .rfind(' ')
                .filter(|at| !rest[..*at].trim().is_empty());
            // A word that must be broken anyway may as well start on this line.
            let is_movable = |at: &usize| {
                rest[at + 1..]
                    .split(' ')
                    .next()
                    .is_some_and(|word| text::clip(word, 4 * width + 8).width() <= width)
            };
            let (line, after) = rest.split_at(space.filter(is_movable).unwrap_or(fits));
            lines.push(line.to_owned());
            rest = after.trim_start_matches(' ');
        }
    }
    lines
}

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

    /// Text that starts after `lead`, and stays clear of it on later lines.
    pub fn hanging(&mut self, lead: Span<'static>, text: &str, style: Style) {
        let indent = Span::raw(" ".repeat(lead.width()));
        let lines = wrap(
            &text::clip(text, MAX_PARAGRAPH_BYTES),
            self.width.saturating_sub(lead.width()),
        );
        let leads = std::iter::once(lead).chain(std::iter::repeat(indent));
        self.lines.extend(
            leads
                .zip(lines)
                .map(|(lead, line)| Line::from(vec![lead, Span::styled(line, style)])),
        );
    }

    pub fn indented(&mut self, text: &str, style: Style) {
        self.hanging(Span::raw("  "), text, style);
    }

    /// A labelled value; nothing when the value is empty.
    pub fn field(&mut self, label: &str, value: &str) {
        if !value.is_empty() {
            self.hanging(cell(label, LABEL_WIDTH, theme::FAINT), value, theme::PLAIN);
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
    area.rows()
        .zip(lines)
        .for_each(|(row, line)| frame.render_widget(line, row));
}

/// Marks on the frame to the right of `area` show that there is more above or below.
pub fn draw_scrolled(frame: &mut Frame<'_>, area: Rect, lines: &[Line<'_>], cursor: &mut Cursor) {
    let window = cursor.text_window(area, lines.len());
    for (is_more, y, mark) in [
        (window.start > 0, area.y, "▲"),
        (
            window.end < lines.len(),
            area.bottom().saturating_sub(1),
            "▼",
        ),
    ] {
        if let Some(cell) = frame
            .buffer_mut()
            .cell_mut((area.right() + 1, y))
            .filter(|_| is_more)
        {
            cell.set_symbol(mark);
        }
    }
    draw_lines(frame, area, &lines[window]);
}

pub fn draw_note(frame: &mut Frame<'_>, area: Rect, note: &str) {
    let mut page = Page::new(area.width);
    page.paragraph(note, theme::FAINT);
    page.draw(frame, area);
}

/// Draws the rows that are in view. `row` gets an index, and fills the width less the marker's column.
pub fn draw_list(
    frame: &mut Frame<'_>,
    area: Rect,
    cursor: &mut Cursor,
    length: usize,
    is_focused: bool,
    row: impl Fn(usize) -> Vec<Span<'static>>,
) {
    for (line_area, index) in area.rows().zip(cursor.list_window(area, length)) {
        let is_selected = index == cursor.index;
        let mut spans = row(index);
        spans.insert(
            0,
            Span::styled(if is_selected { ">" } else { " " }, theme::KEY),
        );
        if is_selected && is_focused {
            spans
                .iter_mut()
                .for_each(|span| span.style = theme::SELECTED);
            frame.buffer_mut().set_style(line_area, theme::SELECTED);
        }
        frame.render_widget(Line::from(spans), line_area);
    }
}

/// One line of input, scrolled to its cursor. With the focus, the terminal's cursor stands in it.
pub fn draw_input(
    frame: &mut Frame<'_>,
    area: Rect,
    input: &Input,
    is_masked: bool,
    is_focused: bool,
) {
    let show = |c: char| {
        if is_masked {
            '•'
        } else if c == '\n' {
            '↵'
        } else if text::is_unprintable(c) {
            ' '
        } else {
            c
        }
    };
    let shown: String = input.value().chars().map(show).collect();
    let at = shown
        .char_indices()
        .nth(input.cursor())
        .map_or(shown.len(), |(at, _)| at);
    let room = usize::from(area.width.saturating_sub(1));
    let mut used = 0;
    let mut before = shown[..at]
        .grapheme_indices(true)
        .rev()
        .take_while(|(_, grapheme)| {
            used += grapheme.width();
            used <= room
        });
    let start = if is_focused {
        before.by_ref().last().map_or(at, |(start, _)| start)
    } else {
        0
    };
    let visible: Cow<'_, str> = if is_focused {
        shown[start..].into()
    } else {
        fit(&shown, area.width.into()).into()
    };
    frame.render_widget(Span::raw(visible), area);
    if is_focused && !area.is_empty() {
        frame.set_cursor_position((area.x + shown[start..at].width() as u16, area.y));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn wrapping_keeps_every_letter_within_the_width(text in "[ab 日🙂\n]{0,60}", width in 2..20_usize) {
            let lines = wrap(&text, width);
            prop_assert!(lines.iter().all(|line| line.width() <= width));
            prop_assert_eq!(lines.concat().replace(' ', ""), text.replace([' ', '\n'], ""));
            prop_assert_eq!(cell(&text, width, theme::PLAIN).width(), width);
        }
    }
}
