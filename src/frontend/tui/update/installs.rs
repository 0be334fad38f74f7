//! Installing, updating and removing plugins from the screen.

use std::sync::Arc;

use super::ActionResult;
use super::switches::with_notes;
use crate::frontend::tui::jobs::{JobEvent, Reporter};
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{ConfirmedAction, Dialog};
use crate::frontend::tui::model::install::{InstallChoice, InstallDialog};
use crate::frontend::tui::model::tree::Identity;
use crate::model::install::{InstallSource, Installable, Listing, PreviewLine, PreviewMark};
use crate::model::plugin::PluginInfo;
use crate::ops::installs::{
    self, DataFate, InitialState, InstallTarget, ProgressSink, Proposal, SourceOptions, Update,
};
use crate::ops::{Backend, OpError, OpResult, marketplaces};

/// What the user picked in the install dialog.
enum PickedSource {
    Typed(String),
    Known(InstallTarget),
}

impl App {
    pub(super) fn read_installable(&self) -> impl Future<Output = JobEvent> + use<> {
        let backend = self.backend.clone();
        async move {
            let installable = marketplaces::installable(&backend).await;
            JobEvent::Installable(installable.unwrap_or_default())
        }
    }

    pub(super) fn open_install_dialog(&mut self) {
        let job = self.jobs.start(|_| self.read_installable());
        self.dialogs.push(Dialog::Install(InstallDialog {
            _job: Some(job),
            ..InstallDialog::default()
        }));

        if self.searches_registry {
            self.search_registry();
        }
    }

    pub(super) fn on_installable(&mut self, Installable { listings, errors }: Installable) {
        let usable = listings.iter().filter(|listing| listing.source.is_ok());
        self.installable = Some(usable.map(Listing::address).collect());

        let Some(Dialog::Install(dialog)) = self.dialogs.last_mut() else {
            return;
        };
        dialog.listings = Some(listings);
        dialog.errors = errors;
        if std::mem::take(&mut dialog.is_enter_pending) {
            self.act(Action::Enter);
        }
    }

    pub(super) fn install_selected(&mut self) -> ActionResult {
        let Some(Dialog::Install(dialog)) = self.dialogs.last_mut() else {
            return Ok(());
        };
        if dialog.awaits_listings() {
            dialog.is_enter_pending = true;
            return Ok(());
        }

        let picked = match dialog.choices().get(dialog.cursor.index) {
            None if dialog.within.is_some() => return Err("Nothing matches.".to_owned()),
            None => return Err("Type a folder, a git URL or owner/repo.".to_owned()),
            Some(InstallChoice::Typed(typed)) => PickedSource::Typed((*typed).to_owned()),
            Some(InstallChoice::Registry) => {
                self.search_registry();
                return Ok(());
            }
            Some(InstallChoice::Suggested(known)) => {
                let source = known.source;
                self.open_new_marketplace(source);
                return Ok(());
            }
            Some(InstallChoice::Found(found)) => {
                PickedSource::Known(InstallTarget::Source(found.source.clone()))
            }
            Some(InstallChoice::Listed(listing)) => {
                let listing = (*listing).clone();
                PickedSource::Known(self.listed_target(listing)?)
            }
        };

        self.propose_picked(picked);
        Ok(())
    }

    pub(super) fn propose_target(&mut self, target: InstallTarget) {
        self.propose_picked(PickedSource::Known(target));
    }

    fn propose_picked(&mut self, picked: PickedSource) {
        let backend = self.backend.clone();
        self.run_with_progress("Install".to_owned(), "Starting", |reporter| async move {
            JobEvent::Proposed(propose_install(&backend, picked, reporter).await)
        });
    }

