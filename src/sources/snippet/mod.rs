//! Reads the servers out of what a README offers for copying: JSON, TOML or an `mcp add` line.
//!
//! No error quotes the text, which may hold a key.

mod add_command;
mod blanks;
mod entry;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{anyhow, bail, ensure};

use crate::base::document::{Document, Node, ReadError, Syntax};
use crate::base::text;
use crate::model::server::NewServer;

pub use blanks::{KnownFolders, lift};

pub const MAX_BYTES: usize = 256 * 1024;
const MAX_SERVERS: usize = 50;

const NO_SERVER: &str = "it declares no server: expected JSON or TOML with a `command` or a `url`, \
                         or a line such as `claude mcp add …`";

/// A server as the snippet has it, secrets and blanks included.
pub struct PastedServer {
    pub server: NewServer,

    /// The keys and flags that plugdeck has no use for.
    pub ignored: Vec<String>,
}

/// Whether pasted text is meant as a snippet, and not for the field that has the focus.
pub fn is_likely(text: &str) -> bool {
    let marks = [
        "\"command\"",
        "\"url\"",
        "mcpServers",
        "[mcp_servers",
        " mcp add",
        "```",
    ];
    marks.iter().any(|mark| text.contains(mark))
}

/// Of several code blocks, the first that has a server counts.
pub fn read(pasted: &str) -> anyhow::Result<Vec<PastedServer>> {
    ensure!(
        pasted.len() <= MAX_BYTES,
        "the snippet is larger than the limit of {}",
        text::size(MAX_BYTES)
    );

    let mut first_error = None;
    for block in code_blocks(&tidy(pasted)) {
        match read_block(&block) {
            Ok(servers) if servers.is_empty() => {}
            Ok(servers) if servers.len() > MAX_SERVERS => {
                bail!("the snippet has more than the limit of {MAX_SERVERS} servers");
            }
            Ok(servers) => return Ok(servers),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or(anyhow!(NO_SERVER)))
}

/// Undoes what terminals, web pages and word processors do to code.
fn tidy(pasted: &str) -> String {
    let text = pasted.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let text = text.replace('\r', "\n").replace('\u{a0}', " ");

    if text.contains('"') {
        text
    } else {
        text.replace(['“', '”'], "\"")
    }
}

/// What stands between fences, or else the whole text. Lines keep their numbers.
fn code_blocks(text: &str) -> Vec<String> {
    let is_fence = |line: &str| ["```", "~~~"].iter().any(|it| line.trim().starts_with(it));

    let mut parts = vec![String::new()];
    for (index, line) in text.lines().enumerate() {
        if is_fence(line) && parts.len() < 2 * MAX_SERVERS {
            parts.push("\n".repeat(index + 1));
        } else if let Some(part) = parts.last_mut() {
            *part += &format!("{line}\n");
        }
    }

    // What is outside comes last: one of the fences may not have been copied.
    let (inside, outside): (Vec<_>, Vec<_>) = parts
        .into_iter()
        .enumerate()
        .partition(|(index, _)| index % 2 == 1);
    inside
        .into_iter()
        .chain(outside)
        .map(|(_, it)| it)
        .collect()
}

fn read_block(block: &str) -> anyhow::Result<Vec<PastedServer>> {
    let commands = add_command::read_all(block)?;
    if !commands.is_empty() {
        return Ok(commands);
    }

    let starts_line = |marks: &[&str]| {
        let mut lines = block.lines().map(str::trim_start);
        lines.position(|line| marks.iter().any(|mark| line.starts_with(mark)))
    };
    let root = if starts_line(&["[mcp_servers", "[[mcp_servers", "command ="]).is_some() {
        parse(block.to_owned(), Syntax::Toml).map_err(explain)?
    } else if let Some(first_line) = starts_line(&["{", "\"", "["]) {
        parse_json(&without_prose(block, first_line))?
    } else {
        return Ok(Vec::new());
    };
    entry::find_all(&root)
}

/// Empties the lines before the code, and those that stand for something left out.
fn without_prose(block: &str, first_line: usize) -> String {
    let is_prose = |index: usize, line: &str| {
        let line = line.trim().trim_end_matches(',');
        index < first_line || line.starts_with('#') || matches!(line, "..." | "…")
    };

    let lines = block.lines().enumerate();
    let kept = lines.map(|(index, line)| if is_prose(index, line) { "" } else { line });
    Vec::from_iter(kept).join("\n")
}

/// Either of the outer braces may be missing, or both.
fn parse_json(text: &str) -> anyhow::Result<Node> {
    let opening = if text.trim_start().starts_with('"') {
        "{"
    } else {
        ""
    };
    let attempt = |closing: &str| parse(format!("{opening}{text}\n{closing}"), Syntax::Jsonc);

    let (likely, other) = if opening.is_empty() {
        ("", "}")
    } else {
        ("}", "")
    };
    attempt(likely).or_else(|error| attempt(other).map_err(|_| explain(error)))
}

fn parse(text: String, syntax: Syntax) -> Result<Node, ReadError> {
    Ok(Document::parse_as(Path::new("snippet"), text, syntax)?.root)
}

fn explain(problem: ReadError) -> anyhow::Error {
    let line = problem.line.unwrap_or(1);
    anyhow!("line {line} of the snippet: {}", problem.explain())
}
