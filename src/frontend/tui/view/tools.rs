//! Lists of tools, in the Tools tab and in the catalog, and all that is known of one.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;
use serde_json::Value;

use super::page::{self, Page, cell, span};
use super::{TWO_PANES_FROM, draw_frame, padded, rough, skip_columns, split_top, theme};
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::cursor::Cursor;
use crate::model::catalog::{self, CatalogTool, LeftOut, schema};
use crate::model::snapshot::DisplayStatus;

const MAX_DEPTH: usize = 3;
/// A schema can refer to itself, and so be endless.
const MAX_LINES: usize = 400;

fn row(item: &CatalogTool, name: &str, width: u16) -> Vec<Span<'static>> {
    let (mark, note, style) = match item.left_out {
        None => (span("[x] ", theme::GOOD), item.risk.word(), theme::PLAIN),
        Some(LeftOut::Blocked | LeftOut::BlockedByConfig) => {
            (span("[ ] ", theme::FAINT), "blocked", theme::FAINT)
        }
        Some(LeftOut::BlocksUnknown) => (span("[ ] ", theme::FAINT), "held back", theme::FAINT),
        Some(LeftOut::NotAllowed) => (span("[ ] ", theme::FAINT), "unlisted", theme::FAINT),
        Some(LeftOut::OverCap(_) | LeftOut::OverGlobalCap(_)) => {
            (span("[-] ", theme::FAINT), "over cap", theme::FAINT)
        }
    };
    let note_style = if item.left_out.is_none() {
        theme::risk(item.risk)
    } else {
        theme::FAINT
    };
    let room = usize::from(width).saturating_sub(22);
    // Names from one server start alike, so it is the end that must show.
    let excess = name.len().saturating_sub(room);
    let shortened = name
        .get(excess + 1..)
        .filter(|_| excess > 0 && name.is_ascii())
        .map(|end| format!("…{end}"));
    let size = format!("{:>7}", rough(item.tool.estimated_tokens()));
    vec![
        mark,
        cell(shortened.as_deref().unwrap_or(name), room, style),
        span(&format!("{note:>9}"), note_style),
        span(&size, theme::FAINT),
    ]
}

pub fn draw_tab(
    frame: &mut Frame<'_>,
    area: Rect,
    app: &App,
    cursor: &mut Cursor,
    is_focused: bool,
) {
    let tools = app.tools();
    if tools.is_empty() {
        let note = match app.servers() {
            [] => "Only a server has tools.",
            servers
                if servers
                    .iter()
                    .any(|row| app.snapshot.display_status(row) == DisplayStatus::Connected) =>
            {
                "It offers no tools."
            }
            _ => "Its tools are listed once it is connected.",
        };
        return page::draw_note(frame, padded(area), note);
    }
    let (list, below) = split_top(
        area,
        tools.len().min(usize::from(area.height) * 2 / 5).max(1),
    );
    page::draw_list(frame, list, cursor, tools.len(), is_focused, |index| {
        row(tools[index], &tools[index].tool.name, area.width)
    });
    let (rule, below) = split_top(padded(below), 1);
    let position = format!(" {} of {} ", cursor.index + 1, tools.len());
    frame.render_widget(
        span(
            &format!("{position:─>width$}", width = rule.width.into()),
            theme::FAINT,
        ),
        rule,
    );
    draw_tool(frame, below, tools.get(cursor.index).copied());
}

fn draw_tool(frame: &mut Frame<'_>, area: Rect, item: Option<&CatalogTool>) {
    let mut page = Page::new(area.width);
    if let Some(item) = item {
        write_tool(&mut page, item);
    }
    page.draw_scrolled(frame, area, &mut Cursor::default());
}

pub fn draw_search(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let is_focused = app.dialogs.is_empty();
    let Some(search) = &mut app.search else {
        return;
    };
    let halves = [Constraint::Fill(1); 2];
    let [list, about] = if area.width >= TWO_PANES_FROM {
        Layout::horizontal(halves)
    } else {
        Layout::vertical(halves)
    }
    .areas(area);
    let items = &search.catalog.items;
    let footer = format!(
        "{} of {} · {} tokens offered (estimate)",
        search.matches.len(),
        items.len(),
        rough(catalog::estimated_tokens(items))
    );
    let (prompt, rows) = split_top(draw_frame(frame, list, "Catalog", &footer, is_focused), 1);
    frame.render_widget(span("/", theme::KEY), padded(prompt));
    page::draw_input(
        frame,
        skip_columns(padded(prompt), 2),
        &search.query,
        false,
        is_focused && search.is_typing,
    );
    let matches = &search.matches;
    page::draw_list(
        frame,
        rows,
        &mut search.cursor,
        matches.len(),
        is_focused,
        |at| row(&items[matches[at]], &items[matches[at]].name, rows.width),
    );
    if matches.is_empty() {
        page::draw_note(
            frame,
            padded(rows),
            if items.is_empty() {
                "No connected server has a tool."
            } else {
                "No tool matches."
            },
        );
    }
    let about = draw_frame(
        frame,
        about,
        search.selected().map_or("", |item| item.server.as_str()),
        "",
        false,
    );
    draw_tool(frame, padded(about), search.selected());
}

pub fn write_tool(page: &mut Page, item: &CatalogTool) {
    let definition = item.tool.shown_definition();
    page.paragraph(&item.name, theme::STRONG);
    let hints = [
        ("readOnlyHint", "read-only"),
        ("destructiveHint", "destructive"),
        ("idempotentHint", "idempotent"),
        ("openWorldHint", "open world"),
    ];
    let hints = hints
        .into_iter()
        .filter(|(key, _)| definition["annotations"][key] == true)
        .map(|(_, word)| format!(" · {word}"));
    let size = rough(item.tool.estimated_tokens());
    page.paragraph(
        &format!(
            "{} risk{} · {size} tokens (estimate)",
            item.risk.word(),
            hints.collect::<String>()
        ),
        theme::FAINT,
    );
    if let Some(why) = item.left_out {
        page.paragraph(&format!("Left out: {why}."), theme::WARNING);
    }
    page.gap();
    page.paragraph(&item.tool.description, theme::PLAIN);
    for (heading, root) in [
        ("Arguments", &definition["inputSchema"]),
        ("Returns", &definition["outputSchema"]),
    ] {
        if !schema::fields(root, root).is_empty() {
            page.heading(heading);
            write_fields(page, root, root, 0);
        }
    }
}

fn write_fields(page: &mut Page, object: &Value, root: &Value, depth: usize) {
    let indent = "  ".repeat(depth);
    for field in schema::fields(object, root) {
        if page.lines.len() > MAX_LINES {
            return;
        }
        let default = field
            .default
            .as_ref()
            .map(|default| format!(", default {}", text::clip(&default.to_string(), 60)))
            .unwrap_or_default();
        let kind = format!(
            "{}{}{default}",
            field.kind.describe(),
            if field.is_required { ", required" } else { "" }
        );
        page.hanging(
            span(
                &format!("{indent}{}  ", page::fit(&field.name, page.width / 2)),
                theme::ACCENT,
            ),
            &kind,
            theme::FAINT,
        );
        if !field.description.is_empty() {
            page.hanging(
                Span::raw(format!("{indent}  ")),
                &field.description,
                theme::PLAIN,
            );
        }
        if depth < MAX_DEPTH {
            write_fields(
                page,
                schema::inner(object, &field.name, root),
                root,
                depth + 1,
            );
        }
    }
}
