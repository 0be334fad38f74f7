//! Every problem of some plugin folders or workspaces, without running anything of them.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::Context as _;

use super::{Backend, OpError, OpResult, blocking};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::document;
use crate::base::host::Host;
use crate::model::plugin::{PluginInfo, PluginState, SKILL_FILE};
use crate::model::workspace::{CONFIG_FILE, MCP_FILE, SETTINGS_FILE, Workspace, WorkspaceOrigin};
use crate::sources::formats::{self, Plugin, bundle};
use crate::sources::{install, workspace};

const SETTINGS_FILES: [&str; 3] = [CONFIG_FILE, MCP_FILE, SETTINGS_FILE];

#[derive(Default)]
pub struct Validation {
    pub workspaces: Vec<CheckedWorkspace>,
    pub plugins: Vec<PluginInfo>,
    pub diagnostics: Vec<Diagnostic>,
    pub valid_servers: usize,
}

pub struct CheckedWorkspace {
    pub root: PathBuf,

    /// The names of the settings files that it has.
    pub settings_files: Vec<&'static str>,
}

impl Validation {
    fn add_plugin(&mut self, plugin: Plugin) {
        let valid = plugin.entries.iter().filter(|entry| entry.spec.is_ok());
        self.valid_servers += valid.count();
        self.diagnostics.extend(formats::missing_files(&plugin));
        self.plugins.push(plugin.info);
        self.diagnostics.extend(plugin.diagnostics);
    }

    /// Its problems are reported as if the file were the folder that it unpacks to.
    fn add_bundle(&mut self, file: &Path, workspace: &Workspace) -> anyhow::Result<()> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path().join("bundle");
        install::unpack_bundle(file, &folder).with_context(|| file.display().to_string())?;

        let first_new = self.diagnostics.len();
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let plugin = formats::load(&folder, workspace::placement(workspace, &name));
        self.add_plugin(insist_on_manifest(plugin));

        let diagnosed = self.diagnostics[first_new..]
            .iter_mut()
            .map(|it| &mut it.file);
        for path in diagnosed.chain(self.plugins.last_mut().map(|it| &mut it.path)) {
            if let Ok(relative) = path.strip_prefix(&folder) {
                *path = file.join(relative).components().collect();
            }
        }
        Ok(())
    }

    fn add_workspace(&mut self, workspace: &Workspace) {
        let inventory = workspace::scan(workspace);

        let own_servers = inventory.own_servers.iter();
        self.valid_servers += own_servers.filter(|own| own.entry.spec.is_ok()).count();
        self.diagnostics.extend(inventory.diagnostics);
        for installed in inventory.plugins {
            self.add_plugin(installed.plugin);
        }

        let mut settings_files = SETTINGS_FILES.to_vec();
        settings_files.retain(|name| !document::is_absent(&workspace.root.join(name)));
        self.workspaces.push(CheckedWorkspace {
            root: workspace.root.clone(),
            settings_files,
        });
    }

    fn is_empty(&self) -> bool {
        let has_settings = |checked: &CheckedWorkspace| !checked.settings_files.is_empty();
        self.plugins.is_empty()
            && self.diagnostics.is_empty()
            && !self.workspaces.iter().any(has_settings)
    }
}

/// The workspace's settings, and all of its plugins.
pub async fn whole_workspace(backend: &Backend) -> OpResult<Validation> {
    let workspace = backend.workspace().clone();

    blocking(move || {
        let mut validation = Validation::default();
        validation.add_workspace(&workspace);

        if validation.is_empty() {
            return Err(OpError::Invalid(format!(
                "there is no plugin here, nor in {}; name its folder",
                workspace.plugins_dir().display()
            )));
        }
        Ok(validation)
    })
    .await
}

