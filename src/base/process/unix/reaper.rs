//! Keeps track of every live process group, so that each is killed however plugdeck ends.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::task::spawn_blocking;

use super::mark::Census;
use super::tree::{self, Lineage};
use crate::base::process::HeldLocks;
use crate::base::process::watchdog::{self, Registration};

/// macOS refuses more than 10,240 open files, whatever its hard limit says.
const WANTED_FILE_LIMIT: u64 = if cfg!(target_os = "macos") {
    10_240
} else {
    65_536
};

const FILES_EXPECTED: i32 = 4096;

/// Knows every live group, and keeps a watchdog process informed of them.
pub struct Reaper {
    /// plugdeck's own executable, which is also the watchdog's.
    executable: PathBuf,

    /// The limit on open files that plugdeck started with. Children get it back, because some
    /// programs misbehave under a huge limit.
    original_file_limit: OnceLock<Rlimit>,

    state: Mutex<ReaperState>,

    /// Locked while the next one is taken.
    last_census: tokio::sync::Mutex<Option<DatedCensus>>,
}

struct DatedCensus {
    begun_at: Instant,
    census: Arc<Census>,
}

#[derive(Default)]
struct ReaperState {
    /// Started with the first group.
    watchdog: Option<WatchdogProcess>,

    /// What the watchdog keeps open; see [`Reaper::hold_until_reaped`].
    locks: Option<HeldLocks>,

    /// Each live group, by its ticket.
    lineages: HashMap<u32, Lineage>,

    last_ticket: u32,
}

impl Reaper {
    pub fn new(executable: PathBuf) -> Self {
        Self {
            executable,
            original_file_limit: OnceLock::new(),
            state: Mutex::default(),
            last_census: tokio::sync::Mutex::default(),
        }
    }

    /// Has the watchdog keep `locks` open, so that the next plugdeck to take them starts only
    /// once this process's servers are gone.
    pub fn hold_until_reaped(&self, locks: Option<HeldLocks>) {
        let mut state = self.state();
        state.locks = locks;

        // A watchdog gets the locks only when it starts, so the old one makes way for a new one.
        let Some(old) = state.watchdog.take() else {
            return;
        };
        if !state.lineages.is_empty() && self.start_watchdog(&mut state).is_err() {
            state.watchdog = Some(old);
            return;
        }

        for (ticket, lineage) in &state.lineages {
            let unmarked = Lineage {
                mark: None,
                ..*lineage
            };
            let _ = old.send(&Registration::started(*ticket, unmarked));
            let _ = old.send(&Registration::ended(*ticket));
        }
        old.stop();
    }

    /// A command that runs this very plugdeck.
    pub fn own_command(&self) -> Command {
        let program = if cfg!(target_os = "linux") {
            // An upgrade may have replaced the file since this process started.
            Path::new("/proc/self/exe")
        } else {
            &self.executable
        };

        let mut command = Command::new(program);
        command.arg0("plugdeck").current_dir("/");
        command
    }

    /// The limit on open files that servers get, if it has been raised for this process.
    pub fn original_file_limit(&self) -> Option<u64> {
        self.original_file_limit.get()?.current
    }

    /// For a process that was started with a limit which another plugdeck had raised.
    pub fn set_original_file_limit(&self, limit: u64) {
        let _ = self.original_file_limit.set(Rlimit {
            current: Some(limit),
            ..getrlimit(Resource::Nofile)
        });
    }

    /// Kills every group at once. The panic hook calls this, so it must neither block nor log.
    pub fn kill_all(&self) {
        // A panicking thread may hold the lock itself. The watchdog covers that case.
        let Ok(state) = self.state.try_lock() else {
            return;
        };

        for lineage in state.lineages.values() {
            tree::signal_groups(&lineage.groups(), Signal::KILL);
        }
    }

    /// Stops the watchdog, and with it whatever is still registered.
    pub fn finish(&self) {
        let mut state = self.state();
        state.stop_watchdog();
        state.locks = None;
    }

    /// Raises plugdeck's limit on open files, once, and returns the original limit.
    ///
    /// A server costs four file descriptors, and 256 is a common limit.
    pub fn raise_file_limit(&self) -> Rlimit {
        *self.original_file_limit.get_or_init(|| {
            let original = getrlimit(Resource::Nofile);
            let _ = setrlimit(Resource::Nofile, raised(original));
            original
        })
    }

    /// A number for a group that is about to be spawned.
    pub(super) fn next_ticket(&self) -> u32 {
        let mut state = self.state();
        state.last_ticket = state.last_ticket.wrapping_add(1);
        state.last_ticket
    }

    /// The pipe to the watchdog, which is started if it is not running.
    pub(super) fn ensure_watchdog(&self) -> io::Result<Arc<PipeWriter>> {
        let mut state = self.state();
        if let Some(watchdog) = &mut state.watchdog
            && watchdog.is_running()
        {
            return Ok(Arc::clone(&watchdog.pipe));
        }

        if state.watchdog.is_some() {
            tracing::warn!("the watchdog has died; replacing it");
        }
        self.start_watchdog(&mut state)
    }

