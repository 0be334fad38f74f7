//! Changes values in a user's JSON file, and leaves the rest of it as they wrote it.

use std::cell::RefCell;
use std::path::Path;

use anyhow::ensure;
use serde_json::Value;

use super::change::{KeyChange, KeyPath};
use super::draft::TextDraft;
use super::rewrite::{Revision, Rewrite};
use super::{Document, MAX_BYTES, Node, Syntax};
use crate::base::disk::Access;

/// Reads and changes one file during [`update`].
pub struct Editor {
    /// The file as it was read. Changes do not show here.
    pub before: Node,

    draft: RefCell<TextDraft>,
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
        let draft = TextDraft::new(path, Syntax::Jsonc, text);
        let document = Document::parse_as(path, draft.text.clone(), Syntax::Jsonc);
        let document = document.map_err(|problem| problem.into_error())?;

        document.require_unique_keys()?;
        ensure!(
            document.root.is_object(),
            "{} does not hold a JSON object",
            path.display()
        );

        let editor = Editor {
            before: document.root,
            draft: RefCell::new(draft),
        };
        change(&editor)?;

        let text = editor.draft.into_inner().text;
        Ok(if text == document.source.text {
            Revision::Keep
        } else {
            Revision::Write(text)
        })
    })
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
        let path = KeyPath::new(parents).key(key);

        let old = self.get(parents).and_then(|parent| parent.get(key));
        if let Some(old) = old.map(Node::items).filter(|items| !items.is_empty())
            && let Value::Array(new) = &value
        {
            self.set_items(&path, old, new)?;
        }
        self.apply(&KeyChange::Set(path, value))
    }

    /// Removes `key` from the object at `parents`, if it is there.
    pub fn remove(&self, parents: &[&str], key: &str) -> anyhow::Result<()> {
        self.apply(&KeyChange::Remove(KeyPath::new(parents).key(key)))
    }

    /// Changes a list item by item, so that the strings that stay keep their comments.
    fn set_items(&self, list: &KeyPath, old: &[Node], new: &[Value]) -> anyhow::Result<()> {
        for item in new {
            self.apply(&KeyChange::AddItem(list.clone(), item.clone()))?;
        }

        let old_strings = old.iter().filter_map(Node::as_str).map(Value::from);
        for item in old_strings.filter(|item| !new.contains(item)) {
            self.apply(&KeyChange::RemoveItem(list.clone(), item))?;
        }
        Ok(())
    }

    fn apply(&self, change: &KeyChange) -> anyhow::Result<()> {
        self.draft.borrow_mut().apply(change).map(drop)
    }
}
