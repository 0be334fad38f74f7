//! Spawns a local server's process.

use std::io;
use std::sync::Arc;

use tokio::task::JoinHandle;

use super::local::Program;
use super::{queue, spawn_error};
use crate::base::process::{Pipes, ProcessTree, ProgramCall, Reaper};
use crate::model::failure::Failure;
use crate::sources::workspace::pause::Lease;

/// A local server that nothing speaks to at the moment. Dropping it kills the server.
pub struct RunningProcess {
    pub tree: ProcessTree,
    pub pipes: Pipes,
}

/// Spawns on another thread, since that waits for the child's `exec`.
#[derive(Default)]
pub struct Spawner {
    /// Kept here, so that an attempt which is interrupted can still wait for its process.
    under_way: Option<JoinHandle<io::Result<RunningProcess>>>,
}

impl Spawner {
    pub async fn spawn(
        &mut self,
        program: &Arc<Program>,
        reaper: &Arc<Reaper>,
    ) -> Result<RunningProcess, Failure> {
        let (to_spawn, reaper) = (program.clone(), reaper.clone());
        self.under_way = Some(queue::begin(move || spawn_now(&to_spawn, &reaper)).await);

        match self.finish().await {
            Ok(running) => {
                // Not the arguments: one may be a password that nothing marks as such.
                tracing::info!(pid = running.tree.pid, program = ?program.path, "spawned a server");
                Ok(running)
            }
            Err(error) => Err(spawn_error::explain(&program.path, &error).await),
        }
    }

    /// Stops the process of a spawn that was interrupted.
    pub async fn close(&mut self) {
        if let Ok(RunningProcess { mut tree, pipes }) = self.finish().await {
            tree.stop(|| drop(pipes)).await;
        }
    }

    async fn finish(&mut self) -> io::Result<RunningProcess> {
        let outcome = self
            .under_way
            .as_mut()
            .ok_or(io::ErrorKind::NotFound)?
            .await;
        self.under_way = None;
        outcome?
    }
}

fn spawn_now(program: &Program, reaper: &Arc<Reaper>) -> io::Result<RunningProcess> {
    let call = ProgramCall {
        program: &program.path,
        arguments: &program.args,
        variables: &program.env,
        folder: &program.cwd,
        // If plugdeck is killed, the lease then lasts until the watchdog has ended the server.
        kept_file: program.lease.as_deref().and_then(Lease::file),
    };

    let (tree, pipes) = ProcessTree::spawn(&call, program.detached_children, reaper)?;
    Ok(RunningProcess { tree, pipes })
}
