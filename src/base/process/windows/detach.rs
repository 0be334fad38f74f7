//! The detached process has no console, and leaves its launcher's job where that is allowed.

use std::fs::File;
use std::io;
use std::os::windows::io::OwnedHandle;
use std::os::windows::process::CommandExt;
use std::process::{ChildStdout, Command, Stdio};

use crate::base::process::Reaper;

pub const CARRIES_FILES: bool = false;

const DETACHED_PROCESS: u32 = 0x8;
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
const CREATE_BREAKAWAY_FROM_JOB: u32 = 0x100_0000;

/// Returns the process's output and input. Blocks.
pub fn spawn(mut command: Command, _files: &[File]) -> io::Result<(ChildStdout, File)> {
    let flags = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
    command.stdin(Stdio::piped());

    let outside_job = command
        .creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB)
        .spawn();
    let mut child = outside_job.or_else(|_| command.creation_flags(flags).spawn())?;

    match (child.stdout.take(), child.stdin.take()) {
        (Some(output), Some(input)) => Ok((output, OwnedHandle::from(input).into())),
        _ => Err(io::Error::other("the process has no pipes")),
    }
}

pub fn is_go_between(_reaper: &Reaper) -> io::Result<bool> {
    Ok(false)
}

pub fn receive_files() -> io::Result<Vec<File>> {
    Ok(Vec::new())
}
