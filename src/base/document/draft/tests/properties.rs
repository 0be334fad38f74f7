//! Any change to any untidy document changes only that key, as other parsers see it.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use fastrand::Rng;
use jsonc_parser::{JsonValue, ParseOptions};
use serde_json::{Value, json};

use super::untidy::{Trail, UntidyDocument, any_change};
use crate::base::document::Syntax;
use crate::base::document::change::{KeyChange, Step};
use crate::base::document::draft::{Reverted, Splice, TextDraft, unspliced};

const CASES: u64 = 1500;

/// A text, and what it has to mean.
struct MeaningClaim {
    text: String,
    value: Value,
    story: String,
}

#[test]
fn any_change_to_json_changes_only_that_key() {
    for claim in claims(Syntax::Json) {
        let parsed: Value = serde_json::from_str(&claim.text).expect(&claim.story);
        assert_eq!(parsed, claim.value, "{}", claim.story);
    }
}

#[test]
fn any_change_to_json_with_comments_changes_only_that_key() {
    for claim in claims(Syntax::Jsonc) {
        let parsed = jsonc_parser::parse_to_value(&claim.text, &ParseOptions::default());
        let parsed = from_jsonc(parsed.expect(&claim.story).unwrap());
        assert_eq!(parsed, claim.value, "{}", claim.story);
    }
}

#[test]
fn any_change_to_toml_changes_only_that_key() {
    let claims = claims(Syntax::Toml);
    let texts: Vec<&str> = claims.iter().map(|claim| claim.text.as_str()).collect();
    let parsed = parse_with_python(&texts);

    assert_eq!(parsed.len(), claims.len());
    for (claim, parsed) in claims.into_iter().zip(parsed) {
        // A table that has no header of its own ends with its last key.
        assert_eq!(
            without_empties(parsed),
            without_empties(claim.value),
            "{}",
            claim.story
        );
    }
}

/// Checks the bytes of each case, and returns what is left to check of its meaning.
fn claims(syntax: Syntax) -> Vec<MeaningClaim> {
    let mut claims = Vec::new();
    let mut changed_texts = 0;

    for seed in 0..CASES {
        let mut rng = Rng::with_seed(seed);
        let document = UntidyDocument::new(syntax, &mut rng);
        let change = any_change(&document.value, &mut rng);
        let story = format!("seed {seed}: {}\n{}", json!(change), document.text);

        let mut expected = document.value.clone();
        let mut touched = Vec::new();
        perform(&mut expected, &change.path().0, &change, &[], &mut touched);

        let mut draft = TextDraft::new(Path::new("file"), syntax, Some(&document.text));
        let reversals = draft
            .apply(&change)
            .unwrap_or_else(|error| panic!("{error}\n{story}"));
        let story = format!("{story}\n-- became --\n{}", draft.text);

        assert_eq!(
            unspliced(&draft.text, &draft.splices).as_ref(),
            Some(&document.text)
        );
        assert_keeps_other_bytes(&document, &draft.splices, &touched, &story);
        assert_keeps_line_breaks(&document.text, &draft.text, &story);
        assert_eq!(reversals.is_empty(), expected == document.value, "{story}");
        assert!(
            draft.apply(&change).unwrap().is_empty(),
            "made twice: {story}"
        );
        changed_texts += u64::from(draft.text != document.text);

        claims.push(MeaningClaim {
            text: draft.text.clone(),
            value: expected,
            story: story.clone(),
        });

        for reversal in reversals.iter().rev() {
            let reverted = draft
                .revert(reversal)
                .unwrap_or_else(|error| panic!("{error}\n{story}"));
            assert_eq!(reverted, Reverted::Done, "{story}");
        }
        claims.push(MeaningClaim {
            story: format!("{story}\n-- and then --\n{}", draft.text),
            text: draft.text,
            value: document.value,
        });
    }

    assert!(changed_texts > CASES * 3 / 4, "{changed_texts}");
    claims
}

