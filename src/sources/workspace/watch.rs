//! Tells when the workspace may have changed. An event is only a hint to scan again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use notify::{ErrorKind, Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::Inventory;
use crate::base::{contain, disk};
use crate::model::plugin::SENTINEL;
use crate::model::workspace::{CONFIG_FILE, SETTINGS_FILE};

pub struct Watcher {
    inner: RecommendedWatcher,
    watched: BTreeSet<WatchedFolder>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WatchedFolder {
    path: PathBuf,

    /// So that a folder that is swapped for another of the same name is watched anew.
    identity: u64,
}

impl Watcher {
    pub fn new(plugins_dir: PathBuf, on_hint: impl Fn() + Send + 'static) -> notify::Result<Self> {
        let inner = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if calls_for_scan(event, &plugins_dir) {
                on_hint();
            }
        })?;

        Ok(Self {
            inner,
            watched: BTreeSet::new(),
        })
    }

    /// Watches the folders that `inventory` was read from, and `extra_folder`.
    ///
    /// Returns whether any of them is new, since it may have changed between the scan and now.
    pub fn follow(&mut self, inventory: &Inventory, extra_folder: &Path) -> notify::Result<bool> {
        let wanted = folders_to_watch(inventory, extra_folder);

        for unwanted in self.watched.difference(&wanted) {
            // This fails for a deleted folder, whose watch has already ended.
            let _ = self.inner.unwatch(&unwanted.path);
        }
        self.watched.retain(|folder| wanted.contains(folder));

        let mut has_new_folder = false;
        for folder in wanted {
            if self.watched.contains(&folder) {
                continue;
            }
            match self.inner.watch(&folder.path, RecursiveMode::NonRecursive) {
                Ok(()) => {
                    self.watched.insert(folder);
                    has_new_folder = true;
                }
                Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => return Err(error),
                // It went away or cannot be read, which the scan reports.
                Err(_) => {}
            }
        }
        Ok(has_new_folder)
    }
}

fn folders_to_watch(inventory: &Inventory, extra_folder: &Path) -> BTreeSet<WatchedFolder> {
    let plugins_dir = inventory.workspace.plugins_dir();

    let mut paths: Vec<&Path> = vec![&inventory.workspace.root, &plugins_dir, extra_folder];

    // A settings file may be a link, whose target changes, goes and comes back somewhere else.
    let settings_files = [CONFIG_FILE, SETTINGS_FILE]
        .map(|name| contain::resolve(&inventory.workspace.root.join(name)));
    let targets = settings_files.iter().flatten();
    paths.extend(targets.filter_map(|target| target.parent()));

    for installed in &inventory.plugins {
        let plugin = &installed.plugin;
        paths.push(&plugin.info.path);
        paths.extend(plugin.manifest_folders.iter().map(PathBuf::as_path));
    }
    paths.into_iter().filter_map(nearest_existing).collect()
}

/// A folder that does not exist yet is awaited by watching the nearest one above it.
fn nearest_existing(folder: &Path) -> Option<WatchedFolder> {
    for path in folder.ancestors() {
        if let Ok(metadata) = path.metadata() {
            return Some(WatchedFolder {
                path: path.to_owned(),
                identity: disk::identity(&metadata),
            });
        }
    }
    None
}

fn calls_for_scan(event: notify::Result<Event>, plugins_dir: &Path) -> bool {
    // After an error, changes may have been missed.
    let Ok(event) = event else {
        return true;
    };
    if matches!(event.kind, EventKind::Access(_)) {
        return false;
    }
    event.need_rescan() || event.paths.iter().any(|path| is_scanned(path, plugins_dir))
}

/// Whether a scan may read `path`. Servers write logs and databases beside their manifests, and
/// those must not cause scans.
fn is_scanned(path: &Path, plugins_dir: &Path) -> bool {
    let is_plugin = path.parent() == Some(plugins_dir);
    let holds_plugins = plugins_dir.starts_with(path);

    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_known_name = name.ends_with(".json")
        || name.ends_with("plugin")
        || [SENTINEL, "skills", ".github"].contains(&name.as_ref());

    is_plugin || holds_plugins || has_known_name || path.is_dir()
}
