//! The child that plugdeck has spawned itself, however it did so.

use std::io;
use std::process::ExitStatus;

use tokio::process::Child;

use super::Pipes;
#[cfg(target_os = "linux")]
use super::unix::vfork::VforkedChild;

pub struct Leader {
    pub pid: u32,
    handle: LeaderHandle,
}

enum LeaderHandle {
    Spawned(Child),
    #[cfg(target_os = "linux")]
    Vforked(VforkedChild),
}

impl Leader {
    /// For a child with all three streams piped.
    pub fn of(mut child: Child) -> io::Result<(Self, Pipes)> {
        let no_pipes = || io::Error::other("the process has no pipes");
        let pid = child.id().ok_or_else(no_pipes)?;
        let pipes = Pipes {
            stdin: child.stdin.take().ok_or_else(no_pipes)?,
            stdout: child.stdout.take().ok_or_else(no_pipes)?,
            stderr: child.stderr.take().ok_or_else(no_pipes)?,
        };

        let handle = LeaderHandle::Spawned(child);
        Ok((Self { pid, handle }, pipes))
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        match &mut self.handle {
            LeaderHandle::Spawned(child) => child.wait().await,
            #[cfg(target_os = "linux")]
            LeaderHandle::Vforked(child) => child.wait().await,
        }
    }
}

#[cfg(target_os = "linux")]
impl From<VforkedChild> for Leader {
    fn from(child: VforkedChild) -> Self {
        Self {
            pid: child.pid.as_raw_pid().cast_unsigned(),
            handle: LeaderHandle::Vforked(child),
        }
    }
}
