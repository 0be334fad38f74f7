//! The free text at the end of a row, with the most telling first.

use std::collections::BTreeSet;

use ratatui::text::Span;

use crate::frontend::tui::model::App;
use crate::frontend::tui::model::tree::{FirstMatch, FoundBy, Row, ShownRow, TreeLevel};
use crate::frontend::tui::view::spans::span;
use crate::frontend::tui::view::{processes, status, theme};
use crate::model::agent::{AgentItem, AgentScope, ItemSwitch, LINK_NAME};
use crate::model::catalog;
use crate::model::outline::{Outline, ServerRow};
use crate::model::scope::Ruling;
use crate::model::snapshot::Snapshot;

pub fn of_row(app: &App, shown: &ShownRow) -> Vec<Span<'static>> {
    let outline = &app.snapshot.outline;
    if shown.row.is_heading() {
        return of_heading(shown, outline);
    }

    // The parts of a plugin have its scope and its switch.
    let item = shown.row.agent_item(outline);
    let item = item.filter(|_| shown.level == TreeLevel::Entry);
    let server = shown.row.server(outline);

    let notes = [
        shown.found_by.as_ref().map(why_found),
        changed_tools(&app.snapshot, shown),
        ruling(shown, outline),
        server.and_then(|server| over_cap(server, &app.snapshot)),
        processes::orphans_note(&app.snapshot, shown),
        processes::copies_note(&app.snapshot, shown),
        server.and_then(|server| instances(server, &app.snapshot)),
        server.and_then(|server| the_link(server, outline)),
        item.and_then(adopted),
        item.and_then(scope),
        server.and_then(|server| also_in(server, outline)),
        item.and_then(missing_switch),
    ];
    notes.into_iter().flatten().collect()
}

/// What it holds, while that is not in view.
fn of_heading(shown: &ShownRow, outline: &Outline) -> Vec<Span<'static>> {
    let counts = status::contents(&shown.row, outline);
    if counts.is_empty() && shown.attention == 0 {
        let note = match shown.row {
            Row::Workspace => "empty; i installs a plugin",
            _ => "nothing of its own",
        };
        return vec![span(note, theme::FAINT)];
    }
    if !shown.hides_rows {
        return Vec::new();
    }

    let mut notes = Vec::new();
    if shown.attention > 0 {
        notes.push(span(&status::attention(shown.attention), theme::WARNING));
    }
    notes.extend(counts.iter().map(|count| span(count, theme::FAINT)));
    notes
}

fn why_found(found_by: &FoundBy) -> Span<'static> {
    let note = match found_by {
        FoundBy::Text(excerpt) => excerpt.clone(),
        FoundBy::Tool(FirstMatch { name, others: 0 }) => format!("tool {name}"),
        FoundBy::Tool(FirstMatch { name, others }) => format!("tool {name} +{others}"),
    };
    span(&note, theme::ACCENT)
}

/// Also for a folded plugin.
fn changed_tools(snapshot: &Snapshot, shown: &ShownRow) -> Option<Span<'static>> {
    let outline = &snapshot.outline;
    let is_telling = shown.hides_rows || shown.row.server(outline).is_some();

    let mut servers = outline.servers[shown.row.servers(outline)].iter();
    let has_changes = servers.any(|server| snapshot.tool_changes(server).is_some());
    (is_telling && has_changes).then(|| span("△ tools changed", theme::WARNING))
}

/// Which scope has decided, where it is not the one for every project.
fn ruling(shown: &ShownRow, outline: &Outline) -> Option<Span<'static>> {
    if !shown.row.has_own_switch(outline) {
        return None;
    }

    let ruling = shown.row.ruling(outline);
    let style = match ruling {
        Ruling::AwaitsSync | Ruling::Unknown => theme::WARNING,
        _ => theme::PLAIN,
    };
    Some(span(ruling.label()?, style))
}

fn over_cap(server: &ServerRow, snapshot: &Snapshot) -> Option<Span<'static>> {
    let hidden = catalog::over_cap(snapshot.tools(server));
    (hidden > 0).then(|| span(&format!("{hidden} over the cap"), theme::WARNING))
}

fn instances(server: &ServerRow, snapshot: &Snapshot) -> Option<Span<'static>> {
    if snapshot.is_remembered(server) {
        return Some(span("remembered", theme::FAINT));
    }

    let note = match snapshot.instances(server) {
        [] => return None,
        [only]
            if only
                .project
                .as_ref()
                .is_none_or(|it| *it == snapshot.live.project) =>
        {
            return None;
        }
        [_] => "in another project".to_owned(),
        several => format!("{} instances", several.len()),
    };
    Some(span(&note, theme::PLAIN))
}

fn the_link(server: &ServerRow, outline: &Outline) -> Option<Span<'static>> {
    let agent = outline.agent(server.origin.agent()?)?;
    let is_link = server.key == LINK_NAME && agent.link.gives_workspace();
    is_link.then(|| span("the link", theme::FAINT))
}

fn adopted(item: &AgentItem) -> Option<Span<'static>> {
    item.adoption
        .as_ref()
        .map(|_| span("adopted", theme::PLAIN))
}

fn scope(item: &AgentItem) -> Option<Span<'static>> {
    (item.scope != AgentScope::User).then(|| span(item.scope.word(), theme::PLAIN))
}

fn missing_switch(item: &AgentItem) -> Option<Span<'static>> {
    matches!(item.switch, ItemSwitch::Absent(_)).then(|| span("no switch", theme::FAINT))
}

/// Only rows in view are drawn, so each may look through all of the servers.
fn also_in(server: &ServerRow, outline: &Outline) -> Option<Span<'static>> {
    if outline.agents.is_empty() {
        return None;
    }

    let twins = outline.twins(server);
    let places: BTreeSet<_> = twins.map(|twin| twin.origin.agent()).collect();
    let place = match places.first()? {
        _ if places.len() > 1 => format!("{} more", places.len()),
        Some(agent) => agent.title().to_owned(),
        None => "Workspace".to_owned(),
    };
    Some(span(&format!("also in {place}"), theme::FAINT))
}
