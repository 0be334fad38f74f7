//! The Tools tab: a list of tools, above a preview of the selected one.

use ratatui::Frame;
use ratatui::layout::Rect;

use crate::frontend::tui::model::App;
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::view::layout::{padded, split_top};
use crate::frontend::tui::view::list::ListView;
use crate::frontend::tui::view::spans::span;
use crate::frontend::tui::view::{page, theme, tool};
use crate::model::snapshot::DisplayStatus;

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &App, cursor: &mut Cursor, is_focused: bool) {
    let tools = app.tools();
    if tools.is_empty() {
        page::draw_note(frame, padded(area), empty_note(app));
        return;
    }

    let max_list_height = usize::from(area.height) * 2 / 5;
    let list_height = tools.len().min(max_list_height).max(1);
    let [list_area, below] = split_top(area, list_height);
    let [divider_area, preview_area] = split_top(padded(below), 1);

    let list = ListView {
        cursor,
        length: tools.len(),
        is_focused,
    };
    list.draw(frame, list_area, |index| {
        let item = tools[index];
        tool::row(item, &item.tool.name, area.width)
    });

    let position = format!(" {} of {} ", cursor.index + 1, tools.len());
    draw_divider(frame, divider_area, &position);

    if let Some(selected) = tools.get(cursor.index) {
        tool::draw_preview(frame, preview_area, selected, &app.snapshot.catalog);
    }
}

fn empty_note(app: &App) -> &'static str {
    let servers = app.servers();
    let is_connected = |server| app.snapshot.display_status(server) == DisplayStatus::Connected;

    if servers.is_empty() {
        "Only a server has tools."
    } else if servers.iter().any(is_connected) {
        "It offers no tools."
    } else if app.agent().is_some() {
        "c connects a copy, which lists its tools."
    } else {
        "Its tools are listed once it is connected."
    }
}

/// A horizontal line that ends in `label`.
fn draw_divider(frame: &mut Frame<'_>, area: Rect, label: &str) {
    let width = usize::from(area.width);
    let divider = format!("{label:─>width$}");
    frame.render_widget(span(&divider, theme::FAINT), area);
}
