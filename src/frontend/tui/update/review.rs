//! `C`: the diff of changed tools, and accepting them.

use super::ActionResult;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::ConfirmedAction;
use crate::model::install::{PreviewLine, PreviewMark};
use crate::ops::review::{self, ToolReview};

impl App {
    /// Of the selected row's servers if they have changes, and else of all.
    pub(super) fn review_tools(&mut self) -> ActionResult {
        let changes = &self.snapshot.catalog.changes;

        let mut servers = Vec::from_iter(self.servers().iter().map(|row| row.id.clone()));
        servers.retain(|id| changes.contains_key(id));
        if servers.is_empty() {
            servers.extend(changes.keys().cloned());
        }
        if servers.is_empty() {
            return Err("No tool has changed since it was accepted.".to_owned());
        }

        let (backend, snapshot) = (self.backend.clone(), self.snapshot.clone());
        self.jobs.detach(async move {
            let reviews = review::prepare(&backend, snapshot, servers).await;
            reviews.map_or_else(JobEvent::Failed, JobEvent::Reviewed)
        });
        Ok(())
    }

    pub(super) fn on_reviewed(&mut self, reviews: Vec<ToolReview>) {
        let mut preview = Vec::new();
        for review in &reviews {
            let heading = format!("{}: {}", review.server, review.changes.summary());
            preview.push(PreviewLine::new(PreviewMark::Plain, "Server", heading));
            preview.extend(review.diff.iter().cloned());
        }

        self.confirm_unless_busy(
            "Changed tools".to_owned(),
            preview,
            "Accept them as they are now?".to_owned(),
            ConfirmedAction::AcceptTools(reviews),
        );
    }

    pub(super) fn accept_tools(&self, reviews: Vec<ToolReview>) {
        let backend = self.backend.clone();
        self.change(async move {
            let servers = text::count(reviews.len(), "server");
            review::accept(&backend, reviews).await?;
            Ok(JobEvent::Say(format!("Accepted the tools of {servers}.")))
        });
    }
}
