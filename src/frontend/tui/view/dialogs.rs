//! The dialog that is on top.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::page::{self, Page, cell, fit, span};
use super::{draw_frame, form, help, padded, skip_columns, split_top, theme, tools};
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{
    Confirm, Dialog, InstallChoice, InstallDialog, ProgressDialog, Reader, SignInDialog,
};
use crate::model::catalog::reply::Body;
use crate::model::install::PreviewMark;
use crate::model::outline::Outline;

const WIDEST: u16 = 96;
/// Wrapping more than this would be felt, and nobody scrolls through it.
const MAX_SHOWN_BYTES: usize = 256 * 1024;

pub fn draw(frame: &mut Frame<'_>, body: Rect, app: &mut App) {
    let Some(dialog) = app.dialogs.last_mut() else {
        return;
    };
    frame
        .buffer_mut()
        .set_style(body, theme::FAINT.remove_modifier(Modifier::BOLD));
    let mut page = Page::new(text_width(body));
    match dialog {
        Dialog::Help(cursor) => help::draw(frame, body, cursor),
        Dialog::Tool(item, cursor) => {
            tools::write_tool(&mut page, item);
            let inner = draw_box(frame, body, item.server.as_str(), "", page.lines.len());
            page.draw_scrolled(frame, inner, cursor);
        }
        Dialog::Reader(reader) => draw_reader(frame, body, reader),
        Dialog::Form(it) => form::draw(frame, body, it),
        Dialog::Confirm(confirm) => draw_confirm(frame, body, confirm, page),
        Dialog::Working(working) => draw_working(frame, body, working, page),
        Dialog::Sources(sources) => draw_sources(frame, body, sources, &app.snapshot.outline),
        Dialog::SignIn(sign_in) => draw_sign_in(frame, body, sign_in, page),
    }
}

/// A dialog that would leave only slivers of the panes beside it takes the whole width.
pub fn text_width(body: Rect) -> u16 {
    (if body.width < WIDEST + 8 {
        body.width
    } else {
        WIDEST
    }) - 4
}

/// Draws a frame in the middle for so many lines, and returns the room for them.
pub fn draw_box(
    frame: &mut Frame<'_>,
    body: Rect,
    title: &str,
    footer: &str,
    lines: usize,
) -> Rect {
    draw_box_of(frame, body, title, footer, text_width(body), lines)
}

pub fn draw_box_of(
    frame: &mut Frame<'_>,
    body: Rect,
    title: &str,
    footer: &str,
    width: u16,
    lines: usize,
) -> Rect {
    let height = u16::try_from(lines.max(1))
        .unwrap_or(u16::MAX)
        .saturating_add(2);
    let area = body.centered(
        Constraint::Length(width + 4),
        Constraint::Length(height.min(body.height)),
    );
    frame.render_widget(Clear, area);
    padded(draw_frame(frame, area, title, footer, true))
}

fn draw_reader(frame: &mut Frame<'_>, body: Rect, reader: &mut Reader) {
    let width = text_width(body);
    if reader
        .layout
        .as_ref()
        .is_none_or(|(laid_out_for, _)| *laid_out_for != width)
    {
        let (mut page, mut budget) = (Page::new(width), MAX_SHOWN_BYTES);
        for part in &reader.parts {
            page.gap();
            if let Some(heading) = &part.heading {
                page.paragraph(heading, theme::KEY);
            }
            let style = if matches!(part.body, Body::Binary { .. }) {
                theme::ACCENT
            } else if reader.is_error {
                theme::BAD
            } else {
                theme::PLAIN
            };
            let text = part.body.readable();
            page.lines.extend(
                page::wrap(&text::clip(&text, budget), width.into())
                    .into_iter()
                    .map(|line| Line::styled(line, style)),
            );
            let Some(left) = budget.checked_sub(text.len() + 16) else {
                page.heading("The rest is not shown; s saves all of it.");
                break;
            };
            budget = left;
        }
        if page.lines.iter().all(|line| line.width() == 0) {
            page.lines = vec![span("The result is empty.", theme::FAINT).into()];
        }
        reader.layout = Some((width, page.lines));
    }
    let Some((_, lines)) = &reader.layout else {
        return;
    };
    let title = format!(
        "{}{}",
        if reader.is_error { "✗ Error · " } else { "" },
        reader.title
    );
    let inner = draw_box(frame, body, &title, "", lines.len());
    page::draw_scrolled(frame, inner, lines, &mut reader.cursor);
}

fn draw_confirm(frame: &mut Frame<'_>, body: Rect, confirm: &mut Confirm, mut page: Page) {
    for fact in &confirm.facts {
        let style = [theme::PLAIN, theme::GOOD, theme::BAD, theme::WARNING][fact.mark as usize];
        let label = cell(
            &format!("{} {}", fact.sign(), fact.label),
            12,
            if fact.mark == PreviewMark::Plain {
                theme::FAINT
            } else {
                style
            },
        );
        page.hanging(label, &fact.text, style);
    }
    // The question stays in view while the facts scroll.
    let inner = draw_box(frame, body, &confirm.title, "", page.lines.len() + 2);
    let (facts, question) = split_top(inner, usize::from(inner.height).saturating_sub(2));
    page.draw_scrolled(frame, facts, &mut confirm.cursor);
    frame.render_widget(
        Line::from(vec![
            span(&confirm.question, theme::STRONG),
            span("  y / n", theme::KEY),
        ]),
        split_top(question, 1).1,
    );
}

