//! The very text that changes give, in files as agents and people write them.

use std::path::Path;

use serde_json::{Value, json};

use crate::base::document::Syntax;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::base::document::draft::{Reverted, TextDraft};

fn draft(syntax: Syntax, text: &str) -> TextDraft {
    TextDraft::new(Path::new("file"), syntax, Some(text))
}

fn set(keys: &[&str], value: Value) -> KeyChange {
    KeyChange::Set(KeyPath::new(keys), value)
}

fn remove(keys: &[&str]) -> KeyChange {
    KeyChange::Remove(KeyPath::new(keys))
}

fn add(keys: &[&str], item: Value) -> KeyChange {
    KeyChange::AddItem(KeyPath::new(keys), item)
}

/// Each change gives its second text, and taking only the key back gives the first again.
#[track_caller]
fn assert_round_trips(syntax: Syntax, cases: &[(&str, KeyChange, &str)]) {
    for (before, change, after) in cases {
        let mut draft = draft(syntax, before);

        let reversals = draft.apply(change).unwrap();
        assert_eq!(draft.text, *after);

        for reversal in reversals.iter().rev() {
            assert_eq!(draft.revert(reversal).unwrap(), Reverted::Done);
        }
        assert_eq!(draft.text, *before);
    }
}

#[test]
fn json_follows_its_neighbours() {
    let remove_b = KeyChange::RemoveItem(KeyPath::new(&["l"]), json!("b"));
    assert_round_trips(
        Syntax::Jsonc,
        &[
            (
                "{}",
                set(&["a", "b"], json!(1)),
                "{\n  \"a\": {\n    \"b\": 1\n  }\n}",
            ),
            (
                r#"{"a":1e999}"#,
                set(&["b"], json!({"c": [1, 2]})),
                r#"{"a":1e999,"b":{"c":[1,2]}}"#,
            ),
            (
                r#"{ "a": "\ud83d" }"#,
                set(&["b"], json!(2)),
                r#"{ "a": "\ud83d", "b": 2 }"#,
            ),
            (
                r#"{"a": {}}"#,
                set(&["a", "b"], json!(2)),
                r#"{"a": {"b": 2}}"#,
            ),
            (
                r#"{"\u0061": 1.50 /* c */}"#,
                set(&["a"], json!(2)),
                r#"{"\u0061": 2 /* c */}"#,
            ),
            (
                "{\r\n\t\"a\": 1 // one\r\n}",
                add(&["l"], json!("x")),
                "{\r\n\t\"a\": 1, // one\r\n\t\"l\": [\r\n\t\t\"x\"\r\n\t]\r\n}",
            ),
            (
                "{\n    \"a\": [],\n}\n",
                add(&["a"], json!("x")),
                "{\n    \"a\": [\n        \"x\"\n    ],\n}\n",
            ),
            (
                "{\n  \"a\": { /* mine */ \"n\": 123456789012345678901234567890 },\n  \"b\": 2\n}",
                remove(&["a"]),
                "{\n  \"b\": 2\n}",
            ),
            (
                r#"{"l": ["a", "b", "c", "b"]}"#,
                remove_b,
                r#"{"l": ["a", "c"]}"#,
            ),
        ],
    );
}

