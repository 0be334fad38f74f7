//! The overview of an agent, and of its plugins and skills, and the fields that its servers add.

use std::path::{Path, PathBuf};

use super::skills;
use crate::frontend::tui::model::App;
use crate::frontend::tui::view::page::Page;
use crate::model::agent::{
    AgentItem, AgentPluginRow, AgentRow, AgentScope, AgentSkill, ItemState, ItemSwitch,
};
use crate::model::outline::ServerRow;

pub fn write_agent_fields(page: &mut Page, app: &App, agent: &AgentRow) {
    let outline = &app.snapshot.outline;
    let servers = outline.servers[agent.servers.clone()].iter();

    let plugins = agent.plugins.iter().map(|plugin| &plugin.item);
    page.field("Plugins", &count_items(plugins));
    let servers = servers.filter_map(|server| server.agent_item.as_ref());
    page.field("Servers", &count_items(servers));
    let skills = agent.own_skills().map(|skill| &skill.item);
    page.field("Skills", &count_items(skills));

    page.field("Files", &paths(app, agent.files(outline)));

    let problems = app.problems().len();
    if problems > 0 {
        page.field("Problems", &format!("{problems}, in the Problems tab"));
    }
}

/// "3" or "3, of which 1 off". Nothing for none.
fn count_items<'a>(items: impl Iterator<Item = &'a AgentItem> + Clone) -> String {
    let off = items.clone().filter(|item| !item.is_on()).count();
    match (items.count(), off) {
        (0, _) => String::new(),
        (all, 0) => all.to_string(),
        (all, off) => format!("{all}, of which {off} off"),
    }
}

pub fn write_plugin_fields(page: &mut Page, app: &App, plugin: &AgentPluginRow) {
    if let Some(info) = &plugin.info {
        page.field("Version", info.version.as_deref().unwrap_or_default());
        page.field("Folder", &app.backend.host().abbreviate(&info.path));
    }
    page.field("Scope", reach(plugin.item.scope));
    write_switch(page, app, &plugin.item);

    let skills = app.agent_skills().into_iter();
    let names: Vec<&str> = skills.map(|skill| skill.item.id.name.as_str()).collect();
    page.field("Skills", &names.join(", "));

    if let Some(info) = &plugin.info {
        page.field("Also has", &info.not_run.join(", "));
    }
}

pub fn write_server_origin(page: &mut Page, app: &App, server: &ServerRow, item: &AgentItem) {
    write_owner(page, item);

    let file = app.backend.host().abbreviate(&server.file);
    page.field("File", &format!("{file}:{}", server.line));
    write_switch(page, app, item);
}

/// Each other place that has the server, with its name there if that differs.
pub fn write_twins(page: &mut Page, app: &App, server: &ServerRow) {
    let mut places = Vec::new();
    for twin in app.snapshot.outline.twins(server) {
        let place = twin
            .origin
            .agent()
            .map_or("the workspace", |agent| agent.title());
        if twin.key == server.key {
            places.push(place.to_owned());
        } else {
            places.push(format!("{place} (as {})", twin.key));
        }
    }
    page.field("Also in", &places.join(", "));
}

pub fn write_skill_fields(page: &mut Page, app: &App, skill: &AgentSkill) {
    let item = &skill.item;
    write_owner(page, item);
    if let Some(plugin) = &item.workspace_plugin {
        page.field("Plugin", &format!("{plugin}, of the workspace"));
    }
    page.field("File", &app.backend.host().abbreviate(&item.file));
    write_switch(page, app, item);

    let is_same = |other: &AgentSkill| other.item.id.name == item.id.name;
    let mut others = Vec::new();
    for agent in &app.snapshot.outline.agents {
        if agent.name != item.id.agent && agent.skills.iter().any(is_same) {
            others.push(agent.name.title());
        }
    }
    page.field("Also in", &others.join(", "));

    skills::write_cost_and_text(page, app, &item.id.name, &skill.description);
}

fn write_owner(page: &mut Page, item: &AgentItem) {
    let reach = reach(item.scope);
    match &item.plugin {
        Some(plugin) => page.field("Plugin", &format!("{plugin}, {reach}")),
        None => page.field("Scope", reach),
    }
}

fn write_switch(page: &mut Page, app: &App, item: &AgentItem) {
    match (&item.state, &item.switch) {
        (_, ItemSwitch::Absent(reason)) => page.field("Switch", reason),
        (ItemState::Off { file, .. }, _) | (_, ItemSwitch::File(file)) => {
            page.field("Switch", &app.backend.host().abbreviate(file));
        }
    }

    let replaced = item.replaces.iter().map(PathBuf::as_path);
    page.field("Replaces", &paths(app, replaced));
}

fn reach(scope: AgentScope) -> &'static str {
    match scope {
        AgentScope::User => "for you",
        AgentScope::Project => "for this project",
        AgentScope::Local => "for you, in this project",
    }
}

/// One to a line.
fn paths<'a>(app: &App, files: impl IntoIterator<Item = &'a Path>) -> String {
    let host = app.backend.host();
    let lines: Vec<String> = files
        .into_iter()
        .map(|file| host.abbreviate(file))
        .collect();
    lines.join("\n")
}
