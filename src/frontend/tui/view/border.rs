//! The titled border around a pane or a dialog.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};

use super::spans::fit;
use super::theme;

/// The two corners, and a space on each side of a label.
const LABEL_MARGIN: usize = 4;

pub struct Border<'a> {
    pub title: &'a str,
    pub footer: &'a str,
    pub is_focused: bool,
}

impl Border<'_> {
    /// Draws the border along the edge of `area`, and returns what lies inside it.
    pub fn draw(&self, frame: &mut Frame<'_>, area: Rect) -> Rect {
        let line_style = if self.is_focused {
            theme::ACCENT
        } else {
            theme::FAINT
        };
        let title_style = if self.is_focused {
            theme::KEY
        } else {
            theme::STRONG.not_dim()
        };

        let title = Span::styled(label(self.title, area), title_style);
        let footer = Line::from(label(self.footer, area)).right_aligned();
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(line_style)
            .title(title)
            .title_bottom(footer);

        let inner = block.inner(area);
        frame.render_widget(block, area);
        inner
    }
}

fn label(text: &str, area: Rect) -> String {
    if text.is_empty() {
        return String::new();
    }
    let width = usize::from(area.width).saturating_sub(LABEL_MARGIN);
    format!(" {} ", fit(text, width))
}
