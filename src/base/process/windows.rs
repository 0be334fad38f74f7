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

/// So that it is in its job before it can start anything.
const CREATE_SUSPENDED: u32 = 0x4;

// The standard library does not give out a child's thread, by which it would be resumed.
#[expect(unsafe_code)]
#[link(name = "ntdll")]
unsafe extern "system" {
    // SAFETY: Windows checks the handle, and answers a bad one with an error.
    safe fn NtResumeProcess(process: isize) -> i32;
    safe fn NtTerminateJobObject(job: isize, exit_code: i32) -> i32;
}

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
    /// Dropping it kills the processes.
    job: Job,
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
            .creation_flags(CREATE_NO_WINDOW | CREATE_SUSPENDED)
            .kill_on_drop(true)
            .spawn()?;

        let handle = child.raw_handle().ok_or(io::ErrorKind::NotFound)? as isize;
        job.assign_process(handle)?;
        if NtResumeProcess(handle) < 0 {
            return Err(io::Error::other("the process cannot be resumed"));
        }

        let (leader, pipes) = Leader::of(child)?;
        Ok((leader, pipes, Self { job }))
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
        NtTerminateJobObject(self.job.handle(), 1);
    }

    /// Until a killed process is gone, its working folder cannot be renamed.
    pub fn is_empty(&mut self) -> bool {
        self.job
            .query_process_id_list()
            .unwrap_or_default()
            .is_empty()
    }
}

pub fn describe_exit(status: ExitStatus) -> String {
    format!("exited with code {}", status.code().unwrap_or(-1))
}

pub fn is_suspended(_pid: u32) -> bool {
    false
}