    fn listed_target(&mut self, listing: Listing) -> Result<InstallTarget, String> {
        let installed = listing
            .installed_as(&self.snapshot.outline)
            .map(str::to_owned);
        let Listing {
            name,
            marketplace,
            source,
            ..
        } = listing;
        let source = source.map_err(|why| format!("It cannot be installed: {why}."))?;

        if let Some(name) = installed {
            self.dialogs.clear();
            self.select_plugin(&name);
            return Err(format!(
                "{name} is installed already; u updates it, and D removes it."
            ));
        }

        match source {
            InstallSource::Registry { .. } => Ok(InstallTarget::Source(source)),
            _ => Ok(InstallTarget::Listed { name, marketplace }),
        }
    }

    pub(super) fn update_plugin(&mut self) -> ActionResult {
        self.refuse_in_agent("update it there")?;
        let plugin = self.plugin().ok_or("Only a plugin can be updated.")?;
        if plugin.record.is_none() {
            return Err(
                "plugdeck did not install this plugin, so it does not know where updates \
                        come from."
                    .to_owned(),
            );
        }

        let backend = self.backend.clone();
        let name = plugin.info.name.clone();
        self.run_with_progress(
            format!("Update {name}"),
            "Starting",
            |reporter| async move {
                let progress = progress_to_dialog(reporter);
                JobEvent::Proposed(installs::propose_update(&backend, &name, progress).await)
            },
        );
        Ok(())
    }

    pub(super) fn roll_back_plugin(&mut self) -> ActionResult {
        self.refuse_in_agent("roll it back there")?;
        let plugin = self.plugin().ok_or("Only a plugin can be rolled back.")?;

        let backend = self.backend.clone();
        let name = plugin.info.name.clone();
        self.run_with_progress(format!("Roll back {name}"), "Starting", |_| async move {
            let proposed = installs::propose_rollback(&backend, &name).await;
            JobEvent::Proposed(proposed.map(|proposal| Update::Available(Box::new(proposal))))
        });
        Ok(())
    }

    pub(super) fn on_proposed(&mut self, proposed: OpResult<Update>) {
        let is_install = matches!(self.dialogs.first(), Some(Dialog::Install(_)));

        match proposed {
            Ok(Update::Available(proposal)) => {
                self.close_progress_dialog();
                self.ask_to_accept(proposal);
            }
            Ok(Update::None(why)) => self.on_finished(Ok(format!("{why}."))),
            Err(OpError::SeveralPlugins(several)) if is_install => {
                self.close_progress_dialog();
                self.dialogs.push(Dialog::Install(InstallDialog {
                    within: Some(several),
                    ..InstallDialog::default()
                }));
            }
            // What was typed stays in view, to be corrected.
            Err(error @ OpError::Invalid(_)) if is_install => {
                self.close_progress_dialog();
                self.on_failed(&error);
            }
            Err(error) => self.on_finished(Err(error)),
        }
    }

    fn ask_to_accept(&mut self, proposal: Box<Proposal>) {
        let question = if self.snapshot.outline.plugin(&proposal.name).is_none() {
            "Install it? Its servers run with your rights."
        } else if proposal.overwrites_edits {
            "Switch to this version, and replace your edits?"
        } else {
            "Switch to this version?"
        };

        self.confirm(
            proposal.title.clone(),
            proposal.preview.clone(),
            question.to_owned(),
            ConfirmedAction::AcceptProposal(proposal),
        );
    }

    pub(super) fn accept(&mut self, proposal: Proposal) {
        self.dialogs.clear();

        let backend = self.backend.clone();
        self.change(async move {
            let name = proposal.name.clone();
            let notes = installs::accept(&backend, proposal, InitialState::default()).await?;
            let message = with_notes(format!("Installed {name}."), &notes);
            let message = (!notes.is_empty()).then_some(message);
            Ok(JobEvent::Installed { name, message })
        });
    }

    pub(super) fn accept_for_project(&mut self, proposal: Proposal) {
        self.dialogs.clear();

        let backend = self.backend.clone();
        self.change(async move {
            let name = proposal.name.clone();
            let notes = installs::accept_for_project(&backend, proposal).await?;
            let message = Some(with_notes(
                format!("Installed {name} for this project."),
                &notes,
            ));
            Ok(JobEvent::Installed { name, message })
        });
    }

