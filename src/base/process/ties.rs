//! Tells what a process is tied to, by its mark and its standard streams. Only Linux shows them.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Ties {
    /// A plugdeck started it, or one of its ancestors.
    Plugdeck,

    /// Its input or its output is a terminal, a file or `/dev/null`, as no stdio server's is.
    Unpiped,

    /// Some process can still write to its input.
    OpenPipe,

    /// None can.
    ClosedPipe,

    /// Its input is a socket, as Node gives its children. The other end cannot be seen.
    Socket,

    Unknown,
}

impl Ties {
    /// Blocks.
    #[cfg(target_os = "linux")]
    pub fn of(pid: u32) -> Self {
        linux::ties(pid).unwrap_or(Self::Unknown)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn of(_pid: u32) -> Self {
        Self::Unknown
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{fs, io};

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::{Mode, OFlags, open};

    use super::Ties;
    use crate::base::process::unix::mark::Mark;

    #[derive(PartialEq)]
    enum StreamKind {
        Pipe,
        Socket,
        Other,
    }

    pub fn ties(pid: u32) -> io::Result<Ties> {
        if Mark::is_on(pid) {
            return Ok(Ties::Plugdeck);
        }
        if stream_kind(&format!("/proc/{pid}/fd/1"))? == StreamKind::Other {
            return Ok(Ties::Unpiped);
        }

        let input = format!("/proc/{pid}/fd/0");
        Ok(match stream_kind(&input)? {
            StreamKind::Pipe if has_writer(&input)? => Ties::OpenPipe,
            StreamKind::Pipe => Ties::ClosedPipe,
            StreamKind::Socket => Ties::Socket,
            StreamKind::Other => Ties::Unpiped,
        })
    }

    fn stream_kind(link: &str) -> io::Result<StreamKind> {
        let target = fs::read_link(link)?;
        Ok(match target.to_string_lossy().split_once(':') {
            Some(("pipe", _)) => StreamKind::Pipe,
            Some(("socket", _)) => StreamKind::Socket,
            _ => StreamKind::Other,
        })
    }

    /// A pipe without writers reports a hangup. Nothing is read from it.
    fn has_writer(link: &str) -> io::Result<bool> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let pipe = open(link, flags, Mode::empty())?;

        let mut polled = [PollFd::new(&pipe, PollFlags::empty())];
        poll(&mut polled, Some(&Timespec::default()))?;
        Ok(!polled[0].revents().contains(PollFlags::HUP))
    }
}
