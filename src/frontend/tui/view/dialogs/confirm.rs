//! The dialog that lists some facts, and asks for a yes or a no.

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
    let mut facts = Page::new(popup.text_width());
    for fact in &dialog.facts {
        write_fact(&mut facts, fact);
    }

    // The question stays in view while the facts scroll.
    let inner = popup.draw(frame, facts.lines.len() + QUESTION_HEIGHT);
    let [facts_area, question_area] = split_bottom(inner, QUESTION_HEIGHT);
    facts.draw_scrolled(frame, facts_area, &mut dialog.cursor);

    let question = Line::from(vec![
        span(&dialog.question, theme::STRONG),
        span("  y / n", theme::KEY),
    ]);
    frame.render_widget(question, skip_rows(question_area, 1));
}

fn write_fact(page: &mut Page, fact: &PreviewLine) {
    let style = match fact.mark {
        PreviewMark::Plain => theme::PLAIN,
        PreviewMark::Added => theme::GOOD,
        PreviewMark::Removed => theme::BAD,
        PreviewMark::Warning => theme::WARNING,
    };
    let label_style = match fact.mark {
        PreviewMark::Plain => theme::FAINT,
        _ => style,
    };

    let label = format!("{} {}", fact.sign(), fact.label);
    page.hanging(cell(&label, LABEL_WIDTH, label_style), &fact.text, style);
}
