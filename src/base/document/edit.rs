//! Changes values in a user's JSON file, and leaves the rest of it as they wrote it.

use std::path::Path;

use anyhow::Context;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::{Document, Node};
use crate::base::disk::{self, Access};

/// Reads and changes one file during [`update`].
pub struct Editor {
    /// The file as it was read. Changes do not show here.
    pub before: Node,

    /// The concrete syntax tree, which takes the changes and keeps the formatting.
    root: CstObject,
}

/// Applies `change` to the file, or to an empty object if there is none, and writes it atomically.
///
/// The caller holds a lock. A file that does not parse is never overwritten, nor is one whose
/// duplicate keys leave its meaning in doubt.
pub fn update(
    path: &Path,
    change: impl FnOnce(&Editor) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let document = read_or_empty(path)?;
    document.require_unique_keys()?;

    let tree = CstRootNode::parse(&document.source.text, &ParseOptions::default())?;
    let root = tree
        .object_value()
        .with_context(|| format!("{} does not hold a JSON object", path.display()))?;
    let editor = Editor {
        before: document.root,
        root,
    };
    change(&editor)?;

    let text = tree.to_string();
    if text == document.source.text {
        return Ok(());
    }

    disk::replace(path, text.as_bytes(), Access::Usual)
}

fn read_or_empty(path: &Path) -> anyhow::Result<Document> {
    let document = if path.exists() {
        Document::read(path)
    } else {
        Document::parse(path, "{}\n".to_owned())
    };

    document.map_err(|diagnostic| diagnostic.into_error())
}

impl Editor {
    /// The value at a path of keys, as it was before any change.
    pub fn get(&self, keys: &[&str]) -> Option<&Node> {
        let mut node = &self.before;
        for key in keys {
            node = node.get(key)?;
        }
        Some(node)
    }

    /// Sets `key` in the object at `parents`, which are created as needed.
    pub fn set(&self, parents: &[&str], key: &str, value: Value) -> anyhow::Result<()> {
        let mut object = self.root.clone();
        for parent in parents {
            object = object
                .object_value_or_create(parent)
                .with_context(|| format!("`{parent}` is not an object"))?;
        }

        let value = to_cst_value(value);
        if let Some(property) = object.get(key) {
            property.set_value(value);
        } else {
            object.append(key, value);
        }

        Ok(())
    }

    /// Removes `key` from the object at `parents`, if it is there.
    pub fn remove(&self, parents: &[&str], key: &str) {
        if let Some(object) = self.object_at(parents)
            && let Some(property) = object.get(key)
        {
            property.remove();
        }
    }

    fn object_at(&self, keys: &[&str]) -> Option<CstObject> {
        let mut object = self.root.clone();
        for key in keys {
            object = object.object_value(key)?;
        }
        Some(object)
    }
}

fn to_cst_value(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => {
            let items = items.into_iter().map(to_cst_value);
            CstInputValue::Array(items.collect())
        }
        Value::Object(members) => {
            let members = members
                .into_iter()
                .map(|(key, value)| (key, to_cst_value(value)));
            CstInputValue::Object(members.collect())
        }
    }
}
