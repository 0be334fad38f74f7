//! Which changes on disk call for another scan of the workspace.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Inventory, source_files};
use crate::base::contain;
use crate::model::plugin::SENTINEL;
use crate::model::workspace::{CONFIG_FILE, MCP_FILE, SETTINGS_FILE};
use crate::sources::formats;
use crate::sources::watch::WatchList;

/// The folders that `inventory` was read from, and `extra_folder`.
pub fn list(inventory: &Inventory, extra_folder: &Path) -> WatchList {
    let root = &inventory.workspace.root;
    let plugins_dir = inventory.workspace.plugins_dir();

    let mut folders = vec![root.clone(), plugins_dir.clone(), extra_folder.to_owned()];

    // A settings file may be a link, whose target changes, goes and comes back somewhere else.
    let settings_files =
        [CONFIG_FILE, MCP_FILE, SETTINGS_FILE].map(|name| contain::resolve(&root.join(name)));
    let targets = settings_files.iter().flatten();
    folders.extend(targets.filter_map(|target| target.parent().map(PathBuf::from)));

    let mut source_folders = BTreeSet::new();
    for installed in &inventory.plugins {
        source_folders.extend(installed.source_folders.iter().cloned());

        let plugin = &installed.plugin;
        folders.push(plugin.info.path.clone());
        folders.extend(plugin.manifest_folders.iter().cloned());
    }

    folders.extend(source_folders.iter().cloned());
    let is_followed_source = move |path: &Path| {
        let is_followed = path.parent().is_some_and(|it| source_folders.contains(it));
        is_followed && source_files::is_source(path)
    };

    WatchList {
        folders,
        tree: Some(plugins_dir.clone()),
        is_scanned: Box::new(move |path| {
            is_scanned(path, &plugins_dir) || is_followed_source(path)
        }),
    }
}

/// Whether a scan may read `path`. Servers write logs and databases beside their manifests, and
/// those must not cause scans.
fn is_scanned(path: &Path, plugins_dir: &Path) -> bool {
    let is_plugin = path.parent() == Some(plugins_dir);
    let holds_plugins = plugins_dir.starts_with(path);

    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_known_name = name.ends_with(".json")
        || name.ends_with("plugin")
        || formats::is_root_manifest(&name)
        || [SENTINEL, "skills", ".github"].contains(&name.as_ref());

    is_plugin || holds_plugins || has_known_name || path.is_dir()
}
