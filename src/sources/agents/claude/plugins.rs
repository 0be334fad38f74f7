//! Loads Claude Code's plugins: those from marketplaces, and those that lie among its skills.

use std::cell::{LazyCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::installs::{ClaudeInstall, ClaudeRegistry};
use super::options::{self, PluginOptions};
use super::settings::ENABLED_PLUGINS;
use super::{ClaudeSetup, servers, skills, switches};
use crate::base::document::{Document, Member, Node, Report};
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemState, ItemSwitch};
use crate::model::plugin::PluginFormat;
use crate::sources::agents::declaration::Declaration;
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::{AgentInventory, AgentScan, plugins};
use crate::sources::formats::entry::EntryReader;
use crate::sources::formats::{self, CONFLICTING_KEYS, Plugin};

const MANIFEST: &str = ".claude-plugin/plugin.json";

/// Stands for the marketplace of a plugin that lies among the skills.
const SKILLS_DIR: &str = "@skills-dir";

/// Where other hosts look for a plugin's servers.
const UNREAD_FILES: [&str; 2] = ["mcp.json", ".github/mcp.json"];

pub fn add_all(scan: &mut AgentScan<'_>, setup: &ClaudeSetup, inventory: &mut AgentInventory) {
    let registry = ClaudeRegistry::read(scan, setup);
    let mut installs = registry.installs(scan, setup);
    installs.extend(among_skills(scan, setup));

    let rules = servers::launch_rules(scan, setup);
    let mut found = Vec::new();
    for install in &installs {
        let mut parts = load(scan, setup, &rules, install);
        if matches!(parts.plugin.item.state, ItemState::Off { .. }) {
            hold_back_root_skill(setup, install, inventory);
        }

        inventory.plugins.push(parts.plugin);
        inventory.skills.append(&mut parts.skills);
        found.append(&mut parts.servers);
    }

    // Plugins of two marketplaces can share a name, and so can their servers.
    let mut positions: HashMap<String, usize> = HashMap::new();
    for server in found {
        let servers = &mut inventory.servers;
        match positions.get(&server.item.id.name) {
            Some(&earlier) if server.item.is_on() => servers[earlier] = server,
            Some(_) => {}
            None => {
                positions.insert(server.item.id.name.clone(), servers.len());
                servers.push(server);
            }
        }
    }
}

/// The loose skill at the root of a disabled plugin goes with it, unless that is off by default.
fn hold_back_root_skill(
    setup: &ClaudeSetup,
    install: &ClaudeInstall<'_>,
    inventory: &mut AgentInventory,
) {
    let mut layers = setup.settings.layers.iter();
    let is_switched = install.id.ends_with(SKILLS_DIR)
        && layers.any(|layer| layer.at(&[ENABLED_PLUGINS, &install.id]).is_some());
    if !is_switched {
        return;
    }

    let file = install.folder.join("SKILL.md");
    for skill in &mut inventory.skills {
        if skill.item.file == file && skill.item.is_on() {
            let reason = format!("Its folder is the disabled plugin `{}`.", install.id);
            skill.item.state = ItemState::NotLoaded(reason);
        }
    }
}

