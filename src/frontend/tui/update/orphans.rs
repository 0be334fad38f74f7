//! Ending the processes that were left behind, after a question that names them.

use std::collections::BTreeSet;

use super::ActionResult;
use crate::base::process::table::ProcessId;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::ConfirmedAction;
use crate::model::agent::count_copies;
use crate::model::install::{PreviewLine, PreviewMark};
use crate::ops::processes;

impl App {
    pub(super) fn ask_to_end_orphans(&mut self) -> ActionResult {
        let orphans = self.snapshot.orphans(self.servers());
        if orphans.is_empty() {
            return Err("Nothing was found left behind here.".to_owned());
        }

        let to_line = |text| PreviewLine::new(PreviewMark::Removed, "process", text);
        self.confirm(
            "Left behind by a program that is gone".to_owned(),
            orphans.values().map(to_line).collect(),
            format!("End {}, with descendants?", count_copies(orphans.len())),
            ConfirmedAction::EndOrphans(orphans.into_keys().collect()),
        );
        Ok(())
    }

    pub(super) fn end_orphans(&self, shown: BTreeSet<ProcessId>) {
        let backend = self.backend.clone();
        self.change(async move {
            let report = processes::end_orphans(&backend, shown).await?;
            Ok(JobEvent::Say(report.to_string()))
        });
    }
}
