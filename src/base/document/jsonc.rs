//! Reduces JSON with comments to plain JSON, with every value left at its offset.

use std::borrow::Cow;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

use super::Syntax;

/// `text` without what `syntax` adds to JSON.
pub(super) fn plain(text: &str, syntax: Syntax) -> Cow<'_, str> {
    match syntax {
        Syntax::Jsonc => Cow::Owned(to_plain_json(text)),
        Syntax::Json | Syntax::Toml => Cow::Borrowed(text),
    }
}

/// `text` with spaces in place of its comments, its trailing commas, and the blanks that JSON does
/// not know, such as no-break spaces.
///
/// From a token that cannot be read on, the text is left as it is, for the parser to explain.
fn to_plain_json(text: &str) -> String {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut plain = String::with_capacity(text.len());

    let mut follows_value = false;
    // The offset of the last token, if that is a comma after a value.
    let mut last_comma = None;

    while let Ok(Some(token)) = scanner.scan() {
        let start = scanner.token_start();
        let end = scanner.token_end();

        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            blank_up_to(&mut plain, text, end);
            continue;
        }
        blank_up_to(&mut plain, text, start);
        plain.push_str(&text[start..end]);

        if let Some(comma) = last_comma
            && matches!(token, Token::CloseBrace | Token::CloseBracket)
        {
            plain.replace_range(comma..=comma, " ");
        }
        last_comma = (follows_value && matches!(token, Token::Comma)).then_some(start);
        follows_value = !matches!(
            token,
            Token::OpenBrace | Token::OpenBracket | Token::Comma | Token::Colon
        );
    }

    let rest = text[plain.len()..].trim_start();
    blank_up_to(&mut plain, text, text.len() - rest.len());
    plain + rest
}

/// Fills `plain` with blanks until it is `end` bytes long. The lines stay those of `text`.
fn blank_up_to(plain: &mut String, text: &str, end: usize) {
    for byte in text[plain.len()..end].bytes() {
        match byte {
            b'\n' | b'\r' | b'\t' => plain.push(char::from(byte)),
            _ => plain.push(' '),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_comments_and_trailing_commas_are_blanked() {
        let cases = [
            ("[1, /*é*/ ] // x", "[1         ]     "),
            (r#"{"a": "//,]",}"#, r#"{"a": "//,]" }"#),
            ("[,]", "[,]"),
            ("[1,,]", "[1,,]"),
            ("[1 /* open", "[1 /* open"),
        ];

        for (text, plain) in cases {
            assert_eq!(to_plain_json(text), plain);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn any_text_keeps_its_offsets(text in r#"[\[\]{}:,"'/*\\\n\r \x{a0}\x{2028}é1a.-]{0,24}"#) {
            prop_assert_eq!(to_plain_json(&text).len(), text.len());
            prop_assert_eq!(super::super::mask::secrets(&text).len(), text.len());
        }
    }
}
