//! A source in, an installed plugin out: staged, validated, shown, and only then swapped in.
//!
//! Nothing of a plugin runs here. Preparing changes nothing but a staging folder, and can be cancelled by dropping it.

mod elsewhere;
mod files;
mod git;
pub mod marketplace;
pub mod preview;
mod removal;
pub mod source;
mod stage;
mod transaction;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, bail, ensure};

use self::source::InstallTarget;
use self::stage::Staged;
use self::transaction::{Stage, Transaction, UserData};
use crate::base::disk;
use crate::base::host::Host;
use crate::base::process::Reaper;
use crate::model::install::{InstallSource, PreviewLine, PreviewMark, Record, Release};
use crate::model::outline::Outline;
use crate::model::plugin::SENTINEL;
use crate::model::workspace::Workspace;
use crate::sources::formats::{self, Plugin};
use crate::sources::workspace;
use crate::sources::workspace::records::Records;

pub use stage::{FoundPlugin, SeveralPlugins};

#[derive(Clone)]
pub struct Installer {
    pub workspace: Workspace,
    pub host: Arc<Host>,
    pub reaper: Arc<Reaper>,
    pub progress: Arc<dyn Fn(&str) + Send + Sync>,
}

/// A change that waits for the user's yes.
pub struct Proposal {
    pub name: String,
    /// "Install notes 1.2.0"
    pub title: String,
    pub facts: Vec<PreviewLine>,
    /// It would replace files that the user has edited.
    pub overwrites_edits: bool,
    incoming: PathBuf,
    record: Record,
    /// The record that must still be there, or still be absent.
    replaces: Option<Record>,
    user_data: UserData,
    _stage: Option<Arc<Stage>>,
}

pub enum Update {
    Available(Box<Proposal>),
    /// Why there is nothing to do.
    None(String),
}

/// Clears up after an install, update or removal that was killed.
pub fn tidy(workspace: &Workspace, host: &Host) -> anyhow::Result<()> {
    Transaction::tidy(workspace, host)
}

impl Installer {
    pub async fn propose_install(
        &self,
        wanted: InstallTarget,
        name: Option<String>,
        outline: &Outline,
    ) -> anyhow::Result<Proposal> {
        let (source, listing, name) = match wanted {
            InstallTarget::Source(source) => (source, None, name),
            InstallTarget::Listed {
                name: listed,
                marketplace,
            } => (
                self.find_listed(&listed, &marketplace)?,
                Some(format!("{listed}@{marketplace}")),
                name.or(Some(listed)),
            ),
        };
        let Staged {
            plugin,
            mut release,
            stage,
            gaps,
        } = self.stage(source, name).await?;
        self.require_free(&plugin.info.name)?;
        if let Some(error) = plugin
            .diagnostics
            .iter()
            .find(|diagnostic| diagnostic.is_error())
        {
            let offers_something = plugin.entries.iter().any(|entry| entry.spec.is_ok())
                || !plugin.info.skills.is_empty();
            ensure!(
                offers_something,
                "nothing in the plugin loads: {}: {}",
                error.place(&plugin.info.path),
                error.explain()
            );
        }
        release.listing = listing;
        let inherits = "it gets the data that an earlier plugin of this name left";
        let origin = PreviewLine::new(PreviewMark::Plain, "From", release.to_string());
        let about = plugin.info.description.iter().map(|text| {
            PreviewLine::new(
                PreviewMark::Plain,
                "About",
                crate::base::text::clip(text, 300),
            )
        });
        Ok(Proposal {
            title: format!("Install {} {}", plugin.info.name, version(&plugin))
                .trim_end()
                .to_owned(),
            facts: about
                .chain([origin])
                .chain(preview::of_install(&plugin))
                .chain(preview::warnings(&plugin, outline))
                .chain(gaps)
                .chain(
                    self.has_kept_data(&plugin.info.name)
                        .then(|| PreviewLine::new(PreviewMark::Warning, "Data", inherits)),
                )
                .collect(),
            overwrites_edits: false,
            record: Record {
                installed_at: jiff::Timestamp::now(),
                release,
                previous: None,
            },
            replaces: None,
            user_data: UserData::between(None, plugin.info.format),
            name: plugin.info.name,
            incoming: plugin.info.path,
            _stage: Some(stage),
        })
    }

    pub async fn propose_update(&self, name: &str, outline: &Outline) -> anyhow::Result<Update> {
        let record = self.record(name)?;
        let source = match (
            &record.release.source,
            record
                .release
                .listing
                .as_ref()
                .and_then(|it| it.rsplit_once('@')),
        ) {
            (InstallSource::Link { .. }, _) => {
                return Ok(Update::None(format!(
                    "{name} is a link, so it is always current"
                )));
            }
            (source, Some((listed, marketplace))) => self
                .find_listed_afresh(listed, marketplace)
                .await?
                .unwrap_or(source.clone()),
            (source, None) => source.clone(),
        };
        let Staged {
            plugin,
            mut release,
            stage,
            gaps,
        } = self.stage(source, Some(name.to_owned())).await?;
        if release.digest == record.release.digest {
            return Ok(Update::None(format!("{name} is up to date")));
        }
        let installed = workspace::load(&self.workspace, name).plugin;
        let is_known = |new: &crate::base::diagnostic::Diagnostic| {
            installed
                .diagnostics
                .iter()
                .any(|old| (old.code, &old.server) == (new.code, &new.server))
        };
        if let Some(error) = plugin
            .diagnostics
            .iter()
            .find(|diagnostic| diagnostic.is_error() && !is_known(diagnostic))
        {
            bail!(
                "the new release is broken, so {name} stays as it is: {}: {}",
                error.place(&plugin.info.path),
                error.explain()
            );
        }
        release.listing = record.release.listing.clone();
        let next = Record {
            installed_at: record.installed_at,
            release,
            previous: Some(record.release.clone()),
        };
        let mut proposal = self
            .propose_swap("Update", installed, plugin, record, next, outline)
            .await?;
        proposal.facts.extend(gaps);
        if self.has_edited_previous(name).await? {
            let lost =
                "the version kept for `plugdeck rollback` has your edits, and this deletes it";
            proposal
                .facts
                .push(PreviewLine::new(PreviewMark::Warning, "Edited", lost));
            proposal.overwrites_edits = true;
        }
        proposal._stage = Some(stage);
        Ok(Update::Available(Box::new(proposal)))
    }

