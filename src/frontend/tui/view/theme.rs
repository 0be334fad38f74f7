//! Styles and glyphs. Only the terminal's own palette and background are used, so that any theme reads well.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

use crate::base::diagnostic::Severity;
use crate::model::server::Risk;
use crate::model::snapshot::DisplayStatus;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const KEY: Style = ACCENT.bold();
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const WARNING: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = Style::new().fg(Color::Red);
pub const SELECTED: Style = Style::new().reversed().bold();

/// Each status has a glyph of its own, so that colour is never the only signal.
pub fn status(word: DisplayStatus) -> (&'static str, Style) {
    match word {
        DisplayStatus::Declared => ("○", PLAIN),
        DisplayStatus::Connecting => ("◌", ACCENT),
        DisplayStatus::Connected => ("●", GOOD),
        DisplayStatus::Retrying => ("↻", WARNING),
        DisplayStatus::Failed => ("✗", BAD),
        DisplayStatus::NeedsAuth => ("!", Style::new().fg(Color::Magenta)),
        DisplayStatus::Disabled => ("-", FAINT),
        DisplayStatus::Invalid => ("⊘", BAD),
        DisplayStatus::Skipped => ("»", WARNING),
        DisplayStatus::Overridden => ("≠", FAINT),
    }
}

pub fn severity(severity: Severity) -> (&'static str, Style) {
    if severity == Severity::Error {
        ("✗", BAD)
    } else {
        ("△", WARNING)
    }
}

pub fn risk(risk: Risk) -> Style {
    [FAINT, WARNING, BAD][risk as usize]
}

/// For `NO_COLOR`. Left to crossterm, a colour would become a reset that also ends a reversed row.
pub fn remove_colour(buffer: &mut Buffer) {
    buffer
        .content
        .iter_mut()
        .for_each(|cell| (cell.fg, cell.bg) = (Color::Reset, Color::Reset));
}
