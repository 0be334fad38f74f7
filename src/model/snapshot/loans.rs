//! Looks up the servers that agents have lent to the supervisor.

use super::Snapshot;
use crate::model::loan::LentServer;
use crate::model::outline::ServerRow;
use crate::model::server::ServerId;
use crate::model::status::Status;

impl Snapshot {
    /// The processes that run for an agent's adopted server: one for each folder it is used in.
    pub fn shared_processes(&self, row: &ServerRow) -> Vec<&LentServer> {
        let Some(prefix) = row
            .agent_item
            .as_ref()
            .and_then(|item| item.adoption.as_ref())
        else {
            return Vec::new();
        };

        let lender = ServerId::new(&prefix.id);
        let servers = self.live.lent.values();
        servers
            .filter(|server| server.lenders.contains(&lender))
            .collect()
    }

    /// The status that an adopted server's row has from those, a failure before any other.
    ///
    /// `None` while a copy is being tried, or the row may not run.
    pub fn shared_status(&self, row: &ServerRow) -> Option<&Status> {
        if self.status(row) != Some(&Status::Declared) {
            return None;
        }

        let statuses = self
            .shared_processes(row)
            .into_iter()
            .map(|server| &server.status);
        statuses.min_by_key(|status| status.last_failure().is_none())
    }
}
