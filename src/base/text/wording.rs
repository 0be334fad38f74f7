//! Formats counts, durations, sizes and errors the same way in every message.

use std::io;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// "1 tool" or "2 tools".
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// A duration in one unit, rounded down: "250ms", "90s", "5m" or "3h".
pub fn duration(length: Duration) -> String {
    let seconds = length.as_secs();
    match seconds {
        0 if !length.is_zero() => format!("{}ms", length.as_millis()),
        0..120 => format!("{seconds}s"),
        120..7200 => format!("{}m", seconds / 60),
        _ => format!("{}h", seconds / 3600),
    }
}

/// The local time of day.
pub fn clock(timestamp: Timestamp) -> String {
    let local = timestamp.to_zoned_datetime(TimeZone::system());
    local.strftime("%H:%M:%S").to_string()
}

/// The local date, and the time to the minute.
pub fn date_and_time(timestamp: Timestamp) -> String {
    let local = timestamp.to_zoned_datetime(TimeZone::system());
    local.strftime("%Y-%m-%d %H:%M").to_string()
}

/// "12 bytes", "1.5 KiB" or "3.0 MiB".
pub fn size(bytes: usize) -> String {
    match bytes {
        0..KIB => count(bytes, "byte"),
        KIB..MIB => format!("{:.1} KiB", bytes as f64 / KIB as f64),
        _ => format!("{:.1} MiB", bytes as f64 / MIB as f64),
    }
}

/// The operating system's message for an error, in lower case and without its number.
pub fn cause(error: &io::Error) -> String {
    let message = error.to_string();
    let without_number = message.split(" (os error").next().unwrap_or_default();
    without_number.to_lowercase()
}

/// `text` with a capital first letter and a closing full stop.
///
/// A leading URL or file name keeps its case, and text that ends in quoted lines gets no full stop.
pub fn sentence(text: &str) -> String {
    let text = text.trim_end();
    let mut sentence = if starts_with_identifier(text) {
        text.to_owned()
    } else {
        capitalize(text)
    };

    let has_quoted_lines = sentence.contains('\n');
    let is_punctuated = sentence.ends_with(['.', '?', '!', '…']);
    if !sentence.is_empty() && !has_quoted_lines && !is_punctuated {
        sentence.push('.');
    }

    sentence
}

/// Whether the first word looks like a URL, a file name or an id, whose case matters.
fn starts_with_identifier(text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    let without_punctuation = first_word.trim_end_matches(['.', ':']);
    without_punctuation.contains(['/', '.', '_', '@'])
}

fn capitalize(text: &str) -> String {
    let mut chars = text.chars();
    match chars.next() {
        Some(first) => first.to_uppercase().chain(chars).collect(),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_leaves_addresses_and_quoted_lines_as_they_are() {
        assert_eq!(sentence("it failed"), "It failed.");
        assert_eq!(
            sentence("http://a.test/mcp answered 404"),
            "http://a.test/mcp answered 404."
        );
        assert_eq!(sentence("config.json: not JSON"), "config.json: not JSON.");
        assert_eq!(sentence("it said:\n  no key\n"), "It said:\n  no key");
    }
}
