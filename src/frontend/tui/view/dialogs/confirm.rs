//! The dialog that shows what would happen, and asks for a yes or a no.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::popup::Popup;
use crate::frontend::tui::model::dialog::Confirm;
use crate::frontend::tui::view::layout::{skip_rows, split_bottom};
use crate::frontend::tui::view::page::Page;
use crate::frontend::tui::view::spans::{cell, span};
use crate::frontend::tui::view::theme;
use crate::model::install::{PreviewLine, PreviewMark};

const LABEL_WIDTH: usize = 12;

/// A blank line, and the question.
const QUESTION_HEIGHT: usize = 2;

pub fn draw(frame: &mut Frame<'_>, body: Rect, dialog: &mut Confirm) {
    let popup = Popup::new(body, &dialog.title);
    let mut preview = Page::new(popup.text_width());
    for line in &dialog.preview {
        write_line(&mut preview, line);
    }

    // The question stays in view while the preview scrolls.
    let inner = popup.draw(frame, preview.lines.len() + QUESTION_HEIGHT);
    let [preview_area, question_area] = split_bottom(inner, QUESTION_HEIGHT);
    preview.draw_scrolled(frame, preview_area, &mut dialog.cursor);

    let question = Line::from(vec![
        span(&dialog.question, theme::STRONG),
        span("  y / n", theme::KEY),
    ]);
    frame.render_widget(question, skip_rows(question_area, 1));
}

fn write_line(page: &mut Page, line: &PreviewLine) {
    let style = match line.mark {
        PreviewMark::Plain => theme::PLAIN,
        PreviewMark::Added => theme::GOOD,
        PreviewMark::Removed => theme::BAD,
        PreviewMark::Warning => theme::WARNING,
    };
    let label_style = match line.mark {
        PreviewMark::Plain => theme::FAINT,
        _ => style,
    };

    let label = format!("{} {}", line.sign(), line.label);
    page.hanging(cell(&label, LABEL_WIDTH, label_style), &line.text, style);
}
