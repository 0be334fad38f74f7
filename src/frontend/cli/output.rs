//! The only way that commands print, so that no outside text can act on a terminal.

use std::fmt::Write as _;
use std::io::Write;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::base::text;

pub fn say(text: &str) {
    say_if_heard(text);
}

/// False when nobody reads any more, which is no error: `plugdeck list | head` is fine.
pub fn say_if_heard(text: &str) -> bool {
    raw(&text::block(text))
}

fn raw(text: &str) -> bool {
    std::io::stdout()
        .write_all(format!("{}\n", text.strip_suffix('\n').unwrap_or(text)).as_bytes())
        .is_ok()
}

pub fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text::block(text));
}

pub fn warn(text: &str) {
    note(&format!("plugdeck: {text}"));
}

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut json = serde_json::to_string_pretty(value)?;
    // JSON lets these stand bare, and a terminal would obey them.
    let is_risky = |c: char| c > '~' && text::is_unprintable(c);
    if json.contains(is_risky) {
        json = json
            .chars()
            .map(|c| {
                if is_risky(c) {
                    format!("\\u{:04x}", u32::from(c))
                } else {
                    c.into()
                }
            })
            .collect();
    }
    raw(&json);
    Ok(())
}

/// Rows of cells in aligned columns. A row of one cell stands outside them.
#[derive(Default)]
pub struct Table(Vec<Vec<String>>);

impl Table {
    const WIDEST_COLUMN: usize = 64;

    pub fn row<const CELLS: usize>(&mut self, cells: [&str; CELLS]) {
        self.0.push(
            cells
                .iter()
                .map(|cell| text::line(cell).into_owned())
                .collect(),
        );
    }

    pub fn render(&self) -> String {
        let mut widths = Vec::new();
        for row in self.0.iter().filter(|row| row.len() > 1) {
            widths.resize(widths.len().max(row.len()), 0);
            widths.iter_mut().zip(row).for_each(|(width, cell)| {
                *width = cell.width().min(Self::WIDEST_COLUMN).max(*width)
            });
        }
        let mut table = String::new();
        for row in &self.0 {
            for (at, cell) in row.iter().enumerate() {
                let padding = widths
                    .get(at)
                    .map_or(0, |width| width.saturating_sub(cell.width()))
                    + 2;
                let _ = write!(table, "{cell}{:padding$}", "");
            }
            table.truncate(table.trim_end_matches(' ').len());
            table.push('\n');
        }
        table
    }
}