    fn start_watchdog(&self, state: &mut ReaperState) -> io::Result<Arc<PipeWriter>> {
        let watchdog = WatchdogProcess::spawn(self.own_command(), state.locks.as_ref())?;
        tracing::info!(pid = watchdog.child.id(), "started the watchdog");

        // If it replaces another, it has to learn of the groups that already exist.
        for (ticket, lineage) in &state.lineages {
            watchdog.send(&Registration::started(*ticket, *lineage))?;
        }

        let pipe = Arc::clone(&watchdog.pipe);
        state.watchdog = Some(watchdog);
        Ok(pipe)
    }

    /// Records a spawned group. Its leader has already told the watchdog.
    pub(super) fn register(&self, ticket: u32, lineage: Lineage) {
        self.state().lineages.insert(ticket, lineage);
    }

    /// Forgets a group's mark, and tells the watchdog to do the same. Returns the group's leader.
    pub(super) fn forget_mark(&self, ticket: u32) -> Option<Pid> {
        let state = &mut *self.state();
        let lineage = state.lineages.get_mut(&ticket)?;
        lineage.mark = None;

        if let Some(watchdog) = &state.watchdog {
            // A dead watchdog is replaced at the next spawn.
            let _ = watchdog.send(&Registration::started(ticket, *lineage));
        }
        Some(lineage.leader)
    }

    /// Forgets a group, and tells the watchdog to do the same.
    pub(super) fn unregister(&self, ticket: u32) {
        let mut state = self.state();
        state.lineages.remove(&ticket);

        if let Some(watchdog) = &state.watchdog {
            // A dead watchdog is replaced at the next spawn.
            let _ = watchdog.send(&Registration::ended(ticket));
        }
    }

    /// A census that was begun after this call. Servers that stop together share one.
    pub(super) async fn census(&self) -> Arc<Census> {
        let asked_at = Instant::now();

        let mut last = self.last_census.lock().await;
        if let Some(last) = &*last
            && last.begun_at > asked_at
        {
            return Arc::clone(&last.census);
        }

        // It fails only when the runtime shuts down, and the watchdog then takes its own.
        let begun_at = Instant::now();
        let census = Arc::new(spawn_blocking(Census::take).await.unwrap_or_default());
        *last = Some(DatedCensus {
            begun_at,
            census: Arc::clone(&census),
        });
        census
    }

    fn state(&self) -> MutexGuard<'_, ReaperState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ReaperState {
    fn stop_watchdog(&mut self) {
        if let Some(watchdog) = self.watchdog.take() {
            watchdog.stop();
        }
    }
}

/// Grows the table of open files to what hundreds of servers need. Call it before any thread starts.
///
/// Once there are threads, Linux stalls for milliseconds each time that it doubles the table.
pub fn make_room_for_files() {
    let original = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, raised(original));

    let _ = fcntl_dupfd_cloexec(io::stderr(), FILES_EXPECTED - 1);
    let _ = setrlimit(Resource::Nofile, original);
}

/// `limit` with its soft limit raised as far as is wanted and allowed. `None` means unlimited.
fn raised(limit: Rlimit) -> Rlimit {
    let hard_limit = limit.maximum.unwrap_or(u64::MAX);
    let wanted = WANTED_FILE_LIMIT.min(hard_limit);

    Rlimit {
        current: limit.current.map(|soft_limit| soft_limit.max(wanted)),
        maximum: limit.maximum,
    }
}

fn file_or_null(file: Option<&File>) -> io::Result<Stdio> {
    match file {
        Some(file) => Ok(file.try_clone()?.into()),
        None => Ok(Stdio::null()),
    }
}

/// plugdeck's handle on a process that runs [`watchdog::run`].
struct WatchdogProcess {
    child: Child,

    /// Its standard input, shared with each spawn in progress.
    pipe: Arc<PipeWriter>,
}

impl WatchdogProcess {
    fn spawn(mut plugdeck: Command, locks: Option<&HeldLocks>) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;

        // The watchdog writes nothing. Its outputs only keep the lock files open.
        let stdout = file_or_null(locks.map(|locks| &locks.first))?;
        let stderr = file_or_null(locks.and_then(|locks| locks.second.as_ref()))?;

        let child = plugdeck
            .arg(watchdog::ARGUMENT)
            .env_clear()
            .stdin(reader)
            .stdout(stdout)
            .stderr(stderr)
            .process_group(0)
            .spawn()?;

        Ok(Self {
            child,
            pipe: Arc::new(writer),
        })
    }

    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    fn send(&self, registration: &Registration) -> io::Result<()> {
        self.pipe.as_ref().write_all(&registration.to_bytes())
    }

    /// Closes the pipe, and waits for the watchdog to clean up and exit.
    fn stop(mut self) {
        // While a spawn in progress keeps the pipe open, the watchdog would not exit.
        let Some(pipe) = Arc::into_inner(self.pipe) else {
            return;
        };

        drop(pipe);
        let _ = self.child.wait();
    }
}
