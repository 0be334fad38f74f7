//! Reads the variables of a `.env` file.

use std::collections::BTreeMap;

/// Of two with one name, the last counts. A line that sets nothing is passed over.
pub fn parse(text: &str) -> Vec<(String, String)> {
    let variables: BTreeMap<String, String> = text.lines().filter_map(parse_line).collect();
    variables.into_iter().collect()
}

fn parse_line(line: &str) -> Option<(String, String)> {
    let line = line.trim();
    let (name, value) = line
        .strip_prefix("export ")
        .unwrap_or(line)
        .split_once('=')?;

    let name = name.trim();
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    if name.is_empty() || !name.chars().all(is_in_name) {
        return None;
    }
    Some((name.to_owned(), unquote(value.trim())))
}

fn unquote(value: &str) -> String {
    let between = |quote| Some(value.strip_prefix(quote)?.split_once(quote)?.0);

    if let Some(quoted) = between('"') {
        return quoted.replace("\\n", "\n");
    }

    let before_comment = value.split(" #").next().unwrap_or_default();
    let text = between('\'').unwrap_or(before_comment.trim_end());
    text.to_owned()
}
