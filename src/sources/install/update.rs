//! Prepares an update or a rollback. Both swap an installed plugin for another release of it.

use std::path::Path;

use anyhow::bail;

use super::dependencies::DependencyInstall;
use super::local_changes::LocalChanges;
use super::marketplace::ListedPlugin;
use super::proposal::ProposalKind;
use super::shipped::SharedPlace;
use super::stage::StagedRelease;
use super::transaction::UserData;
use super::{Installer, Proposal, digest, listed_entry, moves, preview};
use crate::base::diagnostic::Diagnostic;
use crate::model::install::{InstallSource, PreviewLine, Record, Release};
use crate::model::outline::Outline;
use crate::model::plugin::PluginInfo;
use crate::model::workspace::Workspace;
use crate::sources::formats::{self, Plugin, node_packages};
use crate::sources::workspace;

pub enum Update {
    Available(Box<Proposal>),

    /// Why there is nothing to do.
    None(String),
}

/// The version that a rollback would bring back.
struct PreviousVersion {
    plugin: Plugin,
    release: Release,
}

/// An installed plugin, and what is to take its place.
struct ReleaseSwap {
    kind: ProposalKind,
    old_plugin: Plugin,
    old_record: Record,
    new_plugin: Plugin,
    new_release: Release,
    dependencies: Option<DependencyInstall>,

    /// About the new plugin.
    warnings: Vec<PreviewLine>,
}

impl Installer {
    pub async fn propose_update(&self, name: &str, outline: &Outline) -> anyhow::Result<Update> {
        let record = self.load_record(name).await?;
        if matches!(record.release.source, InstallSource::Link { .. }) {
            let reason = format!("{name} is a link, so it is always current");
            return Ok(Update::None(reason));
        }

        let listed = self.current_source(name, &record.release).await?;
        let mut staged = self
            .stage(listed.source, listed.entry, Some(name.to_owned()))
            .await?;
        staged.release.listing = listed.address;

        let warnings = preview::warnings(&staged.plugin, outline);
        let name = name.to_owned();
        self.run_blocking(move |installer| {
            installer.update_proposal(&name, record, staged, warnings)
        })
        .await
    }

    pub async fn propose_rollback(
        &self,
        name: &str,
        outline: &Outline,
    ) -> anyhow::Result<Proposal> {
        let record = self.load_record(name).await?;
        let Some(previous) = self.load_previous_version(name).await? else {
            bail!("{name} has no previous version: it has not been updated");
        };

        let warnings = preview::warnings(&previous.plugin, outline);
        let name = name.to_owned();
        self.run_blocking(move |installer| {
            installer.rollback_proposal(&name, record, previous, warnings)
        })
        .await
    }

    async fn load_record(&self, name: &str) -> anyhow::Result<Record> {
        let name = name.to_owned();
        self.run_blocking(move |installer| installer.read_record(&name))
            .await
    }

    async fn load_previous_version(&self, name: &str) -> anyhow::Result<Option<PreviousVersion>> {
        let name = name.to_owned();
        self.run_blocking(move |installer| installer.previous_version(&name))
            .await
    }

    /// Where the next release comes from. A marketplace may have moved its entry since the install.
    async fn current_source(&self, name: &str, release: &Release) -> anyhow::Result<ListedPlugin> {
        if let Some(address) = &release.listing
            && let Some(listed) = self.refresh_and_find(address).await?
        {
            return Ok(listed);
        }

        // The plugin may have no other manifest than the entry of a marketplace that is gone.
        let folder = self.workspace.plugins_dir().join(name);
        let read_entry = move |_: &Self| Ok(listed_entry::read_kept(&folder));
        let entry = match release.listing {
            Some(_) => self.run_blocking(read_entry).await?,
            None => None,
        };
        Ok(ListedPlugin {
            address: release.listing.clone(),
            source: release.source.clone(),
            entry,
        })
    }

    fn update_proposal(
        &self,
        name: &str,
        record: Record,
        staged: StagedRelease,
        warnings: Vec<PreviewLine>,
    ) -> anyhow::Result<Update> {
        if self.is_installed(name, &record.release, &staged)? {
            return Ok(Update::None(format!("{name} is up to date")));
        }

        let proposal = self.swap_proposal(name, record, staged, warnings)?;
        Ok(Update::Available(Box::new(proposal)))
    }

    pub(super) fn swap_proposal(
        &self,
        name: &str,
        record: Record,
        staged: StagedRelease,
        warnings: Vec<PreviewLine>,
    ) -> anyhow::Result<Proposal> {
        let installed = workspace::load(&self.workspace, name).plugin;
        if let Some(error) = find_new_error(&installed, &staged.plugin) {
            bail!(
                "the new release is broken, so {name} stays as it is: {}: {}",
                error.place(&staged.plugin.info.path),
                error.explain()
            );
        }

        let swap = ReleaseSwap {
            kind: ProposalKind::Update,
            old_plugin: installed,
            old_record: record,
            new_plugin: staged.plugin,
            new_release: staged.release,
            dependencies: staged.dependencies,
            warnings,
        };
        let mut proposal = swap.into_proposal(&self.workspace)?;
        proposal.preview.extend(staged.notes);
        proposal.stage = Some(staged.stage);

        if self.has_edited_previous(name)? {
            let message =
                "the version kept for `plugdeck rollback` has your edits, and this deletes it";
            proposal.preview.push(preview::warning("Edited", message));
            proposal.overwrites_edits = true;
        }
        Ok(proposal)
    }

