//! Process groups, and the [`Reaper`] that has them killed however plugdeck ends.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustix::process as os;
use rustix::process::{Pid, Resource, Rlimit, Signal};
use tokio::process::{Child, Command};

use super::watchdog::{self, Registration};

/// Knows every live group, and keeps a watchdog process told of them.
pub struct Reaper {
    executable: PathBuf,
    /// What plugdeck started with, and hands on: some programs misbehave under a huge limit.
    file_limit: OnceLock<Rlimit>,
    state: Mutex<ReaperState>,
}

#[derive(Default)]
struct ReaperState {
    watchdog: Option<(std::process::Child, Arc<PipeWriter>)>,
    held_for_watchdog: Option<File>,
    groups: HashMap<u32, Pid>,
    tickets: u32,
}

impl Reaper {
    pub fn new(executable: PathBuf) -> Self {
        Self {
            executable,
            file_limit: OnceLock::new(),
            state: Mutex::default(),
        }
    }

    /// Has the watchdog keep `lock` open, so that a successor starts only once this process's servers are gone.
    pub fn hold_until_reaped(&self, lock: File) {
        let mut state = self.state();
        state.held_for_watchdog = Some(lock);
        if state.groups.is_empty() {
            state.dismiss_watchdog();
        }
    }

    pub fn kill_all(&self) {
        // Also called from the panic hook, where this thread may hold the lock; the watchdog covers that case.
        if let Ok(state) = self.state.try_lock() {
            state.groups.values().for_each(|leader| {
                watchdog::signal(&watchdog::groups_under(*leader), Signal::KILL)
            });
        }
    }

    /// Ends the watchdog, and with it whatever is still registered.
    pub fn finish(&self) {
        let mut state = self.state();
        state.dismiss_watchdog();
        state.held_for_watchdog = None;
    }

    fn state(&self) -> MutexGuard<'_, ReaperState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A server costs four descriptors, and 256 is a common limit.
    fn raise_file_limit(&self) -> Rlimit {
        *self.file_limit.get_or_init(|| {
            let original = os::getrlimit(Resource::Nofile);
            // macOS refuses more than 10,240, whatever its hard limit says.
            let wanted = original
                .maximum
                .unwrap_or(u64::MAX)
                .min(if cfg!(target_os = "macos") {
                    10_240
                } else {
                    65_536
                });
            let _ = os::setrlimit(
                Resource::Nofile,
                Rlimit {
                    current: original.current.map(|now| now.max(wanted)),
                    ..original
                },
            );
            original
        })
    }

    fn issue_ticket(&self) -> io::Result<(u32, Arc<PipeWriter>)> {
        let mut state = self.state();
        state.tickets = state.tickets.wrapping_add(1);
        let ticket = state.tickets;
        if let Some((process, pipe)) = &mut state.watchdog
            && matches!(process.try_wait(), Ok(None))
        {
            return Ok((ticket, pipe.clone()));
        }
        let (reader, writer) = io::pipe()?;
        let held = state
            .held_for_watchdog
            .as_ref()
            .map(File::try_clone)
            .transpose()?;
        // The file may have been replaced by an upgrade since this process started.
        let own = if cfg!(target_os = "linux") {
            "/proc/self/exe".as_ref()
        } else {
            self.executable.as_path()
        };
        let process = std::process::Command::new(own)
            .arg0("plugdeck")
            .arg(watchdog::ARGUMENT)
            .env_clear()
            .current_dir("/")
            .stdin(reader)
            .stdout(held.map_or_else(Stdio::null, Stdio::from))
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        for (ticket, leader) in &state.groups {
            (&writer).write_all(
                &Registration {
                    ticket: *ticket,
                    leader: Some(*leader),
                }
                .to_bytes(),
            )?;
        }
        Ok((
            ticket,
            state.watchdog.insert((process, Arc::new(writer))).1.clone(),
        ))
    }

