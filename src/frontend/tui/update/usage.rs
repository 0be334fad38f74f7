//! `w` and `b`: what tools cost against their calls, and blocking the unused ones.

use std::time::Instant;

use super::ActionResult;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::ConfirmedAction;
use crate::frontend::tui::model::usage::UsageView;
use crate::model::catalog::CatalogTool;
use crate::model::usage::{USUAL_DAYS, UsageReport};
use crate::ops::{tools, usage};

impl App {
    pub(super) fn open_usage(&mut self) {
        self.usage = Some(UsageView::new(self.snapshot.clone()));
        self.read_usage();
    }

    pub(super) fn refresh_usage_if_stale(&mut self) {
        let is_stale =
            |view: &UsageView| !view.is_from(&self.snapshot) || view.until_refresh().is_zero();
        if self.usage.as_ref().is_some_and(is_stale) {
            self.read_usage();
        }
    }

    fn read_usage(&mut self) {
        let Some(view) = &mut self.usage else {
            return;
        };
        view.snapshot = self.snapshot.clone();
        view.asked_at = Instant::now();

        let backend = self.backend.clone();
        view._job = Some(self.jobs.start(|_| async move {
            let report = usage::report(&backend, USUAL_DAYS).await;
            report.map_or_else(JobEvent::Failed, JobEvent::Usage)
        }));
    }

    pub(super) fn on_usage(&mut self, report: UsageReport) {
        if let Some(view) = &mut self.usage {
            view.show(report);
        }
    }

    pub(super) fn act_in_usage(&mut self, action: Action) -> ActionResult {
        let Some(view) = &mut self.usage else {
            return Ok(());
        };

        match action {
            Action::Move(motion) => view.cursor.go(motion, view.rows.len()),
            Action::Back | Action::Left | Action::Usage => self.usage = None,
            Action::BlockUnused => self.ask_to_block_unused()?,
            Action::Toggle
            | Action::ToggleInProject
            | Action::Enter
            | Action::Right
            | Action::Copy => {
                self.act_on_tool(action)?;
            }
            _ => return Err("That key is for the tree; esc goes back to it.".to_owned()),
        }
        Ok(())
    }

    /// Of the selected server, or of all.
    fn ask_to_block_unused(&mut self) -> ActionResult {
        let view = self.usage.as_ref().ok_or("w shows what is unused.")?;
        let report = view.report.as_ref().ok_or("The calls are being counted.")?;

        let only = view.selected().server.map(|server| &server.id);
        let unused = usage::unused(report, only).ok_or("No tool here is unused.")?;
        let title = format!("No call in {} days", report.days);

        let action = ConfirmedAction::BlockTools(unused.tools);
        self.confirm(title, unused.preview, unused.question, action);
        Ok(())
    }

    pub(super) fn block_tools(&self, blocked: Vec<CatalogTool>) {
        let backend = self.backend.clone();
        self.change(async move {
            let count = text::count(blocked.len(), "tool");
            tools::block(&backend, blocked).await?;
            Ok(JobEvent::Say(format!(
                "Blocked {count}. space on one allows it again."
            )))
        });
    }
}
