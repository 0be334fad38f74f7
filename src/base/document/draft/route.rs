//! The way to one value of a document, and what an edit there means in any syntax.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::document::change::{KeyPath, Step};

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Turn {
    Key(String),
    Index(usize),
}

pub(super) type KeyRoute = Vec<Turn>;

/// A value to write.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Fragment {
    pub value: Value,

    /// How the file once had it, with its comments, escapes and digits.
    pub spelling: Option<OldSpelling>,

    /// How many members of its object went before it. Without one, it comes last.
    pub position: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum OldSpelling {
    Value(String),

    /// TOML tables, with their headers.
    Tables(String),
}

impl Fragment {
    pub fn new(value: Value) -> Self {
        Self {
            value,
            spelling: None,
            position: None,
        }
    }
}

/// What happens at the end of a route. All the containers on the way exist.
pub(super) enum Operation {
    Insert(Fragment),
    Replace(Fragment),
    Delete,
}

impl Operation {
    /// Makes the same change to a document's meaning that an editor makes to its text.
    pub fn perform(&self, root: &mut Value, route: &[Turn]) -> Option<()> {
        let (last, parents) = route.split_last()?;

        match (get_mut(root, parents)?, last, self) {
            (Value::Object(members), Turn::Key(key), Self::Delete) => {
                members.shift_remove(key);
            }
            (Value::Object(members), Turn::Key(key), Self::Insert(new) | Self::Replace(new)) => {
                members.insert(key.clone(), new.value.clone());
            }
            (Value::Array(items), Turn::Index(index), Self::Insert(new)) => {
                items.insert(*index, new.value.clone());
            }
            (Value::Array(items), Turn::Index(index), Self::Replace(new)) => {
                *items.get_mut(*index)? = new.value.clone();
            }
            (Value::Array(items), Turn::Index(index), Self::Delete) => {
                items.remove(*index);
            }
            _ => return None,
        }
        Some(())
    }
}

/// Every route that `path` names. Its items exist; its keys need not.
pub(super) fn resolve(root: &Value, path: &KeyPath) -> Vec<KeyRoute> {
    let mut routes = vec![KeyRoute::new()];
    for step in &path.0 {
        let onwards = |route: &KeyRoute| match step {
            Step::Key(key) => vec![extended(route, Turn::Key(key.clone()))],
            Step::Items(fields) => items_where(root, route, |item| has_fields(item, fields)),
        };
        routes = routes.iter().flat_map(onwards).collect();
    }
    routes
}

pub(super) fn has_fields(item: &Value, fields: &[(String, String)]) -> bool {
    item.is_object() && fields.iter().all(|(key, text)| item[key] == *text)
}

/// The routes to those items of `list` that pass `test`.
pub(super) fn items_where(
    root: &Value,
    list: &[Turn],
    test: impl Fn(&Value) -> bool,
) -> Vec<KeyRoute> {
    let items = get(root, list).and_then(Value::as_array);
    let numbered = items.into_iter().flatten().enumerate();
    numbered
        .filter(|(_, item)| test(item))
        .map(|(index, _)| extended(list, Turn::Index(index)))
        .collect()
}

pub(super) fn extended(route: &[Turn], turn: Turn) -> KeyRoute {
    [route, &[turn]].concat()
}

pub(super) fn get<'a>(root: &'a Value, route: &[Turn]) -> Option<&'a Value> {
    route.iter().try_fold(root, |value, turn| match turn {
        Turn::Key(key) => value.get(key),
        Turn::Index(index) => value.get(index),
    })
}

fn get_mut<'a>(root: &'a mut Value, route: &[Turn]) -> Option<&'a mut Value> {
    route.iter().try_fold(root, |value, turn| match turn {
        Turn::Key(key) => value.get_mut(key),
        Turn::Index(index) => value.get_mut(index),
    })
}

/// How many turns of `route` lead to something.
pub(super) fn existing_depth(root: &Value, route: &[Turn]) -> usize {
    let exists = |depth: &usize| get(root, &route[..*depth]).is_some();
    (1..=route.len()).take_while(exists).count()
}

/// `value` inside new containers, so that `route` leads to it.
pub(super) fn nested(route: &[Turn], value: Value) -> Value {
    route.iter().rev().fold(value, |inner, turn| match turn {
        Turn::Key(key) => Value::Object(Map::from_iter([(key.clone(), inner)])),
        Turn::Index(_) => Value::Array(vec![inner]),
    })
}

pub(super) fn is_empty_container(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}

/// The keys of a route, as messages show them.
pub(super) fn describe(route: &[Turn]) -> String {
    keys(route).join(".")
}

pub(super) fn keys(route: &[Turn]) -> Vec<&str> {
    let keys = route.iter().filter_map(|turn| match turn {
        Turn::Key(key) => Some(key.as_str()),
        Turn::Index(_) => None,
    });
    keys.collect()
}
