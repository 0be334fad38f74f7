//! The Traffic tab: the messages to and from a server.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::feed;
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::model::details::Details;
use crate::frontend::tui::view::layout::padded;
use crate::frontend::tui::view::list::ListView;
use crate::frontend::tui::view::spans::{cell, fit, span};
use crate::frontend::tui::view::{page, theme};
use crate::model::journal::{EntryKind, JournalEntry, TrafficMessage};

/// The list's marker, the time, the arrow, and a margin on the right.
const FIXED_WIDTH: usize = 13;

const MAX_NOTE_WIDTH: usize = 16;

pub fn footer(details: &Details) -> String {
    let query = details.log.query.value();
    if query.is_empty() {
        return String::new();
    }

    let matching = details.matching().len();
    let total = text::count(details.entries.len(), "message");
    format!("/{query}: {matching} of {total}")
}

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &App, cursor: &mut Cursor, is_focused: bool) {
    let entries = app.details.matching();
    if entries.is_empty() {
        let note = if app.details.entries.is_empty() {
            feed::empty_note(app, "traffic")
        } else {
            "No message matches.".to_owned()
        };
        page::draw_note(frame, padded(area), &note);
        return;
    }

    let list = ListView {
        cursor,
        length: entries.len(),
        is_focused,
    };
    list.draw(frame, area, |index| row(entries[index], area.width));
}

fn row(entry: &JournalEntry, width: u16) -> Vec<Span<'static>> {
    let EntryKind::Message(message) = &entry.source else {
        return Vec::new();
    };

    let time = span(&format!("{} ", entry.clock()), theme::FAINT);
    let note = span(&format!(" {}", note(message)), theme::FAINT);
    let title_width = usize::from(width).saturating_sub(FIXED_WIDTH + note.width());
    let title = cell(&message.title, title_width, theme::PLAIN);
    vec![time, arrow(message), title, note]
}

fn arrow(message: &TrafficMessage) -> Span<'static> {
    if message.is_outgoing {
        span("→ ", theme::ACCENT)
    } else if message.is_error {
        span("✗ ", theme::BAD)
    } else {
        span("← ", theme::GOOD)
    }
}

/// How long an answer took, or else the agent for which the message was sent.
fn note(message: &TrafficMessage) -> String {
    if let Some(latency) = message.took {
        return fit(&format_latency(latency), MAX_NOTE_WIDTH);
    }
    let agent = message.agent.as_deref().unwrap_or_default();
    fit(agent, MAX_NOTE_WIDTH)
}

fn format_latency(latency: Duration) -> String {
    if latency.as_millis() < 10 {
        format!("{:.1}ms", latency.as_secs_f64() * 1e3)
    } else {
        text::duration(latency)
    }
}
