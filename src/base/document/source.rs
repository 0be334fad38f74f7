//! Turns a byte offset in a file into a line, a column and an excerpt.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::mask;
use crate::base::diagnostic::{Diagnostic, Excerpt};
use crate::base::text;

/// How much of a line an excerpt shows on each side of the caret.
const EXCERPT_CONTEXT_BYTES: usize = 70;

const BLOCK_BYTES: usize = 4096;

/// A file's text. What diagnostics need of it is computed on first use, as most files have none.
pub struct SourceText {
    pub path: PathBuf,
    pub text: String,

    /// How many lines end before each block. In a large file that is far cheaper than their starts.
    breaks_before_blocks: OnceCell<Vec<usize>>,

    /// The offset of each line's first byte.
    line_starts: OnceCell<Vec<usize>>,

    /// `text` with its secrets masked, and every offset unchanged.
    masked: OnceCell<String>,

    is_quotable: bool,
}

impl SourceText {
    pub(super) fn new(path: &Path, text: String) -> Self {
        Self {
            path: path.to_owned(),
            text,
            breaks_before_blocks: OnceCell::new(),
            line_starts: OnceCell::new(),
            masked: OnceCell::new(),
            is_quotable: true,
        }
    }

    /// For a file in which anything may be private. Its diagnostics have no excerpt.
    pub(super) fn unquotable(path: &Path, text: String) -> Self {
        Self {
            is_quotable: false,
            ..Self::new(path, text)
        }
    }

    /// The number of the line that holds `offset`, counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let before_blocks = self.breaks_before_blocks.get_or_init(|| {
            let mut breaks = vec![0];
            for block in bytes.chunks(BLOCK_BYTES) {
                breaks.push(breaks[breaks.len() - 1] + count_breaks(block));
            }
            breaks
        });

        let offset = offset.min(bytes.len());
        let block = offset / BLOCK_BYTES;
        1 + before_blocks[block] + count_breaks(&bytes[block * BLOCK_BYTES..offset])
    }

    /// The offset of the character at a line and a byte column, both counted from 1.
    pub(super) fn offset_of(&self, line: usize, column: usize) -> usize {
        let line_index = line.saturating_sub(1);
        let line_start = self.line_starts().get(line_index).copied().unwrap_or(0);

        let offset = line_start + column.saturating_sub(1);
        self.text.floor_char_boundary(offset)
    }

    /// Adds the line, column and excerpt of `offset` to a diagnostic.
    pub(super) fn locate(&self, offset: usize, diagnostic: Diagnostic) -> Diagnostic {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_of(offset);
        let line_range = self.line_range(line);
        let column = self.text[line_range.start..offset].chars().count() + 1;

        Diagnostic {
            line: Some(line),
            column: Some(column),
            excerpt: self.is_quotable.then(|| self.excerpt(line_range, offset)),
            ..diagnostic
        }
    }

    fn excerpt(&self, line: Range<usize>, caret: usize) -> Excerpt {
        let masked = self.masked.get_or_init(|| mask::secrets(&self.text));

        let context_start = caret.saturating_sub(EXCERPT_CONTEXT_BYTES);
        let start = masked.ceil_char_boundary(context_start.max(line.start));
        let before_caret = masked[start..caret].trim_start();

        let rest_of_line = masked[caret..line.end].trim_end();
        let from_caret = text::clip(rest_of_line, EXCERPT_CONTEXT_BYTES);

        Excerpt {
            before: text::line(before_caret).into_owned(),
            from: text::line(&from_caret).into_owned(),
        }
    }

    /// The bytes of a line, without its `\n`. `line` comes from [`Self::line_of`].
    fn line_range(&self, line: usize) -> Range<usize> {
        let starts = self.line_starts();
        let end = match starts.get(line) {
            Some(next_start) => next_start - 1,
            None => self.text.len(),
        };

        starts[line - 1]..end
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| find_line_starts(&self.text))
    }
}

fn count_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

fn find_line_starts(text: &str) -> Vec<usize> {
    let mut starts = vec![0];
    for line_break in memchr::memchr_iter(b'\n', text.as_bytes()) {
        starts.push(line_break + 1);
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_offset_has_its_line_across_blocks() {
        let text = "1234567\n".repeat(BLOCK_BYTES / 4);
        let source = SourceText::new(Path::new("file"), text.clone());

        for offset in 0..=text.len() {
            assert_eq!(source.line_of(offset), offset / 8 + 1);
        }
    }
}
