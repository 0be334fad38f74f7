//! Installing, updating and removing from the screen.

use std::sync::Arc;

use super::ActionResult;
use crate::base::text;
use crate::frontend::tui::jobs::{JobEvent, Reporter};
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{
    Confirm, ConfirmedAction, Dialog, InstallChoice, InstallDialog,
};
use crate::frontend::tui::model::tree::Identity;
use crate::model::install::{Listing, PreviewLine, PreviewMark};
use crate::sources::install::source::{self, InstallTarget, SourceOptions};
use crate::sources::install::{Installer, Proposal, SeveralPlugins, Update};

impl App {
    fn installer(&self) -> Installer {
        Installer {
            workspace: self.snapshot.outline.workspace.clone(),
            host: Arc::new(self.context.host.clone()),
            reaper: self.context.reaper.clone(),
            progress: Arc::new(|_| {}),
        }
    }

    pub(super) fn read_listings(&self) -> impl Future<Output = JobEvent> + use<> {
        let installer = self.installer();
        async move {
            let (listings, faults) = tokio::task::spawn_blocking(move || installer.listings())
                .await
                .unwrap_or_default();
            JobEvent::Listings(listings, faults)
        }
    }

    pub(super) fn open_sources(&mut self) {
        let job = self.jobs.start(|_| self.read_listings());
        self.dialogs.push(Dialog::Sources(InstallDialog {
            _job: Some(job),
            ..InstallDialog::default()
        }));
    }

    pub(super) fn on_listings(&mut self, listings: Vec<Listing>, faults: Vec<String>) {
        self.installable = Some(
            listings
                .iter()
                .filter(|listing| listing.source.is_ok())
                .map(Listing::address)
                .collect(),
        );
        if let Some(Dialog::Sources(sources)) = self.dialogs.last_mut() {
            (sources.listings, sources.faults) = (Some(listings), faults);
            if std::mem::take(&mut sources.is_enter_held) {
                self.act(Action::Enter);
            }
        }
    }

    pub(super) fn install_selected(&mut self) -> ActionResult {
        let Some(Dialog::Sources(sources)) = self.dialogs.last_mut() else {
            return Ok(());
        };
        if sources.awaits_listings() {
            sources.is_enter_held = true;
            return Ok(());
        }
        let nothing = if sources.within.is_some() {
            "Nothing matches."
        } else {
            "Type a folder, a git URL or owner/repo."
        };
        let wanted = match sources.offered().get(sources.cursor.index).ok_or(nothing)? {
            InstallChoice::Found(found) => InstallTarget::Source(found.source.clone()),
            InstallChoice::Typed(typed) => {
                source::parse(typed, &SourceOptions::default(), &self.context.host)
                    .map_err(|error| text::sentence(&format!("{error:#}")))?
            }
            InstallChoice::Listed(Listing {
                source: Err(why), ..
            }) => {
                return Err(format!("It cannot be installed: {why}."));
            }
            InstallChoice::Listed(listing)
                if self.snapshot.outline.plugin(&listing.name).is_some() =>
            {
                let name = listing.name.clone();
                self.dialogs.clear();
                self.tree
                    .select(&Identity::Plugin(name.clone()), &self.snapshot.outline);
                return Err(format!(
                    "{name} is installed already; u updates it, and D removes it."
                ));
            }
            InstallChoice::Listed(listing) => InstallTarget::Listed {
                name: listing.name.clone(),
                marketplace: listing.marketplace.clone(),
            },
        };
        let (installer, outline) = (self.installer(), self.snapshot.outline.clone());
        self.work("Install".to_owned(), "Starting", |reporter| async move {
            let proposed = reporting(installer, reporter)
                .propose_install(wanted, None, &outline)
                .await;
            JobEvent::Proposed(proposed.map(|proposal| Update::Available(Box::new(proposal))))
        });
        Ok(())
    }

    pub(super) fn update_plugin(&mut self) -> ActionResult {
        let plugin = self.plugin().ok_or("Only a plugin can be updated.")?;
        plugin.record.as_ref().ok_or(
            "plugdeck did not install this plugin, so it does not know where updates come from.",
        )?;
        let (installer, outline, name) = (
            self.installer(),
            self.snapshot.outline.clone(),
            plugin.info.name.clone(),
        );
        self.work(
            format!("Update {name}"),
            "Starting",
            |reporter| async move {
                JobEvent::Proposed(
                    reporting(installer, reporter)
                        .propose_update(&name, &outline)
                        .await,
                )
            },
        );
        Ok(())
    }

    pub(super) fn roll_back_plugin(&mut self) -> ActionResult {
        let plugin = self.plugin().ok_or("Only a plugin can be rolled back.")?;
        let (installer, outline, name) = (
            self.installer(),
            self.snapshot.outline.clone(),
            plugin.info.name.clone(),
        );
        self.work(format!("Roll back {name}"), "Starting", |_| async move {
            let proposed = installer.propose_rollback(&name, &outline).await;
            JobEvent::Proposed(proposed.map(|proposal| Update::Available(Box::new(proposal))))
        });
        Ok(())
    }

