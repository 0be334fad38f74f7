//! Reads TOML into the same tree as JSON, so that one reader of fields serves both.

use std::ops::Range;

use toml_edit::{Item, Table, TableLike, Value};

use super::{Member, Node, NodeKind, ReadError, SourceText};
use crate::base::diagnostic::{Code, Diagnostic};

pub(super) fn parse(source: &SourceText) -> Result<Node, ReadError> {
    match toml_edit::Document::parse(source.text.as_str()) {
        Ok(document) => Ok(from_table(document.as_table(), 0)),
        Err(error) => {
            let message = format!("the file is not valid TOML: {}", error.message());
            let problem = Diagnostic::error(Code::TomlSyntax, &source.path, message, "correct it");
            Err(Box::new(source.locate(start(error.span(), 0), problem)))
        }
    }
}

/// A table that only its subtables' headers imply has no place of its own, and takes its key's.
fn start(span: Option<Range<usize>>, fallback: usize) -> usize {
    span.map_or(fallback, |span| span.start)
}

fn from_item(item: &Item, key_offset: usize) -> Node {
    let kind = match item {
        Item::Value(value) => return from_value(value, key_offset),
        Item::Table(table) => return from_table(table, key_offset),
        Item::None => NodeKind::Null,
        Item::ArrayOfTables(tables) => {
            let items = tables.iter().map(|table| from_table(table, key_offset));
            NodeKind::Array(items.collect())
        }
    };
    Node {
        offset: key_offset,
        kind,
    }
}

fn from_table(table: &Table, key_offset: usize) -> Node {
    let offset = start(table.span(), key_offset);
    Node {
        offset,
        kind: NodeKind::Object(members(table, offset)),
    }
}

fn from_value(value: &Value, key_offset: usize) -> Node {
    let offset = start(value.span(), key_offset);
    let kind = match value {
        Value::String(text) => NodeKind::String(text.value().clone()),
        Value::Integer(number) => NodeKind::Number(*number.value() as f64),
        Value::Float(number) => NodeKind::Number(*number.value()),
        Value::Boolean(flag) => NodeKind::Bool(*flag.value()),
        Value::Datetime(moment) => NodeKind::String(moment.value().to_string()),
        Value::Array(items) => {
            NodeKind::Array(items.iter().map(|item| from_value(item, offset)).collect())
        }
        Value::InlineTable(table) => NodeKind::Object(members(table, offset)),
    };
    Node { offset, kind }
}

fn members(table: &dyn TableLike, table_offset: usize) -> Vec<Member> {
    let mut members = Vec::new();
    for (key, item) in table.iter() {
        let key_span = table.key(key).and_then(toml_edit::Key::span);
        let offset = start(key_span, table_offset);
        members.push(Member {
            key: key.to_owned(),
            offset,
            value: from_item(item, offset),
        });
    }
    members
}
