//! `z` and `Z`: taking back a change to an agent's files, and listing those that can be.

use crate::base::host::Host;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::model::history::{PastChange, Undone};
use crate::ops::agents::history;

pub const UNDO_HINT: &str = "z takes it back.";

const NOTHING_TO_UNDO: &str = "There is no change to an agent's files to take back.";

impl App {
    pub(super) fn undo(&self) {
        let backend = self.backend.clone();
        self.change(async move {
            let message = match history::undo(&backend).await? {
                Some(undone) => describe_undone(&undone),
                None => NOTHING_TO_UNDO.to_owned(),
            };
            Ok(JobEvent::Say(message))
        });
    }

    pub(super) fn list_changes(&self) {
        let backend = self.backend.clone();
        self.jobs.detach(async move {
            match history::list(&backend).await {
                Ok(changes) if changes.is_empty() => JobEvent::Say(NOTHING_TO_UNDO.to_owned()),
                Ok(changes) => JobEvent::TextRead {
                    title: "What z takes back, newest first".to_owned(),
                    text: describe_changes(&changes, backend.host()),
                },
                Err(error) => JobEvent::Failed(error),
            }
        });
    }
}

fn describe_undone(undone: &Undone) -> String {
    let summary = &undone.change.summary;
    if undone.is_exact {
        format!("Took back: {summary}.")
    } else {
        format!("Took back: {summary}. What else has changed in the file since stays.")
    }
}

fn describe_changes(changes: &[PastChange], host: &Host) -> String {
    let mut lines = Vec::new();
    for change in changes {
        let time = text::date_and_time(change.at);
        lines.push(format!("{time}  {}", change.summary));

        for file in &change.files {
            lines.push(format!("  {}", host.abbreviate(file)));
        }
    }
    lines.join("\n")
}
