//! Starts a second plugdeck that outlives this one, and hands it bytes and open files.
//!
//! It is nobody's descendant and in nobody's process group, since agents end either with their
//! servers. On Unix a go-between starts it and exits.

#[cfg_attr(unix, path = "unix/detach.rs")]
#[cfg_attr(windows, path = "windows/detach.rs")]
mod system;

use std::fs::File;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};

use tokio::process::ChildStdout;
use tokio::task::spawn_blocking;

pub use system::{CARRIES_FILES, is_go_between};

pub struct Parcel {
    pub bytes: Vec<u8>,

    /// They arrive only where [`CARRIES_FILES`].
    pub files: Vec<File>,
}

/// Dropping it ends the process's input.
pub struct Launched {
    pub output: ChildStdout,
    _input: File,
}

pub async fn launch(mut command: Command, parcel: Parcel) -> io::Result<Launched> {
    command.stdout(Stdio::piped()).stderr(Stdio::null());

    let launching = spawn_blocking(move || {
        let (output, mut input) = system::spawn(command, &parcel.files)?;
        input.write_all(&(parcel.bytes.len() as u64).to_ne_bytes())?;
        input.write_all(&parcel.bytes)?;
        io::Result::Ok((output, input))
    });
    let (output, input) = launching.await??;

    Ok(Launched {
        output: ChildStdout::from_std(output)?,
        _input: input,
    })
}

/// What the launcher has sent. Blocks.
pub fn receive() -> io::Result<Parcel> {
    let files = system::receive_files()?;

    let mut input = io::stdin().lock();
    let mut length = [0; 8];
    input.read_exact(&mut length)?;

    let mut bytes = Vec::new();
    input
        .take(u64::from_ne_bytes(length))
        .read_to_end(&mut bytes)?;
    Ok(Parcel { bytes, files })
}
