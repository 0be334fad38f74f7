//! Puts a row of the tree into cells: its name with its checkbox, and what its tools come to.

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::columns::{ColumnNeeds, NameCell, TreeCells};
use super::{notes, statuses};
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::tree::{self, Fold, Row, ShownRow, TreeLevel};
use crate::frontend::tui::view::spans::span;
use crate::frontend::tui::view::status::StatusLabel;
use crate::frontend::tui::view::{theme, tool};
use crate::model::agent::ItemState;
use crate::model::catalog;
use crate::model::outline::Outline;
use crate::model::plugin::PluginState;
use crate::model::server::Start;
use crate::model::snapshot::{DisplayStatus, Snapshot};

/// The marker and the checkbox.
const ENTRY_PREFIX_WIDTH: usize = 5;

/// The indent and the branch.
const PART_PREFIX_WIDTH: usize = 7;

const CHECKBOX_WIDTH: usize = 4;

/// A longer version does not ask for a wider column.
const MAX_VERSION_WIDTH: usize = 12;

/// From this many tools on, "offered/total" is too wide for its column.
const TOO_MANY_TOOLS_FOR_A_FRACTION: usize = 100;

/// Of all rows, shown or not, so that the columns stay put while rows are folded.
pub fn needs(app: &App) -> ColumnNeeds {
    let outline = &app.snapshot.outline;
    let has_agents = !outline.agents.is_empty();

    let widths = app.tree.all_rows().map(|row| name_width(row, outline));
    ColumnNeeds {
        widest_name: widths.max().unwrap_or_default(),
        status_width: if outline.servers.iter().any(|row| row.is_adopted()) {
            StatusLabel::SHARED_WIDTH
        } else if has_agents {
            StatusLabel::COPY_WIDTH
        } else {
            StatusLabel::WIDTH
        },
        has_notes: has_agents
            || app.snapshot.catalog.overflows
            || !app.snapshot.catalog.changes.is_empty()
            || has_rulings(outline)
            || may_have_instance_notes(&app.snapshot)
            || app.tree.rows.iter().any(|shown| shown.found_by.is_some()),
    }
}

fn has_rulings(outline: &Outline) -> bool {
    let mut plugins = outline.plugins.iter();
    let mut servers = outline.servers.iter();

    plugins.any(|plugin| !plugin.ruling.is_everywhere() || !plugin.skill_rulings.is_empty())
        || servers.any(|server| !server.ruling.is_everywhere())
}

/// Asked at every frame, so it looks nothing up for each row.
fn may_have_instance_notes(snapshot: &Snapshot) -> bool {
    let live = &snapshot.live;
    let instances = live.instances.values().flatten();
    let mut projects = instances.flat_map(|instance| &instance.project);
    let mut rows = snapshot.outline.servers.iter();

    projects.any(|project| *project != live.project)
        || rows.any(|row| snapshot.start_of(row) == Start::OnUse)
}

/// With all that is drawn around the name.
fn name_width(row: &Row, outline: &Outline) -> usize {
    let is_part_with_checkbox = || {
        let item = row.agent_item(outline);
        item.is_some_and(|item| item.plugin.is_some() || item.workspace_plugin.is_some())
            || matches!(row, Row::PluginSkill { .. })
    };
    let prefix = match row.server(outline) {
        Some(server) if server.origin.plugin().is_some() && server.ruling.is_everywhere() => {
            PART_PREFIX_WIDTH
        }
        Some(server) if server.agent_item.is_none() => PART_PREFIX_WIDTH + CHECKBOX_WIDTH,
        _ if is_part_with_checkbox() => PART_PREFIX_WIDTH + CHECKBOX_WIDTH,
        _ => ENTRY_PREFIX_WIDTH,
    };

    let version = version(row, outline).map_or(0, |text| 1 + text.len().min(MAX_VERSION_WIDTH));
    prefix + row.name(outline).width() + version
}

fn version<'a>(row: &Row, outline: &'a Outline) -> Option<&'a str> {
    row.plugin_info(outline)?.version.as_deref()
}

/// Of the row at this position among those that are shown.
pub fn cells(app: &App, position: usize) -> TreeCells {
    let snapshot = &app.snapshot;
    let shown = &app.tree.rows[position];
    let server = shown.row.server(&snapshot.outline);
    let transport = server.and_then(|server| server.transport);

    // A sum stands back while the rows that make it up are in view.
    let is_sum = server.is_none() && shown.fold != Fold::Closed;
    let is_remembered = server.is_some_and(|server| snapshot.is_remembered(server));
    let number_style = if is_sum || is_remembered {
        theme::FAINT
    } else {
        theme::PLAIN
    };
    let tokens = match shown.row.tokens(snapshot) {
        0 => String::new(),
        tokens => tool::format_tokens(tokens),
    };

    TreeCells {
        name: name_cell(app, position),
        status: statuses::of_row(app, shown),
        transport: transport.map_or("", |transport| transport.short()),
        tools: Span::styled(tool_count(&shown.row, snapshot), number_style),
        tokens: Span::styled(tokens, number_style),
        notes: notes::of_row(app, shown),
    }
}

