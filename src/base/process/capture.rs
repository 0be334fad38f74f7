//! Runs a short-lived program to its end, and collects what it prints.

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncReadExt};

use super::{DetachedChildren, ProcessTree, ProgramCall, Reaper};

/// Of each stream. The rest is read and dropped, so that the program is never held up.
const MAX_BYTES_KEPT: u64 = 1 << 20;

pub struct CapturedRun {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Dropping the future kills the program, and all that it has started.
pub async fn run(call: &ProgramCall<'_>, reaper: &Arc<Reaper>) -> io::Result<CapturedRun> {
    let (mut process, pipes) = ProcessTree::spawn(call, DetachedChildren::End, reaper)?;
    drop(pipes.stdin);

    // A descendant that outlives it would keep the pipes open.
    let ending = async move { process.exited().await };
    let (status, stdout, stderr) =
        tokio::try_join!(ending, collect(pipes.stdout), collect(pipes.stderr))?;

    Ok(CapturedRun {
        status,
        stdout,
        stderr,
    })
}

async fn collect(mut stream: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut bytes = Vec::new();
    (&mut stream)
        .take(MAX_BYTES_KEPT)
        .read_to_end(&mut bytes)
        .await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
