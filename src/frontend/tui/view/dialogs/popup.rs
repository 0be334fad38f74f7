//! The box in the middle of the screen that holds a dialog.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::widgets::Clear;

use crate::frontend::tui::view::border::Border;
use crate::frontend::tui::view::layout::padded;

const USUAL_WIDTH: u16 = 96;

/// A dialog that would leave less than this of the panes beside it takes the whole width.
const MIN_WIDTH_BESIDE: u16 = 8;

/// The border and a column of padding, on both sides.
pub const BORDER_WIDTH: u16 = 4;

const BORDER_HEIGHT: u16 = 2;

pub struct Popup<'a> {
    /// The area in which it is centred.
    body: Rect,
    title: &'a str,
    footer: &'a str,
    text_width: u16,
}

impl<'a> Popup<'a> {
    pub fn new(body: Rect, title: &'a str) -> Self {
        let width = if body.width < USUAL_WIDTH + MIN_WIDTH_BESIDE {
            body.width
        } else {
            USUAL_WIDTH
        };
        Self {
            body,
            title,
            footer: "",
            text_width: width - BORDER_WIDTH,
        }
    }

    pub fn with_footer(self, footer: &'a str) -> Self {
        Self { footer, ..self }
    }

    pub fn with_text_width(self, text_width: u16) -> Self {
        Self { text_width, ..self }
    }

    pub fn text_width(&self) -> u16 {
        self.text_width
    }

    /// Draws an empty box for as many of `line_count` lines as fit, and returns the area for them.
    pub fn draw(&self, frame: &mut Frame<'_>, line_count: usize) -> Rect {
        let text_height = u16::try_from(line_count.max(1)).unwrap_or(u16::MAX);
        let height = text_height.saturating_add(BORDER_HEIGHT);
        let area = self.body.centered(
            Constraint::Length(self.text_width + BORDER_WIDTH),
            Constraint::Length(height.min(self.body.height)),
        );
        frame.render_widget(Clear, area);

        let border = Border {
            title: self.title,
            footer: self.footer,
            is_focused: true,
        };
        padded(border.draw(frame, area))
    }
}
