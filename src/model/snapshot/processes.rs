//! Looks up the processes that agents run for the rows' servers.

use std::collections::BTreeMap;

use super::Snapshot;
use crate::base::process::table::ProcessId;
use crate::model::agent::ServerProcesses;
use crate::model::outline::ServerRow;

impl Snapshot {
    /// `None` when there are none, and for a server of the workspace.
    pub fn processes(&self, row: &ServerRow) -> Option<&ServerProcesses> {
        row.origin.agent()?;
        self.live.processes.get(&row.id)
    }

    pub fn has_orphans(&self, row: &ServerRow) -> bool {
        let processes = self.processes(row);
        processes.is_some_and(|processes| !processes.orphans.is_empty())
    }

    /// Each orphan of the rows once, with a line that names it.
    pub fn orphans<'a>(
        &self,
        rows: impl IntoIterator<Item = &'a ServerRow>,
    ) -> BTreeMap<ProcessId, String> {
        let mut orphans = BTreeMap::new();
        for row in rows {
            for orphan in self.processes(row).iter().flat_map(|found| &found.orphans) {
                let line = format!("{}: {orphan}", row.key);
                orphans.entry(orphan.id).or_insert(line);
            }
        }
        orphans
    }
}
