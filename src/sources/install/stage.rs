//! Fetches a source, and leaves a validated copy of its plugin in a staging folder.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use tokio_util::sync::CancellationToken;

use super::discovery::{self, PluginLocation};
use super::transaction::Stage;
use super::{Installer, digest, files, preview, source};
use crate::base::disk;
use crate::model::install::{InstallSource, PreviewLine, Release};
use crate::sources::formats::{self, Plugin};
use crate::sources::workspace;

pub struct StagedRelease {
    pub plugin: Plugin,
    pub release: Release,
    pub stage: Stage,

    /// One for each git submodule, whose files the source has and the copy lacks.
    pub submodule_warnings: Vec<PreviewLine>,
}

/// A source's files on this machine. Those of a repository last only as long as their [`Stage`].
pub struct FetchedSource {
    pub folder: PathBuf,

    /// `None` unless the source is a repository.
    commit: Option<String>,

    /// Empty until [`Installer::fetch_plugin`] lists them.
    submodules: Vec<PathBuf>,
}

impl Installer {
    pub(super) async fn stage(
        &self,
        source: InstallSource,
        name: Option<String>,
    ) -> anyhow::Result<StagedRelease> {
        if let Some(name) = &name {
            source::check_name(name)?;
        }

        let stage = self.create_stage().await?;
        let fetched = self.fetch_plugin(&source, &stage).await;

        // The copy goes on after this future is dropped, unless it is told to stop.
        let cancellation = CancellationToken::new();
        let _cancel_on_drop = cancellation.clone().drop_guard();
        self.run_blocking(move |installer| {
            // A failed fetch is raised only here, so that its stage is deleted off the runtime too.
            let fetched = fetched?;
            installer.copy_and_validate(source, name, fetched, stage, &cancellation)
        })
        .await
    }

    pub(super) async fn create_stage(&self) -> anyhow::Result<Stage> {
        self.transact(|transaction, _| transaction.create_stage())
            .await
    }

    /// Checks a repository out into `stage`. A folder is used where it is.
    pub(super) async fn fetch(
        &self,
        source: &InstallSource,
        stage: &Stage,
    ) -> anyhow::Result<FetchedSource> {
        match source {
            InstallSource::Folder { path } | InstallSource::Link { path } => {
                let folder = path.clone();
                let exists = self.run_blocking(move |_| Ok(folder.exists())).await?;
                ensure!(exists, "{} does not exist", path.display());

                Ok(FetchedSource {
                    folder: path.clone(),
                    commit: None,
                    submodules: Vec::new(),
                })
            }
            InstallSource::Git {
                url,
                reference,
                subfolder,
            } => {
                let checkout = stage.path().join("checkout");
                let commit = self.check_out(url, reference.as_deref(), &checkout).await?;

                let subfolder = subfolder.clone();
                let resolve =
                    move |_: &Self| source::resolve_subfolder(&checkout, subfolder.as_deref());
                let folder = self.run_blocking(resolve).await?;

                Ok(FetchedSource {
                    folder,
                    commit: Some(commit),
                    submodules: Vec::new(),
                })
            }
        }
    }

    async fn fetch_plugin(
        &self,
        source: &InstallSource,
        stage: &Stage,
    ) -> anyhow::Result<FetchedSource> {
        let mut fetched = self.fetch(source, stage).await?;
        self.report_progress("Checking the plugin");

        if fetched.commit.is_some() {
            for submodule in self.submodules(&fetched.folder).await? {
                fetched.submodules.push(fetched.folder.join(submodule));
            }
        }
        Ok(fetched)
    }

    fn copy_and_validate(
        &self,
        source: InstallSource,
        name: Option<String>,
        fetched: FetchedSource,
        stage: Stage,
        cancellation: &CancellationToken,
    ) -> anyhow::Result<StagedRelease> {
        let PluginLocation { folder, source } = discovery::find_plugin(fetched.folder, source)?;
        let name = match name {
            Some(name) => name,
            None => self.default_name(&folder, &source)?,
        };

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
            files::copy_release(&folder, &staged_path, cancellation)?;
        }

        let plugin = formats::load(&staged_path, workspace::placement(&self.workspace, &name));
        require_valid(&plugin, &staged_path, &source)?;

        let digest = if is_link {
            String::new()
        } else {
            digest::of_release(&staged_path, plugin.info.format)?
        };
        Ok(StagedRelease {
            plugin,
            release: Release {
                source,
                listing: None,
                commit: fetched.commit,
                digest,
            },
            stage,
            submodule_warnings: submodule_warnings(&fetched.submodules, &folder),
        })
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

    if let Some(error) = &plugin.info.fault
        && let Some(diagnostic) = most_severe
    {
        let place = diagnostic.place(path);
        bail!("{source} is not a valid plugin: {place}: {error}");
    }
    Ok(())
}

fn submodule_warnings(submodules: &[PathBuf], plugin_folder: &Path) -> Vec<PreviewLine> {
    let mut warnings = Vec::new();
    for submodule in submodules {
        if let Ok(relative) = submodule.strip_prefix(plugin_folder) {
            let path = relative.display();
            let message = format!("{path} is a git submodule, which is not fetched");
            warnings.push(preview::warning("Empty", message));
        }
    }
    warnings
}

fn last_path_segment(source: &InstallSource) -> String {
    let path = match source {
        InstallSource::Git { url, subfolder, .. } => {
            let repository = url.trim_end_matches(".git");
            Path::new(subfolder.as_deref().unwrap_or(repository))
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
