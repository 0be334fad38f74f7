//! Styles and glyphs.
//!
//! Only the terminal's own palette and background are used, so that any theme reads well.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};
use ratatui::text::Span;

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
pub const MARKED: Style = Style::new().fg(Color::Magenta).bold();
pub const SELECTED: Style = Style::new().reversed().bold();

const NEEDS_AUTH: Style = Style::new().fg(Color::Magenta);

/// The mark of a status or a severity.
#[derive(Clone, Copy)]
pub struct Icon {
    pub glyph: &'static str,
    pub style: Style,
}

impl Icon {
    fn new(glyph: &'static str, style: Style) -> Self {
        Self { glyph, style }
    }

    /// The glyph and a space, to put before a text.
    pub fn bullet(self) -> Span<'static> {
        Span::styled(format!("{} ", self.glyph), self.style)
    }
}

/// Each status has a glyph of its own, so that colour is never the only signal.
pub fn status(status: DisplayStatus) -> Icon {
    match status {
        DisplayStatus::Declared => Icon::new("○", PLAIN),
        DisplayStatus::Connecting => Icon::new("◌", ACCENT),
        DisplayStatus::Connected => Icon::new("●", GOOD),
        DisplayStatus::Retrying => Icon::new("↻", WARNING),
        DisplayStatus::Failed => Icon::new("✗", BAD),
        DisplayStatus::NeedsAuth => Icon::new("!", NEEDS_AUTH),
        DisplayStatus::Disabled => Icon::new("-", FAINT),
        DisplayStatus::Invalid => Icon::new("⊘", BAD),
        DisplayStatus::Skipped => Icon::new("»", WARNING),
        DisplayStatus::Overridden => Icon::new("≠", FAINT),
    }
}

pub fn severity(severity: Severity) -> Icon {
    if severity == Severity::Error {
        Icon::new("✗", BAD)
    } else {
        Icon::new("△", WARNING)
    }
}

pub fn risk(risk: Risk) -> Style {
    match risk {
        Risk::Low => FAINT,
        Risk::Medium => WARNING,
        Risk::High => BAD,
    }
}

/// For `NO_COLOR`. crossterm would turn each colour into a reset, which also ends a reversed row.
pub fn remove_colour(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        cell.fg = Color::Reset;
        cell.bg = Color::Reset;
    }
}
