//! What matters most about the selected row, for the two lines under the tree in a narrow window.

use crate::frontend::tui::model::App;
use crate::frontend::tui::view::page::Page;
use crate::frontend::tui::view::{row_status, status, theme};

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
        if !contents.is_empty() {
            page.paragraph(&contents.join(", "), theme::PLAIN);
        }
    }

    let mut servers = app.servers().iter();
    if let Some(server) = servers.find(|server| snapshot.needs_attention(server)) {
        let prefix = format!("{}: ", server.key);
        return status::write_server_summary(page, snapshot, server, &prefix);
    }

    row_status::write(page, app);
}
