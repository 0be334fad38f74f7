//! The search through every server's tools, which takes the place of the two panes.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};

use super::border::Border;
use super::input::draw_input;
use super::layout::{TWO_PANES_MIN_WIDTH, padded, skip_columns, split_top};
use super::list::ListView;
use super::spans::span;
use super::{page, status, theme, tool};
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::search::Search;
use crate::model::catalog::{self, CatalogTool};
use crate::model::snapshot::Snapshot;

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let Some(search) = &mut app.search else {
        return;
    };
    let is_focused = app.dialogs.is_empty();

    let halves = [Constraint::Fill(1); 2];
    let layout = if area.width >= TWO_PANES_MIN_WIDTH {
        Layout::horizontal(halves)
    } else {
        Layout::vertical(halves)
    };
    let [search_area, preview_area] = layout.areas(area);

    let border = Border {
        title: "Catalog",
        footer: &footer(search),
        is_focused,
    };
    let inner = border.draw(frame, search_area);
    let [query_area, matches_area] = split_top(inner, 1);

    draw_query(frame, padded(query_area), search, is_focused);
    draw_matches(frame, matches_area, search, is_focused);
    draw_selected(frame, preview_area, search.selected(), &app.snapshot);
}

fn footer(search: &Search) -> String {
    let items = &search.catalog.items;
    let matching = search.matches.len();
    let total = items.len();
    let tokens = tool::format_tokens(catalog::estimated_tokens(items));
    format!("{matching} of {total} · {tokens} tokens offered (estimate)")
}

fn draw_query(frame: &mut Frame<'_>, area: Rect, search: &Search, is_focused: bool) {
    frame.render_widget(span("/", theme::KEY), area);

    let input_area = skip_columns(area, 2);
    let is_masked = false;
    let is_typing = is_focused && search.is_typing;
    draw_input(frame, input_area, &search.query, is_masked, is_typing);
}

fn draw_matches(frame: &mut Frame<'_>, area: Rect, search: &mut Search, is_focused: bool) {
    let items = &search.catalog.items;
    let matches = &search.matches;

    let list = ListView {
        cursor: &mut search.cursor,
        length: matches.len(),
        is_focused,
    };
    list.draw(frame, area, |index| {
        let item = &items[matches[index]];
        tool::row(item, &item.name, area.width)
    });

    if matches.is_empty() {
        let note = if items.is_empty() {
            "No connected server has a tool."
        } else {
            "No tool matches."
        };
        page::draw_note(frame, padded(area), note);
    }
}

fn draw_selected(
    frame: &mut Frame<'_>,
    area: Rect,
    selected: Option<&CatalogTool>,
    snapshot: &Snapshot,
) {
    let server = selected.and_then(|item| snapshot.outline.server(item.server.as_str()));
    let border = Border {
        title: &server.map(status::server_title).unwrap_or_default(),
        footer: "",
        is_focused: false,
    };
    let inner = border.draw(frame, area);

    if let Some(item) = selected {
        tool::draw_preview(frame, padded(inner), item, &snapshot.catalog);
    }
}
