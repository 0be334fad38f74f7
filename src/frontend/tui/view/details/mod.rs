//! The details pane: its border and its row of tabs. Each tab has a module of its own.

mod adoption;
mod agents;
mod browse;
mod feed;
mod instances;
mod log;
mod overview;
mod problems;
mod skills;
mod tools;
mod traffic;

use std::mem;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::border::Border;
use super::layout::{padded, skip_columns, skip_rows, take_columns, take_rows};
use super::spans::fit;
use super::{status, theme};
use crate::frontend::tui::model::details::Tab;
use crate::frontend::tui::model::tree::Row;
use crate::frontend::tui::model::{App, Focus, TabArea};

/// The row of tabs, and a blank one under it.
const TAB_BAR_HEIGHT: usize = 2;

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    app.areas.details = area;

    let is_focused = app.focus == Focus::Details && app.dialogs.is_empty();
    let border = Border {
        title: &title(app),
        footer: &footer(app),
        is_focused,
    };
    let inner = border.draw(frame, area);

    draw_tab_bar(frame, take_rows(inner, 1), app);
    draw_content(frame, skip_rows(inner, TAB_BAR_HEIGHT), app, is_focused);
}

fn title(app: &App) -> String {
    let outline = &app.snapshot.outline;
    let Some(row) = app.tree.selected() else {
        return String::new();
    };

    let name = match row {
        Row::Server { index } => return status::server_title(&outline.servers[*index]),
        Row::Agent(index) => return outline.agents[*index].name.title().to_owned(),
        Row::Workspace => "Workspace".to_owned(),
        Row::Plugin(index) => outline.plugins[*index].info.name.clone(),
        Row::PluginSkill { .. } | Row::Delivered(_) => row.name(outline).into_owned(),
        Row::File(path) | Row::AgentFile { path, .. } => {
            let name = path.file_name().unwrap_or_default();
            name.to_string_lossy().into_owned()
        }
        Row::AgentPlugin { .. } | Row::Skill { .. } => {
            let item = row.agent_item(outline);
            item.map(|item| item.id.name.clone()).unwrap_or_default()
        }
    };

    match row.agent(outline) {
        Some(agent) => format!("{name} · {}", agent.name.title()),
        None => name,
    }
}

fn footer(app: &App) -> String {
    match app.details.tab {
        Tab::Log => log::footer(&app.details),
        Tab::Traffic => traffic::footer(&app.details),
        _ => String::new(),
    }
}

fn draw_content(frame: &mut Frame<'_>, area: Rect, app: &mut App, is_focused: bool) {
    // Taken out, so that a tab can move the cursor while it borrows the rest of `app`.
    let mut cursor = mem::take(&mut app.details.cursor);
    match app.details.tab {
        Tab::Overview => overview::draw(frame, padded(area), app, &mut cursor),
        Tab::Tools => tools::draw(frame, area, app, &mut cursor, is_focused),
        Tab::Log => log::draw(frame, padded(area), app, &mut cursor),
        Tab::Problems => problems::draw(frame, area, app, &mut cursor, is_focused),
        Tab::Browse => browse::draw(frame, area, app, &mut cursor, is_focused),
        Tab::Traffic => traffic::draw(frame, area, app, &mut cursor, is_focused),
    }
    app.details.cursor = cursor;
}

fn draw_tab_bar(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let current = app.details.tab;
    let problem_count = app.problems().len();
    let labels = Tab::ALL.map(|tab| tab_label(tab, current, problem_count));
    let first = first_visible_tab(&labels[..=current as usize], area.width.into());

    let mut remaining = area;
    for (tab, label) in Tab::ALL.into_iter().zip(&labels).skip(first) {
        let style = if tab == current {
            theme::KEY
        } else if tab == Tab::Problems && problem_count > 0 {
            theme::WARNING
        } else {
            theme::FAINT
        };

        let tab_area = take_columns(remaining, label.width());
        let fitted = fit(label.trim_end(), tab_area.width.into());
        frame.render_widget(Span::styled(fitted, style), tab_area);

        app.areas.tabs.push(TabArea {
            tab,
            area: tab_area,
        });
        remaining = skip_columns(remaining, label.width());
    }
}

fn tab_label(tab: Tab, current: Tab, problem_count: usize) -> String {
    let title = tab.title();
    let count = if tab == Tab::Problems && problem_count > 0 {
        format!(" ({problem_count})")
    } else {
        String::new()
    };

    if tab == current {
        format!("[{title}{count}]")
    } else {
        format!(" {title}{count} ")
    }
}

/// Tabs scroll off to the left until the current one, which is the last of `labels`, is in view.
fn first_visible_tab(labels: &[String], width: usize) -> usize {
    for first in 0..labels.len() {
        let needed: usize = labels[first..].iter().map(|label| label.width()).sum();
        if needed <= width {
            return first;
        }
    }
    0
}
