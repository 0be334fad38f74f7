//! What a row of the tree says about its plugin, file or server.

use std::path::Path;

use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::columns::TreeCells;
use crate::base::diagnostic::Severity;
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::tree::Row;
use crate::frontend::tui::view::spans::span;
use crate::frontend::tui::view::status::StatusLabel;
use crate::frontend::tui::view::theme;
use crate::model::catalog::{self, CatalogTool};
use crate::model::outline::{Outline, ServerRow};
use crate::model::plugin::{PluginInfo, PluginState};
use crate::model::snapshot::{DisplayStatus, Snapshot};

/// The fold marker and the checkbox.
const PLUGIN_PREFIX_WIDTH: usize = 5;

/// The indent and the branch.
const SERVER_PREFIX_WIDTH: usize = 7;

/// A longer version does not ask for a wider column.
const MAX_VERSION_WIDTH: usize = 12;

/// From this many tools on, "offered/total" is too wide for its column.
const TOO_MANY_TOOLS_FOR_A_FRACTION: usize = 100;

/// The width of the widest name, with all that is drawn around it.
pub fn widest_name(outline: &Outline) -> usize {
    let mut widest = 0;
    for plugin in &outline.plugins {
        let mut width = PLUGIN_PREFIX_WIDTH + plugin.info.name.width();
        if let Some(version) = &plugin.info.version {
            width += 1 + version.len().min(MAX_VERSION_WIDTH);
        }
        widest = widest.max(width);
    }
    for server in &outline.servers {
        widest = widest.max(SERVER_PREFIX_WIDTH + server.key.width());
    }
    widest
}

pub fn cells(app: &App, position: usize) -> TreeCells {
    let outline = &app.snapshot.outline;
    let row = &app.tree.rows[position];
    let group = GroupRow::new(app, row);

    match row {
        Row::Workspace => group.named_cells("Workspace"),
        Row::Agent(agent) => group.named_cells(outline.agents[*agent].name.title()),
        Row::Plugin(index) => group.plugin_cells(&outline.plugins[*index].info),
        Row::File(path) | Row::AgentFile { path, .. } => group.file_cells(path),
        Row::AgentPlugin { .. } | Row::Skill { .. } => {
            group.named_cells(row.agent_item(outline).map_or("", |item| &item.id.name))
        }
        Row::Server { index } => {
            let is_last = !matches!(app.tree.rows.get(position + 1), Some(Row::Server { .. }));
            let branch = if is_last { "     └ " } else { "     ├ " };
            server_cells(&app.snapshot, &outline.servers[*index], branch)
        }
    }
}

fn server_cells(snapshot: &Snapshot, server: &ServerRow, branch: &str) -> TreeCells {
    let status = snapshot.display_status(server);
    let name_style = match status {
        DisplayStatus::Disabled | DisplayStatus::Overridden => theme::FAINT,
        _ => theme::PLAIN,
    };
    let tools = match status {
        DisplayStatus::Connected => tool_count(snapshot.tools(server)),
        _ => String::new(),
    };

    TreeCells {
        name: vec![span(branch, theme::FAINT), span(&server.key, name_style)],
        status: StatusLabel::of_server(snapshot, server),
        transport: server.transport.map_or("", |transport| transport.short()),
        tools,
    }
}

/// "5", or "3/5" when some are left out.
fn tool_count(tools: &[CatalogTool]) -> String {
    let offered = catalog::offered(tools).count();
    let total = tools.len();
    if offered < total && total < TOO_MANY_TOOLS_FOR_A_FRACTION {
        format!("{offered}/{total}")
    } else {
        offered.to_string()
    }
}

/// The row of a plugin or a file, under which its servers are listed.
struct GroupRow<'a> {
    app: &'a App,
    row: &'a Row,
    servers: &'a [ServerRow],
    is_folded: bool,
}

