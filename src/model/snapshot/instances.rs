//! Looks up how a server starts, its instances, and what is remembered of it.

use super::Snapshot;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::model::instance::InstanceInfo;
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::review::ToolChanges;
use crate::model::server::{ServerId, Start};
use crate::model::status::{DesiredState, ServerInfo, Status};
use crate::model::workspace::SETTINGS_FILE;

impl Snapshot {
    pub fn start_of(&self, row: &ServerRow) -> Start {
        row.tuning.start.unwrap_or(self.live.default_start)
    }

    /// Whether its tools are those of its last run.
    pub fn is_remembered(&self, row: &ServerRow) -> bool {
        row.eligibility == Eligibility::Runnable && self.catalog.remembered.contains_key(&row.id)
    }

    /// What the server says of itself, or said at its last run if its tools are remembered.
    pub fn known_info(&self, id: &ServerId) -> Option<&ServerInfo> {
        let live = self.live.statuses.get(id).and_then(Status::server_info);
        live.or_else(|| Some(self.catalog.remembered.get(id)?))
    }

    pub fn instances(&self, row: &ServerRow) -> &[InstanceInfo] {
        if row.eligibility != Eligibility::Runnable {
            return &[];
        }
        self.live.instances.get(&row.id).map_or(&[], Vec::as_slice)
    }

    /// Whether its tools are only shown, and no agent gets them until it is connected.
    pub fn is_dormant(&self, row: &ServerRow) -> bool {
        if !self.is_remembered(row) {
            return false;
        }

        let desired = self.live.desired_states.get(&row.id);
        desired == Some(&DesiredState::Disconnected) || self.start_of(row) != Start::OnUse
    }

    /// Those of the files, and those of the running servers.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut diagnostics = self.outline.diagnostics.clone();
        let rows = self.outline.servers.iter();
        diagnostics.extend(rows.clone().filter_map(|row| self.lacking_variables(row)));
        diagnostics.extend(rows.filter_map(|row| self.change_warning(row)));
        diagnostics
    }

    /// How the row's tools differ from those that were last accepted, if they do.
    pub fn tool_changes(&self, row: &ServerRow) -> Option<&ToolChanges> {
        let changes = self.catalog.changes.get(&row.id);
        changes.filter(|_| row.eligibility == Eligibility::Runnable)
    }

    pub fn change_warning(&self, row: &ServerRow) -> Option<Diagnostic> {
        let id = &row.id;
        let summary = self.tool_changes(row)?.summary();

        let warning = Diagnostic::warning(
            Code::ToolsChanged,
            &row.file,
            format!("the server `{id}` no longer has the tools that were accepted: {summary}"),
            format!("`plugdeck review {id}` shows the difference"),
        );
        Some(Diagnostic {
            plugin: row.origin.plugin().map(str::to_owned),
            server: Some(row.key.clone()),
            ..warning
        })
    }

    pub(super) fn has_troubled_instance(&self, row: &ServerRow) -> bool {
        let mut instances = self.instances(row).iter();
        self.lacking_variables(row).is_some()
            || instances.any(|instance| instance.status.last_failure().is_some())
    }

    /// A warning for a server that runs without some variable of its `passEnv`.
    pub fn lacking_variables(&self, row: &ServerRow) -> Option<Diagnostic> {
        let id = &row.id;
        let names = self.live.lacking.get(id)?.join(", ");
        self.status(row)?;

        let warning = Diagnostic::warning(
            Code::VariableNotPassed,
            &self.outline.workspace.root.join(SETTINGS_FILE),
            format!("the server `{id}` was started without {names}, which its `passEnv` names"),
            format!(
                "set it where your agent starts, or run `plugdeck restart {id}` where it is set"
            ),
        );
        Some(Diagnostic {
            plugin: row.origin.plugin().map(str::to_owned),
            server: Some(row.key.clone()),
            ..warning
        })
    }
}
