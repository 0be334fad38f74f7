//! Input from the terminal, read on a thread of its own.
//!
//! crossterm's reader blocks on half an escape sequence, and spins for ever once the terminal has closed. The
//! screen has to outlast both, so it never calls that reader itself.

use std::{io, thread};

use crossterm::event::{Event, EventStream};
use futures::StreamExt;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

pub enum TerminalInput {
    Event(Event),
    /// The terminal has closed.
    Gone,
}

pub struct Keyboard {
    sender: mpsc::UnboundedSender<TerminalInput>,
    inputs: mpsc::UnboundedReceiver<TerminalInput>,
    /// `None` while another program has the terminal.
    reading: Option<DropGuard>,
}

impl Keyboard {
    pub fn open() -> io::Result<Self> {
        let (sender, inputs) = mpsc::unbounded_channel();
        #[cfg(unix)]
        report_hangup(sender.clone())?;
        let mut keyboard = Self {
            sender,
            inputs,
            reading: None,
        };
        keyboard.resume()?;
        Ok(keyboard)
    }

    pub fn pause(&mut self) {
        self.reading = None;
    }

    pub fn resume(&mut self) -> io::Result<()> {
        let (sender, paused) = (self.sender.clone(), CancellationToken::new());
        self.reading = Some(paused.clone().drop_guard());
        let reading = paused.run_until_cancelled_owned(async move {
            let mut events = EventStream::new();
            while let Some(Ok(event)) = events.next().await {
                let _ = sender.send(TerminalInput::Event(event));
            }
            let _ = sender.send(TerminalInput::Gone);
        });
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        thread::Builder::new()
            .name("keyboard".to_owned())
            .spawn(move || runtime.block_on(reading))
            .map(drop)
    }

    pub async fn next(&mut self) -> TerminalInput {
        self.inputs.recv().await.unwrap_or(TerminalInput::Gone)
    }

    pub fn ready(&mut self) -> Option<TerminalInput> {
        self.inputs.try_recv().ok()
    }
}

/// SIGHUP does not come when the terminal is not the controlling one, or when a shell keeps it to itself.
#[cfg(unix)]
fn report_hangup(sender: mpsc::UnboundedSender<TerminalInput>) -> io::Result<()> {
    use rustix::event::{PollFd, PollFlags, poll};
    let watch = move || {
        let stdin = io::stdin();
        let mut watched = [PollFd::new(&stdin, PollFlags::HUP)];
        if rustix::io::retry_on_intr(|| poll(&mut watched, None)).is_ok()
            && watched[0].revents().contains(PollFlags::HUP)
        {
            let _ = sender.send(TerminalInput::Gone);
        }
    };
    thread::Builder::new()
        .name("hangup".to_owned())
        .spawn(watch)
        .map(drop)
}
