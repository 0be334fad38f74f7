//! Building JSON, and looking into it.

use serde_json::Value;

/// `entry` with more fields.
pub fn with(mut entry: Value, more: Value) -> Value {
    let fields = more.as_object().unwrap().clone();
    entry.as_object_mut().unwrap().extend(fields);
    entry
}

/// The first item whose `key` is `value`, or null.
pub fn find(list: &Value, key: &str, value: &str) -> Value {
    try_find(list, key, value).unwrap_or_default()
}

pub fn try_find(list: &Value, key: &str, value: &str) -> Option<Value> {
    let items = list.as_array().unwrap();
    items.iter().find(|item| item[key] == value).cloned()
}

/// One key of each item of a list.
pub fn each(list: &Value, key: &str) -> Vec<String> {
    let mut values = Vec::new();
    for item in list.as_array().unwrap() {
        values.push(item[key].as_str().unwrap_or_default().to_owned());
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
