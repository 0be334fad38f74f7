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

use std::sync::Arc;

use anyhow::anyhow;
use futures::FutureExt;

use self::keyboard::Input;
use self::model::{App, Errand};
use self::terminal::Terminal;
use crate::base::signals::{Ending, Signals};
use crate::engine::Handle;
use crate::runtime::Context;

pub use terminal::restore as restore_terminal;

/// Runs until the servers have stopped after a quit, or the user will not wait for that. Returns the exit code.
pub fn run(handle: Handle, context: Arc<Context>) -> anyhow::Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(event_loop(handle, context));
    runtime.shutdown_background();
    restore_terminal();
    outcome
}

async fn event_loop(handle: Handle, context: Arc<Context>) -> anyhow::Result<u8> {
    let mut signals = Signals::listen()?;
    let mut terminal = Terminal::open()?;
    let (jobs, mut inbox) = jobs::channel();
    let mut snapshots = handle.snapshots.clone();
    let mut app = App::new(handle.clone(), context, jobs);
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
                Err(_) => return handle.ended().await.map_or(Ok(exit_code), |reason| Err(anyhow!(reason))),
            },
            news = inbox.next() => app.on_news(news),
            () = sleep_or_never(app.next_redraw()) => app.on_tick(),
        }
        // Keys that came together are drawn once.
        while app.errand.is_none()
            && let Some(input) = terminal.keyboard.ready()
        {
            take_input(&mut app, input);
        }
        if snapshots.has_changed().unwrap_or(false) {
            snapshots.mark_unchanged();
            app.on_snapshot();
        }
        match app.errand.take() {
            None => {}
            Some(Errand::LeaveNow) => return Ok(Ending::Interrupt.exit_code()),
            Some(Errand::Copy(text)) => terminal.copy(&text),
            Some(Errand::Suspend) => terminal.suspend().await?,
            Some(Errand::Edit { file, line, draft }) => {
                let editing = terminal.edit(&file, line, &app.context.host, &mut signals).await?;
                ending = editing.ending;
                app.on_edited(editing.outcome, draft);
                // A ctrl-c that was meant for the editor reached this process too.
                ending = ending.or(signals.next().now_or_never().filter(|signal| *signal != Ending::Interrupt));
            }
        }
        if let Some(signal) = ending {
            exit_code = signal.exit_code();
            if app.is_quitting && signal != Ending::Hangup {
                return Ok(exit_code);
            }
            app.stop();
        }
    }
}

fn take_input(app: &mut App, input: Input) {
    match input {
        Input::Event(event) => app.on_event(event),
        Input::Gone => app.stop(),
    }
}

async fn sleep_or_never(delay: Option<std::time::Duration>) {
    match delay {
        Some(delay) => tokio::time::sleep(delay).await,
        None => std::future::pending().await,
    }
}
