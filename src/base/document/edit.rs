//! Changes values in a user's JSON file, and leaves the rest of it as they wrote it.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::save::{self, Saved};
use super::{Document, MAX_BYTES, Node, ReadError, Syntax, read};

/// An editor that is saving leaves the file missing, empty or cut short for up to about this long.
const SAVE_TIME: Duration = Duration::from_millis(100);

/// How long a write keeps starting again on a file that others keep changing.
const MAX_RETRY_TIME: Duration = Duration::from_secs(5);

const RETRY_PAUSE: Duration = Duration::from_millis(5);

/// Reads and changes one file during [`update`].
pub struct Editor {
    /// The file as it was read. Changes do not show here.
    pub before: Node,

    /// The concrete syntax tree, which takes the changes and keeps the formatting.
    root: CstObject,
}

/// A file as it was at one moment.
struct Original {
    /// `None` if there was no file.
    bytes: Option<Vec<u8>>,

    document: Document,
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
    let deadline = Instant::now() + MAX_RETRY_TIME;

    while Instant::now() < deadline {
        let original = read_settled(path).map_err(|problem| problem.into_error())?;
        let Some(text) = edit(original.document, &mut change)? else {
            return Ok(());
        };

        let expected = original.bytes.as_deref();
        let content = read::encode_like(expected.unwrap_or_default(), &text);
        if save::replace_if_unchanged(path, expected, &content)? == Saved::Written {
            return Ok(());
        }

        tracing::info!(?path, "the file changed during a write; starting again");
        thread::sleep(RETRY_PAUSE);
    }

    let path = path.display();
    bail!("another program keeps changing {path}, so nothing was written; try again")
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

/// Reads the file, and gives a save that may be under way the time to end.
fn read_settled(path: &Path) -> Result<Original, ReadError> {
    let deadline = Instant::now() + SAVE_TIME;

    loop {
        let outcome = read_original(path);
        let is_whole = matches!(outcome, Ok(Original { bytes: Some(_), .. }));
        if is_whole || Instant::now() >= deadline {
            return outcome;
        }
        thread::sleep(RETRY_PAUSE);
    }
}

fn read_original(path: &Path) -> Result<Original, ReadError> {
    if read::is_absent(path) {
        return Ok(Original {
            bytes: None,
            document: Document::parse(path, "{}\n".to_owned())?,
        });
    }

    let bytes = read::read_bytes(path, MAX_BYTES)?;
    let text = read::decode(path, &bytes)?;
    Ok(Original {
        bytes: Some(bytes),
        document: Document::parse_as(path, text, Syntax::Jsonc)?,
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
