//! The details pane: its tabs, and the Problems and Browse tabs' content.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::page::{self, Page, cell, fit, span};
use super::{draw_frame, feeds, overview, padded, skip_columns, split_top, theme, tools};
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::model::details::{Problem, Readable, Tab};
use crate::frontend::tui::model::tree::Row;
use crate::frontend::tui::model::{App, Focus};
use crate::model::offer::ListKind;

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    app.areas.details = area;
    let outline = &app.snapshot.outline;
    let title = match app.tree.selected() {
        Some(Row::Plugin(at)) => outline.plugins[*at].info.name.clone(),
        Some(Row::Server { at, .. }) => outline.servers[*at].id.to_string(),
        Some(Row::File(path)) => path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        None => String::new(),
    };
    let is_focused = app.focus == Focus::Details && app.dialogs.is_empty();
    let inner = draw_frame(frame, area, &title, &feeds::footer(app), is_focused);
    let (tabs, content) = split_top(inner, 2);
    draw_tabs(frame, split_top(tabs, 1).0, app);
    let mut cursor = std::mem::take(&mut app.details.cursor);
    match app.details.tab {
        Tab::Overview => {
            let mut page = Page::new(padded(content).width);
            overview::write(&mut page, app);
            page.draw_scrolled(frame, padded(content), &mut cursor);
        }
        Tab::Tools => tools::draw_tab(frame, content, app, &mut cursor, is_focused),
        Tab::Log => feeds::draw_log(frame, padded(content), app, &mut cursor),
        Tab::Problems => draw_problems(frame, content, app, &mut cursor, is_focused),
        Tab::Browse => draw_browse(frame, content, app, &mut cursor, is_focused),
        Tab::Traffic => feeds::draw_traffic(frame, content, app, &mut cursor, is_focused),
    }
    app.details.cursor = cursor;
}

fn draw_tabs(frame: &mut Frame<'_>, mut area: Rect, app: &mut App) {
    let problems = app.problems().len();
    let labels = Tab::ALL.map(|tab| {
        let count = if tab == Tab::Problems && problems > 0 {
            format!(" ({problems})")
        } else {
            String::new()
        };
        if tab == app.details.tab {
            format!("[{}{count}]", tab.title())
        } else {
            format!(" {}{count} ", tab.title())
        }
    });
    let reach = |from: usize| {
        labels[from..=app.details.tab as usize]
            .iter()
            .map(|label| label.width())
            .sum::<usize>()
    };
    let first = (0..=app.details.tab as usize)
        .find(|from| reach(*from) <= area.width.into())
        .unwrap_or(0);
    for (tab, label) in Tab::ALL.into_iter().zip(&labels).skip(first) {
        let style = match tab {
            _ if tab == app.details.tab => theme::KEY,
            Tab::Problems if problems > 0 => theme::WARNING,
            _ => theme::FAINT,
        };
        let place = Rect {
            width: area.width.min(label.width() as u16),
            ..area
        };
        frame.render_widget(
            Span::styled(fit(label.trim_end(), place.width.into()), style),
            place,
        );
        app.areas.tabs.push((place, tab));
        area = skip_columns(area, label.width());
    }
}

fn draw_problems(
    frame: &mut Frame<'_>,
    area: Rect,
    app: &App,
    cursor: &mut Cursor,
    is_focused: bool,
) {
    let (problems, text_area) = (
        app.problems(),
        Rect {
            width: area.width.saturating_sub(2),
            ..skip_columns(area, 1)
        },
    );
    if problems.is_empty() {
        return page::draw_note(frame, text_area, "No problems.");
    }
    let block = |index: usize| {
        let mut page = Page::new(text_area.width);
        write_problem(&mut page, app, &problems[index]);
        page.gap();
        page.lines
    };
    // Problems are blocks of several lines, so the first in view is the earliest from which the selected one fits.
    cursor.index = cursor.index.min(problems.len() - 1);
    let mut used = 0;
    let fitting = (cursor.offset.min(cursor.index)..=cursor.index)
        .rev()
        .take_while(|index| {
            used += block(*index).len();
            used <= usize::from(area.height) + 1
        });
    cursor.offset = fitting.last().unwrap_or(cursor.index);
    let mut rest = text_area;
    for index in (cursor.offset..problems.len()).take(area.height.into()) {
        let lines = block(index);
        let (place, below) = split_top(rest, lines.len());
        page::draw_lines(frame, place, &lines);
        if index == cursor.index && is_focused {
            frame.render_widget(
                span(">", theme::KEY),
                Rect {
                    x: area.x,
                    width: 1,
                    ..place
                },
            );
        }
        rest = below;
    }
}