    pub async fn propose_rollback(
        &self,
        name: &str,
        outline: &Outline,
    ) -> anyhow::Result<Proposal> {
        let record = self.record(name)?;
        let none = || format!("{name} has no previous version: it has not been updated");
        let (earlier, release) = self.previous(name).await?.with_context(none)?;
        let next = Record {
            installed_at: record.installed_at,
            release,
            previous: Some(record.release.clone()),
        };
        self.propose_swap(
            "Roll back",
            workspace::load(&self.workspace, name).plugin,
            earlier,
            record,
            next,
            outline,
        )
        .await
    }

    async fn propose_swap(
        &self,
        verb: &str,
        old: Plugin,
        new: Plugin,
        record: Record,
        next: Record,
        outline: &Outline,
    ) -> anyhow::Result<Proposal> {
        let overwrites_edits = is_edited(&old, &record.release).await?;
        let mut facts = vec![PreviewLine::new(
            PreviewMark::Plain,
            "From",
            next.release.to_string(),
        )];
        facts.extend(
            preview::of_update(&old, &new)
                .into_iter()
                .chain(preview::warnings(&new, outline)),
        );
        let edits = "its files were edited here, and this replaces them; `plugdeck rollback` brings them back";
        facts.extend(
            overwrites_edits.then(|| PreviewLine::new(PreviewMark::Warning, "Edited", edits)),
        );
        let versions = Some((version(&old), version(&new))).filter(|(from, to)| from != to);
        Ok(Proposal {
            title: format!(
                "{verb} {}{}",
                old.info.name,
                versions
                    .map(|(from, to)| format!(" {from} → {to}"))
                    .unwrap_or_default()
            ),
            facts,
            overwrites_edits,
            record: next,
            replaces: Some(record),
            user_data: UserData::between(old.info.format, new.info.format),
            name: old.info.name,
            incoming: new.info.path,
            _stage: None,
        })
    }

    /// Carries a proposal out. `disables` applies to a first install; an update keeps the switch as it is.
    pub async fn accept(&self, proposal: Proposal, disables: bool) -> anyhow::Result<()> {
        self.transact(move |transaction, installer| {
            let Proposal {
                name,
                incoming,
                record,
                replaces,
                user_data,
                ..
            } = &proposal;
            let current = Records::read(&installer.workspace)?.plugins.remove(name);
            if replaces.is_some() {
                ensure!(
                    current == *replaces,
                    "another command changed {name} meanwhile; run this one again"
                );
            } else {
                installer.require_free(name)?;
                disk::remove(&transaction.previous(name))?;
                if disables {
                    std::fs::write(incoming.join(SENTINEL), "")
                        .map_err(disk::failed("write in", incoming))?;
                }
            }
            transaction.place(name, incoming, record.clone(), *user_data)
        })
        .await
    }

    async fn has_edited_previous(&self, name: &str) -> anyhow::Result<bool> {
        match self.previous(name).await? {
            Some((plugin, release)) => is_edited(&plugin, &release).await,
            None => Ok(false),
        }
    }

    /// The version that a rollback would bring back.
    async fn previous(&self, name: &str) -> anyhow::Result<Option<(Plugin, Release)>> {
        let (release, name) = (self.record(name)?.previous, name.to_owned());
        self.transact(move |transaction, installer| {
            let kept = transaction.previous(&name);
            let load = |release| {
                (
                    formats::load(&kept, workspace::placement(&installer.workspace, &name)),
                    release,
                )
            };
            Ok(release.filter(|_| kept.is_dir()).map(load))
        })
        .await
    }

    fn record(&self, name: &str) -> anyhow::Result<Record> {
        let unknown =
            || format!("plugdeck did not install {name}, so it does not know where it came from");
        Records::read(&self.workspace)?
            .plugins
            .remove(name)
            .with_context(unknown)
    }

    fn require_free(&self, name: &str) -> anyhow::Result<()> {
        let is_free = self
            .workspace
            .plugins_dir()
            .join(name)
            .symlink_metadata()
            .is_err();
        ensure!(
            is_free,
            "the name `{name}` is already taken; `plugdeck update {name}` updates it, and --name picks another"
        );
        Ok(())
    }

    /// Runs `work` under the install lock. Once begun, it is not interrupted by a cancellation.
    async fn transact<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction<'_>, &Self) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let installer = self.clone();
        tokio::task::spawn_blocking(move || {
            work(
                &Transaction::begin(&installer.workspace, &installer.host)?,
                &installer,
            )
        })
        .await?
    }
}

async fn is_edited(plugin: &Plugin, release: &Release) -> anyhow::Result<bool> {
    let (path, format) = (plugin.info.path.clone(), plugin.info.format);
    Ok(tokio::task::spawn_blocking(move || files::digest(&path, format)).await?? != release.digest)
}

fn version(plugin: &Plugin) -> &str {
    plugin.info.version.as_deref().unwrap_or_default()
}
