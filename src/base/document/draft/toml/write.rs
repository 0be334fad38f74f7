//! Writes new TOML, as a person would.

use serde_json::Value;

use crate::base::document::draft::route::{self, Fragment, OldSpelling, Turn, extended};

/// Whether a person would give the value a header.
pub(super) fn is_table_like(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty() && items.iter().all(Value::is_object),
        _ => value.is_object(),
    }
}

/// The tables that put `value` at `route`, each as its lines.
pub(super) fn tables(route: &[Turn], value: &Value) -> Vec<Vec<String>> {
    let Value::Object(members) = value else {
        let items = value.as_array().into_iter().flatten().enumerate();
        return items
            .flat_map(|(index, item)| tables(&extended(route, Turn::Index(index)), item))
            .collect();
    };

    let is_item = matches!(route.last(), Some(Turn::Index(_)));
    let mut lines = vec![header(route)];
    let mut subtables = Vec::new();
    for (name, member) in members {
        if is_table_like(member) {
            subtables.extend(tables(&extended(route, Turn::Key(name.clone())), member));
        } else {
            lines.push(format!("{} = {}", key(name), inline(member)));
        }
    }

    let is_implied = lines.len() == 1 && !subtables.is_empty() && !is_item;
    if !is_implied {
        subtables.insert(0, lines);
    }
    subtables
}

pub(super) fn header(route: &[Turn]) -> String {
    match route.last() {
        Some(Turn::Index(_)) => format!("[[{}]]", dotted(route)),
        _ => format!("[{}]", dotted(route)),
    }
}

pub(super) fn dotted(route: &[Turn]) -> String {
    let keys: Vec<String> = route::keys(route).into_iter().map(key).collect();
    keys.join(".")
}

pub(super) fn fragment(fragment: &Fragment) -> String {
    match &fragment.spelling {
        Some(OldSpelling::Value(written)) => written.clone(),
        _ => inline(&fragment.value),
    }
}

fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(inline).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(members) if !members.is_empty() => {
            let member = |(name, value): (&String, _)| format!("{} = {}", key(name), inline(value));
            let members: Vec<String> = members.iter().map(member).collect();
            format!("{{ {} }}", members.join(", "))
        }
        _ => value.to_string(),
    }
}

fn key(name: &str) -> String {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if !name.is_empty() && name.bytes().all(is_bare) {
        name.to_owned()
    } else {
        string(name)
    }
}

/// Always on one line. The escapes that serde_json writes are TOML's too, but it leaves out DEL.
fn string(text: &str) -> String {
    Value::from(text).to_string().replace('\x7f', "\\u007f")
}
