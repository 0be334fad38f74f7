//! Takes the terminal over and gives it back: for good, for an editor, or for a suspend.

use std::io::{self, BufWriter, Stdout, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, ensure};
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;

use super::keyboard::Keyboard;
use crate::base::host::Host;
use crate::base::signals::{ExitSignal, Signals};
use crate::base::text;

/// A static, because the panic hook has to reach it.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(
            io::stdout(),
            DisableMouseCapture,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = crossterm::terminal::disable_raw_mode();
    }
}

fn take() -> io::Result<()> {
    crossterm::terminal::enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    execute!(
        io::stdout(),
        EnterAlternateScreen,
        Clear(ClearType::All),
        EnableMouseCapture,
        EnableBracketedPaste
    )?;
    // Reports of bare mouse movement would wake an idle screen for nothing.
    io::stdout().write_all(b"\x1b[?1003l\x1b[?1002l\x1b[?1000h")
}

pub struct Terminal {
    /// Never dropped: ratatui would then write to a terminal that may be gone, and panic on stderr.
    screen: std::mem::ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    pub keyboard: Keyboard,
}

pub struct Editing {
    pub outcome: anyhow::Result<()>,
    /// A signal that came meanwhile.
    pub ending: Option<ExitSignal>,
}

impl Terminal {
    pub fn open() -> anyhow::Result<Self> {
        take().context("cannot set up the terminal")?;
        let screen = ratatui::Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(
            1 << 16,
            io::stdout(),
        )))?;
        Ok(Self {
            screen: std::mem::ManuallyDrop::new(screen),
            keyboard: Keyboard::open()?,
        })
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        self.screen.draw(paint).map(drop)
    }

    /// Asks the terminal to set the clipboard, which also works over SSH.
    pub fn copy(&mut self, text: &str) {
        let _ = execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text));
    }

    fn hand_over(&mut self) {
        self.keyboard.pause();
        restore();
    }

    fn take_back(&mut self) -> anyhow::Result<()> {
        take()?;
        // The screen was cleared, so the next frame must be drawn against an empty one.
        self.screen.swap_buffers();
        Ok(self.keyboard.resume()?)
    }

    #[cfg(unix)]
    pub async fn suspend(&mut self) -> anyhow::Result<()> {
        use tokio::signal::unix::{SignalKind, signal};
        let mut continued = signal(SignalKind::from_raw(rustix::process::Signal::CONT.as_raw()))?;
        self.hand_over();
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
        // Without a shell to return to, the signal is ignored and nothing continues.
        let _ = tokio::time::timeout(std::time::Duration::from_millis(300), continued.recv()).await;
        self.take_back()
    }

    #[cfg(windows)]
    pub async fn suspend(&mut self) -> anyhow::Result<()> {
        Ok(())
    }

    pub async fn edit(
        &mut self,
        file: &Path,
        line: Option<usize>,
        host: &Host,
        signals: &mut Signals,
    ) -> anyhow::Result<Editing> {
        self.hand_over();
        let mut editor = std::pin::pin!(run_editor(file, line, host));
        let editing = loop {
            tokio::select! {
                biased;
                signal = signals.next() => if signal != ExitSignal::Interrupt {
                    break Editing { outcome: Ok(()), ending: Some(signal) };
                },
                outcome = &mut editor => break Editing { outcome, ending: None },
            }
        };
        self.take_back().map(|()| editing)
    }
}

async fn run_editor(file: &Path, line: Option<usize>, host: &Host) -> anyhow::Result<()> {
    let chosen = host
        .var("VISUAL")
        .or(host.var("EDITOR"))
        .unwrap_or(if cfg!(windows) { "notepad" } else { "vi" });
    let words = shell_words::split(chosen).context("$EDITOR has an unclosed quote")?;
    let (program, arguments) = words.split_first().context("$EDITOR is blank")?;
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).kill_on_drop(true);
    match (
        line,
        Path::new(program)
            .file_stem()
            .unwrap_or_default()
            .to_str()
            .unwrap_or_default(),
    ) {
        (None, _) | (_, "notepad") => command.arg(file),
        (Some(line), "code" | "codium" | "cursor") => command
            .arg("--goto")
            .arg(format!("{}:{line}", file.display())),
        (Some(line), "hx" | "helix" | "subl" | "zed") => {
            command.arg(format!("{}:{line}", file.display()))
        }
        (Some(line), _) => command.arg(format!("+{line}")).arg(file),
    };
    let status = command.status().await;
    let status = status.map_err(|error| {
        anyhow::anyhow!(
            "cannot start the editor `{program}`: {}; set $EDITOR",
            text::cause(&error)
        )
    })?;
    ensure!(
        status.success(),
        "the editor {}",
        crate::base::process::describe_exit(status)
    );
    Ok(())
}
