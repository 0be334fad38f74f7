//! Splits a stream of bytes into lines, without ever keeping the whole of an overlong one.

use std::mem;

use super::FRAGMENT_BYTES;

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// A whole line, without its line break.
    Line(&'a [u8]),

    /// The first bytes of a line, as soon as it passes the limit.
    OverlongHead(&'a [u8]),

    /// The last bytes of that line, once it ends.
    OverlongTail(&'a [u8]),
}

/// A line splitter that is fed chunks of any size.
pub struct Lines {
    /// The most bytes that a line may have.
    limit: usize,

    /// The current line so far, or only its last bytes once it is overlong.
    partial: Vec<u8>,

    is_overlong: bool,
}

impl Lines {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            partial: Vec::new(),
            is_overlong: false,
        }
    }

    /// Takes the next chunk, and passes each piece that it completes to `emit`.
    pub fn feed(&mut self, mut bytes: &[u8], emit: &mut impl FnMut(Piece<'_>)) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            let line = &bytes[..end];
            bytes = &bytes[end + 1..];

            if !self.is_mid_line() && line.len() <= self.limit {
                // The whole line is in this chunk, so it need not be copied.
                emit(Piece::Line(strip_carriage_return(line)));
            } else {
                self.append(line, emit);
                self.end_line(emit);
            }
        }

        self.append(bytes, emit);
    }

    /// The bytes since the last line break; nothing if that line is overlong.
    pub fn unfinished(&self) -> &[u8] {
        if self.is_overlong { &[] } else { &self.partial }
    }

    /// Ends the current line without waiting for its break.
    pub fn flush(&mut self, emit: &mut impl FnMut(Piece<'_>)) {
        if self.is_mid_line() {
            self.end_line(emit);
        }
    }

    fn is_mid_line(&self) -> bool {
        self.is_overlong || !self.partial.is_empty()
    }

    fn append(&mut self, bytes: &[u8], emit: &mut impl FnMut(Piece<'_>)) {
        self.partial.extend_from_slice(bytes);

        if !self.is_overlong && self.partial.len() > self.limit {
            emit(Piece::OverlongHead(&self.partial[..self.limit]));
            self.is_overlong = true;
        }

        if self.is_overlong {
            let tail_start = self.partial.len().saturating_sub(FRAGMENT_BYTES);
            self.partial = self.partial.split_off(tail_start);
        }
    }

    fn end_line(&mut self, emit: &mut impl FnMut(Piece<'_>)) {
        let line = mem::take(&mut self.partial);

        if self.is_overlong {
            self.is_overlong = false;
            emit(Piece::OverlongTail(&line));
        } else {
            emit(Piece::Line(strip_carriage_return(&line)));
        }
    }
}

fn strip_carriage_return(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    /// Feeds the chunks in turn, and checks after each that memory stays bounded.
    fn pieces(chunks: &[&[u8]], limit: usize) -> Vec<String> {
        let mut lines = Lines::new(limit);
        let mut emitted = Vec::new();
        let mut emit = |piece: Piece<'_>| emitted.push(format!("{piece:?}"));

        for chunk in chunks {
            lines.feed(chunk, &mut emit);
            assert!(lines.partial.len() <= limit.max(FRAGMENT_BYTES));
        }
        lines.flush(&mut emit);

        emitted
    }

    fn byte_or_line_break() -> impl Strategy<Value = u8> {
        prop_oneof![8 => any::<u8>(), 1 => Just(b'\n'), 1 => Just(b'\r')]
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn lines_do_not_depend_on_how_the_bytes_were_cut(
            bytes in vec(byte_or_line_break(), 0..300),
            chunk_size in 1..40_usize,
            limit in 1..30_usize,
        ) {
            let chunks: Vec<&[u8]> = bytes.chunks(chunk_size).collect();

            prop_assert_eq!(pieces(&chunks, limit), pieces(&[&bytes], limit));
        }
    }
}
