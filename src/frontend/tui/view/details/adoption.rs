//! The fields that an adopted server adds to its overview.

use std::collections::BTreeSet;

use crate::frontend::tui::model::App;
use crate::frontend::tui::view::page::Page;
use crate::model::agent::AgentName;
use crate::model::loan::LentServer;
use crate::model::outline::ServerRow;
use crate::model::snapshot::DisplayStatus;

pub fn write_fields(page: &mut Page, app: &App, server: &ServerRow) {
    if !server.is_adopted() {
        return;
    }
    page.field("Adopted", "plugdeck runs it for the agent; O hands it back");

    for process in app.snapshot.shared_processes(server) {
        page.field("Shared", &describe(process, app));

        if let Some(failure) = process.status.last_failure() {
            page.field("Output", &failure.output.join("\n"));
        }
    }
}

/// "connected, pid 41, in ~/shop, for Claude Code, Codex"
fn describe(process: &LentServer, app: &App) -> String {
    let mut parts = vec![DisplayStatus::from(&process.status).to_string()];

    let pid = process.status.server_info().and_then(|info| info.pid);
    parts.extend(pid.map(|pid| format!("pid {pid}")));
    parts.push(format!(
        "in {}",
        app.backend.host().abbreviate(&process.folder)
    ));

    let agents: BTreeSet<_> = process
        .lenders
        .iter()
        .filter_map(AgentName::of_server)
        .collect();
    let titles = Vec::from_iter(agents.into_iter().map(AgentName::title));
    if !titles.is_empty() {
        parts.push(format!("for {}", titles.join(", ")));
    }
    parts.join(", ")
}
