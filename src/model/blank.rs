//! Recognises what a README leaves for its reader to fill in, and what has been filled in with a secret.

use std::ops::Range;

use crate::base::redact;

/// Under a credential's name, a shorter value is a switch or a number.
const MIN_SECRET_LENGTH: usize = 6;

/// In lower case, with `_` for `-` and for a space.
const BLANK_STARTS: [&str; 7] = [
    "your_",
    "replace_me",
    "replace_with",
    "changeme",
    "change_me",
    "placeholder",
    "xxxx",
];

/// Whether a text has a blank in words, such as `<token>` or `YOUR_API_KEY`, and no placeholder.
pub fn is_written_out(text: &str) -> bool {
    !text.contains("${") && (bracketed(text).is_some() || has_blank_words(text))
}

/// Where the first `<…>` or `{{…}}` is. A shell's redirections have spaces or digits inside.
fn bracketed(text: &str) -> Option<Range<usize>> {
    [("<", ">"), ("{{", "}}")].iter().find_map(|(open, close)| {
        let start = text.find(open)?;
        let inside = text[start + open.len()..].split_once(close)?.0;

        let is_in_name = |c: char| c.is_alphanumeric() || " _-./':,".contains(c);
        let is_name = inside.starts_with(char::is_alphabetic) && inside.chars().all(is_in_name);
        is_name.then(|| start..start + open.len() + inside.len() + close.len())
    })
}

fn has_blank_words(text: &str) -> bool {
    let plain = text.to_lowercase().replace(['-', ' '], "_");
    let starts_word = |(index, _): (usize, &str)| !plain[..index].ends_with(char::is_alphanumeric);
    let is_there = |start: &&str| plain.match_indices(start).any(starts_word);

    BLANK_STARTS.iter().any(is_there)
        || plain.ends_with("_here")
        || plain.ends_with("...")
        || is_example_path(text)
}

/// Such as `/path/to/folder`, or `/Users/username/Desktop`.
pub fn is_example_path(text: &str) -> bool {
    let plain = text.to_lowercase().replace('\\', "/");
    let marks = ["path/to/", "/username/", "/your_", "/your-", "/yourname/"];
    !plain.contains("://") && marks.iter().any(|mark| plain.contains(mark))
}

/// Whether a variable, header or flag of this name is best kept secret.
pub fn is_credential(name: &str) -> bool {
    let last_word = name.rsplit(['_', '-']).next().unwrap_or_default();
    let is_key = ["key", "pat", "pass"]
        .iter()
        .any(|it| last_word.eq_ignore_ascii_case(it));
    is_key || redact::names_a_credential(name)
}

/// Whether a value that the user gives is best kept out of a settings file.
pub fn is_secret(name: &str, value: &str) -> bool {
    let is_path = value.starts_with(['/', '~', '.']);
    let is_named_so = is_credential(name) && value.len() >= MIN_SECRET_LENGTH && !is_path;
    let has_password = redact::user_information(value).is_some_and(|it| value[it].contains(':'));
    is_named_so || has_password || redact::looks_like_token(value)
}
