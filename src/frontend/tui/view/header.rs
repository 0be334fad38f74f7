//! The top line: the project, a summary of the servers, and how many rows need attention.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::layout::padded;
use super::spans::span;
use super::{status, theme, tool};
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::model::catalog;
use crate::model::outline::Eligibility;
use crate::model::snapshot::Snapshot;
use crate::model::workspace::WorkspaceOrigin;

const GAP: &str = "   ";

/// The summary gets shorter before the project's path is cut to less than this.
const MIN_PATH_WIDTH: usize = 20;

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let area = padded(area);
    let attention = attention_label(app.tree.attention);
    let project = project_label(app);

    let room = usize::from(area.width).saturating_sub(attention.width() + GAP.len());

    let reserved = project.width().min(MIN_PATH_WIDTH);
    let summary = summaries(&app.snapshot)
        .into_iter()
        .find(|summary| summary.width() + reserved <= room)
        .unwrap_or_default();

    let room = room.saturating_sub(summary.width());
    let project = keep_end(&text::line(&project), room);
    let room = room.saturating_sub(project.width());
    let workspace = workspace_label(app).filter(|label| label.width() <= room);

    let left = Line::from(vec![
        span(&project, theme::KEY),
        span(&workspace.unwrap_or_default(), theme::PLAIN),
        Span::raw(GAP),
        span(&summary, theme::PLAIN),
    ]);
    frame.render_widget(left, area);

    let right = Line::from(span(&attention, theme::WARNING.bold()));
    frame.render_widget(right.right_aligned(), area);
}

fn attention_label(count: usize) -> String {
    match count {
        0 => String::new(),
        _ => format!("  {}", status::attention(count)),
    }
}

fn project_label(app: &App) -> String {
    if app.snapshot.outline.workspace.origin == WorkspaceOrigin::Demo {
        return "demo".to_owned();
    }

    match app.backend.project().folder() {
        Some(folder) => app.backend.host().abbreviate(folder),
        None => "no project".to_owned(),
    }
}

/// The default workspace goes without saying.
fn workspace_label(app: &App) -> Option<String> {
    let workspace = &app.snapshot.outline.workspace;
    let path = app.backend.host().abbreviate(&workspace.root);
    let path = text::line(&path);

    match workspace.origin {
        WorkspaceOrigin::Demo | WorkspaceOrigin::OwnDataFolder => None,
        WorkspaceOrigin::Vellum => Some(format!(" · workspace {path} (Vellum)")),
        WorkspaceOrigin::Named => Some(format!(" · workspace {path}")),
    }
}

/// The same summary in ever fewer words.
fn summaries(snapshot: &Snapshot) -> Vec<String> {
    let outline = &snapshot.outline;
    let agents_plugins: usize = outline.agents.iter().map(|agent| agent.plugins.len()).sum();
    let plugins = text::count(outline.plugins.len() + agents_plugins, "plugin");

    // What agents have connected for themselves is not known: these are plugdeck's connections.
    let (agents, here) = match outline.agents.len() {
        0 => (String::new(), ""),
        count => (text::count(count, "agent"), " here"),
    };

    let enabled = enabled_server_count(snapshot);
    let connected = connected_server_count(snapshot);
    let servers = text::count(enabled, "server");
    let long = format!("{connected} of {servers} connected{here}");
    let short = format!("{connected} of {enabled} connected{here}");

    let offering = outline
        .servers
        .iter()
        .filter(|row| !snapshot.is_dormant(row));
    let lists = Vec::from_iter(offering.map(|row| snapshot.tools(row)));
    let lists = lists.iter().copied();
    let tools = text::count(lists.clone().flat_map(catalog::offered).count(), "tool");
    let (tokens, cost) = match lists.map(catalog::estimated_tokens).sum() {
        0 if outline.agents.is_empty() => (String::new(), tools),
        0 => (String::new(), String::new()),
        count => {
            let tokens = format!("{} tokens", tool::format_tokens(count));
            let cost = format!("{tools}, {tokens}");
            (tokens, cost)
        }
    };

    let served = served_names(snapshot);
    let mut served_named = String::new();
    let mut served_counted = String::new();
    if !served.is_empty() {
        served_named = format!("serving {}", served.join(", "));
        served_counted = format!("serving {}", served.len());
    }

    let wordings: [&[&str]; 8] = [
        &[&agents, &plugins, &long, &cost, &served_named],
        &[&agents, &plugins, &long, &cost, &served_counted],
        &[&agents, &plugins, &short, &cost, &served_counted],
        &[&agents, &short, &cost, &served_counted],
        &[&agents, &short, &tokens, &served_counted],
        &[&agents, &short, &served_counted],
        &[&short, &served_counted],
        &[&short],
    ];
    wordings.into_iter().map(join_parts).collect()
}

fn join_parts(parts: &[&str]) -> String {
    let present = parts.iter().copied().filter(|part| !part.is_empty());
    Vec::from_iter(present).join(" · ")
}

fn enabled_server_count(snapshot: &Snapshot) -> usize {
    let servers = snapshot.outline.contributed();
    servers
        .filter(|row| row.eligibility != Eligibility::Disabled)
        .count()
}

fn connected_server_count(snapshot: &Snapshot) -> usize {
    let statuses = snapshot.live.statuses.values();
    statuses
        .filter(|status| status.server_info().is_some())
        .count()
}

/// The agents that are attached through a gateway.
fn served_names(snapshot: &Snapshot) -> Vec<&str> {
    let agents = snapshot.live.agents.values();
    let mut names: Vec<&str> = agents.map(|agent| agent.name.as_str()).collect();
    names.sort_unstable();
    names
}

/// Cuts a path at its start, since it says most at its end.
fn keep_end(path: &str, width: usize) -> String {
    if path.width() <= width {
        return path.to_owned();
    }

    // One column is left for the ellipsis.
    let mut endings = path.char_indices().map(|(index, _)| &path[index..]);
    let ending = endings.find(|ending| ending.width() < width);
    format!("…{}", ending.unwrap_or_default())
}
