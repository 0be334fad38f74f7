//! A form: an introduction, a line for each field, and hints about the field that has the focus.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::popup::Popup;
use crate::frontend::tui::model::form::{Form, FormField, Purpose};
use crate::frontend::tui::view::input::draw_input;
use crate::frontend::tui::view::layout::{skip_columns, skip_rows, split_top};
use crate::frontend::tui::view::page::Page;
use crate::frontend::tui::view::spans::{cell, span};
use crate::frontend::tui::view::theme;

const MAX_INTRODUCTION_LINES: usize = 4;
const HINT_LINES: usize = 3;

/// The border above and below, and the blank line under the fields.
const FIXED_HEIGHT: usize = 3;

const MARKER_WIDTH: usize = 2;

/// Room after the longest name, for its " *" and a gap.
const LABEL_PADDING: usize = 4;

pub fn draw(frame: &mut Frame<'_>, body: Rect, form: &Form) {
    let popup = Popup::new(body, &form.title);
    let introduction = introduction(form, popup.text_width());
    let hints = hints(form, popup.text_width());

    let text_height = introduction.lines.len() + hints.lines.len();
    let available = usize::from(body.height).saturating_sub(text_height + FIXED_HEIGHT);
    let visible_fields = form.fields.len().min(available.max(1));
    let gap = if visible_fields > 0 { 1 } else { 0 };

    let footer = if visible_fields < form.fields.len() {
        format!("{} of {}", form.focus + 1, form.fields.len())
    } else {
        String::new()
    };
    let popup = popup.with_footer(&footer);
    let inner = popup.draw(frame, text_height + visible_fields + gap);

    let [introduction_area, rest] = split_top(inner, introduction.lines.len());
    let [fields_area, hints_area] = split_top(rest, visible_fields);
    introduction.draw(frame, introduction_area);
    hints.draw(frame, skip_rows(hints_area, gap));

    let first_visible = (form.focus + 1).saturating_sub(visible_fields);
    draw_fields(frame, fields_area, form, first_visible);
}

fn introduction(form: &Form, width: u16) -> Page {
    let mut page = Page::new(width);
    page.paragraph(&form.introduction, theme::PLAIN);
    page.lines.retain(|line| line.width() > 0);
    page.lines.truncate(MAX_INTRODUCTION_LINES);
    page.gap();
    page
}

fn draw_fields(frame: &mut Frame<'_>, area: Rect, form: &Form, first_visible: usize) {
    let name_widths = form.fields.iter().map(|field| field.label.width());
    let widest_name = name_widths.max().unwrap_or(0);
    let label_width = (widest_name + LABEL_PADDING).min(usize::from(area.width) / 2);

    let fields = form.fields.iter().enumerate().skip(first_visible);
    for (row, (index, field)) in area.rows().zip(fields) {
        let is_focused = index == form.focus;
        frame.render_widget(label(form, field, label_width, is_focused), row);

        let value_area = skip_columns(row, MARKER_WIDTH + label_width);
        draw_value(frame, value_area, field, is_focused);
    }
}

fn label(form: &Form, field: &FormField, width: usize, is_focused: bool) -> Line<'static> {
    let marks_required = matches!(
        form.purpose,
        Purpose::Call(_) | Purpose::Answer(_) | Purpose::Prompt { .. } | Purpose::PluginSettings(_)
    );
    let is_marked = marks_required && field.definition.is_required;
    let asterisk = if is_marked { " *" } else { "" };
    let name = format!("{}{asterisk}", field.label);

    let style = if field.error.is_some() {
        theme::BAD
    } else if is_focused {
        theme::KEY
    } else {
        theme::PLAIN
    };
    let marker = if is_focused { "> " } else { "  " };
    Line::from(vec![span(marker, theme::KEY), cell(&name, width, style)])
}

fn draw_value(frame: &mut Frame<'_>, area: Rect, field: &FormField, is_focused: bool) {
    let value = field.input.value();
    if field.choices().is_some() {
        frame.render_widget(choice(value, is_focused), area);
        return;
    }

    // A type's name helps with a tool's arguments, and not beside a label in plain words.
    let is_labelled = field.label != field.definition.name;
    if value.is_empty() && !field.is_masked && !is_labelled {
        let placeholder = field.definition.kind.placeholder();
        frame.render_widget(span(&placeholder, theme::FAINT), area);
    }
    draw_input(frame, area, &field.input, field.is_masked, is_focused);
}

/// "‹ value ›", for a field that the arrow keys change.
fn choice(value: &str, is_focused: bool) -> Line<'static> {
    let value = if value.is_empty() {
        span("not set", theme::FAINT)
    } else {
        span(value, theme::PLAIN)
    };
    let arrow_style = if is_focused { theme::KEY } else { theme::FAINT };
    let left = span("‹ ", arrow_style);
    let right = span(" ›", arrow_style);
    Line::from(vec![left, value, right])
}

fn hints(form: &Form, width: u16) -> Page {
    let mut page = Page::new(width);
    let focused = form.fields.get(form.focus);

    let field_error = focused.and_then(|field| field.error.as_ref());
    if let Some(error) = form.error.as_ref().or(field_error) {
        page.hanging(span("✗ ", theme::BAD), error, theme::BAD);
    }

    let extras: Vec<&str> = form.extras().map(String::as_str).collect();
    if !extras.is_empty() {
        page.paragraph(&format!("Also sent: {}", extras.join(", ")), theme::FAINT);
    }

    let Some(field) = focused else {
        page.paragraph("It takes no arguments.", theme::FAINT);
        return page;
    };

    // A steady height keeps the form from jumping as the focus moves. An error is never cut.
    let height = HINT_LINES.max(page.lines.len());
    if !field.definition.description.is_empty() {
        page.paragraph(&field.definition.description, theme::FAINT);
    }
    if field.choices().is_some() {
        let choices = field.definition.kind.describe();
        page.paragraph(&format!("← → choose: {choices}"), theme::FAINT);
    }
    page.lines.resize(height, Line::default());
    page
}