fn name_cell(app: &App, position: usize) -> NameCell {
    let outline = &app.snapshot.outline;
    let shown = &app.tree.rows[position];
    let row = &shown.row;
    let is_marked = app.tree.is_marked(row, outline);

    let mut prefix = vec![marker(shown, is_marked)];
    if shown.level == TreeLevel::Part {
        let next = app.tree.rows.get(position + 1);
        let is_last = next.is_none_or(|next| next.level != TreeLevel::Part);
        let branch = if is_last { "    └ " } else { "    ├ " };
        prefix.push(span(branch, theme::FAINT));
    }
    prefix.extend(checkbox(shown, outline));

    let mut name = row.name(outline).into_owned();
    if let Row::AgentPlugin { agent, index } = row {
        let agent = &outline.agents[*agent];
        name.extend(tree::telling_marketplace(agent, &agent.plugins[*index]));
    }

    let style = if is_marked {
        theme::MARKED
    } else {
        name_style(row, &app.snapshot)
    };
    let version = version(row, outline).map(|version| span(&format!(" {version}"), theme::FAINT));
    NameCell {
        prefix,
        name: Span::styled(name, style),
        version: version.unwrap_or_default(),
    }
}

fn marker(shown: &ShownRow, is_marked: bool) -> Span<'static> {
    if is_marked {
        span("*", theme::MARKED)
    } else if shown.hides_rows {
        span("▸", theme::FAINT)
    } else {
        Span::raw(" ")
    }
}

/// Faint when it is ticked and yet nothing loads. A dot stands for a switch that no file holds.
fn checkbox(shown: &ShownRow, outline: &Outline) -> Option<Span<'static>> {
    let row = &shown.row;
    let item = row.agent_item(outline);

    if !row.has_own_switch(outline) {
        let goes_with_plugin = shown.level == TreeLevel::Part;
        return (item.is_some() && !goes_with_plugin).then(|| span(" ·  ", theme::FAINT));
    }
    if row.is_switched_off(outline) {
        return Some(span("[ ] ", theme::FAINT));
    }

    let style = if is_loaded(row, outline) {
        theme::GOOD
    } else {
        theme::FAINT
    };
    Some(span("[x] ", style))
}

fn is_loaded(row: &Row, outline: &Outline) -> bool {
    match (row.agent_item(outline), row.plugin_info(outline)) {
        (Some(item), _) => item.state == ItemState::On,
        (None, Some(info)) => info.state == PluginState::Enabled,
        (None, None) => true,
    }
}

fn name_style(row: &Row, snapshot: &Snapshot) -> Style {
    let outline = &snapshot.outline;
    match row {
        Row::Workspace | Row::Agent(_) => theme::KEY,
        Row::Server { index } => match snapshot.display_status(&outline.servers[*index]) {
            DisplayStatus::Disabled | DisplayStatus::Overridden => theme::FAINT,
            _ => theme::PLAIN,
        },
        _ if row.is_switched_off(outline) => theme::FAINT,
        Row::Skill { .. } if !is_loaded(row, outline) => theme::FAINT,
        Row::Skill { .. } | Row::PluginSkill { .. } | Row::Delivered(_) => theme::PLAIN,
        _ if is_loaded(row, outline) => theme::STRONG,
        _ => theme::PLAIN,
    }
}

/// "5", or "3/5" when some are left out. Empty until one of the row's servers is connected or remembered.
fn tool_count(row: &Row, snapshot: &Snapshot) -> String {
    let mut is_known = false;
    let mut offered = 0;
    let mut total = 0;
    for server in &snapshot.outline.servers[row.servers(&snapshot.outline)] {
        if snapshot.display_status(server) == DisplayStatus::Connected
            || snapshot.is_remembered(server)
        {
            let tools = snapshot.tools(server);
            is_known = true;
            offered += catalog::offered(tools).count();
            total += tools.len();
        }
    }

    if !is_known {
        String::new()
    } else if offered < total && total < TOO_MANY_TOOLS_FOR_A_FRACTION {
        format!("{offered}/{total}")
    } else {
        offered.to_string()
    }
}
