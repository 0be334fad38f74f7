//! Lists the plugins that other agents have installed on this machine. Their folders are only read.

use std::path::{Path, PathBuf};

use super::files;
use crate::base::document::Document;
use crate::base::host::Host;
use crate::model::install::{InstallSource, Listing};
use crate::sources::formats::{self, Placement, versions};

struct OtherAgent {
    /// Stands where a marketplace's name would, as in `notes@claude`.
    name: &'static str,
    plugin_folders: fn(&Host) -> Vec<PathBuf>,
}

const AGENTS: [OtherAgent; 4] = [
    OtherAgent {
        name: "claude",
        plugin_folders: claude_plugins,
    },
    OtherAgent {
        name: "codex",
        plugin_folders: codex_plugins,
    },
    OtherAgent {
        name: "copilot",
        plugin_folders: copilot_plugins,
    },
    OtherAgent {
        name: "cursor",
        plugin_folders: cursor_plugins,
    },
];

pub fn is_agent(name: &str) -> bool {
    AGENTS.iter().any(|agent| agent.name == name)
}

pub fn listings(host: &Host) -> Vec<Listing> {
    let mut listings = Vec::new();
    for agent in AGENTS {
        for folder in (agent.plugin_folders)(host) {
            if let Some(listing) = read_listing(agent.name, folder) {
                listings.push(listing);
            }
        }
    }

    listings.sort_by_key(Listing::address);
    listings.dedup_by_key(|listing| listing.address());
    listings
}

/// `None` for a folder that is not a plugin of any known format.
fn read_listing(agent: &str, path: PathBuf) -> Option<Listing> {
    let placement = Placement {
        agents_reader: None,
        name: agent,
        workspace: &path,
        in_vellum_workspace: false,
    };
    let info = formats::load(&path, placement).info;
    info.format?;

    let name = match info.declared_name {
        Some(name) => name,
        None => path.file_name()?.to_string_lossy().into_owned(),
    };
    let source = match info.load_error {
        Some(error) => Err(error),
        None => Ok(InstallSource::Folder { path }),
    };
    Some(Listing {
        name,
        marketplace: agent.to_owned(),
        description: info.description.unwrap_or_default(),
        version: info.version,
        source,
        entry: None,
    })
}

/// Claude's cache keeps old versions for a while, so only its record says which one is in use.
fn claude_plugins(host: &Host) -> Vec<PathBuf> {
    let plugins_dir = agent_home(host, "CLAUDE_CONFIG_DIR", ".claude").join("plugins");
    let Ok(record) = Document::read(&plugins_dir.join("installed_plugins.json")) else {
        return Vec::new();
    };
    let Some(plugins) = record.root.get("plugins") else {
        return Vec::new();
    };

    let mut folders = Vec::new();
    for plugin in plugins.members() {
        // Version 1 of the record has one install for each plugin, and version 2 a list of them.
        let install = plugin.value.items().first().unwrap_or(&plugin.value);
        if let Some(path) = install.text("installPath") {
            folders.push(plugins_dir.join(path));
        }
    }
    folders
}

fn codex_plugins(host: &Host) -> Vec<PathBuf> {
    let home = agent_home(host, "CODEX_HOME", ".codex");
    versions_in_use(&home.join("plugins/cache"))
}

fn copilot_plugins(host: &Host) -> Vec<PathBuf> {
    let home = agent_home(host, "COPILOT_HOME", ".copilot");

    let mut folders = plugins_by_marketplace(&home.join("installed-plugins"));
    folders.extend(plugins_by_marketplace(
        &home.join("state/installed-plugins"),
    ));
    folders
}

fn cursor_plugins(host: &Host) -> Vec<PathBuf> {
    let plugins_dir = host.home.join(".cursor/plugins");

    let mut folders = subfolders(&plugins_dir.join("local"));
    folders.extend(versions_in_use(&plugins_dir.join("cache")));
    folders
}

fn agent_home(host: &Host, variable: &str, default_folder: &str) -> PathBuf {
    match host.var_os(variable) {
        Some(path) => PathBuf::from(path),
        None => host.home.join(default_folder),
    }
}

/// One folder for each plugin in a cache that is laid out as `<marketplace>/<name>/<version>`.
fn versions_in_use(cache: &Path) -> Vec<PathBuf> {
    let version_in_use = |plugin: PathBuf| versions::in_use(subfolders(&plugin));
    let plugins = plugins_by_marketplace(cache).into_iter();
    plugins.filter_map(version_in_use).collect()
}

/// The folders at `<root>/<marketplace>/<name>`.
fn plugins_by_marketplace(root: &Path) -> Vec<PathBuf> {
    subfolders(root)
        .iter()
        .flat_map(|marketplace| subfolders(marketplace))
        .collect()
}

fn subfolders(parent: &Path) -> Vec<PathBuf> {
    files::readable_entries(parent)
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
        .collect()
}
