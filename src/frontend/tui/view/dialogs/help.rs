//! The help: every key, and what each status means.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::popup::{self, Popup};
use crate::frontend::tui::keys::{GROUPS, Key, KeyGroup};
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::view::spans::cell;
use crate::frontend::tui::view::status::StatusLabel;
use crate::frontend::tui::view::{page, theme};
use crate::model::snapshot::DisplayStatus;

const COLUMN_WIDTH: usize = 56;
const TWO_COLUMNS_WIDTH: u16 = 2 * COLUMN_WIDTH as u16;
const LABEL_WIDTH: usize = 15;

/// After the groups of keys that do a job. In two columns, they head the second.
const STATUSES_POSITION: usize = 6;

const VERSION: &str = concat!("plugdeck ", env!("CARGO_PKG_VERSION"));

const STATUSES: [DisplayStatus; 10] = [
    DisplayStatus::Declared,
    DisplayStatus::Connecting,
    DisplayStatus::Connected,
    DisplayStatus::Retrying,
    DisplayStatus::Failed,
    DisplayStatus::NeedsAuth,
    DisplayStatus::Disabled,
    DisplayStatus::Invalid,
    DisplayStatus::Skipped,
    DisplayStatus::Overridden,
];

pub fn draw(frame: &mut Frame<'_>, body: Rect, cursor: &mut Cursor) {
    let mut sections = Vec::from_iter(GROUPS.iter().map(key_section));
    sections.insert(STATUSES_POSITION, status_section());

    let mut popup = Popup::new(body, "Keys").with_footer(VERSION);
    let lines = if body.width >= TWO_COLUMNS_WIDTH + popup::BORDER_WIDTH {
        popup = popup.with_text_width(TWO_COLUMNS_WIDTH);
        let (left, right) = sections.split_at(STATUSES_POSITION);
        side_by_side(column(left), column(right))
    } else {
        column(&sections)
    };

    let inner = popup.draw(frame, lines.len());
    page::draw_scrolled(frame, inner, &lines, cursor);
}

fn key_section(group: &KeyGroup) -> Vec<Line<'static>> {
    let mut lines = vec![heading(group.title)];
    for binding in group.bindings {
        let labels: Vec<String> = binding.keys.iter().map(Key::label).collect();
        lines.push(entry(&labels.join(" "), theme::KEY, binding.help));
    }
    lines
}

fn status_section() -> Vec<Line<'static>> {
    let mut lines = vec![heading("Statuses")];
    for status in STATUSES {
        let label = StatusLabel::of_status(status);
        lines.push(entry(&label.text, label.style, meaning(status)));
    }
    lines
}

fn meaning(status: DisplayStatus) -> &'static str {
    match status {
        DisplayStatus::Declared => "valid, and not running",
        DisplayStatus::Connecting => "starting",
        DisplayStatus::Connected => "has answered and listed its tools",
        DisplayStatus::Retrying => "dropped, and will be tried again",
        DisplayStatus::Failed => "will not be tried again by itself",
        DisplayStatus::NeedsAuth => "wants a sign-in or a secret",
        DisplayStatus::Disabled => "switched off",
        DisplayStatus::Invalid => "its entry has an error",
        DisplayStatus::Skipped => "cannot run here; its details say why",
        DisplayStatus::Overridden => "replaced by a server of your own",
    }
}

fn heading(title: &str) -> Line<'static> {
    Line::from(cell(title, COLUMN_WIDTH, theme::STRONG))
}

fn entry(label: &str, label_style: Style, text: &str) -> Line<'static> {
    Line::from(vec![
        cell(&format!(" {label}"), LABEL_WIDTH, label_style),
        cell(text, COLUMN_WIDTH - LABEL_WIDTH, theme::PLAIN),
    ])
}

/// As wide as any other line, so that a second column stays aligned.
fn blank_line() -> Line<'static> {
    Line::from(cell("", COLUMN_WIDTH, theme::PLAIN))
}

fn column(sections: &[Vec<Line<'static>>]) -> Vec<Line<'static>> {
    sections.join(&blank_line())
}

fn side_by_side(mut left: Vec<Line<'static>>, right: Vec<Line<'static>>) -> Vec<Line<'static>> {
    let height = left.len().max(right.len());
    left.resize(height, blank_line());

    for (left_line, right_line) in left.iter_mut().zip(right) {
        left_line.spans.extend(right_line.spans);
    }
    left
}
