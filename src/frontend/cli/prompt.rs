//! Reads what the user types on the terminal, or pipes in.
//!
//! Reading happens off the main thread, so that a signal still ends the command.

use std::io::{self, IsTerminal, Read, Write};

use anyhow::{Context, ensure};
use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use tokio::task::spawn_blocking;

use super::usage_error;
use crate::base::text;
use crate::frontend::args::Consent;

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks a yes-or-no question, unless `--yes` has answered it already.
pub async fn confirm(question: &str, consent: Consent) -> anyhow::Result<bool> {
    if consent.yes {
        return Ok(true);
    }
    if !has_terminal() {
        return Err(usage_error(format!(
            "{question} There is no terminal to ask on; pass --yes to agree"
        )));
    }

    let Some(answer) = line(&format!("{question} [y/N] ")).await else {
        return Ok(false);
    };
    Ok(is_yes(&answer))
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// One line of input, or `None` at the end of input.
pub async fn line(prompt: &str) -> Option<String> {
    let _ = write!(io::stderr(), "{}", text::line(prompt));
    spawn_blocking(read_line).await.ok()?
}

fn read_line() -> Option<String> {
    io::stdin().lines().next()?.ok()
}

/// All of stdin, as UTF-8 or whatever its byte order mark says.
pub async fn all_input(limit: usize) -> anyhow::Result<String> {
    // One byte more than the limit shows whether there was too much.
    let read = spawn_blocking(move || read_at_most(limit as u64 + 1)).await?;
    let bytes = read.context("cannot read stdin")?;
    ensure!(
        bytes.len() <= limit,
        "the input is larger than the limit of {}",
        text::size(limit)
    );

    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "the input is not UTF-8");
    Ok(text.into_owned())
}

fn read_at_most(limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A line that is not echoed, or `None` when the user cancels.
pub async fn hidden_line(prompt: &str) -> anyhow::Result<Option<String>> {
    terminal_line(prompt, Echo::Off).await
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Echo {
    On,
    Off,
}

/// A line from the terminal itself, also while stdin is a pipe. `None` when the user cancels.
pub async fn terminal_line(prompt: &str, echo: Echo) -> anyhow::Result<Option<String>> {
    let _raw_mode = RawMode::enable()?;
    write!(io::stderr(), "{}", text::line(prompt))?;
    spawn_blocking(move || read_keys_until_enter(echo)).await?
}

fn read_keys_until_enter(echo: Echo) -> anyhow::Result<Option<String>> {
    let show = |text: &str| match echo {
        Echo::On => write!(io::stderr(), "{text}"),
        Echo::Off => Ok(()),
    };

    let mut typed = String::new();
    loop {
        let Event::Key(key) = event::read()? else {
            continue;
        };
        if key.kind == KeyEventKind::Release {
            continue;
        }

        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Enter => return Ok(Some(typed)),
            // In raw mode, a line feed arrives as ctrl-j.
            KeyCode::Char('j') if has_control => return Ok(Some(typed)),
            KeyCode::Esc => return Ok(None),
            KeyCode::Char('c' | 'd') if has_control => return Ok(None),
            KeyCode::Char(character) if !has_control => {
                typed.push(character);
                show(&character.to_string())?;
            }
            KeyCode::Backspace if typed.pop().is_some() => show("\x08 \x08")?,
            _ => {}
        }
    }
}

/// Keeps the terminal from echoing, until it is dropped.
struct RawMode;

impl RawMode {
    fn enable() -> io::Result<Self> {
        enable_raw_mode()?;
        Ok(Self)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = disable_raw_mode();
        let _ = writeln!(io::stderr());
    }
}
