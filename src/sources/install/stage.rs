//! Fetches a source, and leaves a validated copy of its plugin in a staging folder.

use std::path::Path;

use anyhow::{bail, ensure};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::copy::ReleaseCopy;
use super::dependencies::DependencyInstall;
use super::discovery::PluginLocation;
use super::fetch::FetchedPlugin;
use super::git::{Submodule, SubmoduleState};
use super::transaction::Stage;
use super::{Installer, digest, files, listed_entry, preview, source};
use crate::base::{disk, redact};
use crate::model::install::{InstallSource, MarketplaceEntry, PreviewLine, Release};
use crate::sources::formats::{self, Plugin};
use crate::sources::workspace;

const MAX_LINKS_SHOWN: usize = 8;

pub struct StagedRelease {
    pub plugin: Plugin,
    pub release: Release,
    pub stage: Stage,
    pub dependencies: Option<DependencyInstall>,

    /// For the preview: what the copy has from elsewhere, and what it lacks.
    pub notes: Vec<PreviewLine>,
}

impl Installer {
    /// `entry` is that of the marketplace that lists the plugin.
    pub(super) async fn stage(
        &self,
        source: InstallSource,
        entry: Option<MarketplaceEntry>,
        name: Option<String>,
    ) -> anyhow::Result<StagedRelease> {
        if let Some(name) = &name {
            source::check_name(name)?;
        }

        let stage = self.create_stage().await?;
        let fetched = self.fetch_plugin(source, entry, &stage).await;

        // The copy goes on after this future is dropped, unless it is told to stop.
        let cancellation = CancellationToken::new();
        let _cancel_on_drop = cancellation.clone().drop_guard();
        self.run_blocking(move |installer| {
            // A failed fetch is raised only here, so that its stage is deleted off the runtime too.
            let fetched = fetched?;
            installer.copy_and_validate(name, fetched, stage, &cancellation)
        })
        .await
    }

    pub(super) async fn create_stage(&self) -> anyhow::Result<Stage> {
        self.transact(|transaction, _| transaction.create_stage())
            .await
    }

    fn copy_and_validate(
        &self,
        name: Option<String>,
        fetched: FetchedPlugin,
        stage: Stage,
        cancellation: &CancellationToken,
    ) -> anyhow::Result<StagedRelease> {
        let PluginLocation { folder, source } = fetched.location;
        let name = match name {
            Some(name) => name,
            None => self.default_name(&folder, &source)?,
        };
        let placement = workspace::placement(&self.workspace, &name);

        let submodules = &fetched.files.submodules;
        let repository = &fetched.files.repository;
        self.require_no_submodule_lost(&name, &folder, submodules)?;
        let mut notes = submodule_notes(submodules, &folder, repository);

        let staged_path = stage.path().join("plugin");
        ensure!(
            !staged_path.starts_with(&folder),
            "the workspace lies inside {}, which cannot be copied into it",
            folder.display()
        );
        let is_link = matches!(source, InstallSource::Link { .. });
        if is_link {
            disk::symlink(&folder, &staged_path).map_err(disk::failed("link to", &folder))?;
        } else {
            let copy = ReleaseCopy::plan(&folder, repository)?;
            copy.write(&staged_path, cancellation)?;
            notes.extend(link_note(&copy));

            if let Some(entry) = &fetched.entry {
                listed_entry::keep(entry, &staged_path, placement)?;
            }
        }

        let mut plugin = formats::load(&staged_path, placement);
        require_valid(&plugin, &staged_path, &source)?;

        if let Some(entry) = &fetched.entry {
            notes.extend(listed_entry::unread_servers(entry, &plugin));
            if let Some(is_enabled) = entry.fields.get("defaultEnabled").and_then(Value::as_bool) {
                plugin.starts_disabled = !is_enabled;
            }
        }
        for missing in formats::missing_files(&plugin) {
            notes.push(preview::warning("Missing", missing.message));
        }
        if plugin.entries.is_empty() && plugin.info.skills.is_empty() {
            let message = "it has no server and no skill, so it gives an agent nothing";
            notes.push(preview::warning("Empty", message));
        }

        let digest = if is_link {
            String::new()
        } else {
            digest::of_release(&staged_path, plugin.info.format)?
        };
        let packages = if is_link {
            None
        } else {
            digest::of_packages(&staged_path, &staged_path)?
        };

        let dependencies = self.plan_dependencies(&plugin.info, &mut notes);
        Ok(StagedRelease {
            dependencies,
            plugin,
            release: Release {
                source,
                listing: None,
                commit: fetched.files.commit,
                digest,
                packages,
            },
            stage,
            notes,
        })
    }