impl<'a> GroupRow<'a> {
    fn new(app: &'a App, row: &'a Row) -> Self {
        let outline = &app.snapshot.outline;
        let servers = &outline.servers[row.servers(outline)];
        Self {
            app,
            row,
            servers,
            is_folded: !servers.is_empty() && app.tree.hides_servers_of(row, outline),
        }
    }

    fn plugin_cells(&self, info: &PluginInfo) -> TreeCells {
        let checkbox = match info.state {
            PluginState::Disabled => span("[ ] ", theme::FAINT),
            PluginState::Enabled => span("[x] ", theme::GOOD),
            PluginState::Invalid | PluginState::Ignored => span("[x] ", theme::FAINT),
        };
        let name_style = match info.state {
            PluginState::Disabled => theme::FAINT,
            PluginState::Enabled => theme::STRONG,
            PluginState::Invalid | PluginState::Ignored => theme::PLAIN,
        };

        let mut name = vec![self.fold_marker(), checkbox, span(&info.name, name_style)];
        if let Some(version) = &info.version {
            name.push(span(&format!(" {version}"), theme::FAINT));
        }

        let status = match info.state {
            PluginState::Disabled => StatusLabel::of_status(DisplayStatus::Disabled),
            PluginState::Invalid => StatusLabel::of_status(DisplayStatus::Invalid),
            PluginState::Ignored => StatusLabel::new("? ignored", theme::FAINT),
            PluginState::Enabled => self.status(info.skills.len()),
        };
        group_cells(name, status)
    }

    fn file_cells(&self, path: &Path) -> TreeCells {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        self.named_cells(&file_name)
    }

    fn named_cells(&self, name: &str) -> TreeCells {
        let name = vec![self.fold_marker(), span(name, theme::STRONG)];
        let skill_count = 0;
        group_cells(name, self.status(skill_count))
    }

    fn fold_marker(&self) -> Span<'static> {
        let marker = if self.is_folded { "▸" } else { " " };
        span(marker, theme::FAINT)
    }

    /// The worst thing that the servers' own rows do not already show.
    fn status(&self, skill_count: usize) -> StatusLabel {
        if let Some(errors) = self.diagnostic_count(Severity::Error) {
            return errors;
        }
        if self.is_folded {
            return self.folded_status();
        }
        if let Some(warnings) = self.diagnostic_count(Severity::Warning) {
            return warnings;
        }

        if skill_count > 0 {
            StatusLabel::new(text::count(skill_count, "skill"), theme::FAINT)
        } else if self.servers.is_empty() {
            StatusLabel::new("no servers", theme::FAINT)
        } else {
            StatusLabel::new("", theme::FAINT)
        }
    }

    /// "✗ 2 errors", or `None` when there are none.
    fn diagnostic_count(&self, severity: Severity) -> Option<StatusLabel> {
        let outline = &self.app.snapshot.outline;
        let mut count = 0;
        for diagnostic in self.app.tree.diagnostics(self.row, outline) {
            let shows_on_server_row = diagnostic.server.is_some() && diagnostic.is_error();
            if diagnostic.severity == severity && !shows_on_server_row {
                count += 1;
            }
        }
        if count == 0 {
            return None;
        }

        let icon = theme::severity(severity);
        let text = format!("{} {}", icon.glyph, text::count(count, severity.word()));
        Some(StatusLabel::new(text, icon.style))
    }

    /// The status of the first hidden server that needs attention, or else how many are connected.
    fn folded_status(&self) -> StatusLabel {
        let snapshot = &self.app.snapshot;
        let mut connected = 0;
        for server in self.servers {
            let status = snapshot.display_status(server);
            if snapshot.needs_attention(server) {
                return StatusLabel::of_status(status);
            }
            if status == DisplayStatus::Connected {
                connected += 1;
            }
        }

        let total = self.servers.len();
        StatusLabel::new(format!("{connected}/{total} connected"), theme::PLAIN)
    }
}

fn group_cells(name: Vec<Span<'static>>, status: StatusLabel) -> TreeCells {
    TreeCells {
        name,
        status,
        transport: "",
        tools: String::new(),
    }
}
