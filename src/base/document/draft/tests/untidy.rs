//! Makes up documents as untidy as people's, and changes to them.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::base::document::Syntax;
use crate::base::document::change::{KeyChange, KeyPath};

const KEYS: [&str; 8] = ["a", "b", "enabled", "pl@mk", "/x/y.z", "é \"q\"", "#,}", ""];
const TEXTS: [&str; 7] = [
    "x",
    "",
    "// no",
    "# no",
    "/*,]",
    "C:\\é\n😀",
    "\u{7f}\u{1b}'",
];
const NAMES: [&str; 3] = ["one", "two", "three"];

/// Keys, and indexes as text.
pub type Trail = Vec<String>;

pub struct UntidyDocument {
    pub text: String,
    pub value: Value,

    /// Where each key or item is written. A TOML table may have several such places.
    pub places: Vec<(Trail, Range<usize>)>,

    syntax: Syntax,
    rng: Rng,
    line_breaks: &'static [&'static str],
    is_one_line: bool,
}

impl UntidyDocument {
    pub fn new(syntax: Syntax, rng: &mut Rng) -> Self {
        let line_breaks: [&[&str]; 3] = [&["\n"], &["\r\n"], &["\n", "\r\n"]];
        let value = object(rng, 3);
        let mut document = Self {
            text: String::new(),
            value: value.clone(),
            places: Vec::new(),
            syntax,
            rng: rng.fork(),
            line_breaks: line_breaks[rng.usize(..3)],
            is_one_line: rng.usize(..4) == 0,
        };

        if syntax == Syntax::Toml {
            document.table(&value, &[], &[], None);
        } else {
            document.gap(true);
            document.inline(&value, &[]);
            document.gap(true);
        }
        if rng.bool() {
            document.text.truncate(document.text.trim_end().len());
        }
        document
    }

    fn push_any(&mut self, choices: &[&str]) {
        self.text.push_str(choices[self.rng.usize(..choices.len())]);
    }

    fn end_line(&mut self) {
        match self.syntax {
            Syntax::Json => self.push_any(&["", " "]),
            Syntax::Jsonc => self.push_any(&["", "", " // \"a\": 1, }", "// é"]),
            Syntax::Toml => self.push_any(&["", "", " # a = 1, ]", "#[b]"]),
        }
        self.push_any(self.line_breaks);
        self.push_any(&["", "  ", "\t"]);
    }

    fn gap(&mut self, may_break: bool) {
        self.push_any(&["", "", " "]);
        if self.syntax == Syntax::Jsonc && self.rng.usize(..8) == 0 {
            self.push_any(&["/* , */", "/* //\n} */ "]);
        }
        while may_break && !self.is_one_line && self.rng.bool() {
            self.end_line();
        }
    }

    fn key(&mut self, key: &str) {
        let is_bare = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphabetic());
        if self.syntax == Syntax::Toml && is_bare && self.rng.bool() {
            self.text.push_str(key);
        } else {
            self.string(key);
        }
    }

    fn dotted_key(&mut self, keys: &[String]) {
        for (index, key) in keys.iter().enumerate() {
            if index > 0 {
                self.push_any(&[".", ".", " . "]);
            }
            self.key(key);
        }
    }

    fn string(&mut self, text: &str) {
        let plain = json!(text).to_string().replace('\x7f', "\\u007f");
        let escaped = plain.replace('é', "\\u00e9");
        let is_literal = self.syntax == Syntax::Toml && !text.contains(['\'', '\n']);
        let other = if is_literal {
            format!("'{text}'")
        } else {
            escaped.clone()
        };
        self.push_any(&[&plain, &escaped, &other]);
    }

    fn inline(&mut self, value: &Value, trail: &[String]) {
        let is_toml = self.syntax == Syntax::Toml;
        let (brackets, entries) = match value {
            Value::String(text) => return self.string(text),
            Value::Number(number) if number.is_f64() => return self.push_any(&["1.50", "15e-1"]),
            Value::Array(items) => {
                let numbered = items.iter().enumerate();
                (
                    ['[', ']'],
                    numbered
                        .map(|(at, item)| (vec![at.to_string()], item))
                        .collect(),
                )
            }
            Value::Object(members) => (['{', '}'], self.entries(members, is_toml)),
            _ => return self.text.push_str(&value.to_string()),
        };
        let is_free = !is_toml || value.is_array();

        self.text.push(brackets[0]);
        for (index, (keys, entry)) in entries.iter().enumerate() {
            self.gap(is_free);
            self.entry(value.is_object(), keys, entry, trail);

            let may_break = is_free && self.rng.usize(..6) == 0;
            self.gap(may_break);
            let may_trail = is_free && self.syntax != Syntax::Json && self.rng.bool();
            if index + 1 < entries.len() || may_trail {
                self.text.push(',');
            }
        }
        self.gap(is_free);
        self.text.push(brackets[1]);
    }

    fn entry(&mut self, has_key: bool, keys: &[String], value: &Value, trail: &[String]) {
        let start = self.text.len();
        if has_key {
            self.dotted_key(keys);
            self.gap(false);
            self.text.push(if self.syntax == Syntax::Toml {
                '='
            } else {
                ':'
            });
            self.gap(false);
        }

        let trail = [trail, keys].concat();
        self.inline(value, &trail);
        self.places.push((trail, start..self.text.len()));
    }

    /// The members in any order, some of them spread over dotted keys.
    fn entries<'a>(
        &mut self,
        members: &'a Map<String, Value>,
        may_dot: bool,
    ) -> Vec<(Trail, &'a Value)> {
        let mut entries = Vec::new();
        for (key, value) in members {
            match value.as_object() {
                Some(inner) if may_dot && !inner.is_empty() && self.rng.bool() => {
                    for (keys, leaf) in self.entries(inner, true) {
                        entries.push(([vec![key.clone()], keys].concat(), leaf));
                    }
                }
                _ => entries.push((vec![key.clone()], value)),
            }
        }
        self.rng.shuffle(&mut entries);
        entries
    }

    fn table(
        &mut self,
        table: &Value,
        trail: &[String],
        name: &[String],
        brackets: Option<[&str; 2]>,
    ) {
        let is_table_like = |value: &Value| match value.as_array() {
            Some(items) => !items.is_empty() && items.iter().all(Value::is_object),
            None => value.is_object(),
        };
        let members = table.as_object().unwrap().clone().into_iter();
        let (subtables, keys): (Map<_, _>, Map<_, _>) =
            members.partition(|(_, value)| is_table_like(value) && self.rng.usize(..3) > 0);

        let is_implied = brackets == Some(["[", "]"]) && keys.is_empty() && !subtables.is_empty();
        let brackets = brackets.filter(|_| !is_implied || self.rng.bool());

        let start = self.text.len();
        let mut end = start;
        if let Some([open, close]) = brackets {
            self.text.push_str(open);
            self.dotted_key(name);
            self.text.push_str(close);
            end = self.end_statement();
        }
        for (keys, value) in self.entries(&keys, true) {
            self.entry(true, &keys, value, trail);
            end = self.end_statement();
        }
        if brackets.is_some() {
            self.places.push((trail.to_vec(), start..end));
        }

        for (key, value) in subtables {
            let trail = [trail, std::slice::from_ref(&key)].concat();
            let name = [name, &[key]].concat();
            let Some(items) = value.as_array() else {
                self.table(&value, &trail, &name, Some(["[", "]"]));
                continue;
            };
            for (index, item) in items.iter().enumerate() {
                let trail = [&trail[..], &[index.to_string()]].concat();
                self.table(item, &trail, &name, Some(["[[", "]]"]));
            }
        }
    }

    /// Returns where the statement's line ends.
    fn end_statement(&mut self) -> usize {
        self.end_line();
        let end = self.text.len();
        self.gap(true);
        end
    }
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn object(rng: &mut Rng, depth: u32) -> Value {
    let count = rng.usize(..5);
    (0..count)
        .map(|_| (pick(rng, &KEYS), value(rng, depth)))
        .collect()
}

