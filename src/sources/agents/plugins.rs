//! Loads a plugin's folder as the agent that installed it would.

use std::path::{Path, PathBuf};

use super::AgentScan;
use super::inventory::{FoundPlugin, FoundServer};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::model::agent::{AgentItem, AgentSkill, ItemKind, ItemState, ItemSwitch};
use crate::model::plugin::{PluginFormat, PluginState};
use crate::sources::formats::entry::{EntryReader, ServerEntry};
use crate::sources::formats::{self, Plugin, versions};

/// A plugin and its parts, each on unless the plugin is off.
pub struct PluginParts {
    pub plugin: FoundPlugin,
    pub servers: Vec<FoundServer>,

    /// Under the names of their folders.
    pub skills: Vec<AgentSkill>,
}

/// Reads the folder in the first of `formats` that it has, and each server with `read_entry`.
pub fn load(
    scan: &mut AgentScan<'_>,
    item: AgentItem,
    folder: &Path,
    formats: &[PluginFormat],
    read_entry: EntryReader<'_>,
) -> PluginParts {
    let plugin = formats::load_for_agent(folder, &item.id.name, formats, read_entry);
    into_parts(scan, item, plugin)
}

/// The parts' switches are the plugin's, until the agent gives them their own.
pub fn into_parts(scan: &mut AgentScan<'_>, mut item: AgentItem, plugin: Plugin) -> PluginParts {
    note_paths(scan, &plugin);

    if let Some(reason) = &plugin.info.load_error
        && item.is_on()
    {
        item.state = ItemState::NotLoaded(reason.clone());
    }

    // Advice on style is for its author, who has `plugdeck validate`.
    let problems = plugin.diagnostics.into_iter();
    scan.diagnostics.extend(problems.filter(is_users_concern));

    let is_from_project = scan.came_with_project(&plugin.info.path);
    let to_server = |entry: ServerEntry| FoundServer {
        item: part_of(&item, ItemKind::Server, &entry.key, &entry.file),
        entry,
        is_from_project,
    };
    let servers = plugin.entries.into_iter().map(to_server).collect();

    let mut skills = Vec::new();
    for skill in &plugin.info.skills {
        skills.push(AgentSkill {
            item: part_of(&item, ItemKind::Skill, &skill.name, &skill.file),
            description: skill.description.clone(),
        });
    }

    let mut info = plugin.info;
    if info.state == PluginState::Enabled && !item.is_on() {
        info.state = PluginState::Disabled;
    }
    PluginParts {
        plugin: FoundPlugin {
            item,
            info: Some(info),
        },
        servers,
        skills,
    }
}

fn is_users_concern(problem: &Diagnostic) -> bool {
    problem.is_error() || matches!(problem.code, Code::SkillSkipped | Code::PathMissing)
}

pub fn part_of(plugin: &AgentItem, kind: ItemKind, name: &str, file: &Path) -> AgentItem {
    let mut id = plugin.id.clone();
    id.kind = kind;
    name.clone_into(&mut id.name);

    let agent = id.agent.title();
    let switch = ItemSwitch::Absent(format!(
        "{agent} switches it only with its plugin, `{}`.",
        plugin.id.name
    ));

    let mut part = AgentItem::new(id, plugin.scope, file, switch);
    part.plugin = Some(plugin.id.name.clone());
    if !plugin.is_on() {
        part.state = ItemState::PluginOff;
    }
    part
}

/// Not the whole folder, where its servers may write logs.
fn note_paths(scan: &mut AgentScan<'_>, plugin: &Plugin) {
    let folder = &plugin.info.path;
    scan.note(&folder.join(".mcp.json"));
    scan.note_listing(&folder.join("skills"));

    if let Some(manifest) = &plugin.info.manifest {
        scan.note(&folder.join(manifest));
    }
    for entry in &plugin.entries {
        scan.note(&entry.file);
    }
    for problem in &plugin.diagnostics {
        scan.note(&problem.file);
    }
}

/// The folders at `<root>/<marketplace>/<name>`.
pub fn by_marketplace(scan: &mut AgentScan<'_>, root: &Path) -> Vec<PathBuf> {
    let marketplaces = scan.subfolders(root);
    let in_marketplace = |marketplace: &PathBuf| scan.subfolders(marketplace);
    marketplaces.iter().flat_map(in_marketplace).collect()
}

/// One folder for each plugin in a cache that is laid out as `<marketplace>/<name>/<version>`.
pub fn versions_in_use(scan: &mut AgentScan<'_>, cache: &Path) -> Vec<PathBuf> {
    let plugins = by_marketplace(scan, cache);
    let version_in_use = |plugin: &PathBuf| versions::in_use(scan.subfolders(plugin));
    plugins.iter().filter_map(version_in_use).collect()
}
