//! Servers' processes: what they cost, those that agents themselves run, and those left behind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Backend, OpResult, blocking};
use crate::base::process::table::{ProcessId, ProcessTable};
use crate::model::agent::{AgentName, Mebibytes, OrphanReport};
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

/// The resident memory of each of these servers, with all that it has started.
pub async fn memory_of(pids: Vec<u32>) -> OpResult<BTreeMap<u32, Mebibytes>> {
    blocking(move || {
        let processes = ProcessTable::open()?.read();

        // A server leads a session of its own.
        let memory_of = |pid: u32| {
            let members = processes
                .iter()
                .filter(|it| it.id.pid == pid || it.session == Some(pid));
            let bytes: u64 = members.map(|process| process.memory).sum();
            (bytes > 0).then(|| (pid, Mebibytes::rounded(bytes)))
        };
        Ok(pids.into_iter().filter_map(memory_of).collect())
    })
    .await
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
