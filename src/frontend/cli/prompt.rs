//! Questions on the terminal. Reading happens off the main thread, so that a signal still ends the command.

use std::io::{IsTerminal, Read, Write};

use anyhow::{Context, ensure};
use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use tokio::task::spawn_blocking;

use super::usage_error;
use crate::base::text;
use crate::frontend::args::Consent;

pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

pub async fn confirm(question: &str, consent: Consent) -> anyhow::Result<bool> {
    if consent.yes {
        return Ok(true);
    }
    if !has_terminal() {
        return Err(usage_error(format!(
            "{question} There is no terminal to ask on; pass --yes to agree"
        )));
    }
    let answer = line(&format!("{question} [y/N] "))
        .await
        .unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// `None` at the end of input.
pub async fn line(prompt: &str) -> Option<String> {
    let _ = write!(std::io::stderr(), "{}", text::line(prompt));
    spawn_blocking(|| std::io::stdin().lines().next()?.ok())
        .await
        .ok()?
}

/// All of stdin, as UTF-8 or whatever its byte order mark says.
pub async fn all_input(limit: usize) -> anyhow::Result<String> {
    let read = move || {
        let mut bytes = Vec::new();
        std::io::stdin()
            .take(limit as u64 + 1)
            .read_to_end(&mut bytes)
            .map(|_| bytes)
    };
    let bytes = spawn_blocking(read).await?.context("cannot read stdin")?;
    ensure!(
        bytes.len() <= limit,
        "the input is larger than the limit of {}",
        text::size(limit)
    );
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "the input is not UTF-8");
    Ok(text.into_owned())
}

/// A line that is not echoed. `None` when the user gives up.
pub async fn hidden_line(prompt: &str) -> anyhow::Result<Option<String>> {
    struct RawMode;
    impl Drop for RawMode {
        fn drop(&mut self) {
            let _ = crossterm::terminal::disable_raw_mode();
            let _ = writeln!(std::io::stderr());
        }
    }
    crossterm::terminal::enable_raw_mode()?;
    let _restore = RawMode;
    write!(std::io::stderr(), "{}", text::line(prompt))?;
    let read = || {
        let mut typed = String::new();
        loop {
            let Event::Key(key) = event::read()? else {
                continue;
            };
            match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
                _ if key.kind == KeyEventKind::Release => {}
                (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(Some(typed)),
                (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => return Ok(None),
                (KeyCode::Backspace, _) => _ = typed.pop(),
                (KeyCode::Char(c), false) => typed.push(c),
                _ => {}
            }
        }
    };
    spawn_blocking(read).await?
}
