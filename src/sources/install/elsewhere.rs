//! Plugins that other agents have installed on this machine. Their folders are only read.

use std::path::{Path, PathBuf};

use crate::base::document::Document;
use crate::base::host::Host;
use crate::model::install::{InstallSource, Listing};
use crate::sources::formats::{self, Placement};

pub const AGENTS: [&str; 4] = ["claude", "codex", "copilot", "cursor"];

pub fn listings(host: &Host) -> Vec<Listing> {
    let home = |variable, usual| {
        host.var_os(variable)
            .map_or_else(|| host.home.join(usual), PathBuf::from)
    };
    let (copilot, cursor) = (
        home("COPILOT_HOME", ".copilot"),
        host.home.join(".cursor/plugins"),
    );
    let found = [
        claude(&home("CLAUDE_CONFIG_DIR", ".claude").join("plugins")),
        versioned(&home("CODEX_HOME", ".codex").join("plugins/cache")),
        ["installed-plugins", "state/installed-plugins"]
            .iter()
            .flat_map(|it| folders(&copilot.join(it)))
            .flat_map(|it| folders(&it))
            .collect(),
        folders(&cursor.join("local"))
            .into_iter()
            .chain(versioned(&cursor.join("cache")))
            .collect(),
    ];
    let of_agent = |(agent, folders): (&'static str, Vec<PathBuf>)| {
        folders.into_iter().filter_map(move |it| listing(agent, it))
    };
    let mut listings: Vec<Listing> = AGENTS.into_iter().zip(found).flat_map(of_agent).collect();
    listings.sort_by_key(Listing::address);
    listings.dedup_by_key(|listing| listing.address());
    listings
}

fn listing(agent: &str, path: PathBuf) -> Option<Listing> {
    let info = formats::load(
        &path,
        Placement {
            name: agent,
            workspace: &path,
            in_vellum_workspace: false,
        },
    )
    .info;
    info.format?;
    Some(Listing {
        name: info
            .declared_name
            .or_else(|| Some(path.file_name()?.to_string_lossy().into_owned()))?,
        marketplace: agent.to_owned(),
        description: info.description.unwrap_or_default(),
        version: info.version,
        source: info.fault.map_or(Ok(InstallSource::Folder { path }), Err),
    })
}

/// Its cache keeps old versions for a while, so only the record says which is in use.
fn claude(plugins: &Path) -> Vec<PathBuf> {
    let Ok(record) = Document::read(&plugins.join("installed_plugins.json")) else {
        return Vec::new();
    };
    let installed = record
        .root
        .get("plugins")
        .map_or(&[][..], |plugins| plugins.members());
    // Version 1 has one install for each plugin, and version 2 a list of them.
    let installs = installed
        .iter()
        .map(|member| member.value.items().first().unwrap_or(&member.value));
    installs
        .filter_map(|install| install.text("installPath"))
        .map(|path| plugins.join(path))
        .collect()
}

/// The version in use of each plugin under `<marketplace>/<name>/<version>`: `local`, or else the highest or newest.
fn versioned(cache: &Path) -> Vec<PathBuf> {
    let rank = |version: &PathBuf| {
        let name = version
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let numbers: Option<Vec<u64>> = name
            .trim_start_matches('v')
            .split('.')
            .map(|part| part.parse().ok())
            .collect();
        (
            name == "local",
            numbers,
            version
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok(),
        )
    };
    let plugins = folders(cache)
        .into_iter()
        .flat_map(|marketplace| folders(&marketplace));
    plugins
        .filter_map(|plugin| folders(&plugin).into_iter().max_by_key(rank))
        .collect()
}

fn folders(parent: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(parent)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
        .collect()
}