    pub(super) fn on_installed(&mut self, name: &str, message: Option<String>) {
        self.on_snapshot();
        self.select_plugin(name);
        self.watch_if_just_written(name);

        let plugin = self.snapshot.outline.plugin(name);
        let record = plugin.and_then(|plugin| plugin.record.as_ref());
        let is_update = record.is_some_and(|record| record.previous.is_some());

        if is_update {
            self.offer_to_keep_secrets(|row| row.origin.plugin() == Some(name));
        } else if self.dialogs.is_empty() && !self.is_quitting {
            self.open_plugin_settings(name);
        }

        if let Some(message) = message {
            self.say(message);
        } else if is_update {
            self.say(format!("{name} has changed version. U takes it back."));
        } else if let Some(double) = self.doubles().first() {
            let agent = double.in_agent.agent.title();
            self.say(format!(
                "Installed {name}, which {agent} has too. d keeps one."
            ));
        } else {
            self.say(format!("Installed {name}."));
        }
    }

    pub(super) fn ask_to_remove_plugin(&mut self, PluginInfo { name, path, .. }: PluginInfo) {
        let line = |label, text: &str| PreviewLine::new(PreviewMark::Plain, label, text);
        let folder = self.backend.host().abbreviate(&path);
        let fate = if path.is_symlink() {
            "is a link, and only the link goes"
        } else {
            "is deleted"
        };

        self.confirm(
            format!("Remove {name}"),
            vec![
                line("Folder", &format!("{folder} {fate}")),
                line("Servers", "stop, and their credentials are forgotten"),
                line("Data", "is kept, unless you press p"),
            ],
            "Remove it?".to_owned(),
            ConfirmedAction::RemovePlugin(name.clone()),
        );

        // Finding edits reads every file, which the question does not wait for.
        let backend = self.backend.clone();
        self.jobs.detach(async move {
            let loss = installs::loss_by_removal(&backend, &name).await;
            JobEvent::LossByRemoval { plugin: name, loss }
        });
    }

    pub(super) fn on_loss_by_removal(&mut self, plugin: &str, loss: Option<&str>) {
        let Some(Dialog::Confirm(dialog)) = self.dialogs.last_mut() else {
            return;
        };
        if !matches!(&dialog.action, ConfirmedAction::RemovePlugin(name) if name == plugin) {
            return;
        }

        dialog
            .preview
            .retain(|line| line.mark != PreviewMark::Warning);
        if let Some(loss) = loss {
            dialog
                .preview
                .push(PreviewLine::new(PreviewMark::Warning, "Careful", loss));
        }
    }

    pub(super) fn remove_plugin(&self, name: String, data: DataFate) {
        let backend = self.backend.clone();
        self.change(async move {
            installs::remove(&backend, &name, data).await?;
            Ok(JobEvent::Say(format!("Removed {name}.")))
        });
    }

    fn select_plugin(&mut self, name: &str) {
        let row = Identity::Plugin(name.to_owned());
        self.tree.select(&row, &self.snapshot.outline);
    }
}

pub fn progress_to_dialog(reporter: Reporter) -> ProgressSink {
    Arc::new(move |status| reporter.try_send(JobEvent::Status(status.to_owned())))
}

async fn propose_install(
    backend: &Backend,
    picked: PickedSource,
    reporter: Reporter,
) -> OpResult<Update> {
    let target = match picked {
        PickedSource::Known(target) => target,
        PickedSource::Typed(typed) => {
            installs::parse_source(backend, typed, SourceOptions::default()).await?
        }
    };

    let proposal =
        installs::propose_install(backend, target, None, progress_to_dialog(reporter)).await?;
    Ok(Update::Available(Box::new(proposal)))
}
