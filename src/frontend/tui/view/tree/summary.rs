//! What matters most about the selected row, for the two lines under the tree in a narrow window.

use crate::frontend::tui::model::App;
use crate::frontend::tui::model::tree::Row;
use crate::frontend::tui::view::page::Page;
use crate::frontend::tui::view::spans::span;
use crate::frontend::tui::view::{status, theme};
use crate::model::agent::AgentItem;

pub fn write(page: &mut Page, app: &App) {
    let snapshot = &app.snapshot;
    let outline = &snapshot.outline;
    let Some(row) = app.tree.selected() else {
        return;
    };

    if let Some(server) = row.server(outline) {
        return status::write_server_summary(page, snapshot, server, "");
    }
    if row.is_heading() {
        let contents = status::contents(row, outline);
        page.paragraph(&contents.join(", "), theme::PLAIN);
    }

    let mut servers = app.servers().iter();
    if let Some(server) = servers.find(|server| snapshot.needs_attention(server)) {
        let prefix = format!("{}: ", server.key);
        return status::write_server_summary(page, snapshot, server, &prefix);
    }

    if let Some(item) = row.agent_item(outline) {
        write_agent_item(page, app, row, item);
    } else if let Some(plugin) = row.plugin(outline) {
        status::write_plugin_status(page, app, plugin);
    } else if row.is_heading() {
        status::write_first_error(page, app);
    } else {
        status::write_file_status(page, app);
    }
}

/// Why a plugin or a skill does not load, if it does not, and its description.
fn write_agent_item(page: &mut Page, app: &App, row: &Row, item: &AgentItem) {
    match item.why_off() {
        Some(reason) => page.hanging(span("- ", theme::FAINT), &reason, theme::PLAIN),
        None => status::write_first_error(page, app),
    }

    let outline = &app.snapshot.outline;
    let of_skill = row.skill(outline).map(|skill| &skill.description);
    let of_plugin = || row.plugin_info(outline)?.description.as_ref();
    if let Some(description) = of_skill.or_else(of_plugin) {
        page.paragraph(description, theme::PLAIN);
    }
}
