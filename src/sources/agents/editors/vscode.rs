//! VS Code's default profile: servers in its own format and in Copilot's, plugins, and skills.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde_json::Value;

use super::{EditorPlugin, EditorServers, entry};
use crate::base::document::change::{KeyChange, KeyPath};
use crate::base::document::{Document, Node, Syntax};
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemState, ItemSwitch};
use crate::model::plugin::PluginFormat;
use crate::model::server::{NamedValue, NewEndpoint};
use crate::sources::agents::adoption::{ServerTable, WrittenCommand};
use crate::sources::agents::file::{AgentFile, FileChange};
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::link::LinkForm;
use crate::sources::agents::placeholders::{Placeholders, VariableSyntax};
use crate::sources::agents::skills::SkillSearch;
use crate::sources::agents::{Agent, AgentInventory, AgentScan, SwitchRequest, declaration};

const SERVERS: &str = "servers";
const PORTABLE_SERVERS: &str = "mcpServers";

/// A setting that has each folder's switch.
const PLUGIN_LOCATIONS: &str = "chat.pluginLocations";

const PLUGINS_ENABLED: &str = "chat.plugins.enabled";

const ENVIRONMENT: VariableSyntax = VariableSyntax::Prefixed("${env:");

const SKILL_SEARCH: SkillSearch = SkillSearch {
    depth: 1,
    follows_linked_file: true,
};

pub struct VsCode;

impl Agent for VsCode {
    fn read(&self, scan: &mut AgentScan<'_>) -> Option<AgentInventory> {
        let profile = profile_folder(scan);
        if !scan.exists(&profile) {
            return None;
        }

        let mut inventory = AgentInventory::default();
        add_servers(scan, &mut inventory);
        super::add_skills(scan, &mut inventory, skill_folders, SKILL_SEARCH);
        add_plugins(scan, &mut inventory);
        Some(inventory)
    }

    fn user_folder(&self, scan: &AgentScan<'_>) -> PathBuf {
        profile_folder(scan)
    }

    fn switch(
        &self,
        scan: &mut AgentScan<'_>,
        item: &AgentItem,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        ensure!(
            matches!(request.scope, None | Some(AgentScope::User)),
            "VS Code has no switch for one project in a file; use its own settings"
        );

        let file = settings_file(scan);
        let settings = scan.document_unless_empty(&file);
        let plugin = registered_plugins(scan, settings.as_ref())
            .into_iter()
            .find(|plugin| item.id == scan.id(ItemKind::Plugin, &plugin.name))
            .with_context(|| super::no_switch(scan.agent))?;

        let key = KeyPath::new(&[PLUGIN_LOCATIONS, &plugin.location]);
        let change = KeyChange::Set(key, Value::Bool(request.is_on));
        Ok(vec![file.change(change)])
    }

    fn add_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        endpoint: &NewEndpoint,
        values: &[NamedValue],
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        let file = servers_file(scan, scope)?;
        let entry = declaration::typed_entry(endpoint);
        let entry = NamedValue::add_all(values, endpoint.values_key(), entry);
        declaration::add_entry(scan, &file, &[SERVERS], name, entry)
    }

    fn own_commands(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<Vec<WrittenCommand>> {
        let file = servers_file(scan, AgentScope::User)?;
        let mut commands = ServerTable::of_user(&file, &[SERVERS]).read(scan)?;

        for command in &mut commands {
            if command.fields.get("sandboxEnabled").and_then(Node::as_bool) == Some(true) {
                command.obstacle = Some("the supervisor would run it outside its sandbox".into());
            }
        }
        Ok(commands)
    }

    fn remove_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        let file = servers_file(scan, scope)?;
        declaration::remove_entry(scan, &file, &[SERVERS], name)
    }

    fn link_form(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<LinkForm> {
        Ok(LinkForm {
            local_type: Some("stdio"),
            ..LinkForm::usual(servers_file(scan, AgentScope::User)?, &[SERVERS])
        })
    }
}

fn profile_folder(scan: &AgentScan<'_>) -> PathBuf {
    scan.settings_folder().join("Code/User")
}

fn settings_file(scan: &AgentScan<'_>) -> AgentFile {
    AgentFile::new(profile_folder(scan).join("settings.json"), Syntax::Jsonc)
}

fn servers_file(scan: &AgentScan<'_>, scope: AgentScope) -> anyhow::Result<AgentFile> {
    let folder = match scope {
        AgentScope::User => profile_folder(scan),
        AgentScope::Project | AgentScope::Local => scan.require_project()?.join(".vscode"),
    };
    Ok(AgentFile::new(folder.join("mcp.json"), Syntax::Jsonc))
}

