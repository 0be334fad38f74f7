//! Connecting and disconnecting servers.

use super::ActionResult;
use super::copies::needs_yes;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::tree::Row;
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::snapshot::{DisplayStatus, Snapshot};
use crate::ops::connections::ConnectionChange;

impl App {
    pub(super) fn change_connections(&mut self, change: ConnectionChange) -> ActionResult {
        let rows = self.servers();
        let first = rows.first().ok_or("It declares no server.")?;

        let rows: Vec<ServerRow> = rows
            .iter()
            .filter(|row| applies_to(change, row, &self.snapshot))
            .cloned()
            .collect();
        if rows.is_empty() {
            return Err(why_not(change, first, &self.snapshot));
        }

        let is_whole_agent = matches!(self.tree.selected(), Some(Row::Agent(_)));
        let starts = change != ConnectionChange::Disconnect;
        if starts && (is_whole_agent || rows.iter().any(needs_yes)) {
            self.ask_to_start(rows, change);
            return Ok(());
        }

        let ids = rows.into_iter().map(|row| row.id).collect();
        let engines = self.engines.clone();
        self.change(async move {
            engines.change_connections(ids, change).await?;
            Ok(JobEvent::Done)
        });
        Ok(())
    }

    pub(super) fn rescan(&self, done: JobEvent) {
        let engines = self.engines.clone();
        self.change(async move {
            engines.rescan().await?;
            Ok(done)
        });
    }

    /// The one server that a key is meant for.
    pub(super) fn require_server(&self) -> Result<&ServerRow, String> {
        match self.servers() {
            [only] => Ok(only),
            [] => Err("It declares no server.".to_owned()),
            _ => Err("Select one of its servers first.".to_owned()),
        }
    }
}

fn applies_to(change: ConnectionChange, row: &ServerRow, snapshot: &Snapshot) -> bool {
    if needs_yes(row) {
        return change != ConnectionChange::Disconnect;
    }
    if row.eligibility != Eligibility::Runnable {
        return false;
    }

    let status = snapshot.display_status(row);
    match change {
        ConnectionChange::Connect => {
            !matches!(status, DisplayStatus::Connected | DisplayStatus::Connecting)
        }
        ConnectionChange::Disconnect => status != DisplayStatus::Declared,
        ConnectionChange::Restart => true,
    }
}

fn why_not(change: ConnectionChange, row: &ServerRow, snapshot: &Snapshot) -> String {
    match &row.eligibility {
        Eligibility::PluginDisabled => "Its plugin is disabled; space enables it.".to_owned(),
        Eligibility::Disabled if row.origin.plugin().is_none() => {
            "It is disabled; space enables it.".to_owned()
        }
        Eligibility::MissingVariables(_) => "It needs a variable first; a gives it.".to_owned(),
        Eligibility::Runnable if change == ConnectionChange::Connect => {
            format!(
                "It is already {}; r restarts it.",
                snapshot.display_status(row)
            )
        }
        Eligibility::Runnable | Eligibility::Unapproved(_) => {
            "It is not connected; c connects it.".to_owned()
        }
        _ => format!(
            "It cannot run. {}",
            snapshot.summary(row).unwrap_or_default()
        ),
    }
}
