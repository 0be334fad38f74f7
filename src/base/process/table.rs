//! Reads the system's table of processes, and signals processes that are no children of plugdeck.
//!
//! All of it blocks.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

/// A young process may yet replace its command line, as a wrapper does, and npm twice.
const SETTLING_SECONDS: u64 = 30;

/// One process, and no later one that gets its number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessId {
    pub pid: u32,

    /// In seconds after boot, which a change of the clock does not move.
    pub started: u64,
}

/// Its command line may hold a secret, so it has no `Debug`.
#[derive(Clone)]
pub struct ProcessRow {
    pub id: ProcessId,
    pub parent: Option<u32>,
    pub session: Option<u32>,

    /// Whether it runs as this user. The command line and folder of any other are not read.
    pub is_own: bool,

    pub words: Vec<String>,
    pub folder: Option<PathBuf>,

    /// Where the link leads that it was started by, if that is one in `node_modules/.bin`.
    pub package_file: Option<PathBuf>,

    /// Resident, in bytes.
    pub memory: u64,
}

impl ProcessRow {
    /// As a service does, and the shell of a terminal.
    pub fn leads_session(&self) -> bool {
        self.session == Some(self.id.pid)
    }
}

/// Where a process stands among the others.
#[cfg(unix)]
pub struct Kinship {
    pub pid: u32,
    pub parent: Option<u32>,
    pub session: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Terminate,
    Kill,
}

pub struct ProcessTable {
    system: System,
    boot_time: u64,

    /// Those whose command line is not read again.
    settled: HashSet<ProcessId>,
}

impl ProcessTable {
    pub fn open() -> anyhow::Result<Self> {
        const FAILURE: &str = "cannot read the table of processes";

        Ok(Self {
            system: System::new().context(FAILURE)?,
            boot_time: System::boot_time().context(FAILURE)?,
            settled: HashSet::new(),
        })
    }

    /// Every process that runs now.
    pub fn read(&mut self) -> Vec<ProcessRow> {
        let basics = bare().with_user(UpdateKind::OnlyIfNotSet).with_memory();
        self.refresh(ProcessesToUpdate::All, basics);
        self.read_command_lines();

        self.living().map(|process| self.row(process)).collect()
    }

    #[cfg(unix)]
    pub fn kinships(&mut self) -> Vec<Kinship> {
        self.refresh(ProcessesToUpdate::All, bare());

        let kinship = |process: &Process| Kinship {
            pid: process.pid().as_u32(),
            parent: process.parent().map(Pid::as_u32),
            session: process.session_id().map(Pid::as_u32),
        };
        self.living().map(kinship).collect()
    }

    pub fn is_running(&mut self, id: ProcessId) -> bool {
        self.find_now(id).is_some()
    }

    /// Does nothing if the process has gone, even if another has its number.
    pub fn signal(&mut self, id: ProcessId, ending: Ending) {
        let Some(process) = self.find_now(id) else {
            return;
        };

        tracing::info!(pid = id.pid, ?ending, "signalling a process");
        match ending {
            Ending::Terminate => {
                process.kill_with(Signal::Term);

                // A stopped process acts on nothing but KILL until it continues.
                process.kill_with(Signal::Continue);
            }
            Ending::Kill => {
                process.kill();
            }
        }
    }

    fn find_now(&mut self, id: ProcessId) -> Option<&Process> {
        let pid = Pid::from_u32(id.pid);
        self.refresh(ProcessesToUpdate::Some(&[pid]), bare());

        let process = self.system.process(pid)?;
        (is_living(process) && self.id(process) == id).then_some(process)
    }

    fn read_command_lines(&mut self) {
        let mut unread = Vec::new();
        let mut settled = HashSet::new();
        for process in self.living().filter(|process| self.is_own(process)) {
            let id = self.id(process);
            if !self.settled.contains(&id) {
                unread.push(process.pid());
            }
            if process.run_time() >= SETTLING_SECONDS {
                settled.insert(id);
            }
        }
        self.settled = settled;

        let details = bare()
            .with_cmd(UpdateKind::Always)
            .with_cwd(UpdateKind::Always);
        self.refresh(ProcessesToUpdate::Some(&unread), details);
    }

    fn refresh(&mut self, which: ProcessesToUpdate<'_>, what: ProcessRefreshKind) {
        let removes_dead = true;
        self.system
            .refresh_processes_specifics(which, removes_dead, what);
    }

    fn living(&self) -> impl Iterator<Item = &Process> {
        let processes = self.system.processes().values();
        processes.filter(|process| is_living(process))
    }

    fn id(&self, process: &Process) -> ProcessId {
        ProcessId {
            pid: process.pid().as_u32(),
            started: process.start_time().saturating_sub(self.boot_time),
        }
    }

    fn is_own(&self, process: &Process) -> bool {
        let this = self.system.process(Pid::from_u32(std::process::id()));
        let user = this.and_then(Process::user_id);
        user.is_some() && process.user_id() == user
    }

    fn row(&self, process: &Process) -> ProcessRow {
        let words = process.cmd().iter();
        let words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));

        let script = words.get(1);
        let link = script.filter(|script| script.contains("/node_modules/.bin/"));

        ProcessRow {
            id: self.id(process),
            parent: process.parent().map(Pid::as_u32),
            session: process.session_id().map(Pid::as_u32),
            is_own: self.is_own(process),
            folder: process.cwd().map(PathBuf::from),
            package_file: link.and_then(|link| fs::read_link(link).ok()),
            memory: process.memory(),
            words,
        }
    }
}

/// Even "nothing" lists each process's threads.
fn bare() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn is_living(process: &Process) -> bool {
    let has_ended = matches!(
        process.status(),
        ProcessStatus::Zombie | ProcessStatus::Dead
    );
    !has_ended && process.thread_kind().is_none()
}
