//! A local server's process: logging its stderr, waiting for its exit and stopping it.

use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::local::Program;
use super::spawn::RunningProcess;
use crate::base::framing::Piece;
use crate::base::process::{ProcessTree, describe_exit};
use crate::model::failure::{Failure, READ_LOG};
use crate::model::journal::EntryKind;
use crate::runtime::journal::{Journal, MAX_RAW_LINE_BYTES};
use crate::runtime::pipe;
use crate::sources::workspace::pause::Lease;

/// How long a process that has closed a pipe gets to exit, since its status says more.
const EXIT_AFTER_CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// Dropping it kills the process and all that it has started.
pub struct ServerProcess {
    tree: ProcessTree,
    /// Holds one task. A set aborts it on drop, and can be waited for more than once.
    stderr_reader: JoinSet<Option<ChildStderr>>,
    /// Has that task end, and return its pipe.
    released: CancellationToken,
    is_exit_logged: bool,
    /// After `tree`, so that it ends only once the processes have.
    _lease: Option<Arc<Lease>>,
}

/// A new process, and the pipes to speak to it on.
pub struct SpawnedServer {
    pub process: ServerProcess,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
}

impl ServerProcess {
    pub fn attend(
        running: RunningProcess,
        program: &Program,
        journal: &Arc<Journal>,
    ) -> SpawnedServer {
        let RunningProcess { tree, pipes } = running;

        let released = CancellationToken::new();
        let mut stderr_reader = JoinSet::new();
        stderr_reader.spawn(read_stderr(pipes.stderr, journal.clone(), released.clone()));

        SpawnedServer {
            process: Self {
                tree,
                stderr_reader,
                released,
                is_exit_logged: false,
                _lease: program.lease.clone(),
            },
            stdin: pipes.stdin,
            stdout: pipes.stdout,
        }
    }

    /// Stops reading stderr, and gives its pipe back. `None` if that is closed.
    pub async fn release_stderr(&mut self) -> Option<ChildStderr> {
        self.released.cancel();
        self.stderr_reader.join_next().await?.ok()?
    }

    pub fn into_tree(self) -> ProcessTree {
        self.tree
    }

    pub fn pid(&self) -> u32 {
        self.tree.pid
    }

    /// Waits until the process exits, or until shortly after `pipe_closed`, and says what happened.
    pub async fn ended(&mut self, pipe_closed: impl Future<Output = ()>) -> Failure {
        let status = tokio::select! {
            status = self.tree.exited() => status.ok(),
            () = pipe_closed => self.exit_soon().await,
        };

        match status {
            Some(status) => self.log_exit(status),
            None => tracing::warn!(pid = self.pid(), "a server closed a pipe but did not exit"),
        }
        explain_exit(status)
    }

    async fn exit_soon(&mut self) -> Option<ExitStatus> {
        if !self.tree.is_own_child() {
            return None;
        }

        let exited = timeout(EXIT_AFTER_CLOSE_TIMEOUT, self.tree.exited()).await;
        exited.ok()?.ok()
    }

    /// Resolves once all of stderr is in the journal.
    pub async fn stderr_drained(&mut self) {
        self.stderr_reader.join_next().await;
    }

    pub fn keep_detached_children(&mut self) {
        self.tree.keep_detached_children();
    }

    /// Lets the process leave by itself once `close_stdin` has run, and then ends it by force.
    pub async fn stop(&mut self, close_stdin: impl FnOnce()) {
        self.tree.stop(close_stdin).await;

        match self.tree.exited().now_or_never() {
            Some(Ok(status)) => self.log_exit(status),
            _ if !self.tree.is_own_child() => {}
            _ => tracing::warn!(pid = self.pid(), "a server was killed but has not exited"),
        }
    }

    /// An exit is seen twice when a server that has died is then stopped.
    fn log_exit(&mut self, status: ExitStatus) {
        if self.is_exit_logged {
            return;
        }
        self.is_exit_logged = true;

        let exit = describe_exit(status);
        tracing::info!(pid = self.pid(), exit, "a server's process ended");
    }
}

/// stderr is always read, since a server blocks on a full pipe.
async fn read_stderr(
    mut stderr: ChildStderr,
    journal: Arc<Journal>,
    released: CancellationToken,
) -> Option<ChildStderr> {
    let must_be_whole = |_: &[u8]| false;
    let add_to_log = |piece: Piece<'_>| {
        if let Piece::Line(line) | Piece::OverlongHead(line) = piece
            && !line.trim_ascii().is_empty()
        {
            journal.add(EntryKind::Stderr, &String::from_utf8_lossy(line));
        }
    };
    let reading = pipe::read_lines(&mut stderr, MAX_RAW_LINE_BYTES, must_be_whole, add_to_log);

    let has_ended = released.run_until_cancelled(reading).await.is_some();
    (!has_ended).then_some(stderr)
}

/// `status` is `None` for a process that closed a pipe but was not seen to exit.
fn explain_exit(status: Option<ExitStatus>) -> Failure {
    let cause = match status {
        Some(status) => describe_exit(status),
        None => "closed its input or output".to_owned(),
    };
    let advice = match status.and_then(|status| status.code()) {
        Some(0) => "check that the command starts an MCP server on stdio and stays running",
        Some(126 | 127) => {
            "a program that it runs is missing or not executable; its output should name it"
        }
        _ => READ_LOG,
    };
    Failure::transient(format!("the process {cause}"), advice)
}
