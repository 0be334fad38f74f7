//! Cuts, pads and wraps text by its display width.
//!
//! Outside text reaches the screen through here, and loses its control characters on the way.

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::base::text;

const MAX_SPAN_BYTES: usize = 1024;

/// Any text, made safe to draw on one line.
pub fn span(text: &str, style: Style) -> Span<'static> {
    let clipped = text::clip(text, MAX_SPAN_BYTES);
    Span::styled(text::line(&clipped).into_owned(), style)
}

/// At most `width` columns of a line, ending in an ellipsis when cut.
pub fn fit(text: &str, width: usize) -> String {
    // Clipped first, so that a huge text is not measured in full.
    let clipped = text::clip(text, 16 * width + 16);
    let line = text::line(&clipped);
    if line.width() <= width {
        return line.into_owned();
    }
    if width == 0 {
        return String::new();
    }

    let end = fitting_bytes(&line, width - 1);
    format!("{}…", &line[..end])
}

/// At most `width` columns of a name, cut in its middle, since names differ at either end.
pub fn fit_ends(name: &str, width: usize) -> String {
    let line = text::line(name);
    if line.width() <= width || width < 2 {
        return fit(&line, width);
    }

    let head = &line[..fitting_bytes(&line, (width - 1) / 2)];
    let mut room = width - 1 - head.width();

    let mut tail_start = line.len();
    for (index, grapheme) in line.grapheme_indices(true).rev() {
        let Some(left) = room.checked_sub(grapheme.width()) else {
            break;
        };
        room = left;
        tail_start = index;
    }
    format!("{head}…{}", &line[tail_start..])
}

/// A table cell of exactly `width` columns.
pub fn cell(text: &str, width: usize, style: Style) -> Span<'static> {
    let fitted = fit(text, width);
    let padding = " ".repeat(width.saturating_sub(fitted.width()));
    Span::styled(fitted + &padding, style)
}

/// Breaks at spaces where it can, and keeps line breaks and indentation.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let text = text::block(text);
    let mut lines = Vec::new();

    for unwrapped in text.trim_end().split('\n') {
        let mut rest = unwrapped.trim_end();
        while let Some(index) = find_break(rest, width) {
            lines.push(rest[..index].to_owned());
            rest = rest[index..].trim_start_matches(' ');
        }
        lines.push(rest.to_owned());
    }
    lines
}

/// The byte at which to break `line`, or `None` when all of it fits.
fn find_break(line: &str, width: usize) -> Option<usize> {
    // At least one character, so that wrapping ends at any width.
    let edge = fitting_bytes(line, width).max(line.ceil_char_boundary(1));
    if edge >= line.len() {
        return None;
    }

    // A space just past the edge is also a place to break.
    let searched = &line[..line.ceil_char_boundary(edge + 1)];
    let Some(space) = searched.rfind(' ') else {
        return Some(edge);
    };

    let is_indentation = line[..space].trim().is_empty();
    // A word that must be broken anyway may as well start on this line.
    if is_indentation || !first_word_fits(&line[space + 1..], width) {
        return Some(edge);
    }
    Some(space)
}

fn first_word_fits(text: &str, width: usize) -> bool {
    let word = text.split(' ').next().unwrap_or_default();
    text::clip(word, 4 * width + 8).width() <= width
}

/// How many bytes of `text` fit in `width` columns.
fn fitting_bytes(text: &str, width: usize) -> usize {
    let mut used = 0;
    for (index, grapheme) in text.grapheme_indices(true) {
        used += grapheme.width();
        if used > width {
            return index;
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn wrapping_keeps_every_letter_within_the_width(
            text in "[ab 日🙂\n]{0,60}",
            width in 2..20_usize,
        ) {
            let lines = wrap(&text, width);
            prop_assert!(lines.iter().all(|line| line.width() <= width));

            let letters = text.replace([' ', '\n'], "");
            prop_assert_eq!(lines.concat().replace(' ', ""), letters);

            prop_assert_eq!(cell(&text, width, Style::new()).width(), width);
            prop_assert!(fit_ends(&text, width).width() <= width);
        }
    }
}
