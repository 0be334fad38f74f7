//! Words for people: outside text made harmless, and the phrases that messages share.

use std::borrow::Cow;
use std::io;
use std::time::Duration;

/// Outside text as one line that a terminal can only print.
pub fn line(text: &str) -> Cow<'_, str> {
    harmless(text, ' ')
}

/// Like [`line`], but line breaks stay.
pub fn block(text: &str) -> Cow<'_, str> {
    harmless(text, '\n')
}

/// Control characters, and the marks that make a terminal reorder or break a line.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn harmless(text: &str, line_break: char) -> Cow<'_, str> {
    if !text.chars().any(|c| is_unprintable(c) && c != line_break) {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            // Colours are common in logs, and read better removed than spelled out.
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| matches!(c, ' '..='?')).is_some() {}
                chars.next_if(|c| matches!(c, '@'..='~'));
            }
            '\r' if chars.peek() == Some(&'\n') => {}
            '\n' | '\r' => clean.push(line_break),
            '\t' => clean.push_str("    "),
            c if is_unprintable(c) => clean.push(char::REPLACEMENT_CHARACTER),
            c => clean.push(c),
        }
    }
    Cow::Owned(clean)
}

/// At most `limit` bytes of `text`, ending in an ellipsis when cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!(
        "{}…",
        &text[..text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()))]
    ))
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = clip(word, 128).to_lowercase();
    let score = |candidate: &str| {
        let candidate = clip(candidate, 128).to_lowercase();
        let contains = word.len() > 2 && candidate.contains(&word);
        strsim::jaro_winkler(&word, &candidate).max(if contains { 0.85 } else { 0.0 })
    };
    let scored = candidates
        .into_iter()
        .map(|candidate| (score(candidate), candidate));
    scored
        .filter(|(score, _)| *score >= 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// "no plugin is named `x`", with the nearest name when there is one.
pub fn unknown_name<'a>(
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    match nearest(name, known) {
        Some(nearest) => format!("no {kind} is named `{name}`; did you mean `{nearest}`?"),
        None => format!("no {kind} is named `{name}`"),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn duration(length: Duration) -> String {
    match length.as_secs() {
        0 if !length.is_zero() => format!("{}ms", length.as_millis()),
        seconds @ 0..120 => format!("{seconds}s"),
        seconds @ 120..7200 => format!("{}m", seconds / 60),
        seconds => format!("{}h", seconds / 3600),
    }
}

/// The local time of day.
pub fn clock(moment: jiff::Timestamp) -> String {
    moment
        .to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%H:%M:%S")
        .to_string()
}

pub fn size(bytes: usize) -> String {
    match bytes {
        0..1024 => count(bytes, "byte"),
        1024..1_048_576 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}

/// The system's words for an error, without its number.
pub fn cause(error: &io::Error) -> String {
    let message = error.to_string();
    message
        .split(" (os error")
        .next()
        .unwrap_or_default()
        .to_lowercase()
}

/// `text` with a capital first letter and a closing full stop, unless it opens with an address or a file's name, or
/// ends in quoted lines.
pub fn sentence(text: &str) -> String {
    let first_word = text
        .split_whitespace()
        .next()
        .unwrap_or_default()
        .trim_end_matches(['.', ':']);
    let mut chars = text.trim_end().chars();
    let mut sentence: String = if first_word.contains(['/', '.', '_', '@']) {
        chars.collect()
    } else {
        chars
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(chars)
            .collect()
    };
    if !sentence.is_empty() && !sentence.contains('\n') && !sentence.ends_with(['.', '?', '!', '…'])
    {
        sentence.push('.');
    }
    sentence
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_go_and_other_controls_are_marked() {
        assert_eq!(line("\x1b[1;31mred\x1b[0m\r\nnext\x07"), "red next\u{fffd}");
        assert_eq!(
            block("a\r\nb\x1b]0;title\u{9c}\u{202e}"),
            "a\nb\u{fffd}]0;title\u{fffd}\u{fffd}"
        );
    }

    #[test]
    fn clipping_respects_characters_and_the_limit() {
        assert_eq!(clip("日本語です", 10), "日本…");
        assert_eq!(clip("short", 5), "short");
    }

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

    #[test]
    fn only_a_near_name_is_suggested() {
        assert_eq!(nearest("arg", ["command", "args", "env"]), Some("args"));
        assert_eq!(nearest("timeout", ["command", "args", "env"]), None);
    }
}
