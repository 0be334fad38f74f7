//! The detached process's input is a socket, which can carry open files.

use std::env;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{ChildStdout, Command};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

use crate::base::process::Reaper;
use crate::base::process::unix::mark::Mark;

pub const CARRIES_FILES: bool = true;

/// The last argument of the go-between.
const GO_BETWEEN: &str = "--go-between";

/// Linux takes at most 253 in a message.
const FILES_PER_MESSAGE: usize = 128;

/// Each message is one of these bytes.
const MORE_FILES: u8 = 1;
const NO_MORE_FILES: u8 = 0;

/// Returns the process's output and input. Blocks.
pub fn spawn(mut command: Command, files: &[File]) -> io::Result<(ChildStdout, File)> {
    let (ours, theirs) = UnixStream::pair()?;
    command.arg(GO_BETWEEN).stdin(OwnedFd::from(theirs));

    let mut go_between = command.spawn()?;
    drop(command);
    let output = go_between.stdout.take();
    go_between.wait()?;

    for batch in files.chunks(FILES_PER_MESSAGE) {
        send(&ours, MORE_FILES, batch)?;
    }
    send(&ours, NO_MORE_FILES, &[])?;

    let output = output.ok_or_else(|| io::Error::other("the process has no output"))?;
    Ok((output, OwnedFd::from(ours).into()))
}

/// For the start of the detached process's `main`. If this is only the go-between, it has started
/// the real one, and is to exit.
pub fn is_go_between(reaper: &Reaper) -> io::Result<bool> {
    let mut arguments = Vec::from_iter(env::args_os().skip(1));
    if arguments.pop_if(|last| last == GO_BETWEEN).is_none() {
        // Started as `/proc/self/exe`, it would be listed as `exe`.
        #[cfg(target_os = "linux")]
        rustix::thread::set_name(c"plugdeck")?;
        return Ok(false);
    }

    // If the launcher is itself another plugdeck's server, that one must not end this too.
    Mark::take_off_self();
    rustix::process::setsid()?;

    reaper.own_command().args(arguments).spawn()?;
    Ok(true)
}

fn send(socket: &UnixStream, byte: u8, files: &[File]) -> io::Result<()> {
    let descriptors = Vec::from_iter(files.iter().map(File::as_fd));
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(FILES_PER_MESSAGE))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
    }

    sendmsg(
        socket,
        &[IoSlice::new(&[byte])],
        &mut control,
        SendFlags::empty(),
    )?;
    Ok(())
}

pub fn receive_files() -> io::Result<Vec<File>> {
    let mut files = Vec::new();

    loop {
        let mut byte = [NO_MORE_FILES];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(FILES_PER_MESSAGE))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        recvmsg(
            io::stdin(),
            &mut [IoSliceMut::new(&mut byte)],
            &mut control,
            RecvFlags::empty(),
        )?;

        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(descriptors) = message {
                for descriptor in descriptors {
                    fcntl_setfd(&descriptor, FdFlags::CLOEXEC)?;
                    files.push(descriptor.into());
                }
            }
        }
        if byte == [NO_MORE_FILES] {
            return Ok(files);
        }
    }
}
