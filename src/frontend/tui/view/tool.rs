//! One tool: as a row of a list, and in full with its arguments.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use serde_json::Value;

use super::page::Page;
use super::spans::{cell, fit, span};
use super::theme;
use crate::base::text;
use crate::frontend::tui::model::cursor::Cursor;
use crate::model::catalog::schema::{self, Field};
use crate::model::catalog::{Catalog, CatalogTool, LeftOut};

const CHECKBOX_WIDTH: usize = 4;
const NOTE_WIDTH: usize = 9;
const TOKENS_WIDTH: usize = 7;

/// All of a row but the name, including the list's marker and a margin on the right.
const FIXED_WIDTH: usize = CHECKBOX_WIDTH + NOTE_WIDTH + TOKENS_WIDTH + 2;

/// A schema can refer to itself, and so be endless.
const MAX_SCHEMA_DEPTH: usize = 3;
const MAX_LINES: usize = 400;

const MAX_DEFAULT_BYTES: usize = 60;

/// A flag in a tool's `annotations`, and the word that is shown when it is set.
struct AnnotationLabel {
    key: &'static str,
    label: &'static str,
}

#[rustfmt::skip]
const ANNOTATIONS: [AnnotationLabel; 4] = [
    AnnotationLabel { key: "readOnlyHint", label: "read-only" },
    AnnotationLabel { key: "destructiveHint", label: "destructive" },
    AnnotationLabel { key: "idempotentHint", label: "idempotent" },
    AnnotationLabel { key: "openWorldHint", label: "open world" },
];

/// "~1.2k", for a count that is only an estimate.
pub fn format_tokens(tokens: usize) -> String {
    if tokens < 1000 {
        format!("~{tokens}")
    } else {
        format!("~{:.1}k", tokens as f64 / 1000.0)
    }
}

/// A checkbox, `name`, the tool's risk or why it is left out, and its size.
pub fn row(item: &CatalogTool, name: &str, width: u16) -> Vec<Span<'static>> {
    let name_width = usize::from(width).saturating_sub(FIXED_WIDTH);
    let shortened = shorten_from_start(name, name_width);
    let name = shortened.as_deref().unwrap_or(name);

    let tokens = format_tokens(item.tool.estimated_tokens());
    let tokens = span(&format!("{tokens:>TOKENS_WIDTH$}"), theme::FAINT);
    let note = |text: &str, style| span(&format!("{text:>NOTE_WIDTH$}"), style);

    match item.left_out {
        None => vec![
            checkbox(item),
            cell(name, name_width, theme::PLAIN),
            note(item.risk.word(), theme::risk(item.risk)),
            tokens,
        ],
        Some(reason) => vec![
            checkbox(item),
            cell(name, name_width, theme::FAINT),
            note(left_out_note(reason), theme::FAINT),
            tokens,
        ],
    }
}

/// Names from one server start alike, so it is the end that must show.
///
/// `None` when the name fits, or when its bytes cannot be counted as columns.
fn shorten_from_start(name: &str, width: usize) -> Option<String> {
    if name.len() <= width || !name.is_ascii() {
        return None;
    }
    let excess = name.len() - width;
    let end = name.get(excess + 1..)?;
    Some(format!("…{end}"))
}

pub fn checkbox(item: &CatalogTool) -> Span<'static> {
    match item.left_out {
        None => span("[x] ", theme::GOOD),
        Some(reason) if reason.is_over_cap() => span("[-] ", theme::FAINT),
        Some(_) => span("[ ] ", theme::FAINT),
    }
}

fn left_out_note(reason: LeftOut) -> &'static str {
    match reason {
        LeftOut::Blocked | LeftOut::BlockedByConfig => "blocked",
        LeftOut::ByProject(_) => "project",
        LeftOut::Unreviewed => "changed",
        LeftOut::BlocksUnknown => "held back",
        LeftOut::NotAllowed | LeftOut::DisabledByPlugin => "unlisted",
        LeftOut::HiddenByAgent => "hidden",
        LeftOut::OverCap(_) | LeftOut::OverGlobalCap(_) => "over cap",
    }
}

/// As much of the tool's page as fits in `area`, from the top.
pub fn draw_preview(frame: &mut Frame<'_>, area: Rect, item: &CatalogTool, catalog: &Catalog) {
    let mut page = Page::new(area.width);
    if catalog.remembered.contains_key(&item.server) {
        page.paragraph("Remembered from the server's last run.", theme::ACCENT);
    }
    write(&mut page, item);
    page.draw_scrolled(frame, area, &mut Cursor::default());
}

/// All that is known of a tool.
pub fn write(page: &mut Page, item: &CatalogTool) {
    let definition = item.tool.shown_definition();

    page.paragraph(&item.name, theme::STRONG);
    page.paragraph(&subtitle(item, &definition["annotations"]), theme::FAINT);
    if let Some(reason) = item.left_out {
        page.paragraph(&format!("Left out: {reason}."), theme::WARNING);
    }

    page.gap();
    page.paragraph(&item.tool.description, theme::PLAIN);

    write_schema(page, "Arguments", &definition["inputSchema"]);
    write_schema(page, "Returns", &definition["outputSchema"]);
}

/// "low risk · read-only · ~40 tokens (estimate)"
fn subtitle(item: &CatalogTool, annotations: &Value) -> String {
    let mut flags = String::new();
    for annotation in &ANNOTATIONS {
        if annotations[annotation.key] == true {
            flags.push_str(" · ");
            flags.push_str(annotation.label);
        }
    }

    let risk = item.risk.word();
    let tokens = format_tokens(item.tool.estimated_tokens());
    format!("{risk} risk{flags} · {tokens} tokens (estimate)")
}

fn write_schema(page: &mut Page, heading: &str, root: &Value) {
    if !schema::fields(root, root).is_empty() {
        page.heading(heading);
        write_fields(page, root, root, 0);
    }
}

/// The fields of `object`, each followed by its own. References are looked up in `root`.
fn write_fields(page: &mut Page, object: &Value, root: &Value, depth: usize) {
    let indent = "  ".repeat(depth);

    for field in schema::fields(object, root) {
        if page.lines.len() > MAX_LINES {
            return;
        }
        write_field(page, &field, &indent);

        if depth < MAX_SCHEMA_DEPTH {
            let nested = schema::inner(object, &field.name, root);
            write_fields(page, nested, root, depth + 1);
        }
    }
}

fn write_field(page: &mut Page, field: &Field, indent: &str) {
    let name = fit(&field.name, page.width / 2);
    let label = span(&format!("{indent}{name}  "), theme::ACCENT);
    page.hanging(label, &describe_type(field), theme::FAINT);

    if !field.description.is_empty() {
        let margin = Span::raw(format!("{indent}  "));
        page.hanging(margin, &field.description, theme::PLAIN);
    }
}

/// "integer, required, default 5"
fn describe_type(field: &Field) -> String {
    let mut description = field.kind.describe();
    if field.is_required {
        description.push_str(", required");
    }
    if let Some(default) = &field.default {
        description.push_str(", default ");
        description.push_str(&text::clip(&default.to_string(), MAX_DEFAULT_BYTES));
    }
    description
}
