//! Child processes that cannot outlive plugdeck or reach its terminal.
//!
//! Each child leads a group of its own (a session on Unix, a job on Windows), which is ended as a whole.

pub mod environment;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub mod watchdog;
#[cfg(windows)]
mod windows;

use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{sleep, timeout};

#[cfg(unix)]
use unix::Group;
#[cfg(unix)]
pub use unix::{Reaper, describe_exit, is_suspended};
#[cfg(windows)]
use windows::Group;
#[cfg(windows)]
pub use windows::{Reaper, describe_exit, is_suspended};

/// Together with the time to kill, these keep a quit under 3 seconds.
const AFTER_END_OF_INPUT: Duration = Duration::from_millis(700);
const AFTER_TERMINATE: Duration = Duration::from_millis(1200);
const AFTER_KILL: Duration = Duration::from_millis(300);

/// A child and all that it has started. Dropping it kills them.
pub struct ProcessTree {
    leader: Child,
    pub pid: u32,
    group: Group,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl ProcessTree {
    pub fn spawn(mut command: Command, reaper: &Arc<Reaper>) -> io::Result<(Self, Pipes)> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let (mut leader, group) = Group::spawn(&mut command, reaper)?;
        match (
            leader.id(),
            leader.stdin.take(),
            leader.stdout.take(),
            leader.stderr.take(),
        ) {
            (Some(pid), Some(stdin), Some(stdout), Some(stderr)) => Ok((
                Self { leader, pid, group },
                Pipes {
                    stdin,
                    stdout,
                    stderr,
                },
            )),
            _ => Err(io::Error::other("the process has no pipes")),
        }
    }

    /// The leader's exit, whether or not a descendant still holds its pipes.
    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.leader.wait().await
    }

    /// Lets the leader leave by itself once `close_input` has run, then terminates and then kills what is left.
    pub async fn stop(&mut self, close_input: impl FnOnce()) {
        self.group.note_strays();
        close_input();
        let _ = timeout(AFTER_END_OF_INPUT, self.leader.wait()).await;
        self.group.terminate();
        if timeout(AFTER_TERMINATE, self.emptied()).await.is_err() {
            self.group.kill();
            let _ = timeout(AFTER_KILL, self.emptied()).await;
        }
    }

    async fn emptied(&mut self) {
        let _ = self.leader.wait().await;
        // Only a parent can wait for a process, so the others have to be polled.
        while !self.group.is_empty() {
            sleep(Duration::from_millis(20)).await;
        }
    }
}
