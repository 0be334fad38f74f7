//! Tells when what a scan read may have changed. An event is only a hint to scan again.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use notify::{ErrorKind, Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::base::{contain, disk};

type PathFilter = Box<dyn Fn(&Path) -> bool + Send>;

/// macOS allows few watches, and on Windows one keeps the folders above it from being renamed. On
/// both, a whole tree costs no more than a folder. On Linux, it costs a watch for each subfolder.
const WATCHES_WHOLE_TREES: bool = cfg!(any(target_os = "macos", windows));

pub struct WatchList {
    /// Not their subfolders. They need not exist.
    pub folders: Vec<PathBuf>,

    /// A folder that has many of them below it.
    pub tree: Option<PathBuf>,

    /// Whether a change to a path in them matters.
    pub is_scanned: PathFilter,
}

impl WatchList {
    /// Leaves to one watch of the whole tree all that such a watch reaches, which is not through
    /// a link. Changes elsewhere in the tree still do not count.
    fn gathered(mut self) -> Self {
        let Some(tree) = self.tree.clone() else {
            return self;
        };

        let is_reached = |folder: &PathBuf| {
            let mut below_tree = folder.ancestors().take_while(|it| *it != tree);
            folder.starts_with(&tree) && *folder != tree && !below_tree.any(Path::is_symlink)
        };
        let all = BTreeSet::from_iter(self.folders.iter().cloned());
        self.folders.retain(|folder| !is_reached(folder));

        let was_scanned = self.is_scanned;
        self.is_scanned = Box::new(move |path| {
            let folder = path.parent().unwrap_or(path);
            let is_too_deep = folder.starts_with(&tree) && !all.contains(folder);
            !is_too_deep && was_scanned(path)
        });
        self
    }

    /// Also watches `paths`.
    pub fn and(self, paths: WatchedPaths) -> Self {
        if paths.paths.is_empty() {
            return self;
        }
        let more = paths.into_list();

        // A folder has one watch under all of its names, which ends when either is given up.
        let mut folders = self.folders;
        let watched_for = |folder: &PathBuf| Some(nearest_existing(folder)?.path);
        let known = folders.iter().filter_map(watched_for);
        let known = BTreeSet::from_iter(known.filter_map(|it| contain::resolve(&it)));

        let mut added = BTreeSet::from_iter(more.folders.iter().filter_map(watched_for));
        added.retain(|folder| !known.contains(folder));
        folders.extend(added.iter().cloned());

        // A project's folder is full of files that the first filter would take for its own.
        let is_scanned = move |path: &Path| {
            let is_in_added = path.parent().is_some_and(|folder| added.contains(folder));
            (!is_in_added && (self.is_scanned)(path))
                || contain::resolve(path).is_some_and(|it| (more.is_scanned)(&it))
        };
        Self {
            folders,
            tree: self.tree,
            is_scanned: Box::new(is_scanned),
        }
    }
}

pub struct Watcher {
    inner: RecommendedWatcher,
    watched: BTreeSet<WatchedFolder>,
    is_scanned: Arc<Mutex<PathFilter>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WatchedFolder {
    path: PathBuf,

    /// So that a folder that is swapped for another of the same name is watched anew.
    identity: u64,
}

impl Watcher {
    pub fn new(on_hint: impl Fn() + Send + 'static) -> notify::Result<Self> {
        let is_scanned: Arc<Mutex<PathFilter>> = Arc::new(Mutex::new(Box::new(|_| true)));

        let filter = is_scanned.clone();
        let inner = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let is_scanned = filter.lock().unwrap_or_else(PoisonError::into_inner);
            if calls_for_scan(event, &is_scanned) {
                on_hint();
            }
        })?;

