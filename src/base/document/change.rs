//! A change to one key of a document, as plain data.
//!
//! It names its place by keys and not by position, so it can be made again after another program
//! has rewritten the file.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One step from an object or a list to a value in it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Key(String),

    /// The objects in a list that have all of these strings under these keys.
    Items(Vec<(String, String)>),
}

/// The steps from a document's root to a value.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KeyPath(pub Vec<Step>);

impl KeyPath {
    pub fn new(keys: &[&str]) -> Self {
        keys.iter().fold(Self::default(), |path, key| path.key(key))
    }

    pub fn key(mut self, key: &str) -> Self {
        self.0.push(Step::Key(key.to_owned()));
        self
    }

    /// Goes on to the items of a list that have these fields.
    pub fn items(mut self, fields: &[(&str, &str)]) -> Self {
        let owned = |(key, value): &(&str, &str)| ((*key).to_owned(), (*value).to_owned());
        self.0.push(Step::Items(fields.iter().map(owned).collect()));
        self
    }

    /// Its keys, as messages show them.
    pub fn describe(&self) -> String {
        let keys = self.0.iter().filter_map(|step| match step {
            Step::Key(key) => Some(key.as_str()),
            Step::Items(_) => None,
        });
        keys.collect::<Vec<_>>().join(".")
    }
}

/// Making one twice is the same as making it once.
///
/// Its values may be secret, so it has no `Debug`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum KeyChange {
    /// Creates the objects on the way, but never an item of a list.
    Set(KeyPath, Value),

    /// Removes a key, or the items that the last step names.
    Remove(KeyPath),

    /// Appends to a list, which is created if there is none, unless it has an equal item.
    AddItem(KeyPath, Value),

    /// Removes every equal item from a list.
    RemoveItem(KeyPath, Value),

    /// Puts items at the start of a list, unless it starts with them.
    AddFirstItems(KeyPath, Vec<Value>),

    /// Removes these items from the start of a list, if it starts with them.
    RemoveFirstItems(KeyPath, Vec<Value>),
}

impl KeyChange {
    pub fn path(&self) -> &KeyPath {
        match self {
            Self::Set(path, _)
            | Self::Remove(path)
            | Self::AddItem(path, _)
            | Self::RemoveItem(path, _)
            | Self::AddFirstItems(path, _)
            | Self::RemoveFirstItems(path, _) => path,
        }
    }
}
