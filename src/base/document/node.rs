//! A JSON value with the offset at which it was written.

use std::collections::HashSet;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

pub struct Node {
    pub at: usize,
    pub kind: NodeKind,
}

pub enum NodeKind {
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    Array(Vec<Node>),
    Object(Vec<Member>),
}

pub struct Member {
    pub key: String,
    /// Where the key stands.
    pub at: usize,
    pub value: Node,
}

impl Node {
    /// Of two members with one key the last is kept, as JavaScript hosts do; the other goes to `repeated`.
    pub(super) fn from_syntax(value: Value<'_>, repeated: &mut Vec<(String, usize)>) -> Self {
        let at = value.start();
        let kind = match value {
            Value::NullKeyword(_) => NodeKind::Null,
            Value::BooleanLit(literal) => NodeKind::Bool(literal.value),
            Value::NumberLit(literal) => {
                NodeKind::Number(literal.value.parse().unwrap_or(f64::NAN))
            }
            Value::StringLit(literal) => NodeKind::String(literal.value.into_owned()),
            Value::Array(array) => NodeKind::Array(
                array
                    .elements
                    .into_iter()
                    .map(|item| Self::from_syntax(item, repeated))
                    .collect(),
            ),
            Value::Object(object) => {
                let mut seen = HashSet::new();
                let is_last: Vec<bool> = object
                    .properties
                    .iter()
                    .rev()
                    .map(|p| seen.insert(p.name.as_str()))
                    .collect();
                let mut members = Vec::with_capacity(is_last.len());
                for (property, is_last) in
                    object.properties.into_iter().zip(is_last.into_iter().rev())
                {
                    let (at, key) = (property.range.start, property.name.into_string());
                    if is_last {
                        members.push(Member {
                            key,
                            at,
                            value: Self::from_syntax(property.value, repeated),
                        });
                    } else {
                        repeated.push((key, at));
                    }
                }
                NodeKind::Object(members)
            }
        };
        Self { at, kind }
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

    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().find(|member| member.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.member(key).map(|member| &member.value)
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            NodeKind::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn is_object(&self) -> bool {
        matches!(self.kind, NodeKind::Object(_))
    }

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