/// Of two with one name, the user's counts.
fn among_skills(scan: &mut AgentScan<'_>, setup: &ClaudeSetup) -> Vec<ClaudeInstall<'static>> {
    let places = &setup.places;
    let mut parents = vec![(AgentScope::User, places.folder.join("skills"))];
    if let Some(project) = scan.project.filter(|project| !places.is_users(project)) {
        parents.push((AgentScope::Project, project.join(skills::PROJECT_FOLDER)));
    }

    let mut installs: Vec<ClaudeInstall<'_>> = Vec::new();
    for (scope, parent) in parents {
        for folder in scan.subfolders(&parent) {
            let file = folder.join(MANIFEST);
            if !scan.exists(&file) {
                continue;
            }

            let manifest = read_manifest(&folder);
            let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
            let name = manifest.as_ref().and_then(|manifest| manifest.text("name"));
            let id = format!("{}{SKILLS_DIR}", name.unwrap_or(&folder_name));
            if installs.iter().any(|earlier| earlier.id == id) {
                continue;
            }

            let is_from_project = scope == AgentScope::Project;
            let untrusted = "Claude Code loads it once you have trusted this folder there.";
            let is_untrusted = is_from_project && !setup.state.trusts_project();
            installs.push(ClaudeInstall {
                id,
                scope,
                folder,
                file,
                listing: None,
                fault: is_untrusted.then(|| untrusted.to_owned()),
                is_from_project,
            });
        }
    }
    installs
}

/// Whatever is wrong with it is reported when the plugin is loaded.
fn read_manifest(folder: &Path) -> Option<Node> {
    Some(Document::read(&folder.join(MANIFEST)).ok()?.root)
}

fn load(
    scan: &mut AgentScan<'_>,
    setup: &ClaudeSetup,
    rules: &LaunchRules,
    install: &ClaudeInstall<'_>,
) -> plugins::PluginParts {
    // Few plugins need more of their manifest than the loader gives.
    let own_manifest = LazyCell::new(|| read_manifest(&install.folder));
    let listed = install.listing.map(|listing| listing.entry);
    let manifest = || own_manifest.as_ref().or(listed);
    let read_options = || PluginOptions::new(&setup.settings, &install.id, manifest());

    let declarations = RefCell::new(HashMap::new());
    let read_entry = |report: &mut Report<'_>, member: &Member, _| {
        let declaration = Declaration::read(report, member, &member.key, servers::read_fields);

        let mut rules = plugin_rules(rules, setup, install);
        if options::are_used(&declaration) {
            read_options().add_to(&mut rules.placeholders);
        }

        let mut declarations = declarations.borrow_mut();
        declarations.insert(member.key.clone(), declaration.clone());
        rules.entry(declaration)
    };

    let mut plugin = read_folder(install, &read_entry);
    let names_its_servers = || manifest().is_some_and(|root| root.get("mcpServers").is_some());
    drop_unread_servers(&mut plugin, names_its_servers);

    let mut declarations = declarations.into_inner();
    let declarations: Vec<Declaration> = plugin
        .entries
        .iter()
        .map(|entry| declarations.remove(&entry.key).unwrap_or_default())
        .collect();
    qualify_names(&mut plugin, install);

    let is_on_by_default = install.id.ends_with(SKILLS_DIR)
        && manifest().and_then(|root| root.get("defaultEnabled")?.as_bool()) != Some(false);
    let item = item_of(scan, setup, install, is_on_by_default);
    let mut parts = plugins::into_parts(scan, item, plugin);

    for (server, mut declaration) in parts.servers.iter_mut().zip(declarations) {
        declaration.name.clone_from(&server.item.id.name);
        server.is_from_project |= install.is_from_project;
        servers::apply_settings(setup, server, &declaration);

        if server.item.is_on()
            && options::are_used(&declaration)
            && let Some(option) = read_options().missing_for(&declaration)
        {
            server.item.state = ItemState::NotLoaded(format!(
                "Its option `{option}` has no value. Run `/plugin configure {}` in Claude Code.",
                install.id
            ));
        }
    }
    parts
}

fn item_of(
    scan: &AgentScan<'_>,
    setup: &ClaudeSetup,
    install: &ClaudeInstall<'_>,
    is_on_by_default: bool,
) -> AgentItem {
    let id = scan.id(ItemKind::Plugin, &install.id);
    let switch = ItemSwitch::File(install.file.clone());
    let mut item = AgentItem::new(id, install.scope, &install.file, switch);
    switches::PLUGIN.apply(setup, &mut item, is_on_by_default);

    if item.is_on()
        && let Some(fault) = install.fault.clone().or_else(|| conflict(install))
    {
        item.state = ItemState::NotLoaded(fault);
    }
    item
}

