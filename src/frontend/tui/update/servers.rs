//! Switching plugins, servers and tools, and connecting servers.

use super::ActionResult;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::model::catalog::{CatalogTool, LeftOut};
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::server::{ServerId, ServerOrigin};
use crate::model::snapshot::{DisplayStatus, Snapshot};
use crate::model::switch::{Position, Switch};
use crate::ops::connections::ConnectionChange;
use crate::ops::{Backend, settings, switches};

impl App {
    pub(super) fn toggle(&mut self) -> ActionResult {
        let switch = match self.switch() {
            Switch::Absent { reason } => return Err(reason),
            switch => switch,
        };

        let backend = self.backend.clone();
        self.change(async move {
            for outcome in switches::set(&backend, vec![switch], Position::Flipped).await? {
                outcome?;
            }
            Ok(JobEvent::Done)
        });
        Ok(())
    }

    pub(super) fn toggle_tool(&mut self, tool: CatalogTool) {
        let done = match tool.left_out {
            Some(LeftOut::Blocked) | None => JobEvent::Done,
            Some(why) => JobEvent::Say(format!("Blocked. It was left out already: {why}.")),
        };

        let backend = self.backend.clone();
        self.change(async move {
            settings::toggle_tool(&backend, tool).await?;
            Ok(done)
        });
    }

    pub(super) fn change_connections(&mut self, change: ConnectionChange) -> ActionResult {
        let rows = self.servers();
        let first = rows.first().ok_or("It declares no server.")?;

        let ids: Vec<ServerId> = rows
            .iter()
            .filter(|row| applies_to(change, row, &self.snapshot))
            .map(|row| row.id.clone())
            .collect();
        if ids.is_empty() {
            return Err(why_not(change, first, &self.snapshot));
        }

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

    /// The backend whose operations know the server.
    pub(super) fn backend_of(&self, server: &ServerRow) -> Backend {
        match server.origin.agent() {
            Some(_) => self.backend.for_agents(None),
            None => self.backend.clone(),
        }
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
        Eligibility::Disabled if row.origin == ServerOrigin::Workspace => {
            "It is disabled; space enables it.".to_owned()
        }
        Eligibility::MissingVariables(_) => "It needs a variable first; a gives it.".to_owned(),
        Eligibility::Runnable if change == ConnectionChange::Connect => {
            format!(
                "It is already {}; r restarts it.",
                snapshot.display_status(row)
            )
        }
        Eligibility::Runnable => "It is not connected; c connects it.".to_owned(),
        _ => format!(
            "It cannot run. {}",
            snapshot.summary(row).unwrap_or_default()
        ),
    }
}
