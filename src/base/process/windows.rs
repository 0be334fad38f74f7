//! Runs each child in a Windows job object.
//!
//! The system kills a job's processes when its last handle closes, so no watchdog is needed.

use std::io;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;

use win32job::{ExtendedLimitInfo, Job};

use super::leader::Leader;
use super::{Descent, DetachedChildren, HeldLocks, Pipes, ProgramCall};

/// Keeps the child off plugdeck's console.
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// Has nothing to do here: whenever plugdeck ends, its handles close.
pub struct Reaper {
    executable: PathBuf,
}

impl Reaper {
    pub fn new(executable: PathBuf) -> Self {
        Self { executable }
    }

    pub fn hold_until_reaped(&self, _locks: Option<HeldLocks>) {}

    /// A command that runs this very plugdeck.
    pub fn own_command(&self) -> std::process::Command {
        std::process::Command::new(&self.executable)
    }

    pub fn original_file_limit(&self) -> Option<u64> {
        None
    }

    pub fn set_original_file_limit(&self, _limit: u64) {}

    pub fn kill_all(&self) {}

    pub fn finish(&self) {}
}

/// A child and its descendants.
pub struct Group {
    /// `None` once the processes are killed, which dropping the job does.
    job: Option<Job>,
}

impl Group {
    pub fn spawn(
        call: &ProgramCall<'_>,
        _detached: DetachedChildren,
        _reaper: &Arc<Reaper>,
    ) -> io::Result<(Leader, Pipes, Self)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;

        let child = call
            .command()
            .creation_flags(CREATE_NO_WINDOW)
            .kill_on_drop(true)
            .spawn()?;
        if let Some(handle) = child.raw_handle() {
            job.assign_process(handle as isize)?;
        }

        let (leader, pipes) = Leader::of(child)?;
        Ok((leader, pipes, Self { job: Some(job) }))
    }

    /// A job is not passed on, so its servers start again under the next supervisor.
    pub fn inherit(_descent: Descent, _reaper: &Arc<Reaper>) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn mark(&self) -> Option<NonZeroU64> {
        None
    }

    pub fn disown(&mut self) {}

    /// Has nothing to do, because a descendant cannot leave a job.
    pub fn track_descendants(&mut self) {}

    pub fn keep_detached_children(&mut self) {}

    pub async fn track_orphans(&mut self) {}

    /// Windows has no gentler way to end a process without a console.
    pub fn terminate(&mut self) {
        self.kill();
    }

    pub fn kill(&mut self) {
        self.job = None;
    }

    pub fn is_empty(&mut self) -> bool {
        self.job.is_none()
    }
}

pub fn describe_exit(status: ExitStatus) -> String {
    format!("exited with code {}", status.code().unwrap_or(-1))
}

pub fn is_suspended(_pid: u32) -> bool {
    false
}
