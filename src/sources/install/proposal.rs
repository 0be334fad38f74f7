//! A prepared install, update or rollback, and carrying it out.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;

use super::Installer;
use super::dependencies::DependencyInstall;
use super::local_changes::LocalChanges;
use super::shipped::ShippedFiles;
use super::transaction::{Stage, Transaction, UserData};
use crate::base::disk;
use crate::model::install::{PreviewLine, Record, Release};
use crate::model::plugin::{PluginInfo, SENTINEL};
use crate::sources::workspace;
use crate::sources::workspace::pause::Pause;
use crate::sources::workspace::records::Records;

/// A change that waits for the user's confirmation.
pub struct Proposal {
    pub name: String,

    /// For example, "Install notes 1.2.0".
    pub title: String,

    pub preview: Vec<PreviewLine>,

    /// The release as it would load, from where it lies now.
    pub plugin: PluginInfo,

    /// How many valid servers that has.
    pub servers: usize,

    /// Whether it would replace files that the user has edited.
    pub overwrites_edits: bool,

    /// Its author asks that it be installed switched off.
    pub starts_disabled: bool,

    pub(super) kind: ProposalKind,
    pub(super) dependencies: Option<DependencyInstall>,

    /// The folder that becomes the plugin.
    pub(super) incoming: PathBuf,

    pub(super) new_record: Record,

    /// The record that must still be there when this is accepted. `None` for a first install.
    pub(super) old_record: Option<Record>,

    pub(super) user_data: UserData,

    /// Keeps `incoming` from being deleted. A rollback has none: it uses the kept version.
    pub(super) stage: Option<Stage>,
}

impl Proposal {
    /// Whether it replaces a plugin, whose servers have to stop first.
    pub fn replaces(&self) -> bool {
        self.old_record.is_some()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ProposalKind {
    Install,
    Update,
    Rollback,
}

impl ProposalKind {
    /// The start of a proposal's title.
    pub(super) fn verb(self) -> &'static str {
        match self {
            Self::Install => "Install",
            Self::Update => "Update",
            Self::Rollback => "Roll back",
        }
    }
}

impl Installer {
    /// Installs the packages that the preview names, before the proposal is accepted.
    ///
    /// The plugin is worth having without them, so a failure is only a note for the user.
    pub async fn add_dependencies(&self, proposal: &Proposal) -> Option<String> {
        let install = proposal.dependencies.as_ref()?;
        let outcome = self.install_dependencies(install, &proposal.incoming).await;

        let (error, name) = (outcome.err()?, &proposal.name);
        Some(format!(
            "the packages of {name} are not installed: {error:#}"
        ))
    }

    /// Carries a proposal out. `disables` applies to a first install only: an update or a rollback
    /// keeps the switch as it is.
    ///
    /// One that [replaces](Proposal::replaces) a plugin needs a `pause` that has taken effect.
    pub async fn accept(
        &self,
        mut proposal: Proposal,
        disables: bool,
        pause: Option<Arc<Pause>>,
    ) -> anyhow::Result<()> {
        self.transact(move |transaction, installer| {
            // The work goes on if its caller is cancelled, and so must the pause.
            let _pause = pause;
            let outcome = installer.carry_out(transaction, &proposal, disables);

            // After the swap, the stage holds the old version, and perhaps the user's data.
            if Transaction::is_pending(&installer.workspace, &proposal.name)
                && let Some(stage) = proposal.stage.take()
            {
                stage.abandon();
            }
            outcome
        })
        .await
    }

    fn carry_out(
        &self,
        transaction: &Transaction<'_>,
        proposal: &Proposal,
        disables: bool,
    ) -> anyhow::Result<()> {
        let name = &proposal.name;
        let incoming = &proposal.incoming;
        let records = Records::read(&self.workspace)?;

        let mut carried = Vec::new();
        if let Some(old_record) = &proposal.old_record {
            ensure!(
                records.plugins.get(name) == Some(old_record),
                "another command changed {name} meanwhile; run this one again"
            );
            carried = self.paths_to_carry(proposal, &old_record.release)?;
        } else {
            self.require_free_name(name)?;
            disk::remove(&transaction.previous_dir(name))?;
            if disables {
                let sentinel = incoming.join(SENTINEL);
                fs::write(sentinel, "").map_err(disk::failed("write in", incoming))?;
            }
        }

        let record = &proposal.new_record;
        if proposal.kind != ProposalKind::Rollback && !incoming.is_symlink() {
            ShippedFiles::list(incoming)?.save(&self.workspace, &record.release)?;
        }

        transaction.place(name, incoming, record, proposal.user_data, carried)?;
        tracing::info!(
            plugin = name,
            kind = ?proposal.kind,
            release = %proposal.new_record.release,
            overwrote_edits = proposal.overwrites_edits,
            "put a release in place"
        );
        Ok(())
    }

    /// The servers ran on while the user read the preview, so their files are looked at anew.
    fn paths_to_carry(&self, proposal: &Proposal, old: &Release) -> anyhow::Result<Vec<PathBuf>> {
        let installed = workspace::load(&self.workspace, &proposal.name).plugin.info;
        let incoming = proposal.incoming.as_path();
        if installed.path.is_symlink() {
            return Ok(Vec::new());
        }

        let changes = LocalChanges::find(&self.workspace, &installed, old, Some(incoming))?;
        let mut additions = changes.additions;
        additions.retain(|addition| addition.moves_into(incoming));
        Ok(additions
            .into_iter()
            .map(|addition| addition.path)
            .collect())
    }
}