fn conflict(install: &ClaudeInstall<'_>) -> Option<String> {
    let entry = install.listing?.entry;
    let is_strict = entry.get("strict").and_then(Node::as_bool) != Some(false);
    let has_parts = CONFLICTING_KEYS.iter().any(|key| entry.get(key).is_some());

    let reason = "It has a manifest, and its marketplace defines it too, with \"strict\": false.";
    (!is_strict && has_parts && install.folder.join(MANIFEST).exists()).then(|| reason.to_owned())
}

fn read_folder(install: &ClaudeInstall<'_>, read_entry: EntryReader<'_>) -> Plugin {
    let ClaudeInstall { folder, id, .. } = install;
    let Some(listing) = install.listing else {
        return formats::load_for_agent(folder, id, &[PluginFormat::Claude], read_entry);
    };

    let entry = listing.entry;
    let mut members = entry.members().iter();
    let mut plugin = if members.any(|member| formats::names_a_part(&member.key)) {
        formats::load_listed_for_claude(folder, id, listing.catalog, entry, read_entry)
    } else {
        formats::load_for_agent(folder, id, &[PluginFormat::Claude], read_entry)
    };

    let text = |key| entry.text(key).map(str::to_owned);
    let info = &mut plugin.info;
    info.version = info.version.take().or_else(|| text("version"));
    info.description = info.description.take().or_else(|| text("description"));
    plugin
}

fn plugin_rules(
    rules: &LaunchRules,
    setup: &ClaudeSetup,
    install: &ClaudeInstall<'_>,
) -> LaunchRules {
    let data = data_folder(setup, &install.id);

    let mut rules = rules
        .clone()
        .with_folder("CLAUDE_PLUGIN_ROOT", &install.folder)
        .with_folder("CLAUDE_PLUGIN_DATA", &data);

    // Only a plugin's entry can name the project.
    let project = &rules.working_folder;
    rules.placeholders = rules
        .placeholders
        .with_folder("${CLAUDE_PROJECT_DIR}", project);
    rules.data_dir = Some(data);
    rules
}

fn data_folder(setup: &ClaudeSetup, id: &str) -> PathBuf {
    let is_replaced = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let name = id.replace(is_replaced, "-");
    setup.places.plugins_folder.join("data").join(name)
}

fn drop_unread_servers(plugin: &mut Plugin, names_its_servers: impl Fn() -> bool) {
    let Some(file) = plugin.entries.first().map(|entry| entry.file.clone()) else {
        return;
    };

    let is_file = |relative: &&str| file == plugin.info.path.join(relative);
    if UNREAD_FILES.iter().any(is_file) && !names_its_servers() {
        plugin.entries.clear();
        plugin.diagnostics.retain(|problem| problem.file != file);
    }
}

/// A plugin's parts go by the name in its manifest, which need not be that in its marketplace.
fn qualify_names(plugin: &mut Plugin, install: &ClaudeInstall<'_>) {
    let listed_name = install.id.split('@').next().unwrap_or_default();
    let prefix = plugin.info.declared_name.as_deref().unwrap_or(listed_name);

    let keys = plugin.entries.iter_mut().map(|entry| &mut entry.key);
    let problems = plugin.diagnostics.iter_mut();
    for key in keys.chain(problems.filter_map(|problem| problem.server.as_mut())) {
        *key = format!("plugin:{prefix}:{key}");
    }

    // Among the skills, the one at a plugin's root is a loose skill.
    if install.id.ends_with(SKILLS_DIR) {
        let root_skill = install.folder.join("SKILL.md");
        plugin.info.skills.retain(|skill| skill.file != root_skill);
    }

    for skill in &mut plugin.info.skills {
        let is_nameless = skill.name == install.id;
        let name = if is_nameless {
            listed_name
        } else {
            &skill.name
        };
        skill.name = format!("{prefix}:{name}");
    }
}
