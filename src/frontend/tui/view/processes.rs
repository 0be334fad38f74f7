//! Shows the processes that agents themselves run for a server: beside its status, never as it.

use ratatui::text::Span;

use super::page::Page;
use super::spans::span;
use super::theme;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::tree::ShownRow;
use crate::model::agent::count_copies;
use crate::model::outline::ServerRow;
use crate::model::snapshot::Snapshot;

/// "1 left behind".
pub fn orphans_note(snapshot: &Snapshot, shown: &ShownRow) -> Option<Span<'static>> {
    let count = snapshot.orphans(spoken_for(snapshot, shown)).len();
    (count > 0).then(|| span(&format!("{count} left behind"), theme::WARNING))
}

/// "2 running". There is no sum over servers, since two may count the same copies.
pub fn copies_note(snapshot: &Snapshot, shown: &ShownRow) -> Option<Span<'static>> {
    let [server] = spoken_for(snapshot, shown) else {
        return None;
    };

    let count = snapshot.processes(server)?.copies;
    (count > 0).then(|| span(&format!("{count} running"), theme::PLAIN))
}

/// A row speaks for the servers under it only while they are out of view.
fn spoken_for<'a>(snapshot: &'a Snapshot, shown: &ShownRow) -> &'a [ServerRow] {
    let outline = &snapshot.outline;
    if shown.row.server(outline).is_none() && !shown.hides_rows {
        return &[];
    }
    &outline.servers[shown.row.servers(outline)]
}

pub fn write_of_server(page: &mut Page, snapshot: &Snapshot, server: &ServerRow) {
    let (Some(agent), Some(processes)) = (server.origin.agent(), snapshot.processes(server)) else {
        return;
    };

    page.gap();
    if let Some(sentence) = processes.describe_copies(agent) {
        page.paragraph(&sentence, theme::PLAIN);
    }
    write_orphans(page, snapshot, std::slice::from_ref(server));
}

/// For a plugin, or an agent's heading.
pub fn write_of_group(page: &mut Page, app: &App) {
    write_orphans(page, &app.snapshot, app.servers());
}

fn write_orphans(page: &mut Page, snapshot: &Snapshot, servers: &[ServerRow]) {
    let orphans = snapshot.orphans(servers);
    if orphans.is_empty() {
        return;
    }

    let copies = count_copies(orphans.len());
    let heading = format!("{copies} left behind by a program that is gone:");
    page.gap();
    page.paragraph(&heading, theme::WARNING);
    for line in orphans.values() {
        page.indented(line, theme::PLAIN);
    }
}