fn skill_folders(scope: AgentScope) -> &'static [&'static str] {
    match scope {
        AgentScope::User => &[".claude/skills", ".agents/skills", ".copilot/skills"],
        _ => &[".claude/skills", ".agents/skills", ".github/skills"],
    }
}

/// The documentation gives no precedence. Here a project's wins, and then VS Code's own format.
fn add_servers(scan: &mut AgentScan<'_>, inventory: &mut AgentInventory) {
    let own_rules = entry::launch_rules(scan, &[ENVIRONMENT, VariableSyntax::Input]);
    let placeholders = Placeholders {
        variables: &[VariableSyntax::Braced],
        ..Placeholders::default()
    };
    let portable_rules = LaunchRules::new(scan, placeholders, |_| true);

    let copilot_folder = scan.home_folder("COPILOT_HOME", ".copilot");
    let mut portable_files = vec![(AgentScope::User, copilot_folder.join("mcp-config.json"))];
    if let Some(project) = scan.project {
        portable_files.push((AgentScope::Project, project.join(".mcp.json")));
    }

    for (scope, path) in portable_files {
        let portable = EditorServers {
            file: AgentFile::new(path, Syntax::Jsonc),
            key: PORTABLE_SERVERS,
            scope,
            rules: &portable_rules,
        };
        portable.add_to(scan, inventory);

        if let Ok(file) = servers_file(scan, scope) {
            let own = EditorServers {
                file,
                key: SERVERS,
                scope,
                rules: &own_rules,
            };
            own.add_to(scan, inventory);
        }
    }
}

/// A folder in [`PLUGIN_LOCATIONS`].
struct RegisteredPlugin {
    name: String,

    /// As it is written there.
    location: String,

    folder: PathBuf,
    is_on: bool,
}

/// Each goes by the name of its folder, or by its whole path where that name is taken.
fn registered_plugins(scan: &AgentScan<'_>, settings: Option<&Document>) -> Vec<RegisteredPlugin> {
    let locations = settings.and_then(|settings| settings.root.get(PLUGIN_LOCATIONS));

    let mut names = HashSet::new();
    let mut plugins = Vec::new();
    for member in locations.into_iter().flat_map(Node::members) {
        let folder = scan
            .working_folder()
            .join(scan.host.expand_home(&member.key));

        let mut name = super::folder_name(&folder);
        if !names.insert(name.clone()) {
            name.clone_from(&member.key);
        }
        plugins.push(RegisteredPlugin {
            name,
            location: member.key.clone(),
            folder,
            is_on: member.value.as_bool() == Some(true),
        });
    }
    plugins
}

fn add_plugins(scan: &mut AgentScan<'_>, inventory: &mut AgentInventory) {
    let file = settings_file(scan);
    let settings = scan.document_unless_empty(&file);
    let user = AgentScope::User;

    let mut found = Vec::new();
    for plugin in registered_plugins(scan, settings.as_ref()) {
        let id = scan.id(ItemKind::Plugin, &plugin.name);
        let mut item = AgentItem::new(id, user, &file.path, ItemSwitch::File(file.path.clone()));
        if !plugin.is_on {
            item.state = ItemState::Off {
                scope: user,
                file: file.path.clone(),
            };
        }
        found.push((item, plugin.folder));
    }

    // It also takes those that Copilot CLI has installed.
    let installed = scan.host.home.join(".copilot/installed-plugins");
    for marketplace in scan.subfolders(&installed) {
        for folder in scan.subfolders(&marketplace) {
            let name = [&folder, &marketplace].map(|path| super::folder_name(path));
            let item = super::unswitchable(scan, ItemKind::Plugin, &name.join("@"), user, &folder);
            found.push((item, folder));
        }
    }

    let are_enabled = settings.and_then(|settings| settings.root.get(PLUGINS_ENABLED)?.as_bool());
    let rules = entry::launch_rules(scan, &[ENVIRONMENT, VariableSyntax::Braced]);
    for (mut item, folder) in found {
        if are_enabled == Some(false) && item.is_on() {
            item.state = ItemState::NotLoaded(format!("The setting `{PLUGINS_ENABLED}` is off."));
        }

        let plugin = EditorPlugin {
            item,
            folder,
            formats: &[
                PluginFormat::AgentPlugins,
                PluginFormat::Copilot,
                PluginFormat::Claude,
            ],
            root_names: &["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"],
            rules: &rules,
        };
        plugin.add_to(scan, inventory);
    }
}
