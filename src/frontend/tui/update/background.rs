//! What happens without the user: a new snapshot, the passing of time, and the events of jobs.

use std::time::Instant;

use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::Reader;
use crate::ops::{OpError, OpResult};

impl App {
    pub fn on_snapshot(&mut self) {
        self.snapshot = self.engines.refresh(&mut self.joined);
        self.tree.rebuild(&self.snapshot);
        if let Some(search) = &mut self.search {
            search.adopt(&self.snapshot.catalog);
        }
    }

    pub fn on_tick(&mut self) {
        let flash_end = self.flash.as_ref().and_then(|flash| flash.until);
        if flash_end.is_some_and(|end| end <= Instant::now()) {
            self.flash = None;
        }
    }

    pub fn on_job_event(&mut self, event: JobEvent) {
        match event {
            JobEvent::Done => {}
            JobEvent::Say(text) => self.say(text),
            JobEvent::Failed(error) => self.on_failed(&error),
            JobEvent::FormRefused { form, depth, error } => {
                self.on_form_refused(form, depth, error);
            }
            JobEvent::Finished(outcome) => self.on_finished(outcome),
            JobEvent::Status(status) => self.on_job_status(status),

            JobEvent::Entries(entries) => self.details.append(entries),
            JobEvent::Offers(offers) => self.details.offers = Some(offers),
            JobEvent::Memory(memory) => self.details.memory = memory,
            JobEvent::SkillText(text) => self.details.skill_text = Some(text),
            JobEvent::TextRead { title, text } => self.open_reader(Reader::of_text(title, text)),

            JobEvent::Progress(params) => self.on_progress(&params),
            JobEvent::Question(question) => self.on_question(question),
            JobEvent::Answered(outcome) => self.on_answered(outcome),

            JobEvent::Installable(installable) => self.on_installable(installable),
            JobEvent::Proposed(proposed) => self.on_proposed(proposed),
            JobEvent::Installed { name, message } => self.on_installed(&name, message),
            JobEvent::LossByRemoval { plugin, loss } => self.on_loss_by_removal(&plugin, loss),
            JobEvent::MarketplaceAdded { form, outcome } => {
                self.on_marketplace_added(form, outcome);
            }
            JobEvent::RegistrySearched(outcome) => self.on_registry_searched(outcome),
            JobEvent::SettingsRead { plugin, values } => self.on_settings_read(&plugin, &values),
            JobEvent::PluginWritten(folder) => self.on_plugin_written(folder),
            JobEvent::ServersAdded(added) => self.on_servers_added(&added),
            JobEvent::ServerEdited(id) => self.on_server_edited(&id),
            JobEvent::AddedToAgent { agent, id } => self.on_added_to_agent(agent, id),
            JobEvent::AdoptionPreviewed {
                agent,
                server,
                preview,
            } => {
                self.on_adoption_previewed(agent, server, preview);
            }

            JobEvent::SyncProposed(proposed) => self.on_sync_proposed(proposed),
            JobEvent::Synced(outcome) => self.on_synced(outcome),
            JobEvent::Exported(export) => self.on_exported(&export),
            JobEvent::Usage(report) => self.on_usage(report),
            JobEvent::Reviewed(reviews) => self.on_reviewed(reviews),

            JobEvent::LinkProposed(proposal) => self.on_link_proposed(proposal),
            JobEvent::Linked { agent, outcome } => self.on_linked(agent, &outcome),

            JobEvent::SignInAddress(address) => self.on_sign_in_address(address),
            JobEvent::SignInImpossible(error) => self.on_sign_in_impossible(&error),
        }
    }

    /// Runs an operation in the background. Only the snapshot that follows changes what is shown.
    pub(super) fn change(
        &self,
        operation: impl Future<Output = OpResult<JobEvent>> + Send + 'static,
    ) {
        let work = async move { operation.await.unwrap_or_else(JobEvent::Failed) };
        self.jobs.change(work);
    }

    /// A request that does not apply gets a passing note, and a failure stays until the next key.
    pub(super) fn on_failed(&mut self, error: &OpError) {
        match error {
            OpError::Invalid(why) => self.say(text::sentence(why)),
            _ => self.show_error(error),
        }
    }
}
