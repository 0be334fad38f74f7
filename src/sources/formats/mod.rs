//! One folder in, a [`Plugin`] and its diagnostics out.
//!
//! Loading only reads, and cannot fail: whatever is wrong becomes a diagnostic that costs as little as it may.

pub mod entry;
mod folder;
mod front_matter;
mod hosts;
mod skills;
mod standard;
mod unread;
mod vellum;

use std::path::{Path, PathBuf};

use self::entry::ServerEntry;
use self::folder::Folder;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::Document;
use crate::model::plugin::{PluginFormat, PluginInfo, PluginState, SENTINEL, Skill};

/// An unpacked archive has its plugin among a few entries; a folder of thousands is something else.
const MAX_LOOKED_INTO: usize = 16;

pub struct Plugin {
    pub info: PluginInfo,
    pub entries: Vec<ServerEntry>,
    pub diagnostics: Vec<Diagnostic>,
    /// From the plugin's `install-meta.json`.
    pub installed_at: Option<jiff::Timestamp>,
    /// The subfolders that hold a manifest or servers file, where an edit matters.
    pub manifest_folders: Vec<PathBuf>,
}

/// Where a plugin is, or is going to be, installed.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub name: &'a str,
    pub workspace: &'a Path,
    pub in_vellum_workspace: bool,
}

impl Placement<'_> {
    pub fn data_dir(&self) -> PathBuf {
        self.workspace.join("plugin-data").join(self.name)
    }
}

/// What one format makes of a folder.
struct Reading {
    format: PluginFormat,
    manifest: &'static str,
    /// `None` when the manifest is invalid, and nothing else counts.
    document: Option<Document>,
    entries: Vec<ServerEntry>,
    skills: Vec<Skill>,
    not_run: Vec<String>,
    diagnostics: Vec<Diagnostic>,
}

impl Reading {
    fn new(format: PluginFormat, manifest: &'static str) -> Self {
        let (entries, skills, not_run, diagnostics) = Default::default();
        Self {
            format,
            manifest,
            document: None,
            entries,
            skills,
            not_run,
            diagnostics,
        }
    }
}

pub fn load(path: &Path, placement: Placement<'_>) -> Plugin {
    load_with_root(path, None, placement)
}

/// `root` is `path` with its links resolved, when the caller knows it.
pub fn load_with_root(path: &Path, root: Option<PathBuf>, placement: Placement<'_>) -> Plugin {
    let info = PluginInfo {
        name: placement.name.to_owned(),
        path: path.to_owned(),
        format: None,
        state: PluginState::Ignored,
        fault: None,
        manifest: None,
        declared_name: None,
        version: None,
        description: None,
        skills: Vec::new(),
        not_run: Vec::new(),
    };
    let (entries, diagnostics, manifest_folders) = Default::default();
    let mut plugin = Plugin {
        info,
        entries,
        diagnostics,
        installed_at: None,
        manifest_folders,
    };
    match Folder::open(path, root) {
        Ok(folder) => plugin.read(&folder, placement),
        Err(problem) => plugin.reject(PluginState::Invalid, vec![*problem]),
    }
    for diagnostic in &mut plugin.diagnostics {
        diagnostic.plugin = Some(placement.name.to_owned());
    }
    plugin
        .diagnostics
        .sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    plugin
}

/// Whether a folder has a manifest that only a plugin would have.
pub fn has_manifest(path: &Path) -> bool {
    let Ok(folder) = Folder::open(path, None) else {
        return false;
    };
    hosts::MANIFESTS
        .iter()
        .any(|(_, manifest)| folder.has(manifest))
        || vellum::is_marked(&folder)
}

impl Plugin {
    fn read(&mut self, folder: &Folder, placement: Placement<'_>) {
        match choose_format(folder, placement) {
            Ok(mut reading) => {
                unread::warn(folder, &mut reading);
                self.adopt(reading);
            }
            Err(why) => self.reject(PluginState::Ignored, vec![*why]),
        }
        if folder.has(SENTINEL) {
            self.info.state = PluginState::Disabled;
        }
        let install_meta = folder.document("install-meta.json").and_then(Result::ok);
        self.installed_at =
            install_meta.and_then(|meta| meta.root.text("installedAt")?.parse().ok());
        self.manifest_folders = folder.subfolders_read();
    }

    fn adopt(&mut self, reading: Reading) {
        self.info.format = Some(reading.format);
        self.info.manifest = Some(reading.manifest.to_owned());
        let Some(manifest) = reading.document else {
            return self.reject(PluginState::Invalid, reading.diagnostics);
        };
        let text = |key| manifest.root.text(key).map(str::to_owned);
        self.info.state = PluginState::Enabled;
        self.info.declared_name = text("name");
        self.info.version = text("version");
        self.info.description = text("description");
        self.info.skills = reading.skills;
        self.info.not_run = reading.not_run;
        self.entries = reading.entries;
        self.diagnostics = reading.diagnostics;
    }

    fn reject(&mut self, state: PluginState, diagnostics: Vec<Diagnostic>) {
        self.info.state = state;
        self.info.fault = diagnostics
            .iter()
            .min_by_key(|diagnostic| diagnostic.severity)
            .map(Diagnostic::explain);
        self.diagnostics = diagnostics;
    }
}

fn choose_format(folder: &Folder, placement: Placement<'_>) -> Result<Reading, Box<Diagnostic>> {
    if let Some(reading) = standard::read(folder, placement) {
        return Ok(reading);
    }
    let package = vellum::package(folder);
    let is_preferred =
        |package: &Document| placement.in_vellum_workspace || vellum::mentions_vellum(package);
    if !matches!(&package, Some(Ok(package)) if is_preferred(package))
        && let Some(reading) = hosts::read(folder, placement)
    {
        return Ok(reading);
    }
    match package {
        Some(package) => Ok(vellum::read(folder, package?, placement)),
        None => {
            let unread = if folder.has("mcp.json") {
                ", so its mcp.json is not read"
            } else {
                ""
            };
            let message = format!("the folder has no plugin manifest{unread}");
            let help = match folder
                .names()
                .take(MAX_LOOKED_INTO)
                .find(|name| folder.reach(name).is_ok_and(|path| has_manifest(&path)))
            {
                Some(inner) => format!("the plugin lies one folder deeper, in `{inner}`; move its files up"),
                None => "add a plugin.json with `$schema` and `name`, or move the folder out of plugins/".to_owned(),
            };
            Err(Box::new(Diagnostic::warning(
                Code::NoManifest,
                &folder.path,
                message,
                help,
            )))
        }
    }
}