fn write_problem(page: &mut Page, app: &App, problem: &Problem<'_>) {
    match problem {
        Problem::Status(server) => {
            if app.server().is_none() {
                page.paragraph(server.id.as_str(), theme::STRONG);
            }
            overview::write_status(page, app, server);
        }
        Problem::Tool(tool) => page.hanging(
            span("△ ", theme::WARNING),
            &format!("The tool {} is left out; it is {}.", tool.tool, tool.reason),
            theme::PLAIN,
        ),
        Problem::File(diagnostic) => {
            let (glyph, style) = theme::severity(diagnostic.severity);
            page.hanging(
                span(&format!("{glyph} "), style),
                &diagnostic.message,
                style,
            );
            let place = diagnostic.place(&app.snapshot.outline.workspace.root);
            page.indented(&format!("{place}  {}", diagnostic.code), theme::FAINT);
            if let Some(excerpt) = &diagnostic.excerpt {
                let room = page.width.saturating_sub(4);
                let before = if excerpt.before.width() > room / 2 {
                    "…"
                } else {
                    &excerpt.before
                };
                page.hanging(
                    span("  │ ", theme::FAINT),
                    &fit(&format!("{before}{}", excerpt.from), room),
                    theme::PLAIN,
                );
                page.hanging(
                    span(&format!("  │ {}", " ".repeat(before.width())), theme::FAINT),
                    "^",
                    style,
                );
            }
            page.hanging(span("  fix: ", theme::GOOD), &diagnostic.help, theme::PLAIN);
        }
    }
}

fn draw_browse(
    frame: &mut Frame<'_>,
    area: Rect,
    app: &App,
    cursor: &mut Cursor,
    is_focused: bool,
) {
    let readables = app.readables();
    let note = match &app.details.offers {
        Some(Err(error)) => crate::base::text::sentence(error),
        None if app.details.source.is_some() => "Asking the server…".to_owned(),
        _ if !readables.is_empty() => String::new(),
        Some(Ok(_)) => "It offers no instructions, resources or prompts.".to_owned(),
        None => {
            "A plugin's skills, and a connected server's instructions, resources and prompts, are read here.".to_owned()
        }
    };
    let (list, below) = split_top(area, readables.len());
    let name_width = usize::from(area.width.saturating_sub(15));
    page::draw_list(frame, list, cursor, readables.len(), is_focused, |index| {
        let (kind, name, about) = match &readables[index] {
            Readable::Skill(skill) => ("skill", skill.name.as_str(), skill.description.as_str()),
            Readable::Instructions(text) => ("instructions", "", *text),
            Readable::Offer(offer, name, item) => {
                let kind = match offer {
                    ListKind::Resource => "resource",
                    ListKind::Template => "template",
                    ListKind::Prompt => "prompt",
                };
                (
                    kind,
                    *name,
                    item["description"].as_str().unwrap_or_default(),
                )
            }
        };
        let name = fit(
            &format!("{name}{}", if name.is_empty() { "" } else { "  " }),
            name_width,
        );
        vec![
            cell(kind, 13, theme::ACCENT),
            span(&name, theme::PLAIN),
            span(
                &fit(about, name_width.saturating_sub(name.width())),
                theme::FAINT,
            ),
        ]
    });
    page::draw_note(frame, padded(below), &note);
}
