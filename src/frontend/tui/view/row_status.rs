//! Puts the state of a row that is not a server into words.

use super::page::Page;
use super::spans::span;
use super::{links, status, theme};
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::tree::Row;
use crate::model::agent::{AgentItem, AgentRow, ItemState};
use crate::model::outline::PluginRow;
use crate::model::plugin::{PluginState, Skill};
use crate::model::scope::Ruling;
use crate::model::switch::Switch;

/// What is wrong with the selected row, if anything, and what it is.
pub fn write(page: &mut Page, app: &App) {
    let outline = &app.snapshot.outline;

    match app.tree.selected() {
        None | Some(Row::Server { .. }) => {}
        Some(Row::Workspace) => write_workspace(page, app),
        Some(Row::Plugin(index)) => write_plugin_status(page, app, &outline.plugins[*index]),
        Some(Row::PluginSkill { plugin, index }) => {
            let plugin = &outline.plugins[*plugin];
            write_plugin_skill(page, app, plugin, &plugin.info.skills[*index]);
        }
        Some(Row::Delivered(_)) => {
            let note = "The skills that plugdeck links into its folders; → lists them. \
                        Each is switched for every agent under its plugin in the workspace.";
            page.paragraph(note, theme::PLAIN);
        }
        Some(Row::File(_) | Row::AgentFile { .. }) => write_file_status(page, app),
        Some(Row::Agent(index)) => {
            write_first_error(page, app);
            write_agent(page, &outline.agents[*index]);
        }
        Some(Row::AgentPlugin { agent, index }) => {
            let plugin = &outline.agents[*agent].plugins[*index];
            write_item(page, app, &plugin.item);
            if plugin.item.is_on() {
                write_first_error(page, app);
            }
            links::write_doubles(page, app);
            if let Some(info) = &plugin.info
                && let Some(description) = &info.description
            {
                page.paragraph(description, theme::PLAIN);
            }
        }
        Some(Row::Skill { agent, index }) => {
            let skill = &outline.agents[*agent].skills[*index];
            write_item(page, app, &skill.item);
            page.paragraph(&skill.description, theme::PLAIN);
        }
    }
}

fn write_workspace(page: &mut Page, app: &App) {
    let has_rows = !app.snapshot.outline.plugins.is_empty() || !app.servers().is_empty();
    let note = if has_rows {
        "The plugins and servers that plugdeck itself runs, and serves to agents."
    } else {
        "plugdeck has no plugins or servers of its own. i installs a plugin, A adds a server."
    };
    page.paragraph(note, theme::PLAIN);
    links::write_linked_agents(page, &app.snapshot.outline);
}

fn write_agent(page: &mut Page, agent: &AgentRow) {
    let title = agent.name.title();
    let is_empty = agent.plugins.is_empty() && agent.servers.is_empty() && agent.skills.is_empty();
    let note = if is_empty {
        format!("{title} has no plugins, servers or skills here. A adds a server.")
    } else {
        format!("What {title} has in this project, as its own files say.")
    };
    page.paragraph(&note, theme::PLAIN);
    links::write_agents_link(page, agent);
}

/// Why the selected plugin or skill is not loaded, if it is not.
fn write_item(page: &mut Page, app: &App, item: &AgentItem) {
    let Some(why) = item.why_off() else {
        return;
    };

    if let ItemState::NotLoaded(_) = item.state {
        page.hanging(span("» ", theme::WARNING), &why, theme::WARNING);
        return;
    }

    let hint = match (&item.state, app.switch()) {
        (_, Switch::Absent { .. }) => "",
        (ItemState::PluginOff, _) => " space enables the plugin.",
        _ => " space enables it.",
    };
    page.hanging(
        span("- ", theme::FAINT),
        &format!("{why}{hint}"),
        theme::PLAIN,
    );
}

