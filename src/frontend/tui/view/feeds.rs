//! The Log and Traffic tabs.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::page::{self, Page, cell, span};
use super::{padded, theme};
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::model::details::Tab;
use crate::model::journal::{EntryKind, JournalEntry};

pub fn footer(app: &App) -> String {
    let details = &app.details;
    let log = &details.log;
    if details.tab == Tab::Traffic && !log.query.value().is_empty() {
        let messages = text::count(details.entries.len(), "message");
        return format!(
            "/{}: {} of {messages}",
            log.query.value(),
            details.matching().len()
        );
    }
    if details.tab != Tab::Log || details.entries.is_empty() {
        return String::new();
    }
    let state = if log.anchor.is_none() && log.pending_scroll <= 0 {
        "following"
    } else {
        "paused"
    };
    match log.query.value() {
        "" => state.to_owned(),
        query => format!(
            "/{query}: {} of {} · {state}",
            details.matching().len(),
            text::count(details.entries.len(), "line")
        ),
    }
}

/// Why a feed is empty.
fn absence(app: &App, what: &str) -> String {
    match app.servers() {
        [] => format!("Only a server has {what}."),
        [_] => "Nothing yet.".to_owned(),
        _ => format!("Select one of its servers to see {what}."),
    }
}

pub fn draw_log(frame: &mut Frame<'_>, area: Rect, app: &mut App, cursor: &mut Cursor) {
    cursor.text_window(area, 0);
    let (entries, query) = (
        app.details.matching(),
        app.details.log.query.value().to_ascii_lowercase(),
    );
    if entries.is_empty() {
        return page::draw_note(
            frame,
            area,
            &if query.is_empty() {
                absence(app, "a log")
            } else {
                "No line matches.".to_owned()
            },
        );
    }
    let lines_of = |index: usize| log_lines(entries[index], area.width, &query);
    let (log, last, height) = (
        &app.details.log,
        entries.len() - 1,
        usize::from(area.height),
    );
    let (mut bottom, below) = log.anchor.map_or((last, 0), |(number, below)| {
        (
            entries.partition_point(|it| it.number < number).min(last),
            below,
        )
    });
    // Only the entries around the edge are laid out, so that a full log costs no more than a short one.
    let mut below = below as isize + log.pending_scroll;
    while bottom > 0 && below >= lines_of(bottom).len() as isize {
        below -= lines_of(bottom).len() as isize;
        bottom -= 1;
    }
    let mut lines = std::collections::VecDeque::new();
    for index in (0..=bottom).rev() {
        lines_of(index)
            .into_iter()
            .rev()
            .for_each(|line| lines.push_front(line));
        if lines.len() as isize - below >= height as isize {
            break;
        }
    }
    below = below.min(lines.len() as isize - height as isize);
    while below < 0 && bottom < last {
        bottom += 1;
        let more = lines_of(bottom);
        below += more.len() as isize;
        lines.extend(more);
    }
    let below = below.max(0) as usize;
    let end = lines.len() - below;
    page::draw_lines(
        frame,
        area,
        &lines.make_contiguous()[end.saturating_sub(height)..end],
    );
    let anchor = (bottom < last || below > 0).then(|| (entries[bottom].number, below));
    (app.details.log.anchor, app.details.log.pending_scroll) = (anchor, 0);
}

fn log_lines(entry: &JournalEntry, width: u16, query: &str) -> Vec<Line<'static>> {
    let style = match entry.source {
        EntryKind::Stdout => theme::WARNING,
        EntryKind::Plugdeck => theme::ACCENT,
        _ => theme::PLAIN,
    };
    let mut page = Page::new(width);
    page.hanging(
        span(&format!("{}  ", entry.clock()), theme::FAINT),
        &format!("{}{}", entry.source.tag(), entry.text),
        style,
    );
    for line in page.lines.iter_mut().filter(|_| !query.is_empty()) {
        let Some(whole) = line.spans.pop() else {
            continue;
        };
        let (text, mut done) = (&whole.content, 0);
        for (at, found) in text.to_ascii_lowercase().match_indices(query) {
            line.extend([
                Span::styled(text[done..at].to_owned(), style),
                Span::styled(text[at..at + found.len()].to_owned(), theme::SELECTED),
            ]);
            done = at + found.len();
        }
        line.push_span(Span::styled(text[done..].to_owned(), style));
    }
    page.lines
}

pub fn draw_traffic(
    frame: &mut Frame<'_>,
    area: Rect,
    app: &App,
    cursor: &mut Cursor,
    is_focused: bool,
) {
    let entries = app.details.matching();
    if entries.is_empty() {
        let note = if app.details.entries.is_empty() {
            absence(app, "traffic")
        } else {
            "No message matches.".to_owned()
        };
        return page::draw_note(frame, padded(area), &note);
    }
    page::draw_list(frame, area, cursor, entries.len(), is_focused, |index| {
        let entry = &entries[index];
        let EntryKind::Message(message) = &entry.source else {
            return Vec::new();
        };
        let arrow = match (message.is_outgoing, message.is_error) {
            (true, _) => span("→ ", theme::ACCENT),
            (false, false) => span("← ", theme::GOOD),
            (false, true) => span("✗ ", theme::BAD),
        };
        let took = message.took.map(|took| {
            if took.as_millis() < 10 {
                format!("{:.1}ms", took.as_secs_f64() * 1e3)
            } else {
                text::duration(took)
            }
        });
        let side = page::fit(
            &took
                .or(message.agent.as_deref().map(str::to_owned))
                .unwrap_or_default(),
            16,
        );
        let side = span(&format!(" {side}"), theme::FAINT);
        let title = cell(
            &message.title,
            usize::from(area.width).saturating_sub(13 + side.width()),
            theme::PLAIN,
        );
        vec![
            span(&format!("{} ", entry.clock()), theme::FAINT),
            arrow,
            title,
            side,
        ]
    });
}
