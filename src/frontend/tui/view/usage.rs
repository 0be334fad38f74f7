//! The ranking of servers and tools by their use, with the selected one's days and agents.

use std::cmp::Reverse;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Sparkline;

use super::border::Border;
use super::layout::{TWO_PANES_MIN_WIDTH, padded, split_top, take_columns};
use super::list::ListView;
use super::page::{self, Page};
use super::spans::{cell, fit_ends, span};
use super::{theme, tool};
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::usage::{UsageSubject, UsageView};
use crate::model::usage::{CallCounts, ToolUsage, USAGE_CAVEAT, UsageReport};

const NUMBER_WIDTH: usize = 8;
const PREFIX_WIDTH: usize = 6;

/// The list's marker, three numbers, and a margin.
const FIXED_WIDTH: usize = 1 + 3 * NUMBER_WIDTH + 1;

const SIDE_WIDTH: u16 = 44;
const BOTTOM_HEIGHT: u16 = 9;
const CHART_HEIGHT: usize = 4;

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let Some(view) = &mut app.usage else {
        return;
    };

    let layout = if area.width >= TWO_PANES_MIN_WIDTH {
        Layout::horizontal([Constraint::Fill(1), Constraint::Length(SIDE_WIDTH)])
    } else {
        Layout::vertical([Constraint::Fill(1), Constraint::Length(BOTTOM_HEIGHT)])
    };
    let [ranking_area, details_area] = layout.areas(area);

    draw_ranking(frame, ranking_area, view, app.dialogs.is_empty());
    draw_details(frame, details_area, view);
}

fn draw_ranking(frame: &mut Frame<'_>, area: Rect, view: &mut UsageView, is_focused: bool) {
    let border = Border {
        title: "Usage · most tokens for each call first",
        footer: USAGE_CAVEAT,
        is_focused,
    };
    let inner = border.draw(frame, area);
    let Some(report) = &view.report else {
        return page::draw_note(frame, padded(inner), "Counting…");
    };

    let name_width = usize::from(inner.width).saturating_sub(FIXED_WIDTH);
    let [heading_area, list_area] = split_top(inner, 1);

    let mut heading = vec![cell(" NAME", name_width + 1, theme::FAINT)];
    heading.extend(["TOKENS", "CALLS", "ERRORS"].map(|title| number(title, theme::FAINT)));
    frame.render_widget(Line::from(heading), heading_area);

    let list = ListView {
        cursor: &mut view.cursor,
        length: view.rows.len(),
        is_focused,
    };
    list.draw(frame, list_area, |index| {
        row(report, view.rows[index].subject(Some(report)), name_width)
    });
}

fn row(report: &UsageReport, subject: UsageSubject<'_>, name_width: usize) -> Vec<Span<'static>> {
    let (mut cells, tokens) = match (subject.server, subject.tool) {
        (_, Some(tool)) => (tool_name(tool, name_width), tool.tokens()),
        (Some(server), None) => {
            let name = fit_ends(server.id.as_str(), name_width);
            let name = cell(&name, name_width, theme::STRONG);
            (vec![name], server.tokens())
        }
        (None, None) => {
            let name = cell("All servers", name_width, theme::KEY);
            (vec![name], report.tokens())
        }
    };

    let counts = counts_of(report, subject);
    let is_unused = counts.calls == 0 && tokens > 0;
    let calls_style = if is_unused {
        theme::WARNING
    } else {
        theme::PLAIN
    };

    let errors = (counts.errors > 0).then(|| counts.errors.to_string());
    let tokens = (tokens > 0).then(|| tool::format_tokens(tokens));
    cells.push(number(&tokens.unwrap_or_default(), theme::PLAIN));
    cells.push(number(&counts.calls.to_string(), calls_style));
    cells.push(number(&errors.unwrap_or_default(), theme::BAD));
    cells
}

fn tool_name(usage: &ToolUsage, width: usize) -> Vec<Span<'static>> {
    let (checkbox, style) = match &usage.item {
        Some(item) if usage.is_offered() => (tool::checkbox(item), theme::PLAIN),
        Some(item) => (tool::checkbox(item), theme::FAINT),
        None => (span(" ·  ", theme::FAINT), theme::FAINT),
    };

    let width = width.saturating_sub(PREFIX_WIDTH);
    let name = cell(&fit_ends(&usage.name, width), width, style);
    vec![Span::raw("  "), checkbox, name]
}

