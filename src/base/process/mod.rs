//! Child processes that cannot outlive plugdeck or reach its terminal.
//!
//! Each child leads a group of its own (a session on Unix, a job on Windows), which is stopped as
//! a whole. On Linux, so are the descendants that have left it.

pub mod capture;
pub mod detach;
pub mod environment;
mod leader;
pub mod table;
pub mod ties;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub mod watchdog;
#[cfg(windows)]
mod windows;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::future::pending;
use std::io;
use std::num::NonZeroU64;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{sleep, timeout};

use self::leader::Leader;
#[cfg(unix)]
use unix::Group;
#[cfg(unix)]
pub use unix::{Reaper, describe_exit, is_suspended, make_room_for_files};
#[cfg(windows)]
use windows::Group;
#[cfg(windows)]
pub use windows::{Reaper, describe_exit, is_suspended};

// The three timeouts of a stop add up to a quit that takes under 3 seconds.
const END_OF_INPUT_TIMEOUT: Duration = Duration::from_millis(700);
const TERMINATE_TIMEOUT: Duration = Duration::from_millis(1200);
const KILL_TIMEOUT: Duration = Duration::from_millis(300);

const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// What becomes, on Linux, of descendants that have left the child's process group.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DetachedChildren {
    End,
    Keep,
}

/// What to spawn.
pub struct ProgramCall<'a> {
    /// Absolute.
    pub program: &'a Path,

    pub arguments: &'a [String],

    /// It gets no others.
    pub variables: &'a BTreeMap<OsString, OsString>,

    pub folder: &'a Path,

    /// On Unix, the child has this open too.
    #[cfg_attr(windows, expect(dead_code))]
    pub kept_file: Option<&'a File>,
}

impl ProgramCall<'_> {
    fn command(&self) -> Command {
        let mut command = Command::new(self.program);
        command
            .args(self.arguments)
            .env_clear()
            .envs(self.variables)
            .current_dir(self.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }
}

/// A child and all that it has started. Dropping it kills them.
pub struct ProcessTree {
    /// The child that plugdeck spawned. `None` for a tree that it has from another plugdeck.
    leader: Option<Leader>,

    /// The leader's process id.
    pub pid: u32,

    group: Group,
}

/// What another plugdeck needs to take a [`ProcessTree`] over.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Descent {
    pid: u32,
    mark: Option<NonZeroU64>,
}

/// Locked files that are to stay locked for as long as any child lives. The watchdog has room for
/// two: its standard output and its standard error.
pub struct HeldLocks {
    pub first: File,
    pub second: Option<File>,
}

/// The leader's standard streams.
pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Pipes {
    pub fn into_files(self) -> io::Result<[File; 3]> {
        #[cfg(unix)]
        let handles = [
            self.stdin.into_owned_fd()?,
            self.stdout.into_owned_fd()?,
            self.stderr.into_owned_fd()?,
        ];
        #[cfg(windows)]
        let handles = [
            self.stdin.into_owned_handle()?,
            self.stdout.into_owned_handle()?,
            self.stderr.into_owned_handle()?,
        ];

        Ok(handles.map(File::from))
    }

    pub fn from_files(files: [File; 3]) -> io::Result<Self> {
        #[cfg(unix)]
        let [stdin, stdout, stderr] = files.map(std::os::fd::OwnedFd::from);
        #[cfg(windows)]
        let [stdin, stdout, stderr] = files.map(std::os::windows::io::OwnedHandle::from);

        Ok(Self {
            stdin: ChildStdin::from_std(stdin.into())?,
            stdout: ChildStdout::from_std(stdout.into())?,
            stderr: ChildStderr::from_std(stderr.into())?,
        })
    }
}

impl ProcessTree {
    /// Spawns the program as the leader of a new group, with all three streams piped.
    pub fn spawn(
        call: &ProgramCall<'_>,
        detached: DetachedChildren,
        reaper: &Arc<Reaper>,
    ) -> io::Result<(Self, Pipes)> {
        let (leader, pipes, group) = Group::spawn(call, detached, reaper)?;
        let pid = leader.pid;
        tracing::debug!(pid, "spawned a process group");

        let leader = Some(leader);
        let tree = Self { leader, pid, group };
        Ok((tree, pipes))
    }

    /// Takes over another plugdeck's. Both end it when they die, until that one has disowned it.
    pub fn inherit(descent: Descent, reaper: &Arc<Reaper>) -> io::Result<Self> {
        Ok(Self {
            leader: None,
            pid: descent.pid,
            group: Group::inherit(descent, reaper)?,
        })
    }

    pub fn descent(&self) -> Descent {
        Descent {
            pid: self.pid,
            mark: self.group.mark(),
        }
    }

    /// Leaves the processes running, whatever becomes of this one.
    pub fn disown(mut self) {
        self.group.disown();
    }

    /// Only a parent learns of a process's exit, and how it went.
    pub fn is_own_child(&self) -> bool {
        self.leader.is_some()
    }

    /// Waits for the leader to exit, whether or not a descendant still holds its pipes.
    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        match &mut self.leader {
            Some(leader) => leader.wait().await,
            None => pending().await,
        }
    }

    /// Goes on as if it had been spawned with [`DetachedChildren::Keep`].
    pub fn keep_detached_children(&mut self) {
        self.group.keep_detached_children();
    }

    /// Stops the whole tree, as gently as it allows.
    ///
    /// The leader gets time to exit once `close_input` has run. Whatever is left is terminated,
    /// and whatever is left after that is killed.
    pub async fn stop(&mut self, close_input: impl FnOnce()) {
        let pid = self.pid;
        self.group.track_descendants();

        close_input();
        let leader_exit = timeout(END_OF_INPUT_TIMEOUT, self.wait_for_leader()).await;
        if leader_exit.is_ok() {
            tracing::debug!(pid, "the leader exited; terminating any descendants");
        } else {
            tracing::info!(pid, "terminating a process group that outlived its input");
        }

        // Descendants may remain even if the leader has exited.
        if self
            .end_within(TERMINATE_TIMEOUT, |group| group.terminate())
            .await
        {
            return;
        }

        tracing::info!(pid, "killing a process group that did not terminate");
        if !self.end_within(KILL_TIMEOUT, |group| group.kill()).await {
            tracing::warn!(pid, "a killed process group is not gone yet");
        }
    }

    /// Signals the tree, and says whether all of it was gone in time.
    async fn end_within(&mut self, limit: Duration, signal: fn(&mut Group)) -> bool {
        self.group.track_orphans().await;

        let ending = async {
            loop {
                signal(&mut self.group);
                self.wait_for_tracked().await;

                // A process may have detached another on its way out.
                self.group.track_orphans().await;
                if self.group.is_empty() {
                    return;
                }
            }
        };
        timeout(limit, ending).await.is_ok()
    }

    async fn wait_for_leader(&mut self) {
        match &mut self.leader {
            Some(leader) => drop(leader.wait().await),
            None => self.wait_for_tracked().await,
        }
    }

    async fn wait_for_tracked(&mut self) {
        if let Some(leader) = &mut self.leader {
            let _ = leader.wait().await;
        }

        // Only a parent can wait for a process, so the others have to be polled.
        while !self.group.is_empty() {
            sleep(EXIT_POLL_INTERVAL).await;
        }
    }
}