/// Each path is a plugin, one of its manifests, a folder of plugins, a workspace, or one of its
/// settings files.
pub async fn paths(host: &Host, paths: Vec<PathBuf>) -> OpResult<Validation> {
    let host = host.clone();

    blocking(move || {
        // Not the user's own workspace, so that an author and their CI get the same result.
        let neutral = workspace::at(&host.data_dir, WorkspaceOrigin::OwnDataFolder);

        let mut validation = Validation::default();
        for path in &paths {
            if let Some(root) = workspace_root(path) {
                let workspace = workspace::locate(Some(&root), &host).map_err(OpError::invalid)?;
                let is_this_one = |checked: &CheckedWorkspace| checked.root == workspace.root;
                if !validation.workspaces.iter().any(is_this_one) {
                    validation.add_workspace(&workspace);
                }
                continue;
            }

            if path.is_file() && bundle::is_archive(&path.to_string_lossy()) {
                validation.add_bundle(path, &neutral)?;
                continue;
            }

            for folder in plugin_folders(path)? {
                let name = folder.file_name().unwrap_or_default().to_string_lossy();
                let plugin = formats::load(&folder, workspace::placement(&neutral, &name));
                validation.add_plugin(insist_on_manifest(plugin));
            }
        }
        Ok(validation)
    })
    .await
}

/// The workspace that `path` is, or whose settings file it is.
fn workspace_root(path: &Path) -> Option<PathBuf> {
    let mut folder = path::absolute(path).ok()?;
    if SETTINGS_FILES.iter().any(|name| folder.ends_with(name)) && !document::is_absent(&folder) {
        folder.pop();
    }
    looks_like_workspace(&folder).then_some(folder)
}

fn looks_like_workspace(folder: &Path) -> bool {
    let has = |name| !document::is_absent(&folder.join(name));

    if !folder.is_dir() || formats::has_manifest(folder) {
        return false;
    }
    if has(SETTINGS_FILE) {
        return true;
    }

    // Many things have a `config.json`, and so may a plugin whose manifest is its `package.json`.
    let mentions_servers = || {
        let text = document::read_text_lossy(&folder.join(CONFIG_FILE), document::MAX_BYTES);
        text.is_ok_and(|text| text.contains("\"mcp"))
    };
    has(CONFIG_FILE) && (has("plugins") || (!has("package.json") && mentions_servers()))
}

pub async fn is_plugin(folder: PathBuf) -> OpResult<bool> {
    blocking(move || Ok(looks_like_plugin(&folder) || folder.join(SKILL_FILE).is_file())).await
}

fn looks_like_plugin(folder: &Path) -> bool {
    formats::has_manifest(folder)
        || formats::has_late_manifest(folder)
        || folder.join("mcp.json").exists()
}

/// In a workspace a stray folder is only noted, but one that was named is meant to be a plugin.
fn insist_on_manifest(mut plugin: Plugin) -> Plugin {
    if plugin.info.state == PluginState::Ignored {
        for diagnostic in &mut plugin.diagnostics {
            diagnostic.severity = Severity::Error;
        }
    }
    plugin
}

/// The plugin at `path`, or those that it holds, directly or in `plugins/`.
fn plugin_folders(path: &Path) -> OpResult<Vec<PathBuf>> {
    if !path.exists() {
        return Err(OpError::Invalid(format!(
            "{} does not exist",
            path.display()
        )));
    }

    let mut folder = dunce::canonicalize(path).map_err(OpError::failed)?;
    if folder.is_file() {
        folder = folder_of_manifest(&folder).to_owned();
    }
    if looks_like_plugin(&folder) {
        return Ok(vec![folder]);
    }

    for parent in [&folder.join("plugins"), &folder] {
        let subfolders = visible_subfolders(parent);
        if subfolders
            .iter()
            .any(|subfolder| looks_like_plugin(subfolder))
        {
            return Ok(subfolders);
        }
    }
    Ok(vec![folder])
}

/// A manifest stands for its plugin, as when a commit hook passes the files that changed.
fn folder_of_manifest(file: &Path) -> &Path {
    let holds_only_manifests =
        |folder: &Path| folder.ends_with(".github/plugin") || is_hidden(folder);

    let mut parents = file.ancestors().skip(1);
    parents
        .find(|folder| !holds_only_manifests(folder))
        .unwrap_or(file)
}

fn visible_subfolders(parent: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(parent) else {
        return Vec::new();
    };

    let mut folders: Vec<PathBuf> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_dir() && !is_hidden(path))
        .collect();
    folders.sort();
    folders
}

fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
