//! A source in, a validated copy of its plugin in a staging folder out.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{bail, ensure};
use tokio_util::sync::CancellationToken;

use super::transaction::Stage;
use super::{Installer, files, source};
use crate::disk;
use crate::plugin::{self, Plugin};
use crate::workspace::records::{Release, Source};

pub struct Staged {
    pub plugin: Plugin,
    pub release: Release,
    pub stage: Arc<Stage>,
}

impl Installer {
    /// A folder that holds the source's files, its commit, and the stage that must outlive both.
    pub(super) async fn fetch(&self, source: &Source) -> anyhow::Result<(PathBuf, Option<String>, Arc<Stage>)> {
        let stage = Arc::new(self.transact(|transaction, _| transaction.stage()).await?);
        match source {
            Source::Folder { path } | Source::Link { path } => {
                ensure!(path.exists(), "{} does not exist", path.display());
                Ok((path.clone(), None, stage))
            }
            Source::Git { url, reference, subfolder } => {
                let checkout = stage.path().join("checkout");
                let commit = self.check_out(url, reference.as_deref(), &checkout).await?;
                Ok((source::inside(&checkout, subfolder.as_deref())?, Some(commit), stage))
            }
        }
    }

    pub(super) async fn stage(&self, source: Source, name: Option<String>) -> anyhow::Result<Staged> {
        name.as_deref().map(source::check_name).transpose()?;
        let (folder, commit, stage) = self.fetch(&source).await?;
        (self.progress)("Checking the plugin");
        let (installer, cancelled) = (self.clone(), CancellationToken::new());
        let _cancel_on_drop = cancelled.clone().drop_guard();
        let prepare = move || {
            let (folder, source) = narrow(folder, source)?;
            let name = name.map_or_else(|| installer.usual_name(&folder, &source), Ok)?;
            let staged = stage.path().join("plugin");
            let is_link = matches!(source, Source::Link { .. });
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
            let plugin = plugin::load(&staged, installer.workspace.placement(&name));
            if let (Some(fault), Some(first)) =
                (&plugin.about.fault, plugin.diagnostics.iter().min_by_key(|it| it.severity))
            {
                bail!("{source} is not a valid plugin: {}: {fault}", first.place(&staged));
            }
            let digest = if is_link { String::new() } else { files::digest(&staged, plugin.about.format)? };
            Ok(Staged { plugin, release: Release { source, listing: None, commit, digest }, stage })
        };
        tokio::task::spawn_blocking(prepare).await?
    }

    /// The manifest's name without an npm scope, or else the source's last word.
    fn usual_name(&self, folder: &Path, source: &Source) -> anyhow::Result<String> {
        let declared = plugin::load(folder, self.workspace.placement("unnamed")).about.declared_name;
        let path = match source {
            Source::Git { url, subfolder, .. } => {
                Path::new(subfolder.as_deref().unwrap_or(url.trim_end_matches(".git")))
            }
            Source::Folder { path } | Source::Link { path } => path,
        };
        let name = declared.unwrap_or_else(|| path.file_name().unwrap_or_default().to_string_lossy().into_owned());
        let name =
            name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')).map_or(name.as_str(), |(_, name)| name);
        source::check_name(name).map(|()| name.to_owned())
    }
}

/// A source that is no plugin itself, but holds exactly one, means that one.
fn narrow(folder: PathBuf, source: Source) -> anyhow::Result<(PathBuf, Source)> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    if plugin::has_manifest(&folder) {
        return Ok((folder, source));
    }
    let inner = files::plugins_under(&folder)?;
    let only = match &inner[..] {
        [] if folder.join("package.json").exists() => return Ok((folder, source)),
        [] => bail!("{source} has no plugin manifest, such as plugin.json, .claude-plugin/plugin.json or package.json"),
        [only] => only,
        // The screen has no flags, so the advice is the form that works in both places.
        _ => bail!(
            "{source} holds {} plugins:\n  {}\nChoose one by adding `#:FOLDER` to the source",
            inner.len(),
            inner.join("\n  ")
        ),
    };
    let path = folder.join(only);
    let source = match source {
        Source::Folder { .. } => Source::Folder { path: path.clone() },
        Source::Link { .. } => Source::Link { path: path.clone() },
        Source::Git { url, reference, subfolder } => Source::Git {
            url,
            reference,
            subfolder: Some(subfolder.map_or(only.clone(), |outer| format!("{outer}/{only}"))),
        },
    };
    Ok((path, source))
}
