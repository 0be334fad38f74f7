//! Makes untrusted text safe to print: no control characters, and a bounded length.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::Chars;

const ESCAPE: char = '\x1b';
const ELLIPSIS: char = '…';

/// Untrusted text as one line that cannot control the terminal.
pub fn line(text: &str) -> Cow<'_, str> {
    sanitize(text, ' ')
}

/// Like [`line()`], but line breaks stay.
pub fn block(text: &str) -> Cow<'_, str> {
    sanitize(text, '\n')
}

/// Control characters, and the marks that make a terminal reorder or break a line.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Replaces each unprintable character, and writes `line_break` for each line break.
fn sanitize(text: &str, line_break: char) -> Cow<'_, str> {
    let needs_changes = text.chars().any(|c| is_unprintable(c) && c != line_break);
    if !needs_changes {
        return Cow::Borrowed(text);
    }

    let mut clean = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            // Colours are common in logs, and read better removed than spelled out.
            ESCAPE if chars.peek() == Some(&'[') => skip_control_sequence(&mut chars),
            '\r' if chars.peek() == Some(&'\n') => {}
            '\n' | '\r' => clean.push(line_break),
            '\t' => clean.push_str("    "),
            c if is_unprintable(c) => clean.push(char::REPLACEMENT_CHARACTER),
            c => clean.push(c),
        }
    }

    Cow::Owned(clean)
}

/// Skips what follows the escape character in an ANSI control sequence, such as `[1;31m`.
fn skip_control_sequence(chars: &mut Peekable<Chars<'_>>) {
    let is_parameter = |c: &char| matches!(c, ' '..='?');
    let is_final_byte = |c: &char| matches!(c, '@'..='~');

    chars.next_if_eq(&'[');
    while chars.next_if(is_parameter).is_some() {}
    chars.next_if(is_final_byte);
}

/// At most `limit` bytes of `text`, ending in an ellipsis when cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }

    let room = limit.saturating_sub(ELLIPSIS.len_utf8());
    let kept = &text[..text.floor_char_boundary(room)];
    Cow::Owned(format!("{kept}{ELLIPSIS}"))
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
}