/// What a change means, written without the editor's help. `touched` gets what it overwrites.
fn perform(
    value: &mut Value,
    steps: &[Step],
    change: &KeyChange,
    trail: &[String],
    touched: &mut Vec<Trail>,
) {
    let under = |name: String| [trail, &[name]].concat();
    let is_named = |item: &Value, fields: &[(String, String)]| item[&fields[0].0] == fields[0].1;
    let mut remove_items = |value: &mut Value, test: &dyn Fn(&Value) -> bool| {
        let items = value.as_array_mut().unwrap();
        let doomed = (0..items.len()).filter(|index| test(&items[*index]));
        touched.extend(doomed.map(|index| under(index.to_string())));
        items.retain(|item| !test(item));
    };

    match (steps, change) {
        ([], KeyChange::Set(_, new)) => {
            touched.push(trail.to_vec());
            *value = new.clone();
        }
        ([], KeyChange::AddItem(_, new)) => {
            let mut items = value.as_array().cloned().unwrap_or_default();
            if !items.contains(new) {
                items.push(new.clone());
            }
            *value = items.into();
        }
        ([], KeyChange::RemoveItem(_, old)) => remove_items(value, &|item| item == old),
        ([], _) => unreachable!(),
        ([Step::Items(fields)], _) => remove_items(value, &|item| is_named(item, fields)),
        ([Step::Key(key)], KeyChange::Remove(_)) => {
            touched.push(under(key.clone()));
            value.as_object_mut().unwrap().remove(key);
        }
        ([Step::Items(fields), rest @ ..], _) => {
            let items = value.as_array_mut().unwrap().iter_mut().enumerate();
            for (index, item) in items.filter(|(_, item)| is_named(item, fields)) {
                perform(item, rest, change, &under(index.to_string()), touched);
            }
        }
        ([Step::Key(key), rest @ ..], _) => {
            let has_items = rest.iter().any(|step| matches!(step, Step::Items(_)));
            if value.get(key).is_some() || !has_items {
                perform(&mut value[key], rest, change, &under(key.clone()), touched);
            }
        }
    }
}

/// Outside the touched keys, only blanks and a comma for each may go, and none if nothing is removed.
fn assert_keeps_other_bytes(
    document: &UntidyDocument,
    splices: &[Splice],
    touched: &[Trail],
    story: &str,
) {
    let mut origins: Vec<Option<usize>> = (0..document.text.len()).map(Some).collect();
    let mut lost = Vec::new();
    for splice in splices {
        let range = splice.at..splice.at + splice.removed.len();
        lost.extend(
            origins
                .splice(range, vec![None; splice.inserted.len()])
                .flatten(),
        );
    }

    let places = document.places.iter();
    let places: Vec<_> = places
        .filter(|(trail, _)| touched.iter().any(|start| trail.starts_with(start)))
        .collect();
    assert!(lost.is_empty() || !places.is_empty(), "{story}");

    lost.retain(|offset| !places.iter().any(|(_, range)| range.contains(offset)));
    let lost: Vec<u8> = lost
        .iter()
        .map(|offset| document.text.as_bytes()[*offset])
        .collect();
    let marks: Vec<&u8> = lost
        .iter()
        .filter(|byte| !byte.is_ascii_whitespace())
        .collect();
    assert!(
        marks.iter().all(|mark| **mark == b',') && marks.len() <= places.len(),
        "{story}"
    );
}

fn assert_keeps_line_breaks(before: &str, after: &str, story: &str) {
    let has_crlf = |text: &str| text.contains("\r\n");
    let has_lf = |text: &str| text.replace("\r\n", "").contains('\n');

    assert!(!after.replace("\r\n", "").contains('\r'), "{story}");
    assert!(has_crlf(before) || !has_crlf(after), "{story}");
    if has_crlf(before) && !has_lf(before) && has_crlf(after) {
        assert!(!has_lf(after), "{story}");
    }
}

fn from_jsonc(value: JsonValue<'_>) -> Value {
    match value {
        JsonValue::Null => Value::Null,
        JsonValue::Boolean(flag) => flag.into(),
        JsonValue::Number(digits) => serde_json::from_str(digits).unwrap(),
        JsonValue::String(text) => text.into(),
        JsonValue::Array(items) => items.into_iter().map(from_jsonc).collect(),
        JsonValue::Object(members) => {
            let members = members.into_iter();
            members
                .map(|(key, value)| (key, from_jsonc(value)))
                .collect()
        }
    }
}

fn parse_with_python(texts: &[&str]) -> Vec<Value> {
    let script = "
import json, sys, tomllib
def parse(text):
    try: return tomllib.loads(text)
    except ValueError as error: return str(error)
print(json.dumps([parse(text) for text in json.load(sys.stdin.buffer)]))";

    let mut python = Command::new("python3");
    python
        .args(["-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut python = python.spawn().unwrap();

    let input = serde_json::to_vec(texts).unwrap();
    python.stdin.take().unwrap().write_all(&input).unwrap();
    serde_json::from_slice(&python.wait_with_output().unwrap().stdout).unwrap()
}

fn without_empties(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_empties).collect(),
        Value::Object(members) => {
            let members = members
                .into_iter()
                .map(|(key, value)| (key, without_empties(value)));
            members
                .filter(|(_, value)| *value != json!({}) && *value != json!([]))
                .collect()
        }
        other => other,
    }
}
