//! A loaded plugin, and the place where it is installed.

use std::path::{Path, PathBuf};

use super::entry::{EntryReader, ServerEntry};
use super::reader::ParsedPlugin;
use super::settings;
use crate::base::diagnostic::Diagnostic;
use crate::model::plugin::{PluginInfo, PluginState};

/// Where, in `plugin-data/<name>`, the data from a plugin's folder waits for it to come back.
pub const KEPT_DATA_DIR: &str = ".kept-from-plugin";

/// Where a plugin is, or is going to be, installed.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub name: &'a str,
    pub workspace: &'a Path,
    pub in_vellum_workspace: bool,

    /// For a plugin that an agent has installed.
    pub agents_reader: Option<EntryReader<'a>>,
}

impl<'a> Placement<'a> {
    /// For looking at a folder that is in no workspace.
    pub fn in_place(name: &'a str, folder: &'a Path) -> Self {
        Self {
            name,
            workspace: folder,
            in_vellum_workspace: false,
            agents_reader: None,
        }
    }

    pub fn data_dir(&self) -> PathBuf {
        self.workspace.join("plugin-data").join(self.name)
    }

    /// For a plugin at `root` that has a standard manifest. Vellum keeps its data in its folder,
    /// but data that it already has outside stays in use.
    pub(super) fn standard_data_dir(&self, root: &Path) -> PathBuf {
        let (inside, outside) = (root.join("data"), self.data_dir());
        if !self.in_vellum_workspace {
            return outside;
        }

        let Ok(mut entries) = outside.read_dir().map(Iterator::flatten) else {
            return inside;
        };
        let has_data = entries.any(|entry| entry.file_name() != KEPT_DATA_DIR);
        if has_data || !inside.exists() {
            outside
        } else {
            inside
        }
    }
}

pub struct Plugin {
    pub info: PluginInfo,
    pub entries: Vec<ServerEntry>,
    pub diagnostics: Vec<Diagnostic>,

    /// Its manifest asks to be installed switched off.
    pub starts_disabled: bool,

    /// From the plugin's `install-meta.json`.
    pub installed_at: Option<jiff::Timestamp>,

    /// The subfolders that hold a manifest or servers file, where an edit matters.
    pub manifest_folders: Vec<PathBuf>,
}

impl Plugin {
    /// A plugin of which nothing is read yet.
    pub fn empty(name: &str, path: &Path) -> Self {
        let info = PluginInfo {
            name: name.to_owned(),
            path: path.to_owned(),
            format: None,
            state: PluginState::Ignored,
            load_error: None,
            manifest: None,
            declared_name: None,
            version: None,
            description: None,
            skills: Vec::new(),
            not_run: Vec::new(),
            settings: Vec::new(),
        };

        Self {
            info,
            entries: Vec::new(),
            diagnostics: Vec::new(),
            starts_disabled: false,
            installed_at: None,
            manifest_folders: Vec::new(),
        }
    }

    pub fn valid_servers(&self) -> usize {
        let entries = self.entries.iter();
        entries.filter(|entry| entry.spec.is_ok()).count()
    }

    pub(super) fn fill_from(&mut self, parsed: ParsedPlugin) {
        self.info.format = Some(parsed.format);
        self.info.manifest = Some(parsed.manifest_path.to_owned());

        let Some(metadata) = parsed.metadata else {
            self.reject(PluginState::Invalid, parsed.diagnostics);
            return;
        };

        self.info.state = PluginState::Enabled;
        self.info.declared_name = metadata.name;
        self.starts_disabled = metadata.starts_disabled;
        self.info.version = metadata.version;
        self.info.description = metadata.description;
        self.info.skills = parsed.skills;
        self.info.not_run = parsed.not_run;
        self.info.settings = settings::in_use(parsed.settings, &parsed.entries);
        self.entries = parsed.entries;
        self.diagnostics = parsed.diagnostics;
    }

    /// Marks the plugin as invalid or ignored, with the most severe diagnostic as the reason.
    pub(super) fn reject(&mut self, state: PluginState, diagnostics: Vec<Diagnostic>) {
        let most_severe = diagnostics
            .iter()
            .min_by_key(|diagnostic| diagnostic.severity);

        self.info.state = state;
        self.info.load_error = most_severe.map(Diagnostic::explain);
        self.diagnostics = diagnostics;
    }

    /// Puts the plugin's name on each diagnostic, and orders them by file and position.
    pub(super) fn label_and_sort_diagnostics(&mut self) {
        for diagnostic in &mut self.diagnostics {
            diagnostic.plugin = Some(self.info.name.clone());
        }

        self.diagnostics.sort_by(|left, right| {
            left.file
                .cmp(&right.file)
                .then(left.line.cmp(&right.line))
                .then(left.column.cmp(&right.column))
        });
    }
}
