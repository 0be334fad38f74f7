//! Codex's plugins: a table in `config.toml`, and a copy in its cache.

use std::path::{Component, Path, PathBuf};

use super::config::{CodexConfig, PLUGINS, SERVERS};
use super::entry::{self, COMMAND, ENV_VARS, URL};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::digest::sha256_hex;
use crate::base::document::{Member, Node, Report};
use crate::base::host::Host;
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemState};
use crate::model::plugin::PluginFormat;
use crate::sources::agents::declaration::{Declaration, read_pairs};
use crate::sources::agents::inventory::FoundPlugin;
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::merged::{self, ENABLED, MergedEntry, MergedFile};
use crate::sources::agents::plugins::{self, PluginParts};
use crate::sources::agents::{AgentInventory, AgentScan, FoundServer, skills};
use crate::sources::formats::entry::ServerEntry;
use crate::sources::formats::{self, versions};

const FORMATS: [PluginFormat; 4] = [
    PluginFormat::AgentPlugins,
    PluginFormat::Codex,
    PluginFormat::Claude,
    PluginFormat::Cursor,
];

/// Where Codex keeps one plugin.
pub struct CachedPlugin {
    folder: PathBuf,
    data_folder: PathBuf,
}

pub fn add(scan: &mut AgentScan<'_>, config: &CodexConfig, inventory: &mut AgentInventory) {
    let rules = entry::launch_rules(scan);

    let mut servers = Vec::new();
    for (name, tables) in merged::entries(scan, &config.files, &[PLUGINS]) {
        let Some(first) = tables.0.first() else {
            continue;
        };
        let declaring = first.source;
        let item = plugin_item(scan, config, name, &tables, declaring);

        let Some(cached) = CachedPlugin::find(scan, config, name) else {
            inventory.plugins.extend(missing_plugin(scan, item));
            continue;
        };

        let mut parts = cached.load(scan, item, &rules);
        for server in &mut parts.servers {
            let policy = tables.child(SERVERS).child(&server.item.id.name);
            apply_policy(scan, server, &policy, declaring);
        }
        name_skills(scan, &mut parts);

        servers.extend(parts.servers);
        inventory.skills.extend(parts.skills);
        inventory.plugins.push(parts.plugin);
    }

    // Of the plugins that are on, the first by name keeps a server's name.
    servers.sort_by_key(|server| server.item.state == ItemState::PluginOff);
    for server in servers.into_iter().rev() {
        inventory.add_server(server);
    }
}

/// A table with no `enabled` is on.
fn plugin_item(
    scan: &AgentScan<'_>,
    config: &CodexConfig,
    name: &str,
    tables: &MergedEntry<'_>,
    declaring: &MergedFile,
) -> AgentItem {
    let id = scan.id(ItemKind::Plugin, name);
    let mut item = AgentItem::new(id, declaring.scope, declaring.path(), declaring.switch());
    tables.flags().apply(&mut item, declaring);

    let mut files = config.files.iter().rev();
    let feature = files.find_map(|file| file.at(&["features", PLUGINS])?.as_bool());
    if feature == Some(false) && item.is_on() {
        let reason = "Codex loads no plugin while its `features.plugins` is false.";
        item.state = ItemState::NotLoaded(reason.to_owned());
    }
    item
}

/// A project may switch off a plugin that this user never had.
fn missing_plugin(scan: &mut AgentScan<'_>, mut item: AgentItem) -> Option<FoundPlugin> {
    if !item.is_on() {
        return (item.scope == AgentScope::User).then_some(FoundPlugin { item, info: None });
    }

    let name = &item.id.name;
    let message = "Codex has no copy of the plugin";
    let help = format!("run `codex plugin add {}`", shell_words::quote(name));
    let problem = Diagnostic {
        plugin: Some(name.clone()),
        ..Diagnostic::warning(Code::PathMissing, &item.file, message, help)
    };

    item.state = ItemState::NotLoaded(problem.explain());
    scan.diagnostics.push(problem);
    Some(FoundPlugin { item, info: None })
}

impl CachedPlugin {
    pub fn find(scan: &mut AgentScan<'_>, config: &CodexConfig, name: &str) -> Option<Self> {
        let (plugin, market) = name.rsplit_once('@')?;
        if !is_folder_name(plugin) || !is_folder_name(market) {
            return None;
        }

        let store = config.home.join(PLUGINS);
        let versions = scan.subfolders(&store.join("cache").join(market).join(plugin));
        let digest = sha256_hex(format!("{market}\0{plugin}").as_bytes());
        Some(Self {
            folder: versions::in_use(versions)?,
            data_folder: store.join("data/agent-plugins").join(digest),
        })
    }

