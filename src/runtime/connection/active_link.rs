//! A link to a server, together with the process at its other end if the server is local.

use std::sync::Arc;
use std::time::Duration;

use tokio::process::{ChildStdin, ChildStdout};
use tokio::time::timeout;

use crate::base::process::Pipes;
use crate::model::failure::Failure;
use crate::model::server::Transport;
use crate::runtime::journal::Journal;
use crate::runtime::launch::ServerProcess;
use crate::runtime::launch::local::Program;
use crate::runtime::launch::spawn::RunningProcess;
use crate::runtime::mcp::{Endpoint, Link, StdioStreams, Wire};

/// How long a dead server's pipes may take to empty. A grandchild can hold them open for ever.
const PIPE_DRAIN_TIMEOUT: Duration = Duration::from_millis(100);

/// A server that has not read its input by then is stuck.
const RELEASE_TIMEOUT: Duration = Duration::from_millis(500);

pub struct ActiveLink {
    pub link: Link,
    local: Option<LocalServer>,
}

impl ActiveLink {
    pub fn local(running: RunningProcess, program: &Program, journal: &Arc<Journal>) -> Self {
        let wire = Wire::new(journal.clone());
        let spawned = ServerProcess::attend(running, program, journal);
        let streams = StdioStreams::start(spawned.stdin, spawned.stdout, &wire);

        Self {
            link: Link::over_stdio(streams.writer(), wire),
            local: Some(LocalServer {
                process: spawned.process,
                streams,
            }),
        }
    }

    pub async fn remote(
        transport: Transport,
        endpoint: &Arc<Endpoint>,
        journal: &Arc<Journal>,
    ) -> Result<Self, Failure> {
        let wire = Wire::new(journal.clone());
        Ok(Self {
            link: Link::over_http(transport, endpoint, wire).await?,
            local: None,
        })
    }

    pub fn pid(&self) -> Option<u32> {
        self.local.as_ref().map(|local| local.process.pid())
    }

    /// Resolves when the link can carry no more.
    pub async fn ended(&mut self) -> Failure {
        let Some(local) = &mut self.local else {
            return self.link.wire.broken().await;
        };

        tokio::select! {
            failure = local.ended() => failure,
            failure = self.link.wire.broken() => failure,
        }
    }

    pub fn keep_detached_children(&mut self) {
        if let Some(local) = &mut self.local {
            local.process.keep_detached_children();
        }
    }

    /// Gives up a local server, running. `None` if it is not in a state for that.
    pub async fn release(&mut self) -> Option<RunningProcess> {
        let local = self.local.as_mut()?;
        let taking = async {
            let (stdin, stdout) = local.streams.release().await?;
            let stderr = local.process.release_stderr().await?;
            Some(Pipes {
                stdin,
                stdout,
                stderr,
            })
        };
        let pipes = timeout(RELEASE_TIMEOUT, taking).await.ok()??;

        let tree = self.local.take()?.process.into_tree();
        Some(RunningProcess { tree, pipes })
    }

    /// Safe to call again after it was interrupted.
    pub async fn close(&mut self) {
        self.link.disconnect().await;

        if let Some(local) = &mut self.local {
            local.process.stop(|| local.streams.close_input()).await;
        }
    }
}

struct LocalServer {
    process: ServerProcess,
    streams: StdioStreams<ChildStdin, ChildStdout>,
}

impl LocalServer {
    /// Waits for the process to end, and then for its last output, which usually says why.
    async fn ended(&mut self) -> Failure {
        let failure = self.process.ended(self.streams.closed()).await;

        let draining = async {
            self.streams.output_drained().await;
            self.process.stderr_drained().await;
        };
        let _ = timeout(PIPE_DRAIN_TIMEOUT, draining).await;

        failure
    }
}