/// What is wrong with the plugin, if anything, and its description.
fn write_plugin_status(page: &mut Page, app: &App, plugin: &PluginRow) {
    let info = &plugin.info;

    match &info.load_error {
        Some(reason) if info.state == PluginState::Ignored => {
            page.hanging(span("? ", theme::FAINT), reason, theme::PLAIN);
        }
        Some(error) => page.hanging(span("⊘ ", theme::BAD), error, theme::BAD),
        None if !plugin.ruling.is_everywhere() => {
            write_ruling(page, plugin.ruling);
            write_first_error(page, app);
        }
        None if info.state == PluginState::Disabled => {
            let note = "Disabled: it contributes nothing. space enables it.";
            page.hanging(span("- ", theme::FAINT), note, theme::PLAIN);
        }
        None => write_first_error(page, app),
    }
    write_defiant_agents(page, app);
    links::write_doubles(page, app);

    if let Some(description) = &info.description {
        page.paragraph(description, theme::PLAIN);
    }
}

fn write_ruling(page: &mut Page, ruling: Ruling) {
    if let Some(clause) = ruling.clause() {
        let note = format!("It is {clause}. {}", status::ruling_hint(ruling));
        page.hanging(span("- ", theme::FAINT), note.trim_end(), theme::PLAIN);
    }
}

/// The agents that load the selected plugin's skills, or the selected skill, though it is off here.
fn write_defiant_agents(page: &mut Page, app: &App) {
    let outline = &app.snapshot.outline;
    let is_selected = |(plugin, skill): (&PluginRow, &Skill)| {
        app.plugin() == Some(plugin) && app.plugin_skill().is_none_or(|it| it == skill)
    };

    for agent in &outline.agents {
        let skills = agent.delivered_skills();
        let skills = skills.filter(|it| it.defies_project(outline));
        let count = skills
            .filter(|it| it.source(outline).is_some_and(is_selected))
            .count();

        if count > 0 {
            let note = format!(
                "{} still loads {} of it here, from the folder for all projects. S mends that \
                 where it can.",
                agent.name.title(),
                text::count(count, "skill")
            );
            page.hanging(span("△ ", theme::WARNING), &note, theme::WARNING);
        }
    }
}

fn write_plugin_skill(page: &mut Page, app: &App, plugin: &PluginRow, skill: &Skill) {
    if plugin.info.state == PluginState::Disabled {
        let note = "Its plugin is disabled. space enables the plugin.";
        page.hanging(span("- ", theme::FAINT), note, theme::PLAIN);
    } else if !plugin.skill_ruling(skill).is_everywhere() {
        write_ruling(page, plugin.skill_ruling(skill));
    } else if plugin.has_switched_off(skill) {
        let note = "It is switched off in plugdeck.json. space enables it.";
        page.hanging(span("- ", theme::FAINT), note, theme::PLAIN);
    }
    write_defiant_agents(page, app);
    page.paragraph(&skill.description, theme::PLAIN);
}

/// The selected file's first error, or else what the file is. `page` must be empty.
fn write_file_status(page: &mut Page, app: &App) {
    write_first_error(page, app);

    if page.lines.is_empty() {
        let note = if app.tree.selected().is_some_and(Row::is_project_file) {
            "This machine does not match the project's file. The Problems tab says how, and S syncs."
        } else if app.servers().is_empty() {
            "The Problems tab says what is wrong with this file."
        } else {
            "Your own servers, which belong to no plugin."
        };
        page.paragraph(note, theme::PLAIN);
    }
}

/// The selected row's first error that belongs to none of its servers.
fn write_first_error(page: &mut Page, app: &App) {
    let Some(row) = app.tree.selected() else {
        return;
    };
    let Some(error) = app.tree.first_own_error(row, &app.snapshot.outline) else {
        return;
    };

    let file = error.file.file_name().unwrap_or_default().display();
    let message = format!("{file}: {}", error.explain());
    page.hanging(span("✗ ", theme::BAD), &message, theme::BAD);
}