#[test]
fn toml_gets_tables_where_a_person_would_put_them() {
    let skill = json!({"name": "s", "enabled": false});
    let named = KeyPath::new(&["skills", "config"]).items(&[("name", "s")]);
    let skills = "[[skills.config]]\nname = 's' # mine\n\n[[skills.config]]\nname = 't'\n";

    assert_round_trips(
        Syntax::Toml,
        &[
            (
                "[plugins.\"a@m\"]\nenabled = true\n\n# Looks.\n[tui]\n",
                set(&["plugins", "pl@mk", "enabled"], json!(false)),
                "[plugins.\"a@m\"]\nenabled = true\n\n[plugins.\"pl@mk\"]\nenabled = false\n\n# Looks.\n[tui]\n",
            ),
            (
                "[s.a]\r\n  url = 'u' # c\r\n[s.a.env]\r\nK = 'v'",
                set(&["s", "a", "enabled"], json!(false)),
                "[s.a]\r\n  url = 'u' # c\r\n  enabled = false\r\n[s.a.env]\r\nK = 'v'",
            ),
            (
                "[s]\na.url = 'u'",
                set(&["s", "a", "enabled"], json!(false)),
                "[s]\na.url = 'u'\na.enabled = false",
            ),
            (
                "s = { a = { at = 1979-05-27 } }\n",
                set(&["s", "a", "enabled"], json!(false)),
                "s = { a = { at = 1979-05-27, enabled = false } }\n",
            ),
            (
                "x = \"\"\"\n# text\"\"\"\n[t]\n",
                set(&["t", "n"], json!(1)),
                "x = \"\"\"\n# text\"\"\"\n[t]\nn = 1\n",
            ),
            (
                "model = 'm'\n",
                add(&["skills", "config"], skill.clone()),
                "model = 'm'\n\n[[skills.config]]\nname = \"s\"\nenabled = false\n",
            ),
            (
                "skills.config = []\n",
                add(&["skills", "config"], skill),
                "skills.config = [{ name = \"s\", enabled = false }]\n",
            ),
            (
                skills,
                KeyChange::Set(named.clone().key("enabled"), json!(true)),
                &skills.replace("mine\n", "mine\nenabled = true\n"),
            ),
            (
                skills,
                KeyChange::Remove(named),
                "[[skills.config]]\nname = 't'\n",
            ),
            (
                "n = 0xff\n\n[s.a] # mine\n# why\nat = 1979-05-27\n\n[s.a.env]\nK = 'v'\n",
                remove(&["s", "a"]),
                "n = 0xff\n",
            ),
        ],
    );
}

#[test]
fn what_is_in_doubt_is_refused_without_quoting_it() {
    let cases = [
        (
            Syntax::Json,
            "{\"a\": {}, // planted\n}",
            "file:1:11: JSON does not allow a comment",
        ),
        (Syntax::Json, "", "the file is empty"),
        (Syntax::Json, r#"["planted"]"#, "the file is not an object"),
        (Syntax::Json, r#"{"a": "planted"}"#, "`a` is not an object"),
        (
            Syntax::Json,
            r#"{"a": {}, "\u0061": {}}"#,
            "duplicate key `a`",
        ),
        (
            Syntax::Jsonc,
            r#"{"a": {"b": 1, "b": 2}}"#,
            "duplicate key `a.b`",
        ),
        (
            Syntax::Toml,
            "[a]\nb = planted",
            "file:2:5: the file is not valid TOML",
        ),
    ];

    for (syntax, text, cause) in cases {
        let mut draft = draft(syntax, text);

        let error = draft
            .apply(&set(&["a", "b"], json!(3)))
            .err()
            .unwrap()
            .to_string();

        assert!(
            error.contains(cause) && !error.contains("planted"),
            "{error}"
        );
        assert_eq!(draft.text, text);
    }
}

#[test]
fn a_duplicate_key_elsewhere_stays() {
    let change = set(&["a"], json!(2));
    let cases = [(r#"{"x":1,"a":1,"x":2}"#, change, r#"{"x":1,"a":2,"x":2}"#)];
    assert_round_trips(Syntax::Json, &cases);
}

#[test]
fn a_key_is_not_put_back_into_an_entry_that_is_gone() {
    let mut first = draft(Syntax::Json, r#"{"s": {"a": {"url": "u", "off": true}}}"#);
    let reversals = first.apply(&remove(&["s", "a", "off"])).unwrap();

    let mut later = draft(Syntax::Json, r#"{"s": {}}"#);

    let overtaken = Reverted::Overtaken("s.a.off".to_owned());
    assert_eq!(later.revert(&reversals[0]).unwrap(), overtaken);
    assert_eq!(later.text, r#"{"s": {}}"#);
}
