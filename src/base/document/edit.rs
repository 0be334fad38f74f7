//! Changes values in a user's JSON file, and leaves the rest of it as they wrote it.

use std::cell::RefCell;
use std::path::Path;

use anyhow::ensure;
use serde_json::Value;

use super::change::{KeyChange, KeyPath};
use super::draft::TextDraft;
use super::rewrite::{Revision, Rewrite};
use super::{Document, MAX_BYTES, Node, NodeKind, Syntax};
use crate::base::disk::Access;

/// Reads and changes one file during [`update`].
pub struct Editor {
    /// The file as it was read. Changes do not show here.
    pub before: Node,

    file_name: String,
    draft: RefCell<TextDraft>,
}

/// What a file that has nothing in it stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum BlankFile {
    /// An editor may be half way through saving it.
    Broken,

    /// People make it with `touch`, as a marker.
    NoKeys,
}

/// Applies `change` to the file, or to an empty object if there is none, and writes it atomically.
///
/// The caller holds a lock against other plugdecks. If another program saves the file meanwhile,
/// `change` is applied again, to what that saved. A file that does not parse is never overwritten,
/// nor is one whose duplicate keys leave its meaning in doubt.
pub fn update(
    path: &Path,
    blank: BlankFile,
    mut change: impl FnMut(&Editor) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let rewrite = Rewrite {
        path,
        limit: MAX_BYTES,
        access: Access::Usual,
        fatal_step: None,
    };

    rewrite.run(|text| {
        let text = text.filter(|text| blank == BlankFile::Broken || !text.trim().is_empty());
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
            file_name: path.file_name().unwrap_or_default().display().to_string(),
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

    /// The file's text with the changes so far.
    pub fn text(&self) -> String {
        self.draft.borrow().text.clone()
    }

    /// Puts a text into the list at `key`, or takes it out. A list that this empties is removed.
    ///
    /// Returns whether it was listed. It goes by the file as it was, so use it once for a list.
    pub fn set_listed(
        &self,
        parents: &[&str],
        key: &str,
        item: &str,
        is_listed: bool,
    ) -> anyhow::Result<bool> {
        let mut items = self.texts(parents, key)?;
        let was_listed = items.contains(&item);
        if was_listed == is_listed {
            return Ok(was_listed);
        }

        items.retain(|listed| *listed != item);
        items.extend(is_listed.then_some(item));

        if items.is_empty() {
            self.remove(parents, key)?;
        } else {
            self.set(parents, key, items.into())?;
        }
        Ok(was_listed)
    }

    /// The list at `key`, which may be absent, but may have nothing other than texts.
    pub fn texts(&self, parents: &[&str], key: &str) -> anyhow::Result<Vec<&str>> {
        let Some(list) = self.get(parents).and_then(|parent| parent.get(key)) else {
            return Ok(Vec::new());
        };

        let texts = Vec::from_iter(list.strings());
        ensure!(
            matches!(list.kind, NodeKind::Array(_)) && texts.len() == list.items().len(),
            "`{key}` in {} is not a list of texts; correct it first",
            self.file_name
        );
        Ok(texts)
    }

    /// Removes the object at `keys` if the changes have left it empty, and likewise those above it.
    pub fn prune(&self, keys: &[&str]) -> anyhow::Result<()> {
        let Some((key, parents)) = keys.split_last() else {
            return Ok(());
        };

        let now = Document::parse_as(Path::new(&self.file_name), self.text(), Syntax::Jsonc);
        let now = now.map_err(|problem| problem.into_error())?;
        let is_empty = |node: &Node| node.is_object() && node.members().is_empty();

        if now.root.at(keys).is_some_and(is_empty) {
            self.remove(parents, key)?;
            self.prune(parents)?;
        }
        Ok(())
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