fn named_item(rng: &mut Rng) -> Value {
    let mut item = object(rng, 1);
    item["name"] = pick(rng, &NAMES).into();
    item
}

fn value(rng: &mut Rng, depth: u32) -> Value {
    let count = rng.usize(..4);
    match rng.usize(..if depth == 0 { 4 } else { 11 }) {
        0 => rng.bool().into(),
        1 => [json!(-7), json!(1.5), json!(i64::MAX)][count % 3].clone(),
        2 | 3 => pick(rng, &TEXTS).into(),
        4 | 5 => (0..count).map(|_| pick(rng, &TEXTS)).collect(),
        6 if depth > 1 => (0..count).map(|_| named_item(rng)).collect(),
        _ => object(rng, depth - 1),
    }
}

/// A change that fits `document`: it treats no value as an object or a list that is not one.
pub fn any_change(document: &Value, rng: &mut Rng) -> KeyChange {
    let mut path = KeyPath::default();
    let mut found = Some(document);

    loop {
        let known = found.and_then(Value::as_object).into_iter().flatten();
        let mut keys: Vec<&str> = known.map(|(key, _)| key.as_str()).collect();
        keys.retain(|key| *key != "name");
        keys.push(pick(rng, &KEYS));

        let key = pick(rng, &keys);
        path = path.key(key);
        found = found.and_then(|parent| parent.get(key));

        match found {
            Some(Value::Array(items)) if rng.usize(..5) > 0 => {
                return list_change(path, items, rng);
            }
            Some(Value::Object(_)) if rng.usize(..4) > 0 => {}
            None if rng.usize(..3) == 0 => {}
            None if rng.usize(..3) == 0 => return list_change(path, &[], rng),
            Some(_) if rng.bool() => return KeyChange::Remove(path),
            _ => return KeyChange::Set(path, value(rng, 2)),
        }
    }
}

fn list_change(list: KeyPath, items: &[Value], rng: &mut Rng) -> KeyChange {
    let has_objects = items.first().map_or_else(|| rng.bool(), Value::is_object);
    let named = list.clone().items(&[("name", pick(rng, &NAMES))]);

    match rng.usize(..if has_objects { 5 } else { 2 }) {
        0 if !items.is_empty() => {
            KeyChange::RemoveItem(list, items[rng.usize(..items.len())].clone())
        }
        0 | 1 if has_objects => KeyChange::AddItem(list, named_item(rng)),
        0 | 1 => KeyChange::AddItem(list, pick(rng, &TEXTS).into()),
        2 => KeyChange::Remove(named),
        3 => KeyChange::Remove(named.key(pick(rng, &KEYS))),
        _ => KeyChange::Set(named.key(pick(rng, &KEYS)), value(rng, 1)),
    }
}
