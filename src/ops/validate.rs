//! Every problem of some plugin folders, without running anything of them.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Backend, OpError, OpResult, blocking};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::host::Host;
use crate::model::plugin::{PluginInfo, PluginState};
use crate::model::workspace::WorkspaceOrigin;
use crate::sources::formats::{self, Plugin};
use crate::sources::workspace;

#[derive(Default)]
pub struct Validation {
    pub plugins: Vec<PluginInfo>,
    pub diagnostics: Vec<Diagnostic>,
    pub valid_servers: usize,
}

impl Validation {
    fn add(&mut self, plugin: Plugin) {
        let valid = plugin.entries.iter().filter(|entry| entry.spec.is_ok());
        self.valid_servers += valid.count();
        self.plugins.push(plugin.info);
        self.diagnostics.extend(plugin.diagnostics);
    }
}

/// The workspace's settings, and all of its plugins.
pub async fn whole_workspace(backend: &Backend) -> OpResult<Validation> {
    let inventory = backend
        .blocking(|backend| Ok(workspace::scan(backend.workspace())))
        .await?;

    if inventory.plugins.is_empty() && inventory.diagnostics.is_empty() {
        return Err(OpError::Invalid(format!(
            "there is no plugin here, nor in {}; name its folder",
            backend.workspace().plugins_dir().display()
        )));
    }

    let mut validation = Validation {
        diagnostics: inventory.diagnostics,
        ..Validation::default()
    };
    for installed in inventory.plugins {
        validation.add(installed.plugin);
    }
    Ok(validation)
}

/// Each path is a plugin, one of its manifests, or a folder of plugins.
pub async fn paths(host: &Host, paths: Vec<PathBuf>) -> OpResult<Validation> {
    let data_dir = host.data_dir.clone();

    blocking(move || {
        // Not the user's own workspace, so that an author and their CI get the same result.
        let neutral = workspace::at(&data_dir, WorkspaceOrigin::OwnDataFolder);

        let mut validation = Validation::default();
        for path in &paths {
            for folder in plugin_folders(path)? {
                let name = folder.file_name().unwrap_or_default().to_string_lossy();
                let plugin = formats::load(&folder, workspace::placement(&neutral, &name));
                validation.add(insist_on_manifest(plugin));
            }
        }
        Ok(validation)
    })
    .await
}

pub async fn is_plugin(folder: PathBuf) -> OpResult<bool> {
    blocking(move || Ok(looks_like_plugin(&folder))).await
}

fn looks_like_plugin(folder: &Path) -> bool {
    formats::has_manifest(folder) || folder.join("mcp.json").exists()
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