    /// A host that is down for a moment must not cost an installed plugin some of its files.
    fn require_no_submodule_lost(
        &self,
        name: &str,
        folder: &Path,
        submodules: &[Submodule],
    ) -> anyhow::Result<()> {
        let installed = self.workspace.plugins_dir().join(name);
        for submodule in submodules {
            if let SubmoduleState::Failed { reason } = &submodule.state
                && let Ok(relative) = submodule.path.strip_prefix(folder)
            {
                ensure!(
                    files::readable_entries(&installed.join(relative))
                        .next()
                        .is_none(),
                    "{name} stays as it is, because its git submodule {} is not fetched: {reason}",
                    relative.display()
                );
            }
        }
        Ok(())
    }

    /// The name in the manifest without its npm scope, or else the last part of the source's path.
    fn default_name(&self, folder: &Path, source: &InstallSource) -> anyhow::Result<String> {
        let plugin = formats::load(folder, workspace::placement(&self.workspace, "unnamed"));
        let declared_name = plugin.info.declared_name;
        let full_name = declared_name.unwrap_or_else(|| last_path_segment(source));

        let name = without_npm_scope(&full_name);
        source::check_name(name)?;
        Ok(name.to_owned())
    }
}

fn require_valid(plugin: &Plugin, path: &Path, source: &InstallSource) -> anyhow::Result<()> {
    let most_severe = plugin
        .diagnostics
        .iter()
        .min_by_key(|diagnostic| diagnostic.severity);

    if let Some(error) = &plugin.info.load_error
        && let Some(diagnostic) = most_severe
    {
        let place = diagnostic.place(path);
        bail!("{source} is not a valid plugin: {place}: {error}");
    }
    Ok(())
}

fn submodule_notes(submodules: &[Submodule], folder: &Path, repository: &Path) -> Vec<PreviewLine> {
    let mut notes = Vec::new();
    for submodule in submodules {
        let path = &submodule.path;
        let base = if path.starts_with(folder) && path != folder {
            folder
        } else {
            repository
        };
        let path = path.strip_prefix(base).unwrap_or(path).display();

        match &submodule.state {
            SubmoduleState::Unneeded => {}
            SubmoduleState::Fetched { url } => {
                let (url, commit) = (redact::url(url), &submodule.commit);
                let message = format!("{path} is a git submodule, from {url} at {commit:.12}");
                notes.push(preview::plain("Includes", message));
            }
            SubmoduleState::Failed { reason } => {
                let message = format!("{path} is a git submodule, which is not fetched: {reason}");
                notes.push(preview::warning("Missing", message));
            }
        }
    }
    notes
}

fn link_note(copy: &ReleaseCopy) -> Option<PreviewLine> {
    let links = &copy.replaced_links;
    if links.is_empty() {
        return None;
    }

    let shown = links.iter().take(MAX_LINKS_SHOWN);
    let mut names: Vec<_> = shown.map(|link| link.display().to_string()).collect();
    if links.len() > MAX_LINKS_SHOWN {
        names.push(format!("and {} more", links.len() - MAX_LINKS_SHOWN));
    }

    let message = format!(
        "{}, linked from elsewhere in its repository",
        names.join(", ")
    );
    Some(preview::plain("Includes", message))
}

fn last_path_segment(source: &InstallSource) -> String {
    let path = match source {
        InstallSource::Git { url, subfolder, .. } => {
            let repository = url.trim_end_matches(".git");
            Path::new(subfolder.as_deref().unwrap_or(repository))
        }
        InstallSource::Download { url: name } | InstallSource::Registry { name, .. } => {
            Path::new(name)
        }
        InstallSource::Folder { path } | InstallSource::Link { path } => path,
    };
    let segment = path.file_name().unwrap_or_default();
    segment.to_string_lossy().into_owned()
}

/// `@scope/name` becomes `name`.
fn without_npm_scope(name: &str) -> &str {
    match name.split_once('/') {
        Some((scope, unscoped)) if scope.starts_with('@') => unscoped,
        _ => name,
    }
}
