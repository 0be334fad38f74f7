//! A prepared install, update or rollback, and carrying it out.

use std::fs;
use std::path::PathBuf;

use anyhow::ensure;

use super::Installer;
use super::transaction::{Stage, Transaction, UserData};
use crate::base::disk;
use crate::model::install::{PreviewLine, Record};
use crate::model::plugin::SENTINEL;
use crate::sources::workspace::records::Records;

/// A change that waits for the user's confirmation.
pub struct Proposal {
    pub name: String,

    /// For example, "Install notes 1.2.0".
    pub title: String,

    pub facts: Vec<PreviewLine>,

    /// Whether it would replace files that the user has edited.
    pub overwrites_edits: bool,

    pub(super) kind: ProposalKind,

    /// The folder that becomes the plugin.
    pub(super) incoming: PathBuf,

    pub(super) new_record: Record,

    /// The record that must still be there when this is accepted. `None` for a first install.
    pub(super) old_record: Option<Record>,

    pub(super) user_data: UserData,

    /// Keeps `incoming` from being deleted. A rollback has none: it uses the kept version.
    pub(super) _stage: Option<Stage>,
}

#[derive(Debug, Clone, Copy)]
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
    /// Carries a proposal out. `disables` applies to a first install only: an update or a rollback
    /// keeps the switch as it is.
    pub async fn accept(&self, proposal: Proposal, disables: bool) -> anyhow::Result<()> {
        self.transact(move |transaction, installer| {
            installer.carry_out(transaction, proposal, disables)
        })
        .await
    }

    fn carry_out(
        &self,
        transaction: &Transaction<'_>,
        proposal: Proposal,
        disables: bool,
    ) -> anyhow::Result<()> {
        let name = &proposal.name;
        let incoming = &proposal.incoming;
        let records = Records::read(&self.workspace)?;

        if let Some(old_record) = &proposal.old_record {
            ensure!(
                records.plugins.get(name) == Some(old_record),
                "another command changed {name} meanwhile; run this one again"
            );
        } else {
            self.require_free_name(name)?;
            disk::remove(&transaction.previous_dir(name))?;
            if disables {
                let sentinel = incoming.join(SENTINEL);
                fs::write(sentinel, "").map_err(disk::failed("write in", incoming))?;
            }
        }

        transaction.place(name, incoming, &proposal.new_record, proposal.user_data)?;
        tracing::info!(
            plugin = name,
            kind = ?proposal.kind,
            release = %proposal.new_record.release,
            overwrote_edits = proposal.overwrites_edits,
            "put a release in place"
        );
        Ok(())
    }
}
