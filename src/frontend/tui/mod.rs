//! The screen. `model` is what it remembers, `update` what keys and news do to that, and `view` how it looks.
//!
//! It never changes its own copy of a status: a key writes to disk or asks the engine, and a new snapshot shows the
//! result. It draws only when something has changed.

mod jobs;
mod keyboard;
mod keys;
mod model;
mod terminal;
mod update;
mod view;

use anyhow::anyhow;
use futures::FutureExt;

use self::keyboard::TerminalInput;
use self::keys::{Action, Mode};
use self::model::{App, TerminalTask};
use self::terminal::Terminal;
use crate::base::signals::{ExitSignal, Signals};
use crate::ops::{Backend, Engine};

pub use terminal::restore as restore_terminal;

/// Runs until the servers have stopped after a quit, or the user will not wait for that. Returns the exit code.
pub fn run(backend: Backend, engine: Engine) -> anyhow::Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(event_loop(backend, engine));
    runtime.shutdown_background();
    restore_terminal();
    outcome
}

async fn event_loop(backend: Backend, engine: Engine) -> anyhow::Result<u8> {
    let mut signals = Signals::listen()?;
    let mut terminal = Terminal::open()?;
    let (jobs, mut inbox) = jobs::channel();
    let mut snapshots = engine.snapshots.clone();
    let mut app = App::new(backend, engine.clone(), jobs);
    let mut exit_code = 0;
    loop {
        app.follow_selection();
        // A terminal that has gone cannot be drawn on, and the servers must still be stopped.
        if terminal.draw(|frame| view::draw(frame, &mut app)).is_err() {
            app.stop();
        }
        let mut ending = None;
        tokio::select! {
            biased;
            signal = signals.next() => ending = Some(signal),
            input = terminal.keyboard.next() => take_input(&mut app, input),
            changed = snapshots.changed() => match changed {
                Ok(()) => app.on_snapshot(),
                Err(_) => break,
            },
            news = inbox.next() => app.on_job_event(news),
            () = sleep_or_never(app.next_redraw()) => app.on_tick(),
        }
        // Keys that came together are drawn once.
        while app.terminal_task.is_none()
            && let Some(input) = terminal.keyboard.ready()
        {
            take_input(&mut app, input);
        }
        if snapshots.has_changed().unwrap_or(false) {
            snapshots.mark_unchanged();
            app.on_snapshot();
        }
        match app.terminal_task.take() {
            None => {}
            Some(TerminalTask::LeaveNow) => return Ok(ExitSignal::Interrupt.exit_code()),
            Some(TerminalTask::Copy(text)) => terminal.copy(&text),
            Some(TerminalTask::Suspend) => terminal.suspend().await?,
            Some(TerminalTask::Edit { file, line, draft }) => {
                let editing = terminal
                    .edit(&file, line, app.backend.host(), &mut signals)
                    .await?;
                ending = editing.ending;
                app.on_edited(editing.outcome, draft);
                // A ctrl-c that was meant for the editor reached this process too.
                ending = ending.or(signals
                    .next()
                    .now_or_never()
                    .filter(|signal| *signal != ExitSignal::Interrupt));
            }
        }
        if let Some(signal) = ending {
            exit_code = signal.exit_code();
            if app.is_quitting && signal != ExitSignal::Hangup {
                return Ok(exit_code);
            }
            app.stop();
        }
    }

    tokio::select! {
        () = app.jobs.finish_changes() => {}
        signal = signals.next() => return Ok(signal.exit_code()),
        () = interrupt_key(&mut terminal) => return Ok(ExitSignal::Interrupt.exit_code()),
    }
    match engine.ended().await {
        Some(reason) => Err(anyhow!(reason)),
        None => Ok(exit_code),
    }
}

/// In raw mode, ctrl-c comes as a key and not as a signal.
async fn interrupt_key(terminal: &mut Terminal) {
    while let TerminalInput::Event(event) = terminal.keyboard.next().await {
        let action = event
            .as_key_press_event()
            .and_then(|key| keys::action(key, Mode::Browsing));
        if action == Some(Action::Interrupt) {
            return;
        }
    }
    std::future::pending().await
}

fn take_input(app: &mut App, input: TerminalInput) {
    match input {
        TerminalInput::Event(event) => app.on_event(event),
        TerminalInput::Gone => app.stop(),
    }
}

async fn sleep_or_never(delay: Option<std::time::Duration>) {
    match delay {
        Some(delay) => tokio::time::sleep(delay).await,
        None => std::future::pending().await,
    }
}
