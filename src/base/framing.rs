//! Bytes in, lines and JSON-RPC messages out, from sources that keep to no rules. Memory stays bounded.

use serde_json::Value;

/// Enough of an overlong line's end to hold a trailing `"id"`.
const TAIL_BYTES: usize = 64;
/// How many `{` in a line of other output are tried as the start of a message.
const MAX_EMBEDDED_TRIES: usize = 8;

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Line(&'a [u8]),
    /// The first bytes of a line, as soon as it passes the limit.
    OverlongHead(&'a [u8]),
    /// Its last bytes, once it ends.
    OverlongTail(&'a [u8]),
}

pub struct Lines {
    limit: usize,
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

    pub fn feed(&mut self, mut bytes: &[u8], emit: &mut impl FnMut(Piece<'_>)) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            if self.partial.is_empty() && !self.is_overlong && end <= self.limit {
                emit(Piece::Line(without_return(&bytes[..end])));
            } else {
                self.hold(&bytes[..end], emit);
                self.end_line(emit);
            }
            bytes = &bytes[end + 1..];
        }
        self.hold(bytes, emit);
    }

    /// What has come since the last line break.
    pub fn unfinished(&self) -> &[u8] {
        if self.is_overlong { &[] } else { &self.partial }
    }

    /// Ends the current line without waiting for its break.
    pub fn flush(&mut self, emit: &mut impl FnMut(Piece<'_>)) {
        if self.is_overlong || !self.partial.is_empty() {
            self.end_line(emit);
        }
    }

    fn hold(&mut self, bytes: &[u8], emit: &mut impl FnMut(Piece<'_>)) {
        self.partial.extend_from_slice(bytes);
        if !self.is_overlong && self.partial.len() > self.limit {
            emit(Piece::OverlongHead(&self.partial[..self.limit]));
            self.is_overlong = true;
        }
        if self.is_overlong {
            self.partial = self
                .partial
                .split_off(self.partial.len().saturating_sub(TAIL_BYTES));
        }
    }

    fn end_line(&mut self, emit: &mut impl FnMut(Piece<'_>)) {
        let line = std::mem::take(&mut self.partial);
        let is_overlong = std::mem::take(&mut self.is_overlong);
        emit(if is_overlong {
            Piece::OverlongTail(&line)
        } else {
            Piece::Line(without_return(&line))
        });
    }
}

fn without_return(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// The messages that `text` consists of: one, a batch, or none.
pub fn messages(text: &str) -> Vec<Value> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if !text.starts_with(['{', '[']) {
        return Vec::new();
    }
    match serde_json::from_str(text)
        .ok()
        .or_else(|| serde_json::from_str(&mend_surrogates(text)?).ok())
    {
        Some(Value::Array(batch)) if batch.iter().all(is_message) => batch,
        Some(message) if is_message(&message) => vec![message],
        _ => Vec::new(),
    }
}

/// An answer that follows other output on the same line, and where it starts.
pub fn embedded_answer(line: &str) -> Option<(usize, Value)> {
    if !line.contains("\"jsonrpc\"") {
        return None;
    }
    let starts = line
        .match_indices('{')
        .map(|(at, _)| at)
        .filter(|at| *at > 0)
        .take(MAX_EMBEDDED_TRIES);
    let mut found = starts.filter_map(|at| Some((at, messages(&line[at..]).pop()?)));
    found.find(|(_, message)| message.get("method").is_none())
}

fn is_message(value: &Value) -> bool {
    let is_answer = value.get("error").is_some()
        || (value.get("result").is_some() && value.get("id").is_some());
    value["jsonrpc"] == "2.0" && (is_answer || value["method"].is_string())
}

/// JavaScript and Python write half a surrogate pair when they cut a string; JSON parsers in Rust refuse it.
fn mend_surrogates(text: &str) -> Option<String> {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest, mut changed) = (String::new(), text, false);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let kept = match unit(rest) {
            Some(0xd800..0xdc00) if matches!(unit(&rest[6..]), Some(0xdc00..0xe000)) => 12,
            Some(0xd800..0xe000) => {
                mended.push(char::REPLACEMENT_CHARACTER);
                (rest, changed) = (&rest[6..], true);
                continue;
            }
            _ => rest.ceil_char_boundary(2),
        };
        mended.push_str(&rest[..kept]);
        rest = &rest[kept..];
    }
    changed.then(|| mended + rest)
}

/// The id of an answer of which only the first or last bytes are known.
pub fn id_in_fragment(fragment: &[u8], is_head: bool) -> Option<i64> {
    let text = String::from_utf8_lossy(if is_head {
        &fragment[..fragment.len().min(TAIL_BYTES)]
    } else {
        fragment
    });
    // An `id` past the start of the result, or before its end, is the result's own.
    let outside = if is_head {
        text.split("\"result\"").next()?
    } else {
        text.trim_end().strip_suffix('}')?.rsplit('}').next()?
    };
    let value = outside
        .split_once("\"id\"")?
        .1
        .trim_start_matches([':', ' ']);
    value[..value
        .find(|c: char| !c.is_ascii_digit())
        .unwrap_or(value.len())]
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pieces(chunks: &[&[u8]], limit: usize) -> Vec<String> {
        let (mut lines, mut seen) = (Lines::new(limit), Vec::new());
        let mut emit = |piece: Piece<'_>| seen.push(format!("{piece:?}"));
        for chunk in chunks {
            lines.feed(chunk, &mut emit);
            assert!(lines.partial.len() <= limit.max(TAIL_BYTES));
        }
        lines.flush(&mut emit);
        seen
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn lines_do_not_depend_on_how_the_bytes_were_cut(
            bytes in proptest::collection::vec(
                prop_oneof![8 => any::<u8>(), 1 => Just(b'\n'), 1 => Just(b'\r')],
                0..300,
            ),
            size in 1..40_usize,
            limit in 1..30_usize,
        ) {
            prop_assert_eq!(pieces(&bytes.chunks(size).collect::<Vec<_>>(), limit), pieces(&[&bytes], limit));
        }

        #[test]
        fn an_answer_survives_any_escapes_and_any_banner(
            text in r"(\\ud83d|\\ude00|\\\\|\\u00e9|é|u){0,9}",
            banner in "[^{]{1,9}",
        ) {
            let answer = format!(r#"{{"jsonrpc":"2.0","id":7,"result":"{text}"}}"#);
            prop_assert_eq!(&messages(&answer)[0]["id"], 7);
            prop_assert_eq!(embedded_answer(&format!("{banner}{answer}")).map(|(at, _)| at), Some(banner.len()));
        }

        #[test]
        fn broken_json_is_never_a_message(text in r#"\{([\\u"d8é{}:,]|"id"|"jsonrpc"){0,24}"#) {
            prop_assert!(messages(&text).is_empty() && embedded_answer(&text).is_none());
            prop_assert!(id_in_fragment(text.as_bytes(), true).is_none_or(|id| text.contains(&id.to_string())));
        }
    }

    #[test]
    fn a_json_log_line_is_not_a_message() {
        assert!(messages(r#"{"level":"error","id":1,"error":"x","method":"GET"}"#).is_empty());
    }

    #[test]
    fn only_the_envelopes_id_is_taken_from_a_fragment() {
        assert_eq!(
            id_in_fragment(br#"{"jsonrpc":"2.0","id": 12,"result":{"#, true),
            Some(12)
        );
        assert_eq!(id_in_fragment(br#"{"result":{"id":3,"#, true), None);
        assert_eq!(
            id_in_fragment(br#"x","id":3},"jsonrpc":"2.0","id":5}"#, false),
            Some(5)
        );
        assert_eq!(id_in_fragment(br#"x","id":3}}"#, false), None);
    }
}
