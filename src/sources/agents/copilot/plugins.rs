//! Finds and loads Copilot CLI's plugins.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::plugin_switches::PluginSwitches;
use super::settings::{self, CopilotSettings};
use super::{entry, marketplaces};
use crate::base::digest::sha256_hex;
use crate::base::document::{Member, Node, Report};
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemSwitch};
use crate::model::plugin::PluginFormat;
use crate::sources::agents::AgentScan;
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::plugins::{self, PluginParts};

pub const RECORDS: &str = "installedPlugins";

/// Stands for the marketplace in the paths of a plugin that was installed without one.
const DIRECT: &str = "_direct";

const FORMATS: &[PluginFormat] = &[
    PluginFormat::AgentPlugins,
    PluginFormat::Copilot,
    PluginFormat::Claude,
];

const ROOT_VARIABLES: [&str; 3] = ["PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT", "COPILOT_PLUGIN_ROOT"];
const DATA_VARIABLES: [&str; 3] = ["PLUGIN_DATA", "CLAUDE_PLUGIN_DATA", "COPILOT_PLUGIN_DATA"];

pub struct CopilotPlugin {
    /// With `@` and its marketplace, if it has one.
    pub name: String,

    pub folder: PathBuf,
    pub data: PathBuf,
    pub scope: AgentScope,

    /// The file that has its record, or names its marketplace.
    pub file: PathBuf,
}

/// The entry in `config.json` of a plugin that was copied.
#[derive(Clone, Copy)]
pub struct CopilotRecord<'a> {
    pub name: &'a str,
    pub marketplace: Option<&'a str>,
    pub fields: &'a Node,
}

pub fn records(settings: &CopilotSettings) -> impl Iterator<Item = CopilotRecord<'_>> {
    let list = settings.state.get(RECORDS).into_iter();
    list.flat_map(Node::items).filter_map(|fields| {
        Some(CopilotRecord {
            name: fields.text("name")?,
            marketplace: fields.text("marketplace").filter(|name| !name.is_empty()),
            fields,
        })
    })
}

impl CopilotRecord<'_> {
    pub fn full_name(&self) -> String {
        match self.marketplace {
            Some(marketplace) => format!("{}@{marketplace}", self.name),
            None => self.name.to_owned(),
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.fields.get("enabled").and_then(Node::as_bool) != Some(false)
    }

    fn locate(&self, user_folder: &Path, file: &Path) -> CopilotPlugin {
        let group = self.marketplace.unwrap_or(DIRECT);
        let usual_folder = Path::new("installed-plugins").join(group).join(self.name);
        let cache_path = self.fields.text("cache_path").map(PathBuf::from);

        let data_name = match self.marketplace {
            Some(_) => self.name.to_owned(),
            None => self.source_digest(),
        };

        CopilotPlugin {
            name: self.full_name(),
            folder: user_folder.join(cache_path.unwrap_or(usual_folder)),
            data: user_folder.join("plugin-data").join(group).join(data_name),
            scope: AgentScope::User,
            file: file.to_owned(),
        }
    }

    fn source_digest(&self) -> String {
        let members = self.fields.get("source").into_iter();
        let source: Map<String, Value> = members
            .flat_map(Node::members)
            .map(|member| (member.key.clone(), member.value.as_str().into()))
            .collect();
        sha256_hex(Value::Object(source).to_string().as_bytes())
    }
}

/// In the order in which it loads them: of two servers with one name, the later one wins.
pub fn load_all(
    scan: &mut AgentScan<'_>,
    settings: &CopilotSettings,
    rules: &LaunchRules,
) -> Vec<PluginParts> {
    let live = marketplaces::live_plugins(scan, settings);
    let mut names: HashSet<String> = live.iter().map(|plugin| plugin.name.clone()).collect();

    let user_folder = settings::user_folder(scan);
    let mut found = Vec::new();
    for record in records(settings) {
        if names.insert(record.full_name()) {
            found.push(record.locate(&user_folder, &settings.state.file.path));
        }
    }
    found.extend(live);

    let switches = PluginSwitches::new(settings);
    let load_one = |plugin| load(scan, plugin, &switches, rules);
    found.iter().map(load_one).collect()
}

fn load(
    scan: &mut AgentScan<'_>,
    plugin: &CopilotPlugin,
    switches: &PluginSwitches<'_>,
    rules: &LaunchRules,
) -> PluginParts {
    let id = scan.id(ItemKind::Plugin, &plugin.name);
    let switch = ItemSwitch::File(switches.file(plugin).path.clone());
    let mut item = AgentItem::new(id, plugin.scope, &plugin.file, switch);
    item.state = switches.state(&plugin.name);

    let host = scan.host;
    let read_entry = |report: &mut Report<'_>, member: &Member, format: PluginFormat| {
        entry::read(report, member, &plugin.launch_rules(rules, format), host)
    };
    let mut parts = plugins::load(scan, item, &plugin.folder, FORMATS, &read_entry);

    // A project's file that names the marketplace has chosen what runs, wherever that lies.
    if plugin.scope != AgentScope::User && !settings::is_home(scan, scan.working_folder()) {
        for server in &mut parts.servers {
            server.is_from_project = true;
        }
    }
    parts
}

impl CopilotPlugin {
    fn launch_rules(&self, usual: &LaunchRules, format: PluginFormat) -> LaunchRules {
        let mut rules = usual.clone();
        rules.working_folder.clone_from(&self.folder);
        rules.cwd_base.clone_from(&self.folder);

        let roots = ROOT_VARIABLES.map(|name| (name, self.folder.clone()));
        rules.folder_variables.extend(roots);

        if format == PluginFormat::AgentPlugins {
            let data = DATA_VARIABLES.map(|name| (name, self.data.clone()));
            rules.folder_variables.extend(data);
            rules.data_dir = Some(self.data.clone());
        }

        for (name, folder) in &rules.folder_variables {
            let placeholder = format!("${{{name}}}");
            rules.placeholders = rules.placeholders.with_folder(&placeholder, folder);
        }
        rules
    }
}
