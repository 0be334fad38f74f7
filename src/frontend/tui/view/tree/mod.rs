//! The tree of plugins and servers, in which every status shows without selecting anything.

mod columns;
mod empty;
mod notes;
mod rows;
mod statuses;
mod summary;

use std::mem;

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};

use self::columns::Columns;
use super::border::Border;
use super::layout::split_top;
use super::list::ListView;
use crate::frontend::tui::model::tree::{Tree, TreeOrder};
use crate::frontend::tui::model::{App, Focus};

pub use self::summary::write as write_summary;

/// The width at which nothing is cut.
pub fn natural_width(app: &App) -> u16 {
    let border_width = 2;
    (rows::needs(app).natural_width() + border_width) as u16
}

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    app.areas.tree = area;

    let is_focused = app.focus == Focus::Tree && app.dialogs.is_empty();
    let border = Border {
        title: &title(&app.tree),
        footer: &footer(app),
        is_focused,
    };
    let inner = border.draw(frame, area);

    if app.tree.rows.is_empty() {
        empty::draw(frame, inner.inner(Margin::new(2, 1)), app);
    } else {
        draw_table(frame, inner, app, is_focused);
    }
}

fn title(tree: &Tree) -> String {
    let mut title = "Plugins".to_owned();
    match tree.order {
        TreeOrder::Name => {}
        TreeOrder::Status => title.push_str(" · by status"),
        TreeOrder::Tokens => title.push_str(" · by tokens"),
    }
    if tree.shows_problems_only {
        title.push_str(" · problems only");
    }
    if !tree.filter.value().is_empty() {
        title.push_str(" · /");
        title.push_str(tree.filter.value());
    }
    title
}

/// Names the selected row's agent, whose heading may have scrolled away.
fn footer(app: &App) -> String {
    let tree = &app.tree;
    let mut parts = Vec::new();

    let marked = app.marked_switches().len();
    if marked > 0 {
        parts.push(format!("{marked} marked"));
    }
    if let Some(agent) = app.agent() {
        parts.push(agent.name.title().to_owned());
    }
    if !tree.rows.is_empty() {
        parts.push(format!("{} of {}", tree.cursor.index + 1, tree.rows.len()));
    }
    parts.join(" · ")
}

fn draw_table(frame: &mut Frame<'_>, area: Rect, app: &mut App, is_focused: bool) {
    let columns = Columns::new(area.width.into(), &rows::needs(app));

    let [heading_area, list_area] = split_top(area, 1);
    frame.render_widget(columns.heading(), heading_area);

    // Taken out, so that the list can move the cursor while the rows borrow the rest of `app`.
    let mut cursor = mem::take(&mut app.tree.cursor);
    let list = ListView {
        cursor: &mut cursor,
        length: app.tree.rows.len(),
        is_focused,
    };
    list.draw(frame, list_area, |index| {
        let cells = rows::cells(app, index);
        columns.lay_out(cells)
    });
    app.tree.cursor = cursor;
}
