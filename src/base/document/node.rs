//! A JSON value with the offset at which it was written.

use std::collections::HashSet;

use serde_json::Value;

use super::spans::{self, ValueSpan};

#[derive(Clone)]
pub struct Node {
    /// The byte offset of the value in the file.
    pub offset: usize,

    pub kind: NodeKind,
}

#[derive(Clone)]
pub enum NodeKind {
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    Array(Vec<Node>),
    Object(Vec<Member>),
}

/// A key and its value in an object.
#[derive(Clone)]
pub struct Member {
    pub key: String,

    /// The byte offset of the key in the file.
    pub offset: usize,

    pub value: Node,
}

/// A key that is ignored because the same object has it again further on.
pub(super) struct DuplicateKey {
    pub key: String,
    pub offset: usize,
}

impl Member {
    /// See [`Node::from_value`].
    pub fn from_value(key: &str, value: &Value, offset: usize) -> Self {
        Self {
            key: key.to_owned(),
            offset,
            value: Node::from_value(value, offset),
        }
    }
}

impl Node {
    /// Builds the wanted part of `span`, and adds each ignored key to `duplicates`.
    pub(super) fn from_span(
        json: &str,
        span: &ValueSpan,
        duplicates: &mut Vec<DuplicateKey>,
    ) -> Self {
        let written = &json[span.range.clone()];
        let children: Vec<&ValueSpan> = span
            .children
            .iter()
            .filter(|child| child.is_wanted)
            .collect();

        let kind = match written.as_bytes().first() {
            Some(b'n') => NodeKind::Null,
            Some(b't') => NodeKind::Bool(true),
            Some(b'f') => NodeKind::Bool(false),
            Some(b'"') => NodeKind::String(spans::unquote(written).into_owned()),
            Some(b'[') => NodeKind::Array(convert_items(json, &children, duplicates)),
            Some(b'{') => NodeKind::Object(convert_members(json, &children, duplicates)),
            _ => NodeKind::Number(written.parse().unwrap_or(f64::NAN)),
        };

        let offset = span.range.start;
        Self { offset, kind }
    }

    /// A value that no file has. Its problems are reported at `offset`.
    pub fn from_value(value: &Value, offset: usize) -> Self {
        let kind = match value {
            Value::Null => NodeKind::Null,
            Value::Bool(flag) => NodeKind::Bool(*flag),
            Value::Number(number) => NodeKind::Number(number.as_f64().unwrap_or(f64::NAN)),
            Value::String(text) => NodeKind::String(text.clone()),
            Value::Array(items) => NodeKind::Array(
                items
                    .iter()
                    .map(|it| Self::from_value(it, offset))
                    .collect(),
            ),
            Value::Object(object) => {
                let member = |(key, value): (&String, _)| Member::from_value(key, value, offset);
                NodeKind::Object(object.iter().map(member).collect())
            }
        };
        Self { offset, kind }
    }

    /// Replaces each string in it, at any depth. Keys stay as they are.
    pub fn rewrite_strings(&mut self, rewrite: &impl Fn(&str) -> String) {
        match &mut self.kind {
            NodeKind::String(text) => *text = rewrite(text),
            NodeKind::Array(items) => {
                for item in items {
                    item.rewrite_strings(rewrite);
                }
            }
            NodeKind::Object(members) => {
                for member in members {
                    member.value.rewrite_strings(rewrite);
                }
            }
            NodeKind::Null | NodeKind::Bool(_) | NodeKind::Number(_) => {}
        }
    }

    /// Removes an object's member, and returns it.
    pub fn take(&mut self, key: &str) -> Option<Member> {
        let NodeKind::Object(members) = &mut self.kind else {
            return None;
        };
        let index = members.iter().position(|member| member.key == key)?;
        Some(members.remove(index))
    }

    /// Adds a member to an object, in place of any with that key.
    pub fn put(&mut self, member: Member) {
        self.take(&member.key);
        if let NodeKind::Object(members) = &mut self.kind {
            members.push(member);
        }
    }

