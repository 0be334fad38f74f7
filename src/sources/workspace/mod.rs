//! The workspace on disk in, an [`Inventory`] out; and the writes that switch and tune what it holds.
//!
//! Scanning creates nothing and cannot fail. A file that turns unreadable leaves its last good version in force.

pub mod config;
mod locate;
pub mod records;
pub mod settings;
pub mod switch;
pub mod watch;

pub use locate::{at, locate};

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::thread;

use self::config::Config;
use self::records::Records;
use self::settings::Settings;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::disk::{self, Access};
use crate::base::document::{Document, Report};
use crate::base::{contain, text};
use crate::model::workspace::{CONFIG_FILE, SETTINGS_FILE, Workspace};
use crate::sources::formats::{self, Placement, Plugin};

pub struct Inventory {
    pub workspace: Workspace,
    /// In name order.
    pub plugins: Vec<Installed>,
    pub config: Config,
    pub settings: Settings,
    pub records: Records,
    /// Problems of the workspace's own files.
    pub diagnostics: Vec<Diagnostic>,
}

pub struct Installed {
    pub plugin: Plugin,
    pub folder_created: Option<jiff::Timestamp>,
    pub folder_identity: Option<u64>,
}

/// Scans a workspace again and again, remembering the last good version of its settings files.
pub struct Scanner {
    workspace: Workspace,
    config: Option<Config>,
    settings: Option<Settings>,
}

impl Scanner {
    pub fn new(workspace: Workspace) -> Self {
        Self {
            workspace,
            config: None,
            settings: None,
        }
    }

    pub fn scan(&mut self) -> Inventory {
        let workspace = &self.workspace;
        let mut diagnostics = Vec::new();
        let read_config = |report: &mut Report<'_>| Config::read(report, &workspace.root);
        let config = reread(
            &workspace.root.join(CONFIG_FILE),
            &mut self.config,
            &mut diagnostics,
            read_config,
        );
        // The file holds the user's other settings and keys, which must not be quoted.
        diagnostics
            .iter_mut()
            .for_each(|diagnostic| diagnostic.excerpt = None);
        let settings = reread(
            &workspace.root.join(SETTINGS_FILE),
            &mut self.settings,
            &mut diagnostics,
            Settings::read,
        );
        let records = Records::read(workspace).unwrap_or_else(|error| {
            let file = workspace.root.join(records::FILE);
            let help = "repair the file, or delete it and install those plugins again";
            diagnostics.push(Diagnostic::warning(
                Code::FileUnreadable,
                &file,
                format!("{error:#}"),
                help,
            ));
            Records::default()
        });
        let names = plugin_names(workspace).unwrap_or_else(|error| {
            let message = format!("cannot read the plugins folder: {}", text::cause(&error));
            let help = "make it a folder that you may read";
            diagnostics.push(Diagnostic::error(
                Code::FileUnreadable,
                &workspace.plugins_dir(),
                message,
                help,
            ));
            Vec::new()
        });
        Inventory {
            workspace: workspace.clone(),
            plugins: load_all(workspace, &names),
            config: config.unwrap_or_default(),
            // With no good version to go by, offering what the user may have held back is the worse guess.
            settings: settings.unwrap_or_else(Settings::holding_back),
            records,
            diagnostics,
        }
    }
}

fn reread<T: Clone + Default>(
    path: &Path,
    last_good: &mut Option<T>,
    diagnostics: &mut Vec<Diagnostic>,
    read: impl FnOnce(&mut Report<'_>) -> Option<T>,
) -> Option<T> {
    let fresh = match path.exists().then(|| Document::read(path)) {
        None => Some(T::default()),
        Some(Ok(document)) => read(&mut Report::new(&document, diagnostics)),
        Some(Err(mut problem)) => {
            if last_good.is_some() {
                problem
                    .help
                    .push_str("; until then its last good version stays in force");
            }
            diagnostics.push(*problem);
            None
        }
    };
    *last_good = fresh.or(last_good.take());
    last_good.clone()
}

pub fn scan(workspace: &Workspace) -> Inventory {
    Scanner::new(workspace.clone()).scan()
}

pub fn placement<'a>(workspace: &'a Workspace, name: &'a str) -> Placement<'a> {
    Placement {
        name,
        workspace: &workspace.root,
        in_vellum_workspace: workspace.is_vellums,
    }
}

/// The visible folders in `plugins/`, and links that should lead to one.
pub fn plugin_names(workspace: &Workspace) -> std::io::Result<Vec<String>> {
    let listing = match fs::read_dir(workspace.plugins_dir()) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing?,
    };
    let is_plugin = |entry: &fs::DirEntry| {
        entry
            .file_type()
            .is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && !entry.path().is_file()))
    };
    let names = listing
        .flatten()
        .filter(is_plugin)
        .map(|entry| entry.file_name().to_string_lossy().into_owned());
    let mut names: Vec<String> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort_by_cached_key(|name| (name.to_lowercase(), name.clone()));
    Ok(names)
}

/// Loading is mostly system calls, which cores can make side by side.
fn load_all(workspace: &Workspace, names: &[String]) -> Vec<Installed> {
    const WORTH_A_THREAD: usize = 64;
    let parent = contain::resolve(&workspace.plugins_dir());
    let load = |names: &[String]| {
        names
            .iter()
            .map(|name| load_under(workspace, parent.as_deref(), name))
            .collect::<Vec<_>>()
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut shares = names.chunks(names.len().div_ceil(cores).max(WORTH_A_THREAD));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let others: Vec<_> = shares
            .map(|share| {
                (
                    share,
                    thread::Builder::new().spawn_scoped(scope, move || load(share)),
                )
            })
            .collect();
        let mut plugins = load(own);
        for (share, other) in others {
            // A machine that is out of threads still gets its scan.
            plugins.extend(
                other
                    .ok()
                    .and_then(|other| other.join().ok())
                    .unwrap_or_else(|| load(share)),
            );
        }
        plugins
    })
}

pub fn load(workspace: &Workspace, name: &str) -> Installed {
    load_under(workspace, None, name)
}

/// `parent` is the plugins folder with its links resolved, which spares each plugin that work.
fn load_under(workspace: &Workspace, parent: Option<&Path>, name: &str) -> Installed {
    let path = workspace.plugins_dir().join(name);
    let folder = path.symlink_metadata().ok();
    let root = parent
        .filter(|_| folder.as_ref().is_some_and(fs::Metadata::is_dir))
        .map(|parent| parent.join(name));
    Installed {
        plugin: formats::load_with_root(&path, root, placement(workspace, name)),
        folder_created: folder
            .as_ref()
            .and_then(|folder| folder.created().ok()?.try_into().ok()),
        folder_identity: folder.as_ref().map(disk::identity),
    }
}

/// Waits for one of the workspace's locks.
pub fn lock(workspace: &Workspace, name: &str) -> anyhow::Result<File> {
    disk::create_folder(&workspace.private_dir(), Access::Usual)?;
    disk::lock(&workspace.private_dir().join(format!("{name}.lock")))
}