fn number(text: &str, style: Style) -> Span<'static> {
    span(&format!("{text:>NUMBER_WIDTH$}"), style)
}

fn counts_of<'a>(report: &'a UsageReport, subject: UsageSubject<'a>) -> &'a CallCounts {
    let of_server = subject.server.map(|server| &server.counts);
    let of_tool = subject.tool.map(|tool| &tool.counts);
    of_tool.or(of_server).unwrap_or(&report.counts)
}

fn draw_details(frame: &mut Frame<'_>, area: Rect, view: &UsageView) {
    let subject = view.selected();
    let of_server = subject.server.map(|server| server.id.as_str());
    let of_tool = subject.tool.map(|tool| tool.name.as_str());

    let border = Border {
        title: of_tool.or(of_server).unwrap_or("All servers"),
        footer: "",
        is_focused: false,
    };
    let inner = padded(border.draw(frame, area));
    let Some(report) = &view.report else {
        return;
    };

    // A wide and low pane has the facts beside the chart, and a narrow one under it.
    let chart_width = report.days as u16 + 3;
    let layout = if inner.width > 2 * chart_width {
        Layout::horizontal([Constraint::Length(chart_width), Constraint::Fill(1)])
    } else {
        let chart_height = CHART_HEIGHT as u16 + 3;
        Layout::vertical([Constraint::Length(chart_height), Constraint::Fill(1)])
    };
    let [chart_area, facts_area] = layout.areas(inner);

    draw_chart(frame, chart_area, report, counts_of(report, subject));

    let mut page = Page::new(facts_area.width);
    write_facts(&mut page, report, subject);
    page.draw(frame, facts_area);
}

fn draw_chart(frame: &mut Frame<'_>, area: Rect, report: &UsageReport, counts: &CallCounts) {
    let days = report.days as usize;
    let [heading_area, below] = split_top(take_columns(area, days), 1);
    let [bars_area, axis_area] = split_top(below, CHART_HEIGHT);

    let busiest = counts.by_day.iter().copied().max().unwrap_or_default();
    let heading = match busiest {
        0 => format!("No call in {days} days"),
        _ => format!("Calls a day, up to {busiest}"),
    };
    frame.render_widget(span(&heading, theme::PLAIN), heading_area);

    // A bar has eight steps to a line, and a day with any call gets at least one.
    let steps = 8 * CHART_HEIGHT as u64;
    let height = |calls: &u64| calls.saturating_mul(steps).div_ceil(busiest.max(1));
    let bars = Sparkline::default()
        .data(counts.by_day.iter().map(height))
        .max(steps)
        .style(theme::ACCENT);
    frame.render_widget(bars, bars_area);

    let start = format!("{days} days ago ");
    let axis = format!("{start}{:─>1$}", " today", days.saturating_sub(start.len()));
    frame.render_widget(span(&axis, theme::FAINT), axis_area);
}

fn write_facts(page: &mut Page, report: &UsageReport, subject: UsageSubject<'_>) {
    let counts = counts_of(report, subject);

    let mut agents = Vec::from_iter(&counts.by_agent);
    agents.sort_by_key(|(_, calls)| Reverse(**calls));
    let totals = agents
        .iter()
        .map(|(agent, calls)| format!("{agent} {calls}"));
    page.field("Agents", &Vec::from_iter(totals).join(", "));

    let last_used = counts.last_used.map(text::date_and_time);
    page.field("Last used", last_used.as_deref().unwrap_or("never"));

    let unused = match (subject.server, subject.tool) {
        (_, Some(_)) => Vec::new(),
        (Some(server), None) => Vec::from_iter(server.unused()),
        (None, None) => Vec::from_iter(report.unused()),
    };
    if !unused.is_empty() {
        let tools = text::count(unused.len(), "tool");
        let tokens = tool::format_tokens(unused.into_iter().map(ToolUsage::tokens).sum());
        page.field("Unused", &format!("{tools}, {tokens} tokens"));
    }

    let item = subject.tool.and_then(|tool| tool.item.as_ref());
    if let Some(reason) = item.and_then(|item| item.left_out) {
        page.field("Left out", &reason.to_string());
    }

    page.paragraph(&report.doubt().unwrap_or_default(), theme::WARNING);
    if subject.server.is_none() && !report.unlisted.is_empty() {
        let servers = text::count(report.unlisted.len(), "server");
        let note = format!("The tools of {servers} are not known yet.");
        page.paragraph(&note, theme::FAINT);
    }
}
