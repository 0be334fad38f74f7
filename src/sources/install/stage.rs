//! A source in, a validated copy of its plugin in a staging folder out.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{bail, ensure};
use tokio_util::sync::CancellationToken;

use super::transaction::Stage;
use super::{Installer, files, source};
use crate::base::disk;
use crate::model::install::{InstallSource, PreviewLine, PreviewMark, Release};
use crate::sources::formats::{self, Plugin};
use crate::sources::workspace;

pub struct Staged {
    pub plugin: Plugin,
    pub release: Release,
    pub stage: Arc<Stage>,
    /// What the source has and the copy lacks.
    pub gaps: Vec<PreviewLine>,
}

/// A source that holds several plugins, of which the user has to choose one.
#[derive(Debug, thiserror::Error)]
#[error(
    "{holder} holds {} plugins:\n{}Choose one with --path FOLDER",
    plugins.len(),
    plugins.iter().map(|found| format!("  {}\n", found.subfolder)).collect::<String>()
)]
pub struct SeveralPlugins {
    pub holder: InstallSource,
    pub plugins: Vec<FoundPlugin>,
}

#[derive(Debug)]
pub struct FoundPlugin {
    pub subfolder: String,
    pub source: InstallSource,
}

impl Installer {
    /// A folder that holds the source's files, its commit, and the stage that must outlive both.
    pub(super) async fn fetch(
        &self,
        source: &InstallSource,
    ) -> anyhow::Result<(PathBuf, Option<String>, Arc<Stage>)> {
        let stage = Arc::new(self.transact(|transaction, _| transaction.stage()).await?);
        match source {
            InstallSource::Folder { path } | InstallSource::Link { path } => {
                ensure!(path.exists(), "{} does not exist", path.display());
                Ok((path.clone(), None, stage))
            }
            InstallSource::Git {
                url,
                reference,
                subfolder,
            } => {
                let checkout = stage.path().join("checkout");
                let commit = self.check_out(url, reference.as_deref(), &checkout).await?;
                Ok((
                    source::inside(&checkout, subfolder.as_deref())?,
                    Some(commit),
                    stage,
                ))
            }
        }
    }

    pub(super) async fn stage(
        &self,
        source: InstallSource,
        name: Option<String>,
    ) -> anyhow::Result<Staged> {
        name.as_deref().map(source::check_name).transpose()?;
        let (folder, commit, stage) = self.fetch(&source).await?;
        (self.progress)("Checking the plugin");
        let submodules = if commit.is_some() {
            self.submodules(&folder).await?
        } else {
            Vec::new()
        };
        let submodules: Vec<PathBuf> = submodules.iter().map(|path| folder.join(path)).collect();
        let (installer, cancelled) = (self.clone(), CancellationToken::new());
        let _cancel_on_drop = cancelled.clone().drop_guard();
        let prepare = move || {
            let (folder, source) = narrow(folder, source)?;
            let name = name.map_or_else(|| installer.usual_name(&folder, &source), Ok)?;
            let staged = stage.path().join("plugin");
            let is_link = matches!(source, InstallSource::Link { .. });
            ensure!(
                !staged.starts_with(&folder),
                "the workspace lies inside {}, which cannot be copied into it",
                folder.display()
            );
            if is_link {
                disk::symlink(&folder, &staged).map_err(disk::failed("link to", &folder))?;
            } else {
                files::copy(&folder, &staged, &cancelled)?;
            }
            let plugin = formats::load(&staged, workspace::placement(&installer.workspace, &name));
            if let (Some(fault), Some(first)) = (
                &plugin.info.fault,
                plugin.diagnostics.iter().min_by_key(|it| it.severity),
            ) {
                bail!(
                    "{source} is not a valid plugin: {}: {fault}",
                    first.place(&staged)
                );
            }
            let digest = if is_link {
                String::new()
            } else {
                files::digest(&staged, plugin.info.format)?
            };
            let gap = |path: &Path| {
                format!(
                    "{} is a git submodule, which is not fetched",
                    path.display()
                )
            };
            let inside = submodules
                .iter()
                .filter_map(|path| path.strip_prefix(&folder).ok());
            let gaps = inside
                .map(|path| PreviewLine::new(PreviewMark::Warning, "Empty", gap(path)))
                .collect();
            Ok(Staged {
                plugin,
                release: Release {
                    source,
                    listing: None,
                    commit,
                    digest,
                },
                stage,
                gaps,
            })
        };
        tokio::task::spawn_blocking(prepare).await?
    }

    /// The manifest's name without an npm scope, or else the source's last word.
    fn usual_name(&self, folder: &Path, source: &InstallSource) -> anyhow::Result<String> {
        let declared = formats::load(folder, workspace::placement(&self.workspace, "unnamed"))
            .info
            .declared_name;
        let path = match source {
            InstallSource::Git { url, subfolder, .. } => {
                Path::new(subfolder.as_deref().unwrap_or(url.trim_end_matches(".git")))
            }
            InstallSource::Folder { path } | InstallSource::Link { path } => path,
        };
        let name = declared.unwrap_or_else(|| {
            path.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        });
        let name = name
            .strip_prefix('@')
            .and_then(|scoped| scoped.split_once('/'))
            .map_or(name.as_str(), |(_, name)| name);
        source::check_name(name).map(|()| name.to_owned())
    }
}

/// A source that is no plugin itself, but holds exactly one, means that one.
fn narrow(folder: PathBuf, source: InstallSource) -> anyhow::Result<(PathBuf, InstallSource)> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    if formats::has_manifest(&folder) {
        return Ok((folder, source));
    }
    let inner = files::plugins_under(&folder)?;
    let narrowed = |subfolder: &str| match source.clone() {
        InstallSource::Folder { .. } => InstallSource::Folder {
            path: folder.join(subfolder),
        },
        InstallSource::Link { .. } => InstallSource::Link {
            path: folder.join(subfolder),
        },
        InstallSource::Git {
            url,
            reference,
            subfolder: outer,
        } => {
            let whole = outer.map_or(subfolder.to_owned(), |outer| format!("{outer}/{subfolder}"));
            InstallSource::Git {
                url,
                reference,
                subfolder: Some(whole),
            }
        }
    };
    match &inner[..] {
        [] if folder.join("package.json").exists() => Ok((folder, source)),
        [] => bail!(
            "{source} has no plugin manifest, such as plugin.json, .claude-plugin/plugin.json or package.json"
        ),
        [only] => Ok((folder.join(only), narrowed(only))),
        _ => {
            let plugins = inner
                .into_iter()
                .map(|subfolder| FoundPlugin {
                    source: narrowed(&subfolder),
                    subfolder,
                })
                .collect();
            Err(SeveralPlugins {
                holder: source,
                plugins,
            }
            .into())
        }
    }
}
