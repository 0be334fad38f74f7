//! The dialog that waits for a job.

use std::time::Instant;

use crate::base::text;
use crate::frontend::tui::jobs::{JobEvent, Reporter};
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{Dialog, ProgressDialog, Reader};
use crate::ops::OpResult;

impl App {
    /// Starts a job that a dialog waits for, and that `esc` cancels.
    pub(super) fn run_with_progress<Work: Future<Output = JobEvent> + Send + 'static>(
        &mut self,
        title: String,
        status: &str,
        make_work: impl FnOnce(Reporter) -> Work,
    ) {
        let job = self.jobs.start(make_work);
        self.dialogs.push(Dialog::Progress(ProgressDialog {
            title,
            status: status.to_owned(),
            progress: None,
            started: Instant::now(),
            answers: None,
            tool: None,
            outlives_dialog: false,
            _job: job,
        }));
    }

    /// It need not be on top: a server's question may lie above it.
    pub(super) fn progress_dialog(&mut self) -> Option<&mut ProgressDialog> {
        self.dialogs.iter_mut().find_map(|dialog| match dialog {
            Dialog::Progress(dialog) => Some(dialog),
            _ => None,
        })
    }

    /// Closes the progress dialog, and any question above it.
    pub(super) fn close_progress_dialog(&mut self) -> Option<ProgressDialog> {
        let is_progress = |dialog: &Dialog| matches!(dialog, Dialog::Progress(_));
        let index = self.dialogs.iter().position(is_progress)?;
        self.dialogs.truncate(index + 1);

        match self.dialogs.pop() {
            Some(Dialog::Progress(dialog)) => Some(dialog),
            _ => None,
        }
    }

    pub(super) fn on_job_status(&mut self, status: String) {
        if let Some(dialog) = self.progress_dialog() {
            dialog.status = status;
        }
    }

    /// Closes the dialog that waited. An error takes its place, under the same title.
    pub(super) fn on_finished(&mut self, outcome: OpResult<String>) {
        let title = match self.dialogs.pop() {
            Some(Dialog::Progress(dialog)) => dialog.title,
            Some(Dialog::SignIn(dialog)) => format!("Sign in to {}", dialog.server.id),
            _ => String::new(),
        };

        match outcome {
            Ok(message) => self.say(message),
            Err(error) => {
                let message = text::sentence(&format!("{error:#}"));
                self.open_reader(Reader::of_error(title, message));
            }
        }
    }
}
