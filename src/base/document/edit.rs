//! Changes values in a user's JSON file, and leaves the rest of it as they wrote it.

use std::path::Path;

use anyhow::Context;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::{Document, Node};
use crate::base::disk;

pub struct Editor {
    /// The file as it was read.
    pub before: Node,
    root: CstObject,
}

/// Applies `change` to the file, or to an empty object if there is none, and replaces it atomically.
///
/// The caller holds a lock. A file that does not parse, or whose meaning is in doubt, is never written over.
pub fn update(
    path: &Path,
    change: impl FnOnce(&Editor) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let document = if path.exists() {
        Document::read(path)
    } else {
        Document::parse(path, "{}\n".to_owned())
    };
    let document = document.map_err(|problem| problem.into_error())?;
    document.require_unique_keys()?;
    let tree = CstRootNode::parse(&document.source.text, &Default::default())?;
    let root = tree
        .object_value()
        .with_context(|| format!("{} does not hold a JSON object", path.display()))?;
    change(&Editor {
        before: document.root,
        root,
    })?;
    let text = tree.to_string();
    if text == document.source.text {
        Ok(())
    } else {
        disk::replace(path, text.as_bytes(), disk::Access::Usual)
    }
}

impl Editor {
    pub fn get(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter()
            .try_fold(&self.before, |node, key| node.get(key))
    }

    /// Sets `key` in the object at `parents`, which are created as needed.
    pub fn set(&self, parents: &[&str], key: &str, value: Value) -> anyhow::Result<()> {
        let mut object = self.root.clone();
        for parent in parents {
            object = object
                .object_value_or_create(parent)
                .with_context(|| format!("`{parent}` is not an object"))?;
        }
        match object.get(key) {
            Some(property) => property.set_value(input(value)),
            None => _ = object.append(key, input(value)),
        }
        Ok(())
    }

    pub fn remove(&self, parents: &[&str], key: &str) {
        let object = parents
            .iter()
            .try_fold(self.root.clone(), |object, parent| {
                object.object_value(parent)
            });
        if let Some(property) = object.and_then(|object| object.get(key)) {
            property.remove();
        }
    }
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.into_iter().map(|(k, v)| (k, input(v))).collect())
        }
    }
}
