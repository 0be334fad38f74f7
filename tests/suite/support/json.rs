//! Building JSON, and looking into it.
//!
//! Indexing a `Value` gives null for anything missing, so that a check for null or for inequality
//! also passes on an error or a typo. These lookups fail the test instead.

use serde_json::Value;

/// `entry` with more fields.
pub fn with(mut entry: Value, more: Value) -> Value {
    let fields = more.as_object().unwrap().clone();
    entry.as_object_mut().unwrap().extend(fields);
    entry
}

/// A field that must be there, though it may be null.
#[track_caller]
pub fn field<'a>(object: &'a Value, key: &str) -> &'a Value {
    let Some(value) = object.get(key) else {
        panic!("no `{key}` in {object}");
    };
    value
}

/// The first item whose `key` is `value`. There must be one.
#[track_caller]
pub fn find(list: &Value, key: &str, value: &str) -> Value {
    let Some(item) = try_find(list, key, value) else {
        panic!("no item has the {key} {value:?} in {list}");
    };
    item
}

pub fn try_find(list: &Value, key: &str, value: &str) -> Option<Value> {
    let items = list.as_array().unwrap();
    items.iter().find(|item| item[key] == value).cloned()
}

/// One key of each item of a list. Each must have it, and a null becomes an empty string.
#[track_caller]
pub fn each(list: &Value, key: &str) -> Vec<String> {
    let mut values = Vec::new();
    for item in list.as_array().unwrap() {
        match field(item, key) {
            Value::String(text) => values.push(text.clone()),
            Value::Null => values.push(String::new()),
            other => panic!("`{key}` is not a string: {other}"),
        }
    }
    values
}

#[track_caller]
pub fn assert_has(text: &Value, words: &str) {
    assert!(
        text.as_str().is_some_and(|text| text.contains(words)),
        "{text} does not have {words:?}"
    );
}