fn draw_working(frame: &mut Frame<'_>, body: Rect, working: &ProgressDialog, mut page: Page) {
    let status = working
        .progress
        .as_ref()
        .map_or_else(|| format!("{}…", working.status), ToString::to_string);
    page.hanging(
        span("◌ ", theme::ACCENT),
        &fit(&status, page.width - 2),
        theme::PLAIN,
    );
    if let Some(ratio) = working
        .progress
        .as_ref()
        .and_then(|progress| Some(progress.done / progress.total?))
    {
        let filled = (ratio.clamp(0.0, 1.0) * page.width as f64) as usize;
        page.lines.push(Line::from(vec![
            Span::styled("━".repeat(filled), theme::KEY),
            Span::styled("─".repeat(page.width - filled), theme::FAINT),
        ]));
    }
    let inner = draw_box(
        frame,
        body,
        &working.title,
        &format!("{}s", working.started.elapsed().as_secs()),
        2,
    );
    page.draw(frame, inner);
}

fn draw_sources(frame: &mut Frame<'_>, body: Rect, sources: &mut InstallDialog, outline: &Outline) {
    let mut cursor = std::mem::take(&mut sources.cursor);
    let offered = sources.offered();
    let (title, placeholder) = match sources.within {
        Some(_) => ("Which of its plugins?", "search"),
        None => (
            "Install a plugin",
            "search, or type a folder, a git URL or owner/repo",
        ),
    };
    let inner = draw_box(
        frame,
        body,
        title,
        &text::count(offered.len(), "choice"),
        22,
    );
    let (prompt, rest) = split_top(inner, 2);
    frame.render_widget(span("/", theme::KEY), prompt);
    let field = split_top(skip_columns(prompt, 2), 1).0;
    if sources.query.value().is_empty() {
        frame.render_widget(span(placeholder, theme::FAINT), field);
    }
    page::draw_input(frame, field, &sources.query, false, true);
    let (list, below) = split_top(rest, usize::from(rest.height).saturating_sub(4));
    let (name_width, about_width) = (
        usize::from(list.width) * 2 / 5,
        (usize::from(list.width) * 3 / 5).saturating_sub(2),
    );
    page::draw_list(
        frame,
        list,
        &mut cursor,
        offered.len(),
        true,
        |index| match offered[index] {
            InstallChoice::Typed(typed) => {
                vec![span(
                    &format!("Install from {}", crate::base::redact::url(typed)),
                    theme::PLAIN,
                )]
            }
            InstallChoice::Found(found) => vec![span(&found.subfolder, theme::PLAIN)],
            InstallChoice::Listed(listing) => {
                let about = match &listing.source {
                    Err(why) => why,
                    Ok(_) if outline.plugin(&listing.name).is_some() => "installed",
                    Ok(_) => &listing.description,
                };
                let style = if listing.source.is_ok() {
                    theme::PLAIN
                } else {
                    theme::FAINT
                };
                vec![
                    cell(&listing.address(), name_width, style),
                    Span::raw(" "),
                    cell(about, about_width, theme::FAINT),
                ]
            }
        },
    );
    let note = match (offered.get(cursor.index), sources.faults.first()) {
        (_, Some(fault)) => fault.clone(),
        (Some(InstallChoice::Listed(it)), _) => {
            format!(
                "{}\n{}",
                it.source
                    .as_ref()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
                it.description
            )
        }
        (Some(InstallChoice::Found(found)), _) => found.source.to_string(),
        (None, _) if sources.within.is_some() => "Nothing matches.".to_owned(),
        (Some(InstallChoice::Typed(_)), _) => {
            "Nothing of it runs before you have seen what it would run, and agreed.".to_owned()
        }
        (None, _) if sources.listings.is_none() => "Reading the marketplaces…".to_owned(),
        (None, _) => {
            "`plugdeck marketplace add SOURCE` adds a marketplace to search here.".to_owned()
        }
    };
    page::draw_note(frame, split_top(below, 1).1, &note);
    sources.cursor = cursor;
}

fn draw_sign_in(frame: &mut Frame<'_>, body: Rect, sign_in: &SignInDialog, mut page: Page) {
    let title = format!("Sign in to {}", sign_in.server.id);
    let Some(address) = &sign_in.address else {
        let inner = draw_box(frame, body, &title, "", 1);
        return page::draw_note(frame, inner, "Asking the server how to sign in…");
    };
    page.paragraph(
        if sign_in.is_browser_open {
            "Finish in your browser, which is opening:"
        } else {
            "Open this address in a browser:"
        },
        theme::PLAIN,
    );
    page.gap();
    page.paragraph(address, theme::ACCENT);
    page.gap();
    page.paragraph(
        "A browser on another machine ends on a page that does not load. Paste that page's address here:",
        theme::FAINT,
    );
    let inner = draw_box(frame, body, &title, "waiting", page.lines.len() + 1);
    let (text, field) = split_top(inner, usize::from(inner.height).saturating_sub(1));
    page.draw(frame, text);
    frame.render_widget(span(">", theme::KEY), field);
    page::draw_input(frame, skip_columns(field, 2), &sign_in.input, true, true);
}
