//! Draws the model as a frame. There is a module for each region of the screen.

mod border;
mod catalog;
mod details;
mod dialogs;
mod header;
mod input;
mod key_bar;
mod layout;
mod links;
mod list;
mod page;
mod processes;
mod row_status;
mod spans;
mod status;
mod theme;
mod tool;
mod tree;
mod usage;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};

use self::layout::{TWO_PANES_MIN_WIDTH, padded};
use self::page::Page;
use super::model::{App, Areas, Focus};

const MIN_WIDTH: u16 = 30;
const MIN_HEIGHT: u16 = 8;
const DETAILS_MIN_WIDTH: u16 = 56;
const SUMMARY_HEIGHT: u16 = 2;

pub fn draw(frame: &mut Frame<'_>, app: &mut App) {
    app.areas = Areas::default();

    let area = frame.area();
    if area.width < MIN_WIDTH || area.height < MIN_HEIGHT {
        page::draw_note(frame, area, "The window is too small for plugdeck.");
        return;
    }

    let heights = [
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ];
    let [top, body, bottom] = Layout::vertical(heights).areas(area);

    header::draw(frame, top, app);
    draw_body(frame, body, app);
    dialogs::draw(frame, body, app);
    key_bar::draw(frame, bottom, app);

    if app.backend.host().var("NO_COLOR").is_some() {
        theme::remove_colour(frame.buffer_mut());
    }
}

fn draw_body(frame: &mut Frame<'_>, body: Rect, app: &mut App) {
    if app.search.is_some() {
        catalog::draw(frame, body, app);
    } else if app.usage.is_some() {
        usage::draw(frame, body, app);
    } else if app.tree.rows.is_empty() {
        tree::draw(frame, body, app);
    } else if body.width >= TWO_PANES_MIN_WIDTH {
        draw_both_panes(frame, body, app);
    } else if app.focus == Focus::Details {
        details::draw(frame, body, app);
    } else {
        draw_tree_with_summary(frame, body, app);
    }
}

fn draw_both_panes(frame: &mut Frame<'_>, body: Rect, app: &mut App) {
    let tree_width = tree::natural_width(app)
        .clamp(body.width * 2 / 5, body.width - DETAILS_MIN_WIDTH)
        .min(body.width / 5 * 3);
    let widths = [Constraint::Length(tree_width), Constraint::Fill(1)];
    let [left, right] = Layout::horizontal(widths).areas(body);

    tree::draw(frame, left, app);
    details::draw(frame, right, app);
}

/// In a narrow window, a summary of the selected row stands in for the details pane.
fn draw_tree_with_summary(frame: &mut Frame<'_>, body: Rect, app: &mut App) {
    let heights = [Constraint::Fill(1), Constraint::Length(SUMMARY_HEIGHT)];
    let [above, below] = Layout::vertical(heights).areas(body);
    tree::draw(frame, above, app);

    let summary_area = padded(below);
    let mut summary = Page::new(summary_area.width);
    tree::write_summary(&mut summary, app);
    summary.draw(frame, summary_area);
}
