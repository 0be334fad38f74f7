//! Input from the terminal, read on a thread of its own.
//!
//! crossterm's reader blocks on half an escape sequence, and spins for ever once the terminal has
//! closed. The screen has to outlast both, so it never calls that reader itself.

use std::{io, thread};

use crossterm::event::{Event, EventStream};
use futures::StreamExt;
#[cfg(unix)]
use rustix::event::{PollFd, PollFlags, poll};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

pub enum TerminalInput {
    Event(Event),
    /// The terminal has closed.
    Gone,
}

pub struct Keyboard {
    sender: mpsc::UnboundedSender<TerminalInput>,
    receiver: mpsc::UnboundedReceiver<TerminalInput>,
    /// Stops the reading thread when dropped. `None` while another program has the terminal.
    reader_guard: Option<DropGuard>,
}

impl Keyboard {
    pub fn open() -> io::Result<Self> {
        let (sender, receiver) = mpsc::unbounded_channel();

        #[cfg(unix)]
        watch_for_hangup(sender.clone())?;

        let mut keyboard = Self {
            sender,
            receiver,
            reader_guard: None,
        };
        keyboard.resume()?;
        Ok(keyboard)
    }

    pub fn pause(&mut self) {
        self.reader_guard = None;
    }

    pub fn resume(&mut self) -> io::Result<()> {
        let paused = CancellationToken::new();
        self.reader_guard = Some(paused.clone().drop_guard());

        let reader = forward_events(self.sender.clone());
        let reader = paused.run_until_cancelled_owned(reader);
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        thread::Builder::new()
            .name("keyboard".to_owned())
            .spawn(move || runtime.block_on(reader))?;
        Ok(())
    }

    /// Waits for the next input.
    pub async fn next(&mut self) -> TerminalInput {
        self.receiver.recv().await.unwrap_or(TerminalInput::Gone)
    }

    /// The next input, if it has already arrived.
    pub fn ready(&mut self) -> Option<TerminalInput> {
        self.receiver.try_recv().ok()
    }
}

async fn forward_events(sender: mpsc::UnboundedSender<TerminalInput>) {
    let mut events = EventStream::new();
    while let Some(Ok(event)) = events.next().await {
        let _ = sender.send(TerminalInput::Event(event));
    }
    let _ = sender.send(TerminalInput::Gone);
}

/// SIGHUP is not enough: it does not come when the terminal is not the controlling one, or when a
/// shell does not pass it on.
#[cfg(unix)]
fn watch_for_hangup(sender: mpsc::UnboundedSender<TerminalInput>) -> io::Result<()> {
    let watcher = move || {
        if wait_for_hangup() {
            let _ = sender.send(TerminalInput::Gone);
        }
    };
    thread::Builder::new()
        .name("hangup".to_owned())
        .spawn(watcher)?;
    Ok(())
}

/// Blocks until stdin hangs up. Returns false if the wait ends for another reason.
#[cfg(unix)]
fn wait_for_hangup() -> bool {
    let stdin = io::stdin();
    let mut watched = [PollFd::new(&stdin, PollFlags::HUP)];
    let polled = rustix::io::retry_on_intr(|| poll(&mut watched, None));
    polled.is_ok() && watched[0].revents().contains(PollFlags::HUP)
}
