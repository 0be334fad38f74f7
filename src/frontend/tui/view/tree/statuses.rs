//! What the tree's status column says of each kind of row.

use crate::base::diagnostic::Severity;
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::tree::{Fold, Row, ShownRow};
use crate::frontend::tui::view::status::StatusLabel;
use crate::frontend::tui::view::{links, theme};
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemState};
use crate::model::outline::{Outline, ServerRow};
use crate::model::plugin::PluginState;
use crate::model::snapshot::{DisplayStatus, Snapshot};

pub fn of_row(app: &App, shown: &ShownRow) -> StatusLabel {
    let outline = &app.snapshot.outline;
    let row = &shown.row;
    if let Some(status) = row.agent_item(outline).and_then(of_unloaded_item) {
        return status;
    }

    match row {
        Row::Workspace => of_workspace(outline),
        Row::Agent(agent) => links::agent_status(&outline.agents[*agent]),
        Row::Server { index } => StatusLabel::of_server(&app.snapshot, &outline.servers[*index]),
        Row::PluginSkill { .. } if row.is_switched_off(outline) => {
            StatusLabel::of_status(DisplayStatus::Disabled)
        }
        Row::Skill { .. } | Row::PluginSkill { .. } => StatusLabel::new("skill", theme::FAINT),
        Row::Delivered(agent) => {
            let skills = outline.agents[*agent].delivered_skills().count();
            StatusLabel::new(text::count(skills, "skill"), theme::FAINT)
        }
        Row::AgentFile { .. } => of_broken_file(app, row),
        Row::File(_) | Row::AgentPlugin { .. } => of_group(app, shown),
        Row::Plugin(index) => match outline.plugins[*index].info.state {
            PluginState::Disabled => StatusLabel::of_status(DisplayStatus::Disabled),
            PluginState::Invalid => StatusLabel::of_status(DisplayStatus::Invalid),
            PluginState::Ignored => StatusLabel::new("? ignored", theme::FAINT),
            PluginState::Enabled => of_group(app, shown),
        },
    }
}

/// `None` where the row's usual status says it all.
fn of_unloaded_item(item: &AgentItem) -> Option<StatusLabel> {
    let disabled = |words: &str| {
        let mut label = StatusLabel::of_status(DisplayStatus::Disabled);
        label.text.push_str(words);
        Some(label)
    };

    match (&item.state, item.id.kind) {
        (ItemState::Off { scope, .. }, _) if *scope != AgentScope::User => {
            disabled(" in this project")
        }
        (ItemState::On, _) | (_, ItemKind::Server) => None,
        (ItemState::NotLoaded(_), ItemKind::Plugin) => {
            Some(StatusLabel::of_status(DisplayStatus::Skipped))
        }
        (ItemState::NotLoaded(_), ItemKind::Skill) => {
            Some(StatusLabel::new("» skipped skill", theme::FAINT))
        }
        (_, ItemKind::Plugin) => disabled(""),
        (_, ItemKind::Skill) => disabled(" skill"),
    }
}

/// Which agents get it.
fn of_workspace(outline: &Outline) -> StatusLabel {
    let linked = Vec::from_iter(outline.linked_agents());

    match linked[..] {
        [] => StatusLabel::new("in no agent", theme::FAINT),
        [only] => StatusLabel::new(format!("in {}", only.name.title()), theme::GOOD),
        _ => StatusLabel::new(format!("in {} agents", linked.len()), theme::GOOD),
    }
}

/// Its worst problem, in the problem's own words.
fn of_broken_file(app: &App, row: &Row) -> StatusLabel {
    let problems = app.tree.diagnostics(row, &app.snapshot.outline);
    let Some(worst) = problems.min_by_key(|problem| problem.severity) else {
        return StatusLabel::new("", theme::PLAIN);
    };

    let icon = theme::severity(worst.severity);
    StatusLabel::new(format!("{} {}", icon.glyph, worst.message), icon.style)
}

/// For a plugin or a file, the worst thing that the rows under it do not already show.
fn of_group(app: &App, shown: &ShownRow) -> StatusLabel {
    let outline = &app.snapshot.outline;
    let row = &shown.row;
    let servers = &outline.servers[row.servers(outline)];
    let skill_count = row.plugin_info(outline).map_or(0, |info| info.skills.len());

    if let Some(errors) = diagnostic_count(app, row, Severity::Error) {
        return errors;
    }
    if !row.doubles(outline).is_empty() {
        return StatusLabel::new("! doubled", theme::WARNING);
    }
    if shown.fold == Fold::Closed && !servers.is_empty() {
        return of_hidden_servers(&app.snapshot, servers);
    }
    if let Some(warnings) = diagnostic_count(app, row, Severity::Warning) {
        return warnings;
    }

    let skills_off = row.plugin(outline).map_or(0, |it| it.disabled_skills.len());
    if skills_off > 0 {
        let skills_on = skill_count - skills_off;
        StatusLabel::new(format!("{skills_on}/{skill_count} skills"), theme::FAINT)
    } else if skill_count > 0 {
        StatusLabel::new(text::count(skill_count, "skill"), theme::FAINT)
    } else if servers.is_empty() {
        StatusLabel::new("no servers", theme::FAINT)
    } else {
        StatusLabel::new("", theme::FAINT)
    }
}

/// "✗ 2 errors", or `None` when there are none.
fn diagnostic_count(app: &App, row: &Row, severity: Severity) -> Option<StatusLabel> {
    let mut count = 0;
    for diagnostic in app.tree.diagnostics(row, &app.snapshot.outline) {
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

/// The status of the first that needs attention, or else how many are connected.
fn of_hidden_servers(snapshot: &Snapshot, servers: &[ServerRow]) -> StatusLabel {
    let mut connected = 0;
    for server in servers {
        if snapshot.needs_attention(server) {
            return StatusLabel::of_server(snapshot, server);
        }
        if snapshot.display_status(server) == DisplayStatus::Connected {
            connected += 1;
        }
    }

    // Whether an agent has connected its own is not known here.
    let total = servers.len();
    if servers.iter().any(|server| server.agent_item.is_some()) {
        return StatusLabel::new(text::count(total, "server"), theme::FAINT);
    }
    StatusLabel::new(format!("{connected}/{total} connected"), theme::PLAIN)
}
