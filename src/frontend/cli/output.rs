//! The only way that commands print, so that no outside text can act on a terminal.

use std::fmt::Write as _;
use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;

use anyhow::bail;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::base::text;
use crate::model::install::PreviewLine;

const MAX_COLUMN_WIDTH: usize = 64;
const COLUMN_GAP: usize = 2;

/// Why output was first lost. A command still finishes its work, and fails at its end.
static STDOUT_FAILURE: OnceLock<String> = OnceLock::new();

/// Prints to stdout.
pub fn say(text: &str) {
    try_say(text);
}

/// Prints to stdout, and returns whether that is still open.
pub fn try_say(text: &str) -> bool {
    print_line(&text::block(text))
}

/// Prints text of plugdeck's own as it is, and returns whether stdout is still open.
pub fn verbatim(bytes: &[u8]) -> bool {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
    written.inspect_err(record_failure).is_ok()
}

/// Notes that a write to stdout failed.
///
/// A reader that has left is no error: `plugdeck list | head` is fine.
pub fn record_failure(error: &io::Error) {
    let has_reader_left = matches!(
        error.kind(),
        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
    );
    if !has_reader_left {
        STDOUT_FAILURE.get_or_init(|| text::cause(error));
    }
}

/// Fails if any output was lost, as on a full disk.
pub fn require_delivered() -> anyhow::Result<()> {
    if let Some(cause) = STDOUT_FAILURE.get() {
        bail!("cannot write to standard output: {cause}");
    }
    Ok(())
}

/// Prints what a change would do, before the question whether to make it.
pub fn preview(title: &str, lines: &[PreviewLine]) {
    let mut table = Table::default();
    table.row([title]);
    for line in lines {
        table.row([&format!("{} {}", line.sign(), line.label), &line.text]);
    }
    say(&table.render());
}

/// Prints to stderr.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", text::block(text));
}

/// Prints to stderr, after the program's name.
pub fn warn(text: &str) {
    note(&format!("plugdeck: {text}"));
}

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut json = serde_json::to_string_pretty(value)?;
    if json.contains(needs_escape) {
        json = escape_unprintable(&json);
    }

    print_line(&json);
    Ok(())
}

/// JSON allows these characters unescaped, and a terminal would obey them.
fn needs_escape(character: char) -> bool {
    character > '~' && text::is_unprintable(character)
}

fn escape_unprintable(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if needs_escape(character) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Adds a line break, unless the text ends with one.
fn print_line(text: &str) -> bool {
    let text = text.strip_suffix('\n').unwrap_or(text);
    let line = format!("{text}\n");
    verbatim(line.as_bytes())
}

/// Rows of cells in aligned columns. A row of one cell stands outside them.
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn row<const CELLS: usize>(&mut self, cells: [&str; CELLS]) {
        let safe_cells = cells.map(|cell| text::line(cell).into_owned());
        self.rows.push(safe_cells.into());
    }

    pub fn render(&self) -> String {
        let widths = self.column_widths();

        let mut table = String::new();
        for row in &self.rows {
            for (column, cell) in row.iter().enumerate() {
                let width = widths.get(column).copied().unwrap_or(0);
                let padding = width.saturating_sub(cell.width()) + COLUMN_GAP;
                let _ = write!(table, "{cell}{:padding$}", "");
            }
            table.truncate(table.trim_end_matches(' ').len());
            table.push('\n');
        }
        table
    }

    fn column_widths(&self) -> Vec<usize> {
        let mut widths = Vec::new();
        for row in self.rows.iter().filter(|row| row.len() > 1) {
            if widths.len() < row.len() {
                widths.resize(row.len(), 0);
            }
            for (width, cell) in widths.iter_mut().zip(row) {
                let needed = cell.width().min(MAX_COLUMN_WIDTH);
                *width = needed.max(*width);
            }
        }
        widths
    }
}
