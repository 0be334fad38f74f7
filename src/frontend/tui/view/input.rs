//! One line of text input.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use tui_input::Input;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::spans::fit;
use crate::base::text;

/// With the focus, the text is scrolled to its cursor, and the terminal's cursor stands there.
pub fn draw_input(
    frame: &mut Frame<'_>,
    area: Rect,
    input: &Input,
    is_masked: bool,
    is_focused: bool,
) {
    let characters = input.value().chars();
    let shown: String = if is_masked {
        characters.map(|_| '•').collect()
    } else {
        characters.map(printable).collect()
    };

    if is_focused {
        draw_with_cursor(frame, area, &shown, input.cursor());
    } else {
        let fitted = fit(&shown, area.width.into());
        frame.render_widget(Span::raw(fitted), area);
    }
}

/// One character for one, so that the input's cursor position still holds.
fn printable(character: char) -> char {
    if character == '\n' {
        '↵'
    } else if text::is_unprintable(character) {
        ' '
    } else {
        character
    }
}

fn draw_with_cursor(frame: &mut Frame<'_>, area: Rect, text: &str, cursor_in_chars: usize) {
    let cursor = match text.char_indices().nth(cursor_in_chars) {
        Some((index, _)) => index,
        None => text.len(),
    };

    // The last column is kept for the cursor.
    let width = usize::from(area.width.saturating_sub(1));
    let start = start_of_fitting_suffix(&text[..cursor], width);
    frame.render_widget(Span::raw(&text[start..]), area);

    if !area.is_empty() {
        let column = text[start..cursor].width() as u16;
        frame.set_cursor_position((area.x + column, area.y));
    }
}

/// The first byte from which the rest of `text` fits in `width` columns.
fn start_of_fitting_suffix(text: &str, width: usize) -> usize {
    let mut used = 0;
    for (index, grapheme) in text.grapheme_indices(true).rev() {
        used += grapheme.width();
        if used > width {
            return index + grapheme.len();
        }
    }
    0
}
