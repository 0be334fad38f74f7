//! Finds JSON-RPC messages in text that may hold other output, or only part of a message.

use serde_json::Value;

use super::FRAGMENT_BYTES;

/// How many `{` in a line of other output are tried as the start of a message.
const MAX_EMBEDDED_TRIES: usize = 8;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The length of `\uXXXX`.
const UNICODE_ESCAPE_BYTES: usize = 6;

/// The messages that `text` consists of: one, a batch, or none.
pub fn messages(text: &str) -> Vec<Value> {
    let text = text.trim_start_matches(BYTE_ORDER_MARK).trim();
    if !text.starts_with(['{', '[']) {
        return Vec::new();
    }

    match parse_json(text) {
        Ok(Value::Array(batch)) if batch.iter().all(is_message) => batch,
        Ok(message) if is_message(&message) => vec![message],
        _ => Vec::new(),
    }
}

/// A response that follows other output on the same line, and the offset at which it starts.
pub fn embedded_response(line: &str) -> Option<(usize, Value)> {
    if !line.contains("\"jsonrpc\"") {
        return None;
    }

    let braces = line.match_indices('{').map(|(offset, _)| offset);
    let starts = braces.filter(|offset| *offset > 0);
    for start in starts.take(MAX_EMBEDDED_TRIES) {
        if let Some(message) = messages(&line[start..]).pop()
            && message.get("method").is_none()
        {
            return Some((start, message));
        }
    }

    None
}

fn is_message(value: &Value) -> bool {
    if value["jsonrpc"] != "2.0" {
        return false;
    }

    let is_error = value.get("error").is_some();
    let is_result = value.get("result").is_some() && value.get("id").is_some();
    is_error || is_result || value["method"].is_string()
}

/// Passes over a byte order mark, and reads half a surrogate pair as U+FFFD.
pub fn parse_json(text: &str) -> serde_json::Result<Value> {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);

    serde_json::from_str(text).or_else(|error| match replace_lone_surrogates(text) {
        Some(repaired) => serde_json::from_str(&repaired),
        None => Err(error),
    })
}

/// `text` with U+FFFD for each escape of half a surrogate pair, or `None` if it has no such escape.
///
/// JavaScript and Python write half a pair when they cut a string; JSON parsers in Rust refuse it.
fn replace_lone_surrogates(text: &str) -> Option<String> {
    let mut repaired = String::new();
    let mut found_any = false;

    let mut rest = text;
    while let Some(backslash) = rest.find('\\') {
        repaired.push_str(&rest[..backslash]);
        rest = &rest[backslash..];

        if starts_with_surrogate_pair(rest) {
            let (pair, after) = rest.split_at(2 * UNICODE_ESCAPE_BYTES);
            repaired.push_str(pair);
            rest = after;
        } else if starts_with_surrogate(rest) {
            repaired.push(char::REPLACEMENT_CHARACTER);
            rest = &rest[UNICODE_ESCAPE_BYTES..];
            found_any = true;
        } else {
            // The escaped character is copied too, because it may be another backslash.
            let (escape, after) = rest.split_at(rest.ceil_char_boundary(2));
            repaired.push_str(escape);
            rest = after;
        }
    }

    if !found_any {
        return None;
    }
    repaired.push_str(rest);
    Some(repaired)
}

fn starts_with_surrogate(text: &str) -> bool {
    matches!(leading_code_unit(text), Some(0xd800..0xe000))
}

fn starts_with_surrogate_pair(text: &str) -> bool {
    let starts_with_high_half = matches!(leading_code_unit(text), Some(0xd800..0xdc00));
    if !starts_with_high_half {
        return false;
    }

    let after = &text[UNICODE_ESCAPE_BYTES..];
    matches!(leading_code_unit(after), Some(0xdc00..0xe000))
}

/// The value of the `\uXXXX` that `text` starts with.
fn leading_code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4)?;
    u16::from_str_radix(digits, 16).ok()
}

pub fn id_in_head(head: &[u8]) -> Option<i64> {
    let length = head.len().min(FRAGMENT_BYTES);
    let text = String::from_utf8_lossy(&head[..length]);

    // An `id` past the start of the result is the result's own.
    let before_result = text.split("\"result\"").next()?;
    first_id(before_result)
}

pub fn id_in_tail(tail: &[u8]) -> Option<i64> {
    let text = String::from_utf8_lossy(tail);
    let inside_message = text.trim_end().strip_suffix('}')?;

    // An `id` before the end of the result is the result's own.
    let after_result = inside_message.rsplit('}').next()?;
    first_id(after_result)
}

/// The number after the first `"id"`.
fn first_id(text: &str) -> Option<i64> {
    let (_, after_key) = text.split_once("\"id\"")?;
    let value = after_key.trim_start_matches([':', ' ']);
    let digits = value.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn an_answer_survives_any_escapes_and_any_banner(
            text in r"(\\ud83d|\\ude00|\\\\|\\u00e9|é|u){0,9}",
            banner in "[^{]{1,9}",
        ) {
            let answer = format!(r#"{{"jsonrpc":"2.0","id":7,"result":"{text}"}}"#);
            prop_assert_eq!(&messages(&answer)[0]["id"], 7);

            let line = format!("{banner}{answer}");
            let start = embedded_response(&line).map(|(start, _)| start);
            prop_assert_eq!(start, Some(banner.len()));
        }

        #[test]
        fn broken_json_is_never_a_message(text in r#"\{([\\u"d8é{}:,]|"id"|"jsonrpc"){0,24}"#) {
            prop_assert!(messages(&text).is_empty());
            prop_assert!(embedded_response(&text).is_none());

            if let Some(id) = id_in_head(text.as_bytes()) {
                prop_assert!(text.contains(&id.to_string()));
            }
        }
    }

    #[test]
    fn a_json_log_line_is_not_a_message() {
        let log_line = r#"{"level":"error","id":1,"error":"x","method":"GET"}"#;

        assert!(messages(log_line).is_empty());
    }

    #[test]
    fn only_the_envelopes_id_is_taken_from_a_fragment() {
        let from_head = |head: &[u8]| id_in_head(head);
        assert_eq!(
            from_head(br#"{"jsonrpc":"2.0","id": 12,"result":{"#),
            Some(12)
        );
        assert_eq!(from_head(br#"{"result":{"id":3,"#), None);

        let from_tail = |tail: &[u8]| id_in_tail(tail);
        assert_eq!(from_tail(br#"x","id":3},"jsonrpc":"2.0","id":5}"#), Some(5));
        assert_eq!(from_tail(br#"x","id":3}}"#), None);
    }
}
