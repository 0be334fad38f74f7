//! The Log tab.
//!
//! The scroll position is an entry at the bottom edge, not a line number. Only the entries around
//! that edge are wrapped, so that a full log costs no more to draw than a short one.

use std::collections::VecDeque;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::feed;
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::model::details::{Details, Log, LogAnchor};
use crate::frontend::tui::view::page::{self, Page};
use crate::frontend::tui::view::spans::span;
use crate::frontend::tui::view::theme;
use crate::model::journal::{EntryKind, JournalEntry};

pub fn footer(details: &Details) -> String {
    if details.entries.is_empty() {
        return String::new();
    }

    let log = &details.log;
    let is_following = log.anchor.is_none() && log.pending_scroll <= 0;
    let state = if is_following { "following" } else { "paused" };

    let query = log.query.value();
    if query.is_empty() {
        return state.to_owned();
    }

    let matching = details.matching().len();
    let total = text::count(details.entries.len(), "line");
    format!("/{query}: {matching} of {total} · {state}")
}

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &mut App, cursor: &mut Cursor) {
    // The log scrolls by its anchor. The cursor only records the area, for the size of a page.
    cursor.text_window(area, 0);

    let entries = app.details.matching();
    let query = app.details.log.query.value().to_ascii_lowercase();
    if entries.is_empty() {
        let note = if query.is_empty() {
            feed::empty_note(app, "a log")
        } else {
            "No line matches.".to_owned()
        };
        page::draw_note(frame, area, &note);
        return;
    }

    let layout = LogLayout {
        entries: &entries,
        query: &query,
        area,
    };
    let mut edge = layout.requested_edge(&app.details.log);
    let mut lines = layout.fill_window(&mut edge);

    let hidden_lines = edge.hidden_lines.max(0) as usize;
    let end = lines.len() - hidden_lines;
    let start = end.saturating_sub(area.height.into());
    page::draw_lines(frame, area, &lines.make_contiguous()[start..end]);

    let is_at_end = edge.entry == layout.last_entry() && hidden_lines == 0;
    app.details.log.anchor = if is_at_end {
        None
    } else {
        Some(LogAnchor {
            entry: entries[edge.entry].number,
            hidden_lines,
        })
    };
    app.details.log.pending_scroll = 0;
}

/// Where the bottom of the window cuts the log.
struct BottomEdge {
    /// The index of the lowest entry in view.
    entry: usize,
    /// How many of its lines are below the edge. Negative while the edge lies past its last line.
    hidden_lines: isize,
}

struct LogLayout<'a> {
    /// Never empty.
    entries: &'a [&'a JournalEntry],
    /// In ASCII lowercase.
    query: &'a str,
    area: Rect,
}

impl LogLayout<'_> {
    fn last_entry(&self) -> usize {
        self.entries.len() - 1
    }

    /// The edge of the last frame, moved by the keys that were pressed since.
    fn requested_edge(&self, log: &Log) -> BottomEdge {
        let mut edge = BottomEdge {
            entry: self.last_entry(),
            hidden_lines: log.pending_scroll,
        };
        if let Some(anchor) = log.anchor {
            let index = self
                .entries
                .partition_point(|entry| entry.number < anchor.entry);
            edge.entry = index.min(self.last_entry());
            edge.hidden_lines += anchor.hidden_lines as isize;
        }

        // Move up past the entries that are wholly below the edge.
        while edge.entry > 0 {
            let height = self.wrap_entry(edge.entry).len() as isize;
            if edge.hidden_lines < height {
                break;
            }
            edge.hidden_lines -= height;
            edge.entry -= 1;
        }
        edge
    }

    /// Enough lines to fill the window, ending with the entry at the edge.
    ///
    /// Moves the edge down if it was scrolled that way, or if too few lines lie above it.
    fn fill_window(&self, edge: &mut BottomEdge) -> VecDeque<Line<'static>> {
        let height = self.area.height as isize;

        let mut lines = VecDeque::new();
        for index in (0..=edge.entry).rev() {
            for line in self.wrap_entry(index).into_iter().rev() {
                lines.push_front(line);
            }
            if lines.len() as isize - edge.hidden_lines >= height {
                break;
            }
        }

        let spare_lines = lines.len() as isize - height;
        edge.hidden_lines = edge.hidden_lines.min(spare_lines);

        while edge.hidden_lines < 0 && edge.entry < self.last_entry() {
            edge.entry += 1;
            let next_lines = self.wrap_entry(edge.entry);
            edge.hidden_lines += next_lines.len() as isize;
            lines.extend(next_lines);
        }
        lines
    }

    fn wrap_entry(&self, index: usize) -> Vec<Line<'static>> {
        let entry = self.entries[index];
        let style = match entry.source {
            EntryKind::Stdout => theme::WARNING,
            EntryKind::Plugdeck => theme::ACCENT,
            _ => theme::PLAIN,
        };

        let time = span(&format!("{}  ", entry.clock()), theme::FAINT);
        let message = format!("{}{}", entry.source.tag(), entry.text);
        let mut page = Page::new(self.area.width);
        page.hanging(time, &message, style);

        if !self.query.is_empty() {
            for line in &mut page.lines {
                highlight_matches(line, self.query);
            }
        }
        page.lines
    }
}

/// Highlights `query` in the line's last span, which is the message without its time.
fn highlight_matches(line: &mut Line<'static>, query: &str) {
    let Some(message) = line.spans.pop() else {
        return;
    };
    let text = &message.content;

    // ASCII lowercasing moves no byte, so its offsets hold for `text` too.
    let lowercase = text.to_ascii_lowercase();
    let mut copied = 0;
    for (start, found) in lowercase.match_indices(query) {
        let end = start + found.len();
        line.push_span(Span::styled(text[copied..start].to_owned(), message.style));
        line.push_span(Span::styled(text[start..end].to_owned(), theme::SELECTED));
        copied = end;
    }
    line.push_span(Span::styled(text[copied..].to_owned(), message.style));
}
