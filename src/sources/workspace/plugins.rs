//! Lists and loads the plugins in a workspace's `plugins/` folder.

use std::fs::{self, DirEntry, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread::{self, ScopedJoinHandle};

use jiff::Timestamp;

use super::pause;
use crate::base::{contain, disk};
use crate::model::workspace::Workspace;
use crate::sources::formats::{self, Placement, Plugin};

/// Fewer plugins than this are not worth starting a thread for.
const MIN_PLUGINS_PER_THREAD: usize = 64;

pub struct Installed {
    pub plugin: Plugin,
    pub folder_created: Option<Timestamp>,
    pub folder_identity: Option<u64>,
    pub pauses: u64,

    /// The folders in which saving a source file restarts one of its servers.
    pub source_folders: Vec<PathBuf>,
}

/// Some of the plugins, and the thread that loads them, if one could be started.
struct LoadBatch<'scope> {
    names: &'scope [String],
    thread: Option<ScopedJoinHandle<'scope, Vec<Installed>>>,
}

pub fn placement<'a>(workspace: &'a Workspace, name: &'a str) -> Placement<'a> {
    Placement {
        name,
        workspace: &workspace.root,
        in_vellum_workspace: workspace.is_vellums,
        agents_reader: None,
    }
}

/// The visible folders in `plugins/`, and the links that should lead to one, in name order.
pub fn plugin_names(workspace: &Workspace) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(workspace.plugins_dir()) {
        Ok(entries) => entries,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(error),
    };

    let mut names = Vec::new();
    for entry in entries.flatten().filter(may_be_plugin) {
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            names.push(name);
        }
    }

    names.sort_by_cached_key(|name| (name.to_lowercase(), name.clone()));
    Ok(names)
}

pub fn load(workspace: &Workspace, name: &str) -> Installed {
    load_one(workspace, None, name)
}

/// Uses every core: loading is mostly system calls, which can run in parallel.
pub(super) fn load_all(workspace: &Workspace, names: &[String]) -> Vec<Installed> {
    let resolved_plugins_dir = contain::resolve(&workspace.plugins_dir());
    let load_batch = |names: &[String]| -> Vec<Installed> {
        let load = |name: &String| load_one(workspace, resolved_plugins_dir.as_deref(), name);
        names.iter().map(load).collect()
    };

    let cores = thread::available_parallelism().map_or(1, usize::from);
    let batch_size = names.len().div_ceil(cores).max(MIN_PLUGINS_PER_THREAD);
    let mut batches = names.chunks(batch_size);
    let first_batch = batches.next().unwrap_or_default();

    thread::scope(|scope| {
        let mut other_batches = Vec::new();
        for names in batches {
            let thread = thread::Builder::new().spawn_scoped(scope, move || load_batch(names));
            other_batches.push(LoadBatch {
                names,
                thread: thread.ok(),
            });
        }

        let mut plugins = load_batch(first_batch);
        for batch in other_batches {
            // A machine that is out of threads still gets its scan.
            let loaded = batch.thread.and_then(|thread| thread.join().ok());
            plugins.extend(loaded.unwrap_or_else(|| load_batch(batch.names)));
        }
        plugins
    })
}

/// A broken link counts, so that it is reported and not overlooked.
fn may_be_plugin(entry: &DirEntry) -> bool {
    let Ok(file_type) = entry.file_type() else {
        return false;
    };
    file_type.is_dir() || (file_type.is_symlink() && !entry.path().is_file())
}

/// With `resolved_plugins_dir`, a plugin that is not itself a link need not resolve its own path.
fn load_one(workspace: &Workspace, resolved_plugins_dir: Option<&Path>, name: &str) -> Installed {
    let path = workspace.plugins_dir().join(name);
    let metadata = path.symlink_metadata().ok();
    let metadata = metadata.as_ref();

    let is_plain_folder = metadata.is_some_and(Metadata::is_dir);
    let resolved_root = match resolved_plugins_dir {
        Some(parent) if is_plain_folder => Some(parent.join(name)),
        _ => None,
    };

    let mut plugin = formats::load_with_root(&path, resolved_root, placement(workspace, name));
    plugin
        .diagnostics
        .extend(formats::node_packages::warning(&plugin));

    Installed {
        plugin,
        folder_created: metadata.and_then(creation_time),
        folder_identity: metadata.map(disk::identity),
        pauses: pause::count(workspace, name),
        source_folders: Vec::new(),
    }
}

fn creation_time(metadata: &Metadata) -> Option<Timestamp> {
    let created = metadata.created().ok()?;
    Timestamp::try_from(created).ok()
}
