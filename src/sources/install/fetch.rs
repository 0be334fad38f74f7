//! Brings the files of a source onto this machine, and finds the plugin among them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};

use super::discovery::{self, PluginLocation, SeveralPlugins};
use super::git::{Submodule, SubmoduleState};
use super::transaction::Stage;
use super::{Installer, copy, download, listed_entry, marketplace, source};
use crate::base::{contain, disk};
use crate::model::install::{InstallSource, MarketplaceEntry};
use crate::sources::workspace;

/// A source's files on this machine. Those of a repository last only as long as their [`Stage`].
pub struct FetchedSource {
    pub folder: PathBuf,

    /// The checkout, working copy or marketplace that `folder` is part of.
    pub repository: PathBuf,

    /// `None` unless the source is a repository.
    pub commit: Option<String>,

    pub submodules: Vec<Submodule>,
}

pub struct FetchedPlugin {
    pub files: FetchedSource,
    pub location: PluginLocation,
    pub entry: Option<MarketplaceEntry>,
}

impl Installer {
    /// Checks a repository out into `stage`. A folder is used where it is.
    pub(super) async fn fetch(
        &self,
        source: &InstallSource,
        stage: &Stage,
    ) -> anyhow::Result<FetchedSource> {
        match source {
            InstallSource::Folder { path } | InstallSource::Link { path } => {
                let folder = path.clone();
                self.run_blocking(|installer| installer.use_folder(folder))
                    .await
            }
            InstallSource::Registry { .. } => bail!("{source} is a server; `install` takes it"),
            InstallSource::Download { url } => {
                self.report_progress(&format!("Fetching {source}"));
                let content = download::fetch(url, marketplace::MAX_BYTES).await?;

                let file = stage.path().join("download.json");
                self.run_blocking(move |installer| {
                    fs::write(&file, content).map_err(disk::failed("write", &file))?;
                    installer.use_folder(file)
                })
                .await
            }
            InstallSource::Git {
                url,
                reference,
                subfolder,
            } => {
                let checkout = self.resolve(stage.path().join("checkout")).await?;
                let commit = self.check_out(url, reference.as_deref(), &checkout).await?;

                let mut submodules = self.list_submodules(&checkout, url).await?;
                let written = checkout.join(subfolder.as_deref().unwrap_or_default());
                let wanted = self.resolve(written).await?;
                self.fetch_submodules_around(&wanted, &mut submodules)
                    .await?;

                let subfolder = subfolder.clone();
                self.run_blocking(move |_| {
                    Ok(FetchedSource {
                        folder: source::resolve_subfolder(&checkout, subfolder.as_deref())?,
                        repository: checkout,
                        commit: Some(commit),
                        submodules,
                    })
                })
                .await
            }
        }
    }

    /// Fetches a source, and those of its submodules that its plugin needs.
    pub(super) async fn fetch_plugin(
        &self,
        source: InstallSource,
        entry: Option<MarketplaceEntry>,
        stage: &Stage,
    ) -> anyhow::Result<FetchedPlugin> {
        if let Some(folder) = self.unpack_single_file(&source, stage.path()).await? {
            let files = FetchedSource {
                folder: folder.clone(),
                repository: folder.clone(),
                commit: None,
                submodules: Vec::new(),
            };
            let location = PluginLocation { folder, source };
            return Ok(FetchedPlugin {
                files,
                location,
                entry: None,
            });
        }

        let mut files = self.fetch(&source, stage).await?;

        let mut found = self.locate(&files.folder, &source, entry.as_ref()).await;
        let found_none = found
            .as_ref()
            .is_err_and(|error| !error.is::<SeveralPlugins>());
        if found_none && !files.submodules.is_empty() {
            self.fetch_submodules_within(&files.folder, &mut files.submodules)
                .await?;
            found = self.locate(&files.folder, &source, entry.as_ref()).await;
        }
        let location = found.map_err(|error| blame_submodule(error, &files))?;

        self.fetch_submodules_within(&location.folder, &mut files.submodules)
            .await?;
        self.report_progress("Checking the plugin");
        Ok(FetchedPlugin {
            files,
            location,
            entry,
        })
    }

    async fn locate(
        &self,
        folder: &Path,
        source: &InstallSource,
        entry: Option<&MarketplaceEntry>,
    ) -> anyhow::Result<PluginLocation> {
        let folder = folder.to_owned();
        let source = source.clone();
        let entry = entry.cloned();

        self.run_blocking(move |installer| {
            let placement = workspace::placement(&installer.workspace, "unnamed");
            if entry.is_some_and(|entry| listed_entry::defines_plugin(&entry, &folder, placement)) {
                return Ok(PluginLocation { folder, source });
            }
            discovery::find_plugin(folder, source)
        })
        .await
    }

    fn use_folder(&self, folder: PathBuf) -> anyhow::Result<FetchedSource> {
        ensure!(folder.exists(), "{} does not exist", folder.display());
        Ok(FetchedSource {
            repository: copy::repository_around(&folder, &self.host.home),
            folder,
            commit: None,
            submodules: Vec::new(),
        })
    }

    /// Paths in a checkout are compared with their links resolved.
    async fn resolve(&self, path: PathBuf) -> anyhow::Result<PathBuf> {
        self.run_blocking(|_| Ok(contain::resolve(&path).unwrap_or(path)))
            .await
    }
}

/// The plugin that was not found may lie in a submodule that could not be fetched.
fn blame_submodule(error: anyhow::Error, files: &FetchedSource) -> anyhow::Error {
    for submodule in &files.submodules {
        if let SubmoduleState::Failed { reason } = &submodule.state
            && !error.is::<SeveralPlugins>()
        {
            let name = submodule.path.file_name().unwrap_or_default().display();
            return anyhow!("{error}, and its git submodule {name} is not fetched: {reason}");
        }
    }
    error
}
