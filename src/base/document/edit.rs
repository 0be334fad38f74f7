//! Changes values in a user's JSON file, and leaves the rest of it as they wrote it.

use std::path::Path;

use anyhow::{Context, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::rewrite::{Revision, Rewrite};
use super::{Document, MAX_BYTES, Node, Syntax};
use crate::base::disk::Access;

/// Reads and changes one file during [`update`].
pub struct Editor {
    /// The file as it was read. Changes do not show here.
    pub before: Node,

    /// The concrete syntax tree, which takes the changes and keeps the formatting.
    root: CstObject,
}

/// Applies `change` to the file, or to an empty object if there is none, and writes it atomically.
///
/// The caller holds a lock against other plugdecks. If another program saves the file meanwhile,
/// `change` is applied again, to what that saved. A file that does not parse is never overwritten,
/// nor is one whose duplicate keys leave its meaning in doubt.
pub fn update(
    path: &Path,
    mut change: impl FnMut(&Editor) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let rewrite = Rewrite {
        path,
        limit: MAX_BYTES,
        access: Access::Usual,
        fatal_step: None,
    };

    rewrite.run(|text| {
        let text = text.unwrap_or("{}\n").to_owned();
        let document = Document::parse_as(path, text, Syntax::Jsonc);
        let document = document.map_err(|problem| problem.into_error())?;

        Ok(edit(document, &mut change)?.map_or(Revision::Keep, Revision::Write))
    })
}

/// The changed text, or `None` if it is the same.
fn edit(
    document: Document,
    change: impl FnOnce(&Editor) -> anyhow::Result<()>,
) -> anyhow::Result<Option<String>> {
    document.require_unique_keys()?;
    let path = &document.source.path;

    let tree = CstRootNode::parse(&document.source.text, &ParseOptions::default())?;
    let root = tree
        .object_value()
        .with_context(|| format!("{} does not hold a JSON object", path.display()))?;
    change(&Editor {
        before: document.root,
        root,
    })?;

    let text = tree.to_string();
    if text == document.source.text {
        return Ok(None);
    }

    // A comment in an odd place could swallow what was put after it.
    ensure!(
        Document::parse_as(path, text.clone(), Syntax::Jsonc).is_ok(),
        "this change would break {}; make it by hand",
        path.display()
    );
    Ok(Some(text))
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

        if let Value::Array(items) = &value
            && let Some(list) = object.array_value(key)
        {
            set_items(&list, items);
            return Ok(());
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

/// Changes a list item by item, so that the strings that stay keep their comments.
fn set_items(list: &CstArray, items: &[Value]) {
    let mut wanted = items.iter().peekable();
    let mut unwanted = Vec::new();
    for element in list.elements() {
        if wanted.next_if(|item| is_string(&element, item)).is_none() {
            unwanted.push(element);
        }
    }

    for item in wanted {
        list.append(to_cst_value(item.clone()));
    }
    for element in unwanted {
        element.remove();
    }
}

fn is_string(element: &CstNode, value: &Value) -> bool {
    let Some(literal) = element.as_string_lit() else {
        return false;
    };
    literal.decoded_value().is_ok_and(|text| *value == text)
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
