//! Tells when the workspace may have changed. An event is only a hint to scan again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::Inventory;
use crate::base::disk;
use crate::model::plugin::SENTINEL;

pub struct Watcher {
    inner: RecommendedWatcher,
    /// With its identity, so that a folder swapped for another of its name is watched anew.
    watched: BTreeSet<(PathBuf, u64)>,
}

impl Watcher {
    pub fn new(plugins_dir: PathBuf, on_hint: impl Fn() + Send + 'static) -> notify::Result<Self> {
        let inner = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let is_hint = event.map_or(true, |event| {
                let matters = event.need_rescan()
                    || event.paths.iter().any(|path| matters(path, &plugins_dir));
                matters && !matches!(event.kind, EventKind::Access(_))
            });
            if is_hint {
                on_hint();
            }
        })?;
        Ok(Self {
            inner,
            watched: BTreeSet::new(),
        })
    }

    /// Watches the folders that `inventory` was read from, and `also`.
    ///
    /// True when one is new: it may have changed between the scan and now.
    pub fn follow(&mut self, inventory: &Inventory, also: &Path) -> notify::Result<bool> {
        let plugins = inventory.plugins.iter().map(|installed| &installed.plugin);
        let folders = plugins
            .flat_map(|plugin| std::iter::once(&plugin.info.path).chain(&plugin.manifest_folders));
        let fixed = [
            inventory.workspace.root.clone(),
            inventory.workspace.plugins_dir(),
            also.to_owned(),
        ];
        let wanted: BTreeSet<_> = fixed
            .iter()
            .chain(folders)
            .filter_map(|folder| nearest_existing(folder))
            .collect();
        for (gone, _) in self.watched.difference(&wanted) {
            // The watch of a deleted folder has already ended.
            let _ = self.inner.unwatch(gone);
        }
        self.watched.retain(|folder| wanted.contains(folder));
        let mut added = false;
        for folder in wanted {
            if !self.watched.contains(&folder) {
                match self.inner.watch(&folder.0, RecursiveMode::NonRecursive) {
                    Ok(()) => added |= self.watched.insert(folder),
                    Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                        return Err(error);
                    }
                    // It went away or cannot be read, which the scan reports.
                    Err(_) => {}
                }
            }
        }
        Ok(added)
    }
}

/// A folder that is not there yet is awaited from the nearest one above it.
fn nearest_existing(folder: &Path) -> Option<(PathBuf, u64)> {
    folder
        .ancestors()
        .find_map(|path| Some((path.to_owned(), disk::identity(&path.metadata().ok()?))))
}

/// Servers write logs and databases beside their manifests; those must not cause scans.
fn matters(path: &Path, plugins_dir: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.parent() == Some(plugins_dir)
        || plugins_dir.starts_with(path)
        || name.ends_with(".json")
        || name.ends_with("plugin")
        || [SENTINEL, "skills", ".github"].contains(&&*name)
        || path.is_dir()
}