        Ok(Self {
            inner,
            watched: BTreeSet::new(),
            is_scanned,
        })
    }

    /// Watches the list's folders, and no others.
    ///
    /// Returns whether any of them is new, since it may have changed between the scan and now.
    pub fn follow(&mut self, mut list: WatchList) -> notify::Result<bool> {
        if WATCHES_WHOLE_TREES {
            list = list.gathered();
        }

        *self
            .is_scanned
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = list.is_scanned;

        let folders = list.folders.iter();
        let wanted: BTreeSet<_> = folders.filter_map(|path| nearest_existing(path)).collect();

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

            let mode = if WATCHES_WHOLE_TREES && list.tree.as_ref() == Some(&folder.path) {
                RecursiveMode::Recursive
            } else {
                RecursiveMode::NonRecursive
            };
            match self.inner.watch(&folder.path, mode) {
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

fn calls_for_scan(event: notify::Result<Event>, is_scanned: &PathFilter) -> bool {
    // After an error, changes may have been missed.
    let Ok(event) = event else {
        return true;
    };
    if matches!(event.kind, EventKind::Access(_)) {
        return false;
    }
    event.need_rescan() || event.paths.iter().any(|path| is_scanned(path))
}

/// The exact paths that a scan looked at, for files that lie among others that change all the time.
#[derive(Default)]
pub struct WatchedPaths {
    paths: BTreeSet<PathBuf>,

    /// The folders whose every entry matters.
    listings: BTreeSet<PathBuf>,
}

impl WatchedPaths {
    pub fn add(&mut self, path: &Path) {
        self.paths.insert(path.to_owned());
    }

    pub fn add_listing(&mut self, folder: &Path) {
        self.add(folder);
        self.listings.insert(folder.to_owned());
    }

    pub fn append(&mut self, other: &mut Self) {
        self.paths.append(&mut other.paths);
        self.listings.append(&mut other.listings);
    }

    /// With the links resolved: one folder has one watch, whose events come under one of its names.
    pub fn into_list(self) -> WatchList {
        let mut resolved = Self::default();
        for path in &self.paths {
            resolved.paths.extend(contain::resolve(path));

            // A link may itself be replaced.
            let folder = path.parent().and_then(contain::resolve);
            let link = folder.zip(path.file_name());
            resolved
                .paths
                .extend(link.map(|(folder, name)| folder.join(name)));
        }
        let listings = self.listings.iter();
        resolved.listings = listings.filter_map(|path| contain::resolve(path)).collect();

        let mut folders = resolved.listings.clone();
        let parents = resolved.paths.iter().filter_map(|path| path.parent());
        folders.extend(parents.map(Path::to_owned));

        WatchList {
            folders: folders.into_iter().collect(),
            tree: None,
            is_scanned: Box::new(move |path| resolved.is_touched_by(path)),
        }
    }

    fn is_touched_by(&self, changed: &Path) -> bool {
        // Whatever lies in a folder sorts right after it.
        let from_changed = (Bound::Included(changed), Bound::Unbounded);
        let next = self.paths.range::<Path, _>(from_changed).next();

        let is_listed = changed
            .parent()
            .is_some_and(|folder| self.listings.contains(folder));
        is_listed || next.is_some_and(|path| path.starts_with(changed))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn any_number_of_plugins_takes_one_watch_and_a_linked_one_its_own() {
        let home = tempfile::tempdir().unwrap();
        let plugins = home.path().join("plugins");
        fs::create_dir(&plugins).unwrap();
        symlink(home.path(), plugins.join("linked")).unwrap();

        let apart = vec![
            home.path().to_owned(),
            plugins.clone(),
            plugins.join("linked"),
        ];
        let mut folders = apart.clone();
        for number in 0..100 {
            folders.push(plugins.join(format!("p{number}")));
            folders.push(plugins.join(format!("p{number}/.claude-plugin")));
        }

        let list = WatchList {
            folders,
            tree: Some(plugins.clone()),
            is_scanned: Box::new(|_| true),
        };
        let list = list.gathered();
        assert_eq!(list.folders, apart);

        let is_scanned = |relative| (list.is_scanned)(&plugins.join(relative));
        assert!(is_scanned("new"));
        assert!(is_scanned("linked/mcp.json"));
        assert!(is_scanned("p7/.claude-plugin/plugin.json"));
        assert!(!is_scanned("p7/node_modules/x/package.json"));
    }
}