    pub(super) fn on_proposed(&mut self, proposed: anyhow::Result<Update>) {
        let proposal = match proposed {
            Ok(Update::Available(proposal)) => proposal,
            Ok(Update::None(why)) => return self.on_finished(Ok(format!("{why}."))),
            Err(error) => return self.on_refused(error),
        };
        self.close_working();
        let question = match (
            self.snapshot.outline.plugin(&proposal.name),
            proposal.overwrites_edits,
        ) {
            (None, _) => "Install it? Its servers run with your rights.",
            (Some(_), true) => "Switch to this version, and replace your edits?",
            (Some(_), false) => "Switch to this version?",
        };
        self.confirm(
            proposal.title.clone(),
            proposal.facts.clone(),
            question.to_owned(),
            ConfirmedAction::Place(proposal),
        );
    }

    fn on_refused(&mut self, error: anyhow::Error) {
        let is_install = matches!(self.dialogs.first(), Some(Dialog::Sources(_)));
        match error.downcast::<SeveralPlugins>() {
            Ok(several) if is_install => {
                self.close_working();
                self.dialogs.push(Dialog::Sources(InstallDialog {
                    within: Some(several),
                    ..InstallDialog::default()
                }));
            }
            Ok(several) => self.on_finished(Err(several.into())),
            Err(error) => self.on_finished(Err(error)),
        }
    }

    pub(super) fn accept(&mut self, proposal: Proposal) {
        self.dialogs.clear();
        let (installer, engine, name) =
            (self.installer(), self.engine.clone(), proposal.name.clone());
        self.jobs.detach(async move {
            if let Err(error) = installer.accept(proposal, false).await {
                return JobEvent::Flash(Err(error));
            }
            let _ = engine.send(crate::engine::Command::Rescan).await;
            JobEvent::Installed(name)
        });
    }

    pub(super) fn on_installed(&mut self, name: &str) {
        self.on_snapshot();
        self.tree
            .select(&Identity::Plugin(name.to_owned()), &self.snapshot.outline);
        let is_update = self
            .snapshot
            .outline
            .plugin(name)
            .and_then(|plugin| plugin.record.as_ref())
            .is_some_and(|it| it.previous.is_some());
        self.say(if is_update {
            format!("{name} has changed version. U takes it back.")
        } else {
            format!("Installed {name}.")
        });
    }

    pub(super) fn ask_to_remove(&mut self) -> ActionResult {
        let about = &self
            .plugin()
            .ok_or("Only a plugin can be removed here; `plugdeck mcp remove` removes your own servers.")?
            .info;
        let folder = if about.path.is_symlink() {
            "is a link, and only the link goes"
        } else {
            "is deleted"
        };
        let facts = vec![
            PreviewLine::new(
                PreviewMark::Plain,
                "Folder",
                format!("{} {folder}", self.context.host.abbreviate(&about.path)),
            ),
            PreviewLine::new(
                PreviewMark::Plain,
                "Servers",
                "stop, and their credentials are forgotten",
            ),
            PreviewLine::new(PreviewMark::Plain, "Data", "is kept, unless you press p"),
        ];
        let (installer, name) = (self.installer(), about.name.clone());
        self.confirm(
            format!("Remove {name}"),
            facts,
            "Remove it?".to_owned(),
            ConfirmedAction::Remove(name.clone()),
        );
        // Finding edits reads every file, which the question does not wait for.
        self.jobs.detach(async move {
            JobEvent::LossByRemoval(installer.loss_by_removal(&name).await, name)
        });
        Ok(())
    }

    pub(super) fn on_loss_by_removal(&mut self, loss: Option<&str>, plugin: &str) {
        if let Some(Dialog::Confirm(Confirm {
            facts,
            then: ConfirmedAction::Remove(name),
            ..
        })) = self.dialogs.last_mut()
            && name == plugin
        {
            facts.retain(|fact| fact.mark != PreviewMark::Warning);
            facts.extend(loss.map(|loss| PreviewLine::new(PreviewMark::Warning, "Careful", loss)));
        }
    }

    pub(super) fn remove(&mut self, name: String, purges: bool) {
        let (installer, engine) = (self.installer(), self.engine.clone());
        self.jobs.detach(async move {
            JobEvent::Flash(
                installer
                    .remove(&name, purges, engine.settle())
                    .await
                    .map(|()| format!("Removed {name}.")),
            )
        });
    }
}

fn reporting(installer: Installer, reporter: Reporter) -> Installer {
    Installer {
        progress: Arc::new(move |status| reporter.offer(JobEvent::Status(status.to_owned()))),
        ..installer
    }
}
