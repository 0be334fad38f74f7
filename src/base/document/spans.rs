//! Finds where values lie in plain JSON, in one pass that builds nothing for the rest of the text.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::IgnoredAny;

/// Bounds the recursion.
const MAX_DEPTH: usize = 512;

/// Where a value lies.
pub(super) struct ValueSpan {
    pub range: Range<usize>,

    /// The quoted key, if the value is a member of an object.
    pub key: Option<Range<usize>>,

    /// Whether it is one of the parts, lies in one, or is on the way to one.
    pub is_wanted: bool,

    /// Empty unless it is wanted.
    pub children: Vec<ValueSpan>,
}

impl ValueSpan {
    /// The offset of its key, or else of the value.
    pub fn start(&self) -> usize {
        self.key.as_ref().unwrap_or(&self.range).start
    }

    pub fn name<'a>(&self, json: &'a str) -> Option<Cow<'a, str>> {
        Some(unquote(&json[self.key.clone()?]))
    }
}

/// Checks all of `json`, and looks into `parts`, each a path of keys. `None` if it is not JSON.
pub(super) fn find(json: &str, parts: &[&[&str]]) -> Option<ValueSpan> {
    let mut cursor = JsonCursor { json, offset: 0 };
    let root = cursor.value(parts, 0)?;
    cursor.peek().is_none().then_some(root)
}

/// The text of a valid string. JavaScript writes half a surrogate pair where it has cut a text
/// short, and such a string is left with its escapes.
pub(super) fn unquote(quoted: &str) -> Cow<'_, str> {
    let inside = &quoted[1..quoted.len() - 1];
    if !inside.contains('\\') {
        return Cow::Borrowed(inside);
    }
    serde_json::from_str(quoted).map_or(Cow::Borrowed(inside), Cow::Owned)
}

struct JsonCursor<'a> {
    json: &'a str,
    offset: usize,
}

impl JsonCursor<'_> {
    fn value(&mut self, parts: &[&[&str]], depth: usize) -> Option<ValueSpan> {
        let first = self.peek()?;
        let start = self.offset;
        let is_wanted = !parts.is_empty();

        let mut children = Vec::new();
        match first {
            b'{' if is_wanted => children = self.children(b'}', parts, depth)?,
            b'[' if is_wanted => children = self.children(b']', parts, depth)?,
            _ => self.skip_value()?,
        }

        Some(ValueSpan {
            range: start..self.offset,
            key: None,
            is_wanted,
            children,
        })
    }

    fn children(&mut self, close: u8, parts: &[&[&str]], depth: usize) -> Option<Vec<ValueSpan>> {
        if depth == MAX_DEPTH {
            return None;
        }
        self.offset += 1;

        let mut children = Vec::new();
        while self.take(close).is_none() {
            if !children.is_empty() {
                self.take(b',')?;
            }

            let key = match close {
                b'}' => Some(self.key()?),
                _ => None,
            };
            let name = key.clone().map(|key| unquote(&self.json[key]));
            let child = self.value(&parts_under(parts, name.as_deref()), depth + 1)?;
            children.push(ValueSpan { key, ..child });
        }
        Some(children)
    }

    fn key(&mut self) -> Option<Range<usize>> {
        self.peek().filter(|first| *first == b'"')?;
        let start = self.offset;
        self.skip_value()?;

        let end = self.offset;
        self.take(b':')?;
        Some(start..end)
    }

    fn skip_value(&mut self) -> Option<()> {
        let rest = serde_json::Deserializer::from_str(&self.json[self.offset..]);
        let mut values = rest.into_iter::<IgnoredAny>();
        values.next()?.ok()?;

        self.offset += values.byte_offset();
        Some(())
    }

    fn take(&mut self, mark: u8) -> Option<()> {
        self.peek().filter(|next| *next == mark)?;
        self.offset += 1;
        Some(())
    }

    /// Moves to the next byte that is not a blank.
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.json.as_bytes().get(self.offset)?;
            if !matches!(byte, b' ' | b'\t' | b'\r' | b'\n') {
                return Some(byte);
            }
            self.offset += 1;
        }
    }
}

/// What is wanted of the child `name`. An empty path wants everything.
fn parts_under<'a>(parts: &[&'a [&'a str]], name: Option<&str>) -> Vec<&'a [&'a str]> {
    let rest_of = |part: &&'a [&'a str]| match part.split_first() {
        None => Some(*part),
        Some((first, rest)) => (Some(*first) == name).then_some(rest),
    };
    parts.iter().filter_map(rest_of).collect()
}
