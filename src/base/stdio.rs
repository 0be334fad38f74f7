//! Standard input and output, for a program that speaks a protocol on them.
//!
//! tokio's own hand every read and write to another thread, which slows each call through
//! the gateway. A pipe or a socket, as agents give, can be polled instead.

use tokio::io::{self, AsyncRead, AsyncWrite};

pub fn input() -> Box<dyn AsyncRead + Send + Unpin> {
    #[cfg(unix)]
    {
        if let Some(pipe) = unix::polled(
            std::io::stdin(),
            tokio::net::unix::pipe::Receiver::from_owned_fd,
        ) {
            return Box::new(pipe);
        }
        if let Some(socket) = unix::polled(std::io::stdin(), unix::socket) {
            return Box::new(socket);
        }
    }
    Box::new(io::stdin())
}

pub fn output() -> Box<dyn AsyncWrite + Send + Unpin> {
    #[cfg(unix)]
    {
        if let Some(pipe) = unix::polled(
            std::io::stdout(),
            tokio::net::unix::pipe::Sender::from_owned_fd,
        ) {
            return Box::new(pipe);
        }
        if let Some(socket) = unix::polled(std::io::stdout(), unix::socket) {
            return Box::new(socket);
        }
    }
    Box::new(io::stdout())
}

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::net;

    use tokio::net::UnixStream;

    /// `None` if the stream is not of the kind that `open` takes.
    pub fn polled<T>(stream: impl AsFd, open: fn(OwnedFd) -> io::Result<T>) -> Option<T> {
        stream.as_fd().try_clone_to_owned().and_then(open).ok()
    }

    pub fn socket(descriptor: OwnedFd) -> io::Result<UnixStream> {
        let socket = net::UnixStream::from(descriptor);

        // It fails for anything else.
        socket.local_addr()?;
        socket.set_nonblocking(true)?;
        UnixStream::from_std(socket)
    }
}
