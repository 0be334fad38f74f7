//! Takes the terminal over and gives it back: for good, for an editor, or for a suspend.

mod editor;

use std::io::{self, BufWriter, Stdout, Write};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
#[cfg(unix)]
use std::time::Duration;

use anyhow::Context;
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;
#[cfg(unix)]
use rustix::process::{Signal, kill_current_process_group};
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

use super::keyboard::Keyboard;
use crate::base::host::Host;
use crate::base::signals::{ExitSignal, Signals};

const OUTPUT_BUFFER_BYTES: usize = 64 * 1024;

/// Turns off the reports of mouse movement (1003) and dragging (1002), and keeps clicks (1000).
const REPORT_ONLY_CLICKS: &[u8] = b"\x1b[?1003l\x1b[?1002l\x1b[?1000h";

/// Without a shell to return to, SIGTSTP is ignored and no SIGCONT ever comes.
#[cfg(unix)]
const SIGCONT_TIMEOUT: Duration = Duration::from_millis(300);

/// A static, because the panic hook has to reach it.
static IS_TAKEN_OVER: AtomicBool = AtomicBool::new(false);

/// Gives the terminal back to the shell. Does nothing if it was not taken over.
pub fn restore() {
    let was_taken_over = IS_TAKEN_OVER.swap(false, Ordering::SeqCst);
    if !was_taken_over {
        return;
    }

    let _ = execute!(
        io::stdout(),
        DisableMouseCapture,
        DisableBracketedPaste,
        LeaveAlternateScreen,
        cursor::Show
    );
    let _ = disable_raw_mode();
}

fn take_over() -> io::Result<()> {
    enable_raw_mode()?;
    IS_TAKEN_OVER.store(true, Ordering::SeqCst);

    execute!(
        io::stdout(),
        EnterAlternateScreen,
        Clear(ClearType::All),
        EnableMouseCapture,
        EnableBracketedPaste
    )?;

    // Reports of bare mouse movement would wake an idle screen for nothing.
    io::stdout().write_all(REPORT_ONLY_CLICKS)
}

pub struct Terminal {
    /// Never dropped: ratatui would then write to a terminal that may be gone, and panic on stderr.
    screen: ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    pub keyboard: Keyboard,
}

/// How a run of the editor ended.
pub struct Editing {
    pub outcome: anyhow::Result<()>,
    /// A signal to exit that came while the editor was open.
    pub exit_signal: Option<ExitSignal>,
}

impl Terminal {
    pub fn open() -> anyhow::Result<Self> {
        take_over().context("cannot set up the terminal")?;

        let output = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout());
        let screen = ratatui::Terminal::new(CrosstermBackend::new(output))?;
        Ok(Self {
            screen: ManuallyDrop::new(screen),
            keyboard: Keyboard::open()?,
        })
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        self.screen.draw(render)?;
        Ok(())
    }

    /// Asks the terminal to set the clipboard, which also works over SSH.
    pub fn copy(&mut self, text: &str) {
        let _ = execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text));
    }

    /// Stops the process as ctrl-z does in a shell, and returns once it is continued.
    #[cfg(unix)]
    pub async fn suspend(&mut self) -> anyhow::Result<()> {
        let mut continued = signal(SignalKind::from_raw(Signal::CONT.as_raw()))?;

        self.hand_over();
        kill_current_process_group(Signal::TSTP)?;
        let _ = tokio::time::timeout(SIGCONT_TIMEOUT, continued.recv()).await;
        self.take_back()
    }

    #[cfg(windows)]
    pub async fn suspend(&mut self) -> anyhow::Result<()> {
        Ok(())
    }

    /// Lends the terminal to the user's editor until it exits, or until plugdeck is told to.
    pub async fn edit(
        &mut self,
        file: &Path,
        line: Option<usize>,
        host: &Host,
        signals: &mut Signals,
    ) -> anyhow::Result<Editing> {
        self.hand_over();

        let mut editor = pin!(editor::run(file, line, host));
        let editing = tokio::select! {
            biased;
            signal = next_signal_except_interrupt(signals) => Editing {
                outcome: Ok(()),
                exit_signal: Some(signal),
            },
            outcome = &mut editor => Editing {
                outcome,
                exit_signal: None,
            },
        };

        self.take_back()?;
        Ok(editing)
    }

    fn hand_over(&mut self) {
        self.keyboard.pause();
        restore();
    }

    fn take_back(&mut self) -> anyhow::Result<()> {
        take_over()?;
        // The screen was cleared, so the next frame must be drawn against an empty one.
        self.screen.swap_buffers();
        self.keyboard.resume()?;
        Ok(())
    }
}

/// While the editor has the terminal, a ctrl-c is meant for the editor.
async fn next_signal_except_interrupt(signals: &mut Signals) -> ExitSignal {
    loop {
        let signal = signals.next().await;
        if signal != ExitSignal::Interrupt {
            return signal;
        }
    }
}
