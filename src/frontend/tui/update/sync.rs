//! `S`, `P` and `E`: the project's file, and the workspace's export.

use super::ActionResult;
use super::installs::progress_to_dialog;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{ConfirmedAction, Reader};
use crate::model::scope::PROJECT_FILE;
use crate::ops::sync::{self, SyncOutcome, SyncProposal};
use crate::ops::{OpResult, scope};

impl App {
    pub(super) fn propose_sync(&mut self) {
        let backend = self.backend.clone();
        self.run_with_progress(title(), "Comparing", |reporter| async move {
            let proposed = async {
                let comparison = sync::compare(&backend, None).await?;
                sync::propose(comparison, progress_to_dialog(reporter)).await
            };
            JobEvent::SyncProposed(proposed.await.map(Box::new))
        });
    }

    pub(super) fn on_sync_proposed(&mut self, proposed: OpResult<Box<SyncProposal>>) {
        let proposal = match proposed {
            Ok(proposal) => proposal,
            Err(error) => return self.on_finished(Err(error)),
        };

        self.close_progress_dialog();
        if proposal.preview.is_empty() {
            return self.sync(*proposal);
        }

        let (preview, question) = (proposal.preview.clone(), proposal.question().to_owned());
        self.confirm(title(), preview, question, ConfirmedAction::Sync(proposal));
    }

    /// The work is a change, which neither `esc` nor a quit cuts short. The dialog only watches.
    pub(super) fn sync(&mut self, proposal: SyncProposal) {
        let jobs = self.jobs.clone();
        self.run_with_progress(title(), "Starting", |reporter| {
            let progress = progress_to_dialog(reporter);
            jobs.change(async { JobEvent::Synced(sync::accept(proposal, progress).await) });
            std::future::pending()
        });

        if let Some(dialog) = self.progress_dialog() {
            dialog.outlives_dialog = true;
        }
    }

    pub(super) fn on_synced(&mut self, outcome: OpResult<SyncOutcome>) {
        if self.progress_dialog().is_some_and(|it| it.outlives_dialog) {
            self.close_progress_dialog();
        }

        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) => return self.show_error(&error),
        };
        if outcome.left.is_empty() && outcome.secrets.is_empty() && outcome.notes.is_empty() {
            return self.say(format!("This machine matches {PROJECT_FILE}."));
        }

        self.open_reader(Reader::of_text(title(), describe(&outcome)));
    }

    pub(super) fn pin_plugin(&mut self) -> ActionResult {
        let plugin = self
            .plugin()
            .ok_or("Select one of the workspace's plugins.")?;
        let name = plugin.info.name.clone();

        let backend = self.backend.clone();
        self.change(async move {
            let pin = scope::pin(&backend, &name).await?;
            Ok(JobEvent::Say(format!(
                "{PROJECT_FILE} pins {name} to {pin}."
            )))
        });
        Ok(())
    }

    pub(super) fn export(&mut self) {
        let backend = self.backend.clone();
        self.jobs.detach(async move {
            let export = sync::export(&backend).await;
            export.map_or_else(JobEvent::Failed, JobEvent::Exported)
        });
    }

    pub(super) fn on_exported(&mut self, export: &sync::Export) {
        let mut reader = Reader::of_text("Export", format!("{:#}\n", export.json));
        reader.json = Some(export.json.clone());
        reader.file_name = Some("plugdeck-export.json");
        self.open_reader(reader);

        if !export.gaps.is_empty() {
            self.say(text::sentence(&export.gaps.join("; ")));
        }
    }
}

fn title() -> String {
    format!("Sync with {PROJECT_FILE}")
}

fn describe(outcome: &SyncOutcome) -> String {
    let sections = [
        ("Done", &outcome.done),
        ("Left to do", &outcome.left),
        (
            "Secrets still to give, with a on the server, or",
            &outcome.secrets,
        ),
        ("Notes", &outcome.notes),
    ];

    let mut description = String::new();
    for (heading, lines) in sections.into_iter().filter(|(_, it)| !it.is_empty()) {
        description += &format!("{heading}:\n");
        for line in lines {
            description += &format!("  {}\n", text::line(line));
        }
        description.push('\n');
    }
    description.trim_end().to_owned()
}