    pub fn rename(&mut self, old_key: &str, new_key: &str) {
        if let Some(member) = self.take(old_key) {
            let key = new_key.to_owned();
            self.put(Member { key, ..member });
        }
    }

    /// An object's members; nothing for any other value.
    pub fn members(&self) -> &[Member] {
        match &self.kind {
            NodeKind::Object(members) => members,
            _ => &[],
        }
    }

    /// A list's items; nothing for any other value.
    pub fn items(&self) -> &[Node] {
        match &self.kind {
            NodeKind::Array(items) => items,
            _ => &[],
        }
    }

    /// The strings among a list's items.
    pub fn strings(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Self::as_str)
    }

    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().find(|member| member.key == key)
    }

    /// The value of the member `key`.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.member(key).map(|member| &member.value)
    }

    /// The value at a path of keys.
    pub fn at(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.kind {
            NodeKind::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            NodeKind::String(text) => Some(text),
            _ => None,
        }
    }

    /// A string, a number or a flag, as a variable would hold it.
    pub fn to_text(&self) -> Option<String> {
        match &self.kind {
            NodeKind::String(text) => Some(text.clone()),
            NodeKind::Number(number) => Some(number.to_string()),
            NodeKind::Bool(flag) => Some(flag.to_string()),
            _ => None,
        }
    }

    /// The value of the member `key`, if it is a string.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// Without the positions.
    pub fn to_value(&self) -> Value {
        match &self.kind {
            NodeKind::Null => Value::Null,
            NodeKind::Bool(flag) => (*flag).into(),
            NodeKind::Number(number) if number.fract() == 0.0 => (*number as i64).into(),
            NodeKind::Number(number) => (*number).into(),
            NodeKind::String(text) => text.as_str().into(),
            NodeKind::Array(items) => items.iter().map(Self::to_value).collect(),
            NodeKind::Object(members) => {
                let entry = |member: &Member| (member.key.clone(), member.value.to_value());
                members.iter().map(entry).collect()
            }
        }
    }

    pub fn is_object(&self) -> bool {
        matches!(self.kind, NodeKind::Object(_))
    }

    /// The value's type, as messages name it.
    pub fn describe(&self) -> &'static str {
        match self.kind {
            NodeKind::Null => "null",
            NodeKind::Bool(_) => "true or false",
            NodeKind::Number(_) => "a number",
            NodeKind::String(_) => "a string",
            NodeKind::Array(_) => "a list",
            NodeKind::Object(_) => "an object",
        }
    }
}

fn convert_items(
    json: &str,
    items: &[&ValueSpan],
    duplicates: &mut Vec<DuplicateKey>,
) -> Vec<Node> {
    items
        .iter()
        .map(|item| Node::from_span(json, item, duplicates))
        .collect()
}

/// Of two members with one key the last is kept, as hosts written in JavaScript do.
fn convert_members(
    json: &str,
    spans: &[&ValueSpan],
    duplicates: &mut Vec<DuplicateKey>,
) -> Vec<Member> {
    let is_last = last_occurrences(json, spans);

    let mut members = Vec::with_capacity(spans.len());
    for (span, is_last) in spans.iter().zip(is_last) {
        let offset = span.start();
        let key = span.name(json).unwrap_or_default().into_owned();

        if is_last {
            members.push(Member {
                key,
                offset,
                value: Node::from_span(json, span, duplicates),
            });
        } else {
            duplicates.push(DuplicateKey { key, offset });
        }
    }

    members
}

/// For each member, whether it is the last one with its key.
fn last_occurrences(json: &str, members: &[&ValueSpan]) -> Vec<bool> {
    let mut later_keys = HashSet::new();
    let mut is_last = vec![false; members.len()];
    for (index, member) in members.iter().enumerate().rev() {
        is_last[index] = later_keys.insert(member.name(json));
    }
    is_last
}
