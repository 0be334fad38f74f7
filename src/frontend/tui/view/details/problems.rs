//! The Problems tab: a list in which each item takes several lines.

use std::path::Path;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use crate::base::diagnostic::{Diagnostic, Excerpt};
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::model::details::Problem;
use crate::frontend::tui::view::layout::{skip_columns, split_top};
use crate::frontend::tui::view::page::{self, Page};
use crate::frontend::tui::view::spans::{fit, span};
use crate::frontend::tui::view::{status, theme};

const EXCERPT_GUTTER: &str = "  │ ";

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &App, cursor: &mut Cursor, is_focused: bool) {
    let text_area = Rect {
        width: area.width.saturating_sub(2),
        ..skip_columns(area, 1)
    };
    let problems = app.problems();
    if problems.is_empty() {
        page::draw_note(frame, text_area, "No problems.");
        return;
    }

    let lines_of = |index: usize| problem_lines(app, &problems[index], text_area.width);
    cursor.index = cursor.index.min(problems.len() - 1);
    cursor.offset = first_visible(cursor, area.height, |index| lines_of(index).len());

    // Each problem takes at least a line, so no more than this many can be in view.
    let candidates = (cursor.offset..problems.len()).take(area.height.into());
    let mut remaining = text_area;
    for index in candidates {
        let lines = lines_of(index);
        let [problem_area, below] = split_top(remaining, lines.len());
        page::draw_lines(frame, problem_area, &lines);

        if index == cursor.index && is_focused {
            let marker_area = Rect {
                x: area.x,
                width: 1,
                ..problem_area
            };
            frame.render_widget(span(">", theme::KEY), marker_area);
        }
        remaining = below;
    }
}

/// The problem to draw first: the list scrolls no further than the selected one needs to fit.
fn first_visible(cursor: &Cursor, height: u16, height_of: impl Fn(usize) -> usize) -> usize {
    // The blank line that ends the selected problem need not be in view.
    let available = usize::from(height) + 1;
    let earliest = cursor.offset.min(cursor.index);

    let mut first = cursor.index;
    let mut used = 0;
    for index in (earliest..=cursor.index).rev() {
        used += height_of(index);
        if used > available {
            break;
        }
        first = index;
    }
    first
}

fn problem_lines(app: &App, problem: &Problem<'_>, width: u16) -> Vec<Line<'static>> {
    let mut page = Page::new(width);
    match problem {
        Problem::Status(server) => {
            let is_one_of_several = app.server().is_none();
            if is_one_of_several {
                page.paragraph(server.id.as_str(), theme::STRONG);
            }
            status::write_server_status(&mut page, &app.snapshot, server);
        }
        Problem::Tool(malformed) => {
            let name = &malformed.tool;
            let message = format!("The tool {name} is left out; it is {}.", malformed.reason);
            page.hanging(span("△ ", theme::WARNING), &message, theme::PLAIN);
        }
        Problem::Warning(warning) => {
            page.hanging(span("△ ", theme::WARNING), warning, theme::PLAIN);
        }
        Problem::File(diagnostic) => write_diagnostic(&mut page, app, diagnostic),
    }
    page.gap();
    page.lines
}

fn write_diagnostic(page: &mut Page, app: &App, diagnostic: &Diagnostic) {
    let icon = theme::severity(diagnostic.severity);
    page.hanging(icon.bullet(), &diagnostic.message, icon.style);

    let location = match app.agent() {
        Some(_) => app
            .backend
            .host()
            .abbreviate(diagnostic.place(Path::new("")).as_ref()),
        None => diagnostic.place(&app.snapshot.outline.workspace.root),
    };
    page.indented(&format!("{location}  {}", diagnostic.code), theme::FAINT);

    if let Some(excerpt) = &diagnostic.excerpt {
        write_excerpt(page, excerpt, icon.style);
    }
    page.hanging(span("  fix: ", theme::GOOD), &diagnostic.help, theme::PLAIN);
}

/// The line of the file, and under it a caret at the problem.
fn write_excerpt(page: &mut Page, excerpt: &Excerpt, caret_style: Style) {
    let width = page.width.saturating_sub(EXCERPT_GUTTER.width());
    let before = if excerpt.before.width() > width / 2 {
        "…"
    } else {
        &excerpt.before
    };

    let source = fit(&format!("{before}{}", excerpt.from), width);
    page.hanging(span(EXCERPT_GUTTER, theme::FAINT), &source, theme::PLAIN);

    let up_to_caret = format!("{EXCERPT_GUTTER}{}", " ".repeat(before.width()));
    page.hanging(span(&up_to_caret, theme::FAINT), "^", caret_style);
}
