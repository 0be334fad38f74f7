//! What the tree's pane says when it has no rows.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::frontend::tui::model::App;
use crate::frontend::tui::model::tree::Tree;
use crate::frontend::tui::view::page::Page;
use crate::frontend::tui::view::spans::span;
use crate::frontend::tui::view::theme;

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let outline = &app.snapshot.outline;
    let mut page = Page::new(area.width);

    if outline.plugins.is_empty() && outline.servers.is_empty() {
        write_getting_started(&mut page, app);
        if let Some(addresses) = &app.installable {
            write_installable(&mut page, addresses, area.height.into());
        }
    } else {
        write_all_filtered_out(&mut page, &app.tree);
    }
    page.draw(frame, area);
}

fn write_all_filtered_out(page: &mut Page, tree: &Tree) {
    let reason = if tree.filter.value().is_empty() {
        "Nothing has a problem."
    } else {
        "Nothing matches."
    };
    let note = format!("{reason} Press esc to show everything.");
    page.paragraph(&note, theme::PLAIN);
}

fn write_getting_started(page: &mut Page, app: &App) {
    let folder = app.snapshot.outline.workspace.plugins_dir();
    let folder = app.backend.host().abbreviate(&folder);
    page.paragraph(&format!("No plugins in {folder}"), theme::STRONG);
    page.gap();

    let install =
        "finds one in a marketplace or the MCP Registry, or takes a folder or a repository.";
    let paste = "Or paste a server's snippet from its README, right here.";
    let copy = "Or copy a plugin's folder there; it shows up at once.";
    let demo = "`plugdeck demo` shows this screen with some plugins in it.";
    page.hanging(span("i  ", theme::KEY), install, theme::PLAIN);
    page.hanging(Span::raw("   "), paste, theme::PLAIN);
    page.hanging(Span::raw("   "), copy, theme::PLAIN);
    page.hanging(Span::raw("   "), demo, theme::PLAIN);
}

fn write_installable(page: &mut Page, addresses: &[String], max_listed: usize) {
    if addresses.is_empty() {
        return;
    }

    let count = addresses.len();
    let heading = format!("Ready to install with i, from other agents and marketplaces ({count})");
    page.heading(&heading);
    for address in addresses.iter().take(max_listed) {
        page.indented(address, theme::PLAIN);
    }
}