    /// Whether the staged release is the one that is installed already.
    fn is_installed(
        &self,
        name: &str,
        installed: &Release,
        staged: &StagedRelease,
    ) -> anyhow::Result<bool> {
        if staged.release.digest != installed.digest {
            return Ok(false);
        }
        if installed.packages.is_some() || staged.release.packages.is_none() {
            return Ok(staged.release.packages == installed.packages);
        }

        // The first release recorded no digest of packages, so the folders themselves must tell.
        let folder = self.workspace.plugins_dir().join(name);
        let packages = digest::of_packages(&folder, &staged.plugin.info.path)?;
        Ok(packages == staged.release.packages)
    }

    fn rollback_proposal(
        &self,
        name: &str,
        record: Record,
        previous: PreviousVersion,
        warnings: Vec<PreviewLine>,
    ) -> anyhow::Result<Proposal> {
        let swap = ReleaseSwap {
            kind: ProposalKind::Rollback,
            old_plugin: workspace::load(&self.workspace, name).plugin,
            old_record: record,
            new_plugin: previous.plugin,
            new_release: previous.release,
            dependencies: None,
            warnings,
        };
        swap.into_proposal(&self.workspace)
    }

    /// Whether the version that is kept for a rollback holds edits or data of the user.
    pub(super) fn has_edited_previous(&self, name: &str) -> anyhow::Result<bool> {
        let Some(PreviousVersion { plugin, release }) = self.previous_version(name)? else {
            return Ok(false);
        };

        let changes = LocalChanges::find(&self.workspace, &plugin.info, &release, None)?;
        Ok(changes.is_edited || changes.paths_in(SharedPlace::Data).next().is_some())
    }

    fn previous_version(&self, name: &str) -> anyhow::Result<Option<PreviousVersion>> {
        let record = self.read_record(name)?;
        let transaction = self.begin_transaction()?;

        let folder = transaction.previous_dir(name);
        let Some(release) = record.previous else {
            return Ok(None);
        };
        if !folder.is_dir() {
            return Ok(None);
        }

        let plugin = formats::load(&folder, workspace::placement(&self.workspace, name));
        Ok(Some(PreviousVersion { plugin, release }))
    }
}

impl ReleaseSwap {
    fn into_proposal(self, workspace: &Workspace) -> anyhow::Result<Proposal> {
        let title = self.title();
        let old_release = &self.old_record.release;
        let old_folder = &self.old_plugin.info.path;
        let new_folder = &self.new_plugin.info.path;

        let mut changes = LocalChanges::find(
            workspace,
            &self.old_plugin.info,
            old_release,
            Some(new_folder),
        )?;
        if self.dependencies.is_some() {
            changes
                .additions
                .retain(|it| it.path != Path::new(node_packages::PACKAGES));
        }

        let mut clashes = Vec::new();
        for path in changes.paths_in(SharedPlace::Data) {
            clashes.extend(moves::clashes(
                &old_folder.join(path),
                &new_folder.join(path),
            )?);
        }
        let overwrites_edits = changes.is_edited || !clashes.is_empty();

        let mut lines = vec![preview::plain("From", self.new_release.to_string())];
        lines.extend(preview::of_update(&self.old_plugin, &self.new_plugin));
        lines.extend(preview::additions::of_packages(
            &changes, old_folder, new_folder,
        ));
        lines.extend(self.warnings);

        let fate = "`plugdeck rollback` brings yours back";
        lines.extend(preview::additions::of_clashes(&clashes, old_folder, fate));
        if changes.is_edited {
            let message = "its files were edited here, and this replaces them; \
                           `plugdeck rollback` brings them back";
            lines.push(preview::warning("Edited", message));
        }

        let new_record = Record {
            installed_at: self.old_record.installed_at,
            release: self.new_release,
            previous: Some(old_release.clone()),
        };
        let servers = self.new_plugin.valid_servers();
        let old = self.old_plugin.info;
        let new = self.new_plugin.info;
        Ok(Proposal {
            plugin: PluginInfo {
                name: old.name.clone(),
                ..new.clone()
            },
            servers,
            starts_disabled: false,
            dependencies: self.dependencies,
            name: old.name,
            title,
            preview: lines,
            overwrites_edits,
            kind: self.kind,
            incoming: new.path,
            new_record,
            old_record: Some(self.old_record),
            user_data: UserData::between(old.format, new.format),
            stage: None,
        })
    }

    fn title(&self) -> String {
        let verb = self.kind.verb();
        let name = &self.old_plugin.info.name;
        let old_version = self.old_plugin.info.version.as_deref().unwrap_or_default();
        let new_version = self.new_plugin.info.version.as_deref().unwrap_or_default();

        if old_version == new_version {
            format!("{verb} {name}")
        } else {
            format!("{verb} {name} {old_version} → {new_version}")
        }
    }
}

/// An error of `incoming` that the installed release does not have already.
fn find_new_error<'a>(installed: &Plugin, incoming: &'a Plugin) -> Option<&'a Diagnostic> {
    let is_known = |new: &Diagnostic| {
        let is_same = |old: &Diagnostic| old.code == new.code && old.server == new.server;
        installed.diagnostics.iter().any(is_same)
    };
    incoming
        .diagnostics
        .iter()
        .find(|diagnostic| diagnostic.is_error() && !is_known(diagnostic))
}
