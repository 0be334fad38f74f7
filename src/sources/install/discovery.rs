//! Finds the plugin in a source, which may hold it in a subfolder, or hold several.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::{files, source};
use crate::model::install::InstallSource;
use crate::sources::formats;

/// How many levels of subfolders are searched for plugins.
const MAX_SEARCH_DEPTH: usize = 4;

/// A source that holds several plugins, of which the user has to choose one.
#[derive(Debug, thiserror::Error)]
#[error(
    "{holder} holds {} plugins:\n{}Choose one with --path FOLDER",
    plugins.len(),
    list_subfolders(plugins)
)]
pub struct SeveralPlugins {
    pub holder: InstallSource,
    pub plugins: Vec<DiscoveredPlugin>,
}

#[derive(Debug)]
pub struct DiscoveredPlugin {
    pub subfolder: String,
    pub source: InstallSource,
}

/// A plugin's own folder, and the source that names exactly that folder.
pub struct PluginLocation {
    pub folder: PathBuf,
    pub source: InstallSource,
}

/// A source that is not a plugin itself, but holds exactly one, stands for that one.
pub fn find_plugin(folder: PathBuf, source: InstallSource) -> anyhow::Result<PluginLocation> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    if formats::has_manifest(&folder) {
        return Ok(PluginLocation { folder, source });
    }

    // A plugin's manifest in a subfolder counts for more than any other kind of file at the top.
    let mut subfolders = plugin_subfolders(&folder, formats::has_manifest)?;
    if subfolders.is_empty() {
        let is_plugin = formats::has_late_manifest(&folder)
            || formats::has_skills(&folder)
            || folder.join("package.json").exists();
        if is_plugin {
            return Ok(PluginLocation { folder, source });
        }
        subfolders = plugin_subfolders(&folder, formats::has_late_manifest)?;
    }
    if subfolders.is_empty() {
        subfolders = plugin_subfolders(&folder, formats::has_skills)?;
    }

    let mut plugins = Vec::new();
    for subfolder in subfolders {
        plugins.push(DiscoveredPlugin {
            source: source_of_subfolder(&source, &folder, &subfolder),
            subfolder,
        });
    }

    match &plugins[..] {
        [] => bail!(
            "{source} has no plugin manifest, such as plugin.json, .claude-plugin/plugin.json or \
             package.json, and no SKILL.md"
        ),
        [only] => Ok(PluginLocation {
            folder: folder.join(&only.subfolder),
            source: only.source.clone(),
        }),
        _ => bail!(SeveralPlugins {
            holder: source,
            plugins,
        }),
    }
}

/// The subfolders of `root` that are plugins, except those inside another plugin.
fn plugin_subfolders(root: &Path, is_plugin: fn(&Path) -> bool) -> anyhow::Result<Vec<String>> {
    let is_skipped =
        |path: &Path| path.components().count() > MAX_SEARCH_DEPTH || files::is_build_product(path);

    let mut plugins: Vec<PathBuf> = Vec::new();
    for entry in files::walk(root, is_skipped)? {
        if !entry.metadata.is_dir() || formats::is_manifest_folder(&entry.relative) {
            continue;
        }
        let is_nested = plugins
            .iter()
            .any(|outer| entry.relative.starts_with(outer));
        if !is_nested && is_plugin(&root.join(&entry.relative)) {
            plugins.push(entry.relative);
        }
    }

    // Beside visible plugins, those in hidden folders are the author's own tools.
    if !plugins.iter().all(|path| is_hidden(path)) {
        plugins.retain(|path| !is_hidden(path));
    }

    let names = plugins.iter().map(|path| path.to_string_lossy());
    Ok(names.map(String::from).collect())
}

fn is_hidden(relative: &Path) -> bool {
    relative
        .iter()
        .any(|part| part.as_encoded_bytes().starts_with(b"."))
}

/// Narrows `outer`, whose files are in `folder`, to one of its subfolders.
fn source_of_subfolder(outer: &InstallSource, folder: &Path, subfolder: &str) -> InstallSource {
    match outer {
        InstallSource::Folder { .. } => InstallSource::Folder {
            path: folder.join(subfolder),
        },
        InstallSource::Download { .. } | InstallSource::Registry { .. } => outer.clone(),
        InstallSource::Link { .. } => InstallSource::Link {
            path: folder.join(subfolder),
        },
        InstallSource::Git {
            url,
            reference,
            subfolder: outer_subfolder,
        } => InstallSource::Git {
            url: url.clone(),
            reference: reference.clone(),
            subfolder: source::join_subfolders(outer_subfolder.as_deref(), Some(subfolder)),
        },
    }
}

fn list_subfolders(plugins: &[DiscoveredPlugin]) -> String {
    let line = |plugin: &DiscoveredPlugin| format!("  {}\n", plugin.subfolder);
    plugins.iter().map(line).collect()
}
