//! Lists the plugins of marketplaces in local folders, which Copilot CLI runs in place.
//!
//! They have no record. It lists each of them, and loads those that the settings switch on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::plugins::CopilotPlugin;
use super::settings::{self, CopilotLayer, CopilotSettings};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{Node, Syntax};
use crate::sources::agents::AgentScan;
use crate::sources::agents::file::AgentFile;

/// The first that exists is read.
const PLACES: [&str; 4] = [
    "marketplace.json",
    ".plugin/marketplace.json",
    ".github/plugin/marketplace.json",
    ".claude-plugin/marketplace.json",
];

struct FolderMarketplace<'a> {
    name: &'a str,
    folder: PathBuf,

    /// The settings that name it.
    layer: &'a CopilotLayer,
}

pub fn live_plugins(scan: &mut AgentScan<'_>, settings: &CopilotSettings) -> Vec<CopilotPlugin> {
    let mut marketplaces = BTreeMap::new();
    for layer in settings.plugin_layers() {
        let known = layer.get("extraKnownMarketplaces");
        for member in known.into_iter().flat_map(Node::members) {
            let marketplace = folder_of(&member.value).map(|path| FolderMarketplace {
                name: &member.key,
                folder: scan.working_folder().join(path),
                layer,
            });
            marketplaces.insert(&member.key, marketplace);
        }
    }

    let in_folders = marketplaces.into_values().flatten();
    in_folders
        .flat_map(|marketplace| marketplace.plugins(scan))
        .collect()
}

fn folder_of(marketplace: &Node) -> Option<&Path> {
    let source = marketplace.get("source")?;
    let path = source.text("path")?;
    (source.text("source") == Some("directory")).then_some(Path::new(path))
}

impl FolderMarketplace<'_> {
    fn plugins(&self, scan: &mut AgentScan<'_>) -> Vec<CopilotPlugin> {
        let mut places = PLACES.iter().map(|place| self.folder.join(place));
        let Some(path) = places.find(|path| scan.exists(path)) else {
            let folder = scan.host.abbreviate(&self.folder);
            let message = format!("{folder} has no marketplace.json for `{}`", self.name);
            let help = "put it back, or remove it with `copilot plugin marketplace remove`";
            let file = &self.layer.file.path;
            let warning = Diagnostic::warning(Code::PathMissing, file, message, help);
            scan.diagnostics.push(warning);
            return Vec::new();
        };

        let file = AgentFile::new(path, Syntax::Json);
        let Some(document) = scan.document_or_else(&file, "none of its plugins is loaded") else {
            return Vec::new();
        };

        let plugin_root = document.root.at(&["metadata", "pluginRoot"]);
        let plugin_root = plugin_root.and_then(Node::as_str).unwrap_or_default();
        let data = settings::user_folder(scan).join("plugin-data");

        let mut plugins = Vec::new();
        let entries = document.root.get("plugins").into_iter();
        for entry in entries.flat_map(Node::items) {
            // An entry with another kind of source is copied, and has a record.
            let (Some(name), Some(source)) = (entry.text("name"), entry.text("source")) else {
                continue;
            };

            let folder = self.folder.join(plugin_root).join(source);
            plugins.push(CopilotPlugin {
                name: format!("{name}@{}", self.name),
                folder: folder.components().collect(),
                data: data.join(self.name).join(name),
                scope: self.layer.scope,
                file: self.layer.file.path.clone(),
            });
        }
        plugins
    }
}
