//! The processes that agents themselves run for their servers, and ending those left behind.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Backend, OpResult};
use crate::base::process::table::ProcessId;
use crate::model::agent::{AgentName, OrphanReport};
use crate::model::snapshot::Snapshot;
use crate::runtime::survey::Survey;

/// The servers of one agent or of all, with the processes that run for them now.
pub async fn list(backend: &Backend, only: Option<AgentName>) -> OpResult<Snapshot> {
    let backend = backend.for_agents(only);

    let listing = backend.blocking(|backend| {
        let plan = backend.plan();
        let processes = Survey::new(&plan.targets, backend.host())?.take();

        let mut snapshot = Snapshot::at_rest(plan.outline);
        snapshot.live.processes = Arc::new(processes);
        Ok(snapshot)
    });
    listing.await
}

/// Ends the orphans that the user was shown: each only if it is that very process, and one still.
pub async fn end_orphans(backend: &Backend, shown: BTreeSet<ProcessId>) -> OpResult<OrphanReport> {
    let backend = backend.for_agents(None);

    let ending = backend.blocking(move |backend| {
        let mut survey = Survey::new(&backend.plan().targets, backend.host())?;
        Ok(survey.end_orphans(&shown))
    });
    let report = ending.await?;

    backend.apply().await;
    Ok(report)
}
