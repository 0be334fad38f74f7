//! The help: every key, and what each status means.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::dialogs::{draw_box_of, text_width};
use super::page::{self, cell};
use super::theme;
use crate::frontend::tui::keys::{GROUPS, Key, KeyGroup};
use crate::frontend::tui::model::cursor::Cursor;
use crate::model::snapshot::DisplayStatus;

const COLUMN: usize = 56;
const LABEL: usize = 15;

const STATUSES: [(DisplayStatus, &str); 10] = [
    (DisplayStatus::Declared, "valid, and not running"),
    (DisplayStatus::Connecting, "starting"),
    (
        DisplayStatus::Connected,
        "has answered and listed its tools",
    ),
    (DisplayStatus::Retrying, "dropped, and will be tried again"),
    (DisplayStatus::Failed, "will not be tried again by itself"),
    (DisplayStatus::NeedsAuth, "wants a sign-in or a secret"),
    (DisplayStatus::Disabled, "switched off"),
    (DisplayStatus::Invalid, "its entry has an error"),
    (
        DisplayStatus::Skipped,
        "cannot run here; its details say why",
    ),
    (
        DisplayStatus::Overridden,
        "replaced by a server of config.json",
    ),
];

type Rows = Vec<Vec<Span<'static>>>;

pub fn draw(frame: &mut Frame<'_>, body: Rect, cursor: &mut Cursor) {
    let [switch, look, moving, general, typing, asked] = GROUPS.each_ref().map(keys);
    let (width, rows) = if usize::from(body.width) >= 2 * COLUMN + 4 {
        (
            2 * COLUMN as u16,
            beside(
                stack([switch, look, general]),
                stack([statuses(), moving, typing, asked]),
            ),
        )
    } else {
        (
            text_width(body),
            stack([switch, look, statuses(), moving, general, typing, asked]),
        )
    };
    let lines: Vec<Line<'_>> = rows.into_iter().map(Line::from).collect();
    let inner = draw_box_of(
        frame,
        body,
        "Keys",
        concat!("plugdeck ", env!("CARGO_PKG_VERSION")),
        width,
        lines.len(),
    );
    page::draw_scrolled(frame, inner, &lines, cursor);
}

fn keys(group: &KeyGroup) -> Rows {
    let rows = group.bindings.iter().map(|(keys, _, help)| {
        let keys = keys.iter().map(Key::label).collect::<Vec<_>>().join(" ");
        (cell(&format!(" {keys}"), LABEL, theme::KEY), *help)
    });
    section(group.title, rows)
}

fn statuses() -> Rows {
    let rows = STATUSES.into_iter().map(|(word, meaning)| {
        let (glyph, style) = theme::status(word);
        (cell(&format!(" {glyph} {word}"), LABEL, style), meaning)
    });
    section("Statuses", rows)
}

fn section(title: &str, rows: impl Iterator<Item = (Span<'static>, &'static str)>) -> Rows {
    let rows = rows.map(|(label, text)| vec![label, cell(text, COLUMN - LABEL, theme::PLAIN)]);
    std::iter::once(vec![cell(title, COLUMN, theme::STRONG)])
        .chain(rows)
        .collect()
}

fn blank() -> Vec<Span<'static>> {
    vec![cell("", COLUMN, theme::PLAIN)]
}

fn stack<const COUNT: usize>(sections: [Rows; COUNT]) -> Rows {
    sections.join(&blank())
}

fn beside(mut left: Rows, right: Rows) -> Rows {
    left.resize(left.len().max(right.len()), blank());
    left.iter_mut()
        .zip(right)
        .for_each(|(row, more)| row.extend(more));
    left
}
