//! Looks for the agents' own copies of their servers among the system's processes, and ends orphans.
//!
//! All of it blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{iter, thread};

use super::launch::UserValues;
use crate::base::host::Host;
use crate::base::process::table::{Ending, ProcessId, ProcessRow, ProcessTable};
use crate::base::process::ties::Ties;
use crate::model::agent::{OrphanReport, ProcessesByServer};
use crate::model::credentials::Secrets;
use crate::model::server::{LocalSpec, ServerId, ServerSpec, WorkingFolder};
use crate::plan::Target;
use crate::plan::copies::{self, Family, ServerCommand, StartingProgram};

const TERMINATE_TIMEOUT: Duration = Duration::from_secs(2);
const KILL_TIMEOUT: Duration = Duration::from_secs(1);
const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Survey {
    commands: Vec<ServerCommand>,
    table: ProcessTable,
}

impl Survey {
    pub fn new(targets: &BTreeMap<ServerId, Arc<Target>>, host: &Host) -> anyhow::Result<Self> {
        let commands = targets
            .iter()
            .filter_map(|(id, target)| command(id, target, host));

        Ok(Self {
            commands: commands.collect(),
            table: ProcessTable::open()?,
        })
    }

    pub fn take(&mut self) -> ProcessesByServer {
        let started = Instant::now();
        let rows = self.table.read();
        let copies = Family::new(&rows).copies(&self.commands, Ties::of);

        tracing::debug!(
            processes = rows.len(),
            copies = copies.len(),
            took = ?started.elapsed(),
            "read the table of processes"
        );
        copies::by_server(&copies)
    }

    /// Ends those of the processes that are orphans still, with their descendants.
    pub fn end_orphans(&mut self, shown: &BTreeSet<ProcessId>) -> OrphanReport {
        let rows = self.table.read();
        let copies = Family::new(&rows).copies(&self.commands, Ties::of);
        let orphans: BTreeSet<ProcessId> = copies
            .iter()
            .filter(|copy| copy.starter == StartingProgram::Gone && shown.contains(&copy.id))
            .map(|copy| copy.id)
            .collect();

        let doomed = with_descendants(&orphans, &rows);
        let mut left = self.end_within(TERMINATE_TIMEOUT, doomed, Ending::Terminate);
        if !left.is_empty() {
            // They may have started others meanwhile.
            let doomed = with_descendants(&left, &self.table.read());
            left = self.end_within(KILL_TIMEOUT, doomed, Ending::Kill);
        }

        OrphanReport {
            ended: orphans.difference(&left).count(),
            passed_over: shown.len() - orphans.len(),
            survivors: left.iter().map(|id| id.pid).collect(),
        }
    }

    /// Returns those that still run.
    fn end_within(
        &mut self,
        limit: Duration,
        mut processes: BTreeSet<ProcessId>,
        ending: Ending,
    ) -> BTreeSet<ProcessId> {
        for id in &processes {
            self.table.signal(*id, ending);
        }

        // Only a parent can wait for a process.
        let deadline = Instant::now() + limit;
        while !processes.is_empty() && Instant::now() < deadline {
            thread::sleep(EXIT_POLL_INTERVAL);
            processes.retain(|id| self.table.is_running(*id));
        }
        processes
    }
}

fn with_descendants(tops: &BTreeSet<ProcessId>, rows: &[ProcessRow]) -> BTreeSet<ProcessId> {
    let family = Family::new(rows);
    rows.iter()
        .filter(|row| tops.contains(&row.id))
        .flat_map(|top| family.tree(top))
        .map(|row| row.id)
        .collect()
}

/// `None` for a remote server, and for one whose command cannot be filled here.
fn command(id: &ServerId, target: &Target, host: &Host) -> Option<ServerCommand> {
    let launch = &target.launch;
    let ServerSpec::Local(spec) = &launch.spec else {
        return None;
    };

    // An agent knows nothing of plugdeck's secrets.
    let secrets = Secrets::default();
    let values = UserValues::new(launch, &secrets, host);

    let templates = iter::once(&spec.command).chain(&spec.args);
    let words: Option<Vec<String>> = templates.map(|word| values.fill(word).ok()).collect();
    let mut command = ServerCommand::new(id.clone(), launch.owner.origin.agent()?, words?);

    if command.has_relative_script() {
        let folder = working_folder(spec, &values)?;
        command.folder = Some(dunce::canonicalize(&folder).unwrap_or(folder));
    }
    Some(command)
}

fn working_folder(spec: &LocalSpec, values: &UserValues<'_>) -> Option<PathBuf> {
    match &spec.cwd {
        WorkingFolder::Fixed(folder) => Some(folder.clone()),
        WorkingFolder::Project => values.project.map(PathBuf::from),
        WorkingFolder::Filled { base, path } => Some(base.join(values.fill(path).ok()?)),
    }
}
