//! Explains why a file is not JSON, naming the common mistakes.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::{MAX_BYTES, SourceText, Syntax};
use crate::base::diagnostic::{Code, Diagnostic};

/// The diagnostic for a file that did not parse. `json` is its text without what `syntax` adds.
pub(super) fn diagnose(source: &SourceText, json: &str, syntax: Syntax) -> Diagnostic {
    if json.trim().is_empty() {
        let help = "write a JSON object in it, or delete it";
        return syntax_error(source, "the file is empty", help);
    }

    // Only a full parse names the error precisely. But it is slow, and refuses the half surrogate
    // pairs that agents' files have.
    let is_plain = json.len() as u64 <= MAX_BYTES && !json.contains("\\ud");
    let skimming_error = serde_json::from_str::<IgnoredAny>(json).err();
    let error = skimming_error
        .filter(|_| !is_plain)
        .or_else(|| serde_json::from_str::<Value>(json).err());

    match error {
        None => syntax_error(source, "this is not JSON", "correct the syntax"),
        Some(error) => explain(source, &error, syntax),
    }
}

fn explain(source: &SourceText, error: &serde_json::Error, syntax: Syntax) -> Diagnostic {
    let mut offset = source.offset_of(error.line(), error.column());
    let (before, rest) = source.text.split_at(offset);

    let full_message = error.to_string();
    let reason = full_message.split(" at line ").next().unwrap_or_default();

    let diagnostic = if starts_with_comment(rest) {
        explain_comment(source, rest, syntax)
    } else if reason == "trailing comma" || is_after_trailing_comma(before, rest) {
        // serde_json points at the closing bracket, but the comma is what has to go.
        offset = before.rfind(',').unwrap_or(offset);
        let message = "JSON does not allow a trailing comma";
        syntax_error(source, message, "remove the comma")
    } else if rest.starts_with(['\'', '“', '”', '‘', '’']) {
        let message = "JSON does not allow single or curly quotes";
        syntax_error(source, message, "use straight double quotes")
    } else if rest.starts_with('\u{a0}') {
        let message = "JSON does not allow a no-break space here";
        syntax_error(source, message, "replace it with a plain space")
    } else if reason == "invalid escape" {
        let message = "a backslash starts an escape that JSON does not know";
        syntax_error(source, message, "write `\\\\` or `/` in a path")
    } else if error.is_eof() {
        let message = "the file ends before its JSON does";
        syntax_error(source, message, "close the open string, list or object")
    } else if reason.starts_with("recursion limit") {
        syntax_error(source, "the JSON is nested too deeply", "flatten it")
    } else {
        let message = format!("this is not JSON: {reason}");
        syntax_error(source, &message, "correct the syntax at this place")
    };

    source.locate(offset, diagnostic)
}

fn explain_comment(source: &SourceText, comment: &str, syntax: Syntax) -> Diagnostic {
    if syntax == Syntax::Json {
        let message = "JSON does not allow a comment";
        syntax_error(source, message, "remove the comment")
    } else if comment.starts_with('#') {
        syntax_error(source, "`#` does not start a comment", "write `//`")
    } else if comment.starts_with("/*") && !comment.contains("*/") {
        syntax_error(source, "the comment is never closed", "end it with `*/`")
    } else {
        let help = "correct the syntax before this comment";
        syntax_error(source, "this is not JSON", help)
    }
}

fn is_after_trailing_comma(before: &str, rest: &str) -> bool {
    rest.starts_with([']', '}']) && before.trim_end().ends_with(',')
}

fn starts_with_comment(text: &str) -> bool {
    text.starts_with("//") || text.starts_with("/*") || text.starts_with('#')
}

fn syntax_error(source: &SourceText, message: &str, help: &str) -> Diagnostic {
    Diagnostic::error(Code::JsonSyntax, &source.path, message, help)
}
