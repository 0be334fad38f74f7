//! The bottom line: as many key hints as fit, or a message, or the filter that is being typed.

mod hints;
mod row_hints;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use self::hints::KeyHint;
use super::input::draw_input;
use super::layout::{padded, skip_columns};
use super::page::Page;
use super::spans::span;
use super::theme;
use crate::frontend::tui::keys::{self, Action, Mode};
use crate::frontend::tui::model::{App, Flash};

const GAP: &str = "   ";
const MAX_FLASH_LINES: u16 = 4;

/// Shown on the right, however many other hints there are.
const BROWSING_HINTS: &[KeyHint] = &[
    KeyHint::new(Action::Help, "help"),
    KeyHint::new(Action::Quit, "quit"),
];

/// Shown on the right while a filter is being typed.
const FILTER_HINTS: &[KeyHint] = &[
    KeyHint::new(Action::Enter, "keep"),
    KeyHint::new(Action::Back, "clear"),
];

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &App) {
    if app.is_quitting {
        let message = "Stopping the servers… ctrl-c kills them at once.";
        frame.render_widget(span(message, theme::WARNING), padded(area));
    } else if let Some(flash) = &app.flash {
        draw_flash(frame, area, flash);
    } else {
        draw_keys(frame, padded(area), app);
    }
}

/// A long message grows upwards, over the panes.
fn draw_flash(frame: &mut Frame<'_>, area: Rect, flash: &Flash) {
    let is_error = flash.until.is_none();
    let prefix = if is_error { "✗ " } else { "" };
    let style = if is_error { theme::BAD } else { theme::STRONG };

    let mut page = Page::new(padded(area).width);
    page.hanging(span(prefix, style), &flash.text, style);

    let height = (page.lines.len() as u16).min(MAX_FLASH_LINES);
    let grown = Rect {
        y: area.bottom() - height,
        height,
        ..area
    };
    frame.render_widget(Clear, grown);
    page.draw(frame, padded(grown));
}

fn draw_keys(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let mode = app.mode();
    let has_dialog = !app.dialogs.is_empty();

    if mode == Mode::Typing && !has_dialog && app.search.is_none() {
        let rest = draw_on_right(frame, area, FILTER_HINTS, mode);
        draw_filter(frame, rest, app);
        return;
    }

    let rest = if mode == Mode::Browsing && !has_dialog {
        draw_on_right(frame, area, BROWSING_HINTS, mode)
    } else {
        area
    };
    let line = fitting_hints(&hints::current(app), mode, rest.width.into());
    frame.render_widget(line, rest);
}

/// Returns what is left of `area`.
fn draw_on_right(frame: &mut Frame<'_>, area: Rect, hints: &[KeyHint], mode: Mode) -> Rect {
    let mut line = Line::default();
    for hint in hints {
        line.extend(hint_spans(GAP, hint, mode));
    }

    let width = area.width.saturating_sub(line.width() as u16);
    frame.render_widget(line.right_aligned(), area);
    Rect { width, ..area }
}

fn draw_filter(frame: &mut Frame<'_>, area: Rect, app: &App) {
    frame.render_widget(span("/", theme::KEY), area);

    let input = if app.tree.is_typing {
        &app.tree.filter
    } else {
        &app.details.log.query
    };
    let is_masked = false;
    let is_focused = true;
    draw_input(frame, skip_columns(area, 1), input, is_masked, is_focused);
}

/// A hint that does not fit is skipped, and a shorter one after it may still get in.
fn fitting_hints(hints: &[KeyHint], mode: Mode, width: usize) -> Line<'static> {
    let mut line = Line::default();
    for hint in hints {
        let gap = if line.spans.is_empty() { "" } else { GAP };
        let spans = hint_spans(gap, hint, mode);

        let hint_width: usize = spans.iter().map(Span::width).sum();
        if line.width() + hint_width <= width {
            line.extend(spans);
        }
    }
    line
}

fn hint_spans(gap: &'static str, hint: &KeyHint, mode: Mode) -> [Span<'static>; 3] {
    [
        Span::raw(gap),
        span(&keys::label(hint.action, mode), theme::KEY),
        span(&format!(" {}", hint.text), theme::PLAIN),
    ]
}
