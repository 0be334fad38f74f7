//! Pins an installed release for a roster, and prepares the install of a pinned one.

use std::path::Path;

use anyhow::{Context as _, bail, ensure};
use tokio_util::sync::CancellationToken;

use super::copy::{self, ReleaseCopy};
use super::local_changes::LocalChanges;
use super::stage::StagedRelease;
use super::{Installer, Proposal, digest, listed_entry, preview, source};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::model::install::{InstallSource, Record};
use crate::model::outline::Outline;
use crate::model::roster::{Pin, PinOrigin};
use crate::sources::formats::{self, ENTRY_FILE};
use crate::sources::workspace;

impl Installer {
    /// How another machine gets this very plugin, or why it cannot. Blocks.
    ///
    /// `project` is the folder of the file that the pin goes into.
    pub fn pin(&self, name: &str, project: Option<&Path>) -> anyhow::Result<Pin> {
        let release = self.read_record(name)?.release;

        let origin = match release.source {
            InstallSource::Git {
                url,
                reference,
                subfolder,
            } => {
                // An old record may have a token in its address.
                source::git_source(&url, None, None)?;
                self.require_shared(&url, name)?;
                PinOrigin::Repository {
                    url,
                    reference,
                    subfolder,
                    commit: release.commit.context("its commit is not known")?,
                }
            }
            InstallSource::Download { .. } | InstallSource::Registry { .. } => {
                bail!("{name} is a download, which has no commit")
            }
            InstallSource::Folder { path } | InstallSource::Link { path } => {
                let Some(inside) = project.and_then(|it| path.strip_prefix(it).ok()) else {
                    bail!("{name} came from a folder of this machine, not from a repository");
                };
                PinOrigin::Folder(inside.to_string_lossy().replace('\\', "/"))
            }
        };

        let plugin = workspace::load(&self.workspace, name).plugin;
        let is_private = |problem: &Diagnostic| {
            problem.file.ends_with(ENTRY_FILE)
                && matches!(problem.code, Code::LiteralCredential | Code::CommandPath)
        };
        ensure!(
            !plugin.diagnostics.iter().any(is_private),
            "its marketplace's entry has a credential, or a path of this machine"
        );

        Ok(Pin {
            origin,
            listing: release.listing,
            entry: listed_entry::read_kept(&plugin.info.path),
        })
    }

    /// A repository on a shared disk has one address for all. One in a home folder has not.
    fn require_shared(&self, url: &str, name: &str) -> anyhow::Result<()> {
        let path = Path::new(url.strip_prefix("file://").unwrap_or(url));
        ensure!(
            !path.starts_with(&self.host.home),
            "{name} came from a repository in your home folder, which nobody else can reach"
        );
        Ok(())
    }

    /// Whether the files that its release shipped were changed here. It reads them all, and blocks.
    pub fn is_edited(&self, name: &str) -> bool {
        let plugin = workspace::load(&self.workspace, name).plugin.info;
        let Ok(record) = self.read_record(name) else {
            return false;
        };

        !plugin.path.is_symlink()
            && LocalChanges::find(&self.workspace, &plugin, &record.release, None)
                .is_ok_and(|changes| changes.is_edited)
    }

    /// For a plugin from the pinned source: whether an install would now give other files. Blocks.
    pub fn is_outdated(&self, name: &str, pin: &Pin) -> bool {
        let plugin = workspace::load(&self.workspace, name).plugin.info;
        let Ok(Record { release, .. }) = self.read_record(name) else {
            return false;
        };

        match &release.source {
            InstallSource::Folder { path } => {
                let digest = self.digest_of_copy(name, path, pin);
                digest.ok() != Some(release.digest)
            }
            InstallSource::Link { .. } => false,
            _ => !listed_entry::is_kept(pin.entry.as_ref(), &plugin),
        }
    }

    /// A copy differs from its folder, in links for one, so only a copy can tell.
    fn digest_of_copy(&self, name: &str, folder: &Path, pin: &Pin) -> anyhow::Result<String> {
        let scratch = tempfile::tempdir()?;
        let copied = scratch.path().join(name);
        let placement = workspace::placement(&self.workspace, name);

        let repository = copy::repository_around(folder, &self.host.home);
        ReleaseCopy::plan(folder, &repository)?.write(&copied, &CancellationToken::new())?;
        if let Some(entry) = &pin.entry {
            listed_entry::keep(entry, &copied, placement)?;
        }
        digest::of_release(&copied, formats::load(&copied, placement).info.format)
    }

    /// Installs the pinned release, or swaps the installed one for it.
    pub async fn propose_pinned(
        &self,
        name: &str,
        pin: &Pin,
        project: &Path,
        outline: &Outline,
    ) -> anyhow::Result<Proposal> {
        let installed = outline.plugin(name);
        let record = installed.and_then(|plugin| plugin.record.clone());
        let is_link = |source: &InstallSource| matches!(source, InstallSource::Link { .. });
        ensure!(
            installed.is_none()
                || record
                    .as_ref()
                    .is_some_and(|it| !is_link(&it.release.source)),
            "your own {name} has that name, and is not replaced; remove or rename it first"
        );

        let staged = self.stage_pinned(name, pin, project).await?;
        let warnings = preview::warnings(&staged.plugin, outline);

        let name = name.to_owned();
        self.run_blocking(move |installer| match record {
            Some(record) => installer.swap_proposal(&name, record, staged, warnings),
            None => installer.install_proposal(staged, warnings),
        })
        .await
    }

    async fn stage_pinned(
        &self,
        name: &str,
        pin: &Pin,
        project: &Path,
    ) -> anyhow::Result<StagedRelease> {
        let fetched = match &pin.origin {
            PinOrigin::Repository {
                url,
                subfolder,
                commit,
                ..
            } => InstallSource::Git {
                url: url.clone(),
                reference: Some(commit.clone()),
                subfolder: subfolder.clone(),
            },
            PinOrigin::Folder(relative) => {
                let (project, relative) = (project.to_owned(), relative.clone());
                let resolve = move |_: &Self| source::resolve_subfolder(&project, Some(&relative));
                InstallSource::Folder {
                    path: self.run_blocking(resolve).await?,
                }
            }
        };

        let name = Some(name.to_owned());
        let mut staged = self.stage(fetched, pin.entry.clone(), name).await?;
        staged.release.listing = pin.listing.clone();

        // The roster says whether it is on.
        staged.plugin.starts_disabled = false;

        // So that an update goes where it would on the machine that made the pin.
        if let InstallSource::Git { reference, .. } = &mut staged.release.source
            && let PinOrigin::Repository {
                reference: followed,
                ..
            } = &pin.origin
        {
            reference.clone_from(followed);
        }
        Ok(staged)
    }
}
