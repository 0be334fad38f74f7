//! A form: a line for each field, and under them what is to be said of the one that has the focus.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::dialogs::{draw_box, text_width};
use super::page::{self, Page, cell, span};
use super::{skip_columns, split_top, theme};
use crate::frontend::tui::model::form::{self, Form, Purpose};

const INTRODUCTION_LINES: usize = 4;
const HINT_LINES: usize = 3;

pub fn draw(frame: &mut Frame<'_>, body: Rect, form: &Form) {
    let mut above = Page::new(text_width(body));
    above.paragraph(&form.introduction, theme::PLAIN);
    above.lines.retain(|line| line.width() > 0);
    above.lines.truncate(INTRODUCTION_LINES);
    above.gap();
    let below = hints(form, text_width(body));
    let rows = form.lines.len().min(
        usize::from(body.height)
            .saturating_sub(above.lines.len() + below.lines.len() + 3)
            .max(1),
    );
    let footer = if rows < form.lines.len() {
        format!("{} of {}", form.focus + 1, form.lines.len())
    } else {
        String::new()
    };
    let inner = draw_box(
        frame,
        body,
        &form.title,
        &footer,
        above.lines.len() + rows + usize::from(rows > 0) + below.lines.len(),
    );
    let (top, rest) = split_top(inner, above.lines.len());
    above.draw(frame, top);
    let (fields, rest) = split_top(rest, rows);
    below.draw(frame, split_top(rest, usize::from(rows > 0)).1);

    let label_width = form
        .lines
        .iter()
        .map(|line| line.field.name.width() + 4)
        .max()
        .unwrap_or(0)
        .min(usize::from(inner.width) / 2);
    let marks_required = matches!(
        form.purpose,
        Purpose::Call(_) | Purpose::Answer(_) | Purpose::Prompt(..)
    );
    let first = (form.focus + 1).saturating_sub(rows);
    for (area, (index, line)) in fields.rows().zip(form.lines.iter().enumerate().skip(first)) {
        let is_focused = index == form.focus;
        let style = if line.fault.is_some() {
            theme::BAD
        } else if is_focused {
            theme::KEY
        } else {
            theme::PLAIN
        };
        let label = format!(
            "{}{}",
            line.field.name,
            if line.field.is_required && marks_required {
                " *"
            } else {
                ""
            }
        );
        frame.render_widget(
            Line::from(vec![
                span(if is_focused { "> " } else { "  " }, theme::KEY),
                cell(&label, label_width, style),
            ]),
            area,
        );
        draw_value(frame, skip_columns(area, label_width + 2), line, is_focused);
    }
}

fn draw_value(frame: &mut Frame<'_>, area: Rect, line: &form::Line, is_focused: bool) {
    let value = line.input.value();
    if line.choices().is_some() {
        let shown = if value.is_empty() {
            span("not set", theme::FAINT)
        } else {
            span(value, theme::PLAIN)
        };
        let arrows = if is_focused { theme::KEY } else { theme::FAINT };
        return frame.render_widget(
            Line::from(vec![span("‹ ", arrows), shown, span(" ›", arrows)]),
            area,
        );
    }
    if value.is_empty() && !line.is_masked {
        frame.render_widget(span(&line.field.kind.placeholder(), theme::FAINT), area);
    }
    page::draw_input(frame, area, &line.input, line.is_masked, is_focused);
}

/// Of a steady height, so that the form does not jump as the focus moves.
fn hints(form: &Form, width: u16) -> Page {
    let mut page = Page::new(width);
    let focused = form.lines.get(form.focus);
    if let Some(fault) = form
        .fault
        .as_ref()
        .or(focused.and_then(|line| line.fault.as_ref()))
    {
        page.hanging(span("✗ ", theme::BAD), fault, theme::BAD);
    }
    let extras: Vec<&str> = form.extras().map(String::as_str).collect();
    if !extras.is_empty() {
        page.paragraph(&format!("Also sent: {}", extras.join(", ")), theme::FAINT);
    }
    let Some(line) = focused else {
        page.paragraph("It takes no arguments.", theme::FAINT);
        return page;
    };
    let choices = line
        .choices()
        .map(|_| format!("← → choose: {}", line.field.kind.describe()));
    let faults = page.lines.len();
    for hint in [Some(line.field.description.clone()), choices]
        .into_iter()
        .flatten()
        .filter(|hint| !hint.is_empty())
    {
        page.paragraph(&hint, theme::FAINT);
    }
    page.lines.resize(HINT_LINES.max(faults), Line::default());
    page
}
