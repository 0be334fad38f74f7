//! A change to a text as bytes, and what such a change needs to know about lines.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Splice {
    pub at: usize,
    pub removed: String,
    pub inserted: String,
}

impl Splice {
    /// The splice that takes this one back.
    pub fn inverse(&self) -> Self {
        Self {
            at: self.at,
            removed: self.inserted.clone(),
            inserted: self.removed.clone(),
        }
    }

    pub(super) fn replace(text: &str, range: Range<usize>, inserted: &str) -> Self {
        Self {
            at: range.start,
            removed: text[range].to_owned(),
            inserted: inserted.to_owned(),
        }
    }

    pub(super) fn remove(text: &str, range: Range<usize>) -> Self {
        Self::replace(text, range, "")
    }

    pub(super) fn insert(at: usize, inserted: &str) -> Self {
        Self {
            at,
            removed: String::new(),
            inserted: inserted.to_owned(),
        }
    }
}

/// `text` after each of `splices` in turn. `None` if they were made for another text.
pub(super) fn spliced(text: &str, splices: &[Splice]) -> Option<String> {
    let mut text = text.to_owned();
    for splice in splices {
        swap(&mut text, splice.at, &splice.removed, &splice.inserted)?;
    }
    Some(text)
}

/// `text` as it was before `splices`. `None` if it is not what they made.
pub fn unspliced(text: &str, splices: &[Splice]) -> Option<String> {
    let mut text = text.to_owned();
    for splice in splices.iter().rev() {
        swap(&mut text, splice.at, &splice.inserted, &splice.removed)?;
    }
    Some(text)
}

fn swap(text: &mut String, at: usize, old: &str, new: &str) -> Option<()> {
    text.get(at..).filter(|rest| rest.starts_with(old))?;
    text.replace_range(at..at + old.len(), new);
    Some(())
}

pub(super) fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |found| found + 1)
}

/// The offset of the line break that ends the line of `offset`, or the end of the text.
pub(super) fn line_end(text: &str, offset: usize) -> usize {
    match text[offset..].find('\n') {
        Some(found) if text[..offset + found].ends_with('\r') => offset + found - 1,
        Some(found) => offset + found,
        None => text.len(),
    }
}

/// The offset of the line after that of `offset`, or the end of the text.
pub(super) fn next_line(text: &str, offset: usize) -> usize {
    let found = text[offset..].find('\n');
    found.map_or(text.len(), |found| offset + found + 1)
}

/// The line break that is used at `offset`: the next one, or else the last.
pub(super) fn line_break_near(text: &str, offset: usize) -> &'static str {
    let next = text[offset..].find('\n').map(|found| offset + found);
    match next.or_else(|| text.rfind('\n')) {
        Some(found) if text[..found].ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// The blanks that start the line of `offset`.
pub(super) fn indentation(text: &str, offset: usize) -> &str {
    leading_blanks(&text[line_start(text, offset)..])
}

pub(super) fn leading_blanks(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches([' ', '\t']).len()]
}
