//! The screen, and the loop that runs it.
//!
//! `model` is its state, `update` is what input and finished jobs do to that state, and `view`
//! draws it. The screen never changes its own copy of a status: a key writes to disk or asks the
//! engine, and a new snapshot shows the result. It draws only when something has changed.

mod engines;
mod jobs;
mod keyboard;
mod keys;
mod model;
mod terminal;
mod update;
mod view;

use std::future;
use std::time::Duration;

use anyhow::anyhow;
use futures::FutureExt;
use tokio::runtime;

use self::jobs::{Inbox, JobEvent};
use self::keyboard::TerminalInput;
use self::keys::{Action, Mode};
use self::model::{App, EditRequest, TerminalTask};
use self::terminal::Terminal;
use crate::base::signals::{ExitSignal, Signals};
use crate::ops::Backend;

pub use engines::Engines;
pub use terminal::restore as restore_terminal;

/// Runs until the servers have stopped after a quit, or the user will not wait for that.
///
/// Returns the exit code.
pub fn run(backend: Backend, engines: Engines) -> anyhow::Result<u8> {
    let runtime = runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async { EventLoop::open(backend, engines)?.run().await });

    runtime.shutdown_background();
    restore_terminal();
    outcome
}

struct EventLoop {
    app: App,
    inbox: Inbox,
    terminal: Terminal,
    signals: Signals,
}

/// Why the loop woke up.
enum LoopWakeup {
    /// The app has been told of an event.
    Updated,
    Signal(ExitSignal),
    EnginesEnded,
}

impl EventLoop {
    fn open(backend: Backend, engines: Engines) -> anyhow::Result<Self> {
        let signals = Signals::listen()?;
        let terminal = Terminal::open()?;
        let (reporter, inbox) = jobs::channel();

        Ok(Self {
            app: App::new(backend, engines, reporter),
            inbox,
            terminal,
            signals,
        })
    }

    async fn run(mut self) -> anyhow::Result<u8> {
        let mut exit_code = 0;
        loop {
            self.draw();

            let mut signal = match self.handle_next_event().await {
                LoopWakeup::Updated => None,
                LoopWakeup::Signal(signal) => Some(signal),
                LoopWakeup::EnginesEnded => return self.finish(exit_code).await,
            };
            self.handle_ready_events();

            match self.app.terminal_task.take() {
                None => {}
                Some(TerminalTask::ExitNow) => return Ok(ExitSignal::Interrupt.exit_code()),
                Some(TerminalTask::Copy(text)) => self.terminal.copy(&text),
                Some(TerminalTask::Suspend) => self.terminal.suspend().await?,
                Some(TerminalTask::Edit(request)) if signal.is_none() => {
                    signal = self.run_editor(request).await?;
                }
                Some(TerminalTask::Edit(_)) => {}
            }

            if let Some(signal) = signal {
                exit_code = signal.exit_code();

                // A signal during a quit means that the user will not wait. A hangup does not.
                if self.app.is_quitting && signal != ExitSignal::Hangup {
                    return Ok(exit_code);
                }
                self.app.stop();
            }
        }
    }

    fn draw(&mut self) {
        self.app.follow_selection();
        let drawn = self.terminal.draw(|frame| view::draw(frame, &mut self.app));

        // A terminal that has gone cannot be drawn on, and the servers must still be stopped.
        if drawn.is_err() {
            self.app.stop();
        }
    }

    async fn handle_next_event(&mut self) -> LoopWakeup {
        let next_redraw = self.app.next_redraw();

        tokio::select! {
            biased;
            signal = self.signals.next() => return LoopWakeup::Signal(signal),
            input = self.terminal.keyboard.next() => self.handle_input(input),
            is_running = self.app.engines.next_change() => {
                if !is_running {
                    return LoopWakeup::EnginesEnded;
                }
                self.app.on_snapshot();
            }
            event = self.inbox.next() => self.app.on_job_event(event),
            () = sleep_or_never(next_redraw) => self.app.on_tick(),
        }
        LoopWakeup::Updated
    }

    /// Handles what has arrived meanwhile, so that keys that came together are drawn once.
    fn handle_ready_events(&mut self) {
        while self.app.terminal_task.is_none()
            && let Some(input) = self.terminal.keyboard.ready()
        {
            self.handle_input(input);
        }

        if self.app.engines.has_changed() {
            self.app.on_snapshot();
        }
    }

    fn handle_input(&mut self, input: TerminalInput) {
        match input {
            TerminalInput::Event(event) => self.app.on_event(event),
            TerminalInput::Gone => self.app.stop(),
        }
    }

    /// Returns the signal to exit that came while the editor was open, if one did.
    async fn run_editor(&mut self, request: EditRequest) -> anyhow::Result<Option<ExitSignal>> {
        let EditRequest { file, line, draft } = request;
        let host = self.app.backend.host();
        let editing = self.terminal.edit(&file, line, host, &mut self.signals);
        let edited = editing.await?;
        self.app.on_edited(edited.outcome, draft);

        // A ctrl-c that was meant for the editor reached this process too, and is ignored.
        let pending = self.signals.next().now_or_never();
        let pending = pending.filter(|signal| *signal != ExitSignal::Interrupt);
        Ok(edited.exit_signal.or(pending))
    }

    /// Waits for the changes that are still being written, unless the user interrupts.
    async fn finish(mut self, exit_code: u8) -> anyhow::Result<u8> {
        tokio::select! {
            () = self.app.jobs.finish_changes() => {}
            signal = impatient_signal(&mut self.signals) => return Ok(signal.exit_code()),
            () = interrupt_key(&mut self.terminal) => return Ok(ExitSignal::Interrupt.exit_code()),
        }

        while let Some(event) = self.inbox.next().now_or_never() {
            if let JobEvent::Failed(error) | JobEvent::FormRefused { error, .. } = event {
                self.app.show_error(&error);
            }
        }

        let engine_error = self.app.engines.ended().await;
        match engine_error.or(self.app.error_while_quitting) {
            Some(reason) => Err(anyhow!(reason)),
            None => Ok(exit_code),
        }
    }
}

/// A hangup only means that the terminal has closed, which is no reason to drop a write.
async fn impatient_signal(signals: &mut Signals) -> ExitSignal {
    loop {
        let signal = signals.next().await;
        if signal != ExitSignal::Hangup {
            return signal;
        }
    }
}

/// Waits for ctrl-c, which in raw mode comes as a key and not as a signal.
async fn interrupt_key(terminal: &mut Terminal) {
    while let TerminalInput::Event(event) = terminal.keyboard.next().await {
        if let Some(key) = event.as_key_press_event()
            && keys::action(key, Mode::Browsing) == Some(Action::Interrupt)
        {
            return;
        }
    }
    future::pending().await
}

async fn sleep_or_never(delay: Option<Duration>) {
    match delay {
        Some(delay) => tokio::time::sleep(delay).await,
        None => future::pending().await,
    }
}