    pub fn load(
        &self,
        scan: &mut AgentScan<'_>,
        mut item: AgentItem,
        rules: &LaunchRules,
    ) -> PluginParts {
        let host = scan.host;
        let read_entry = |report: &mut Report<'_>, member: &Member, format| {
            self.read_entry(
                report,
                member,
                self.launch_rules(rules, format),
                format,
                host,
            )
        };
        let plugin = formats::load_for_agent(&self.folder, &item.id.name, &FORMATS, &read_entry);

        let manifest = plugin.info.manifest.as_ref();
        if item.is_on() && !manifest.is_some_and(|path| self.folder.join(path).exists()) {
            item.state =
                ItemState::NotLoaded("Codex loads no plugin without a manifest.".to_owned());
        }

        let mut parts = plugins::into_parts(scan, item, plugin);
        for server in &mut parts.servers {
            server.is_from_project |= server.item.scope == AgentScope::Project;
        }
        parts
    }

    /// Only the standard's format has placeholders, and starts in the plugin's folder.
    fn launch_rules(&self, usual: &LaunchRules, format: PluginFormat) -> LaunchRules {
        let mut rules = usual.clone();
        rules.cwd_base.clone_from(&self.folder);

        if format == PluginFormat::AgentPlugins {
            rules.working_folder.clone_from(&self.folder);
            rules.data_dir = Some(self.data_folder.clone());
            rules.folder_variables = vec![
                ("PLUGIN_ROOT", self.folder.clone()),
                ("PLUGIN_DATA", self.data_folder.clone()),
            ];
            rules.placeholders = rules
                .placeholders
                .with_folder("${PLUGIN_ROOT}", &self.folder)
                .with_folder("${PLUGIN_DATA}", &self.data_folder);
        }
        rules
    }

    fn read_entry(
        &self,
        report: &mut Report<'_>,
        member: &Member,
        rules: LaunchRules,
        format: PluginFormat,
        host: &Host,
    ) -> ServerEntry {
        let read_fields = |report: &mut Report<'_>,
                           fields: &Node,
                           declaration: &mut Declaration| {
            entry::read_fields(report, fields, declaration);

            if fields.get(COMMAND).is_some() == fields.get(URL).is_some() {
                let message = "Codex skips a server unless it has either a `command` or a `url`";
                report.error(
                    Code::MissingField,
                    member.offset,
                    message,
                    "give it one of them",
                );
            }
            if format == PluginFormat::AgentPlugins {
                self.read_standard_fields(report, fields, declaration);
            }
        };

        let mut server = rules.entry(Declaration::read(report, member, &member.key, read_fields));
        server.disabled = member.value.get(ENABLED).and_then(Node::as_bool) == Some(false);
        entry::pass_variables(&mut server, member.value.get(ENV_VARS), host);
        server
    }

    fn read_standard_fields(
        &self,
        report: &mut Report<'_>,
        fields: &Node,
        declaration: &mut Declaration,
    ) {
        if let Some(headers) = fields.member("headers") {
            declaration.headers = read_pairs(report, headers);
        }
        if let Some(relative) = fields
            .text(COMMAND)
            .and_then(|command| command.strip_prefix("./"))
        {
            declaration.command = Some(self.folder.join(relative).display().to_string());
        }
    }
}

fn is_folder_name(name: &str) -> bool {
    Path::new(name)
        .components()
        .eq([Component::Normal(name.as_ref())])
}

/// What `config.toml` says of a plugin's server wins over what the plugin does.
fn apply_policy(
    scan: &mut AgentScan<'_>,
    server: &mut FoundServer,
    policy: &MergedEntry<'_>,
    declaring: &MergedFile,
) {
    let mut declaration = Declaration {
        tuning: server.entry.tuning.clone(),
        ..Declaration::default()
    };
    for part in &policy.0 {
        part.read_into(scan, &mut declaration, entry::read_fields);
    }
    server.entry.tuning = declaration.tuning;

    let item = &mut server.item;
    if !item.is_on() {
        return;
    }

    let flags = policy.flags();
    flags.apply(item, declaring);

    if let Err(error) = &server.entry.spec {
        item.state = ItemState::NotLoaded(error.clone());
    } else if server.entry.disabled && flags.is_on().is_none() {
        item.state = ItemState::Off {
            scope: item.scope,
            file: item.file.clone(),
        };
    }
}

/// Each is `<plugin>:<skill>`, by the names in the manifest and the front matter.
fn name_skills(scan: &mut AgentScan<'_>, parts: &mut PluginParts) {
    let key = &parts.plugin.item.id.name;
    let declared = parts
        .plugin
        .info
        .as_ref()
        .and_then(|info| info.declared_name.as_deref());
    let plugin = declared.or(key.split('@').next()).unwrap_or(key);

    parts.skills.retain_mut(|skill| {
        let file = skills::read(scan, skill.item.file.clone());
        let Some(name) = file.and_then(|file| super::skills::name_of(scan, &file)) else {
            return false;
        };
        skill.item.id.name = format!("{plugin}:{name}");
        true
    });
}