    fn release(&self, ticket: u32) {
        let mut state = self.state();
        state.groups.remove(&ticket);
        if let Some((_, pipe)) = &state.watchdog {
            // A dead watchdog is replaced at the next launch.
            let _ = pipe.as_ref().write_all(
                &Registration {
                    ticket,
                    leader: None,
                }
                .to_bytes(),
            );
        }
    }
}

impl ReaperState {
    fn dismiss_watchdog(&mut self) {
        if let Some((mut process, pipe)) = self.watchdog.take()
            && Arc::into_inner(pipe).is_some()
        {
            let _ = process.wait();
        }
    }
}

pub struct Group {
    reaper: Arc<Reaper>,
    ticket: u32,
    /// The leader's group, and those that its descendants made. An id is dropped once it is free for reuse.
    ids: Vec<Pid>,
}

impl Group {
    pub fn spawn(command: &mut Command, reaper: &Arc<Reaper>) -> io::Result<(Child, Self)> {
        let file_limit = reaper.raise_file_limit();
        let (ticket, watchdog) = reaper.issue_ticket()?;
        let mut group = Self {
            reaper: reaper.clone(),
            ticket,
            ids: Vec::new(),
        };
        let detach = move || {
            // A new session has no terminal, so `/dev/tty` cannot be opened.
            let leader = os::setsid()?;
            // The child registers itself, which leaves no moment in which plugdeck's death would orphan it.
            rustix::io::write(
                &watchdog,
                &Registration {
                    ticket,
                    leader: Some(leader),
                }
                .to_bytes(),
            )?;
            Ok(os::setrlimit(Resource::Nofile, file_limit)?)
        };
        // SAFETY: between fork and exec only async-signal-safe calls may run. These are three bare system calls,
        // with no allocation and no lock. The standard library has no safe way to start a session.
        #[expect(unsafe_code)]
        let child = unsafe { command.pre_exec(detach) }.spawn()?;
        group
            .ids
            .extend(child.id().and_then(|id| Pid::from_raw(id as i32)));
        reaper
            .state()
            .groups
            .extend(group.ids.first().map(|leader| (ticket, *leader)));
        Ok((child, group))
    }

    /// Finds descendants that left the group, while their parents still lead to them.
    pub fn note_strays(&mut self) {
        if let [leader] = self.ids[..] {
            self.ids = watchdog::groups_under(leader);
        }
    }

    pub fn terminate(&self) {
        watchdog::signal(&self.ids, Signal::TERM);
        // A stopped process acts on nothing but KILL until it continues.
        watchdog::signal(&self.ids, Signal::CONT);
    }

    pub fn kill(&self) {
        watchdog::signal(&self.ids, Signal::KILL);
    }

    pub fn is_empty(&mut self) -> bool {
        self.ids
            .retain(|id| os::test_kill_process_group(*id).is_ok());
        self.ids.is_empty()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        self.reaper.release(self.ticket);
    }
}

pub fn describe_exit(status: ExitStatus) -> String {
    let Some(number) = status.signal() else {
        return format!("exited with code {}", status.code().unwrap_or(-1));
    };
    let names = [
        (Signal::HUP, "SIGHUP"),
        (Signal::INT, "SIGINT"),
        (Signal::ILL, "SIGILL"),
        (Signal::ABORT, "SIGABRT"),
        (Signal::BUS, "SIGBUS"),
        (Signal::KILL, "SIGKILL"),
        (Signal::SEGV, "SIGSEGV"),
        (Signal::PIPE, "SIGPIPE"),
        (Signal::TERM, "SIGTERM"),
    ];
    match names.iter().find(|(signal, _)| signal.as_raw() == number) {
        Some((_, name)) => format!("was killed by signal {number} ({name})"),
        None => format!("was killed by signal {number}"),
    }
}

/// Whether the process is stopped by a signal, where the system tells.
pub fn is_suspended(pid: u32) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ")
        .is_some_and(|(_, fields)| fields.starts_with('T'))
}
