//! The model in, a frame out. There is a file for each region.

mod bars;
mod details;
mod dialogs;
mod feeds;
mod form;
mod help;
mod overview;
mod page;
mod theme;
mod tools;
mod tree;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};

use self::page::{Page, fit};
use super::model::{App, Areas, Focus};

const TWO_PANES_FROM: u16 = 100;
const SMALLEST: (u16, u16) = (30, 8);

pub fn draw(frame: &mut Frame<'_>, app: &mut App) {
    let area = frame.area();
    app.areas = Areas::default();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        return page::draw_note(frame, area, "The window is too small for plugdeck.");
    }
    let [header, body, key_bar] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(area);
    bars::draw_header(frame, header, app);
    if app.search.is_some() {
        tools::draw_search(frame, body, app);
    } else {
        draw_panes(frame, body, app);
    }
    dialogs::draw(frame, body, app);
    bars::draw_key_bar(frame, key_bar, app);
    if app.backend.host().var("NO_COLOR").is_some() {
        theme::remove_colour(frame.buffer_mut());
    }
}

fn draw_panes(frame: &mut Frame<'_>, body: Rect, app: &mut App) {
    if app.tree.rows.is_empty() {
        tree::draw(frame, body, app);
    } else if body.width >= TWO_PANES_FROM {
        let tree_width = tree::natural_width(app).clamp(body.width * 2 / 5, body.width - 56);
        let [left, right] = Layout::horizontal([
            Constraint::Length(tree_width.min(body.width / 2)),
            Constraint::Fill(1),
        ])
        .areas(body);
        tree::draw(frame, left, app);
        details::draw(frame, right, app);
    } else if app.focus == Focus::Details {
        details::draw(frame, body, app);
    } else {
        let [above, strip] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(2)]).areas(body);
        tree::draw(frame, above, app);
        let strip = strip.inner(ratatui::layout::Margin::new(1, 0));
        let mut page = Page::new(strip.width);
        overview::write_strip(&mut page, app);
        page.draw(frame, strip);
    }
}

/// Draws a titled frame, and returns what lies inside it.
fn draw_frame(
    frame: &mut Frame<'_>,
    area: Rect,
    title: &str,
    footer: &str,
    is_focused: bool,
) -> Rect {
    let (border, title_style) = if is_focused {
        (theme::ACCENT, theme::KEY)
    } else {
        (theme::FAINT, theme::STRONG.not_dim())
    };
    let padded = |text: &str| {
        if text.is_empty() {
            String::new()
        } else {
            format!(" {} ", fit(text, usize::from(area.width).saturating_sub(4)))
        }
    };
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(border)
        .title(Span::styled(padded(title), title_style))
        .title_bottom(Line::from(padded(footer)).right_aligned());
    let inner = block.inner(area);
    frame.render_widget(block, area);
    inner
}

/// `area` less a column on each side.
fn padded(area: Rect) -> Rect {
    area.inner(ratatui::layout::Margin::new(1, 0))
}

/// The first `height` rows of `area`, and the rest.
fn split_top(area: Rect, height: usize) -> (Rect, Rect) {
    let height = area.height.min(u16::try_from(height).unwrap_or(u16::MAX));
    (
        Rect { height, ..area },
        Rect {
            y: area.y + height,
            height: area.height - height,
            ..area
        },
    )
}

/// `area` without its first `width` columns.
fn skip_columns(area: Rect, width: usize) -> Rect {
    let width = area.width.min(u16::try_from(width).unwrap_or(u16::MAX));
    Rect {
        x: area.x + width,
        width: area.width - width,
        ..area
    }
}

/// "~1.2k", for a size that is only an estimate.
fn rough(tokens: usize) -> String {
    if tokens < 1000 {
        format!("~{tokens}")
    } else {
        format!("~{:.1}k", tokens as f64 / 1000.0)
    }
}
