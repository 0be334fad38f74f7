//! `plugin.json`, and the places of the other parts.

use std::fs;

use serde_json::{Value, json};

use super::{
    EVERYTHING, ONLY_THE_SERVER, ONLY_THE_SKILL, REJECTED, SKILL, assert_loads,
    plugin_with_manifest, valid_plugin,
};
use crate::support::{PLUGIN_SCHEMA, each, fixture};

#[test]
fn no_other_manifest_stands_in_for_an_invalid_one_5_1() {
    let sandbox = valid_plugin();
    sandbox.write_json(
        "plugins/p/package.json",
        json!({ "name": "p", "vellum": {} }),
    );
    sandbox.write_json(
        "plugins/p/.claude-plugin/plugin.json",
        json!({ "name": "p" }),
    );
    assert_eq!(sandbox.list()["plugins"][0]["format"], "agent-plugins");

    let cases = [
        ("{", "json-syntax"),
        ("[]", "wrong-type"),
        (r#"{"name":"p"}"#, "schema-missing"),
    ];
    for (manifest, code) in cases {
        sandbox.write("plugins/p/plugin.json", manifest);
        assert_loads(&sandbox, REJECTED, &[code]);
    }
}

#[test]
fn no_other_manifest_adds_to_a_valid_one_5_1() {
    let sandbox = plugin_with_manifest(json!({}));
    let other = json!({ "name": "p", "version": "9", "mcpServers": { "more": fixture("") } });
    sandbox.write_json("plugins/p/.claude-plugin/plugin.json", other);

    assert_loads(&sandbox, EVERYTHING, &["file-not-read"]);
    let list = sandbox.list();
    assert_eq!(list["plugins"][0].get("version"), Some(&Value::Null));
    assert_eq!(each(&list["servers"], "key"), ["good"]);
}

#[test]
fn an_unknown_field_is_reported_and_means_nothing_5_2() {
    let sandbox = plugin_with_manifest(json!({
        "mcpServers": { "inline": fixture("") },
        "skills": "./elsewhere",
    }));
    sandbox.write(
        "plugins/p/elsewhere/other/SKILL.md",
        SKILL.replace("deploy", "other"),
    );

    assert_loads(&sandbox, EVERYTHING, &["unknown-field", "unknown-field"]);
    // The counts would be the same if the fields had replaced the usual places.
    let list = sandbox.list();
    assert_eq!(each(&list["servers"], "key"), ["good"]);
    assert_eq!(list["plugins"][0]["skills"], json!(["deploy"]));
}

#[test]
fn any_other_violation_rejects_the_plugin_5_2_to_5_4() {
    let later_schema = PLUGIN_SCHEMA.replace("1.0.0", "2.0.0");
    let url = "https://example.invalid";
    let cases = [
        (json!({ "$schema": later_schema }), "schema-unsupported"),
        (json!({ "name": 7 }), "wrong-type"),
        (json!({ "version": 1 }), "wrong-type"),
        (json!({ "description": null }), "wrong-type"),
        (json!({ "homepage": [] }), "wrong-type"),
        (json!({ "repository": { "url": url } }), "wrong-type"),
        (json!({ "license": true }), "wrong-type"),
        (json!({ "keywords": "a" }), "wrong-type"),
        (json!({ "keywords": ["a", 1] }), "wrong-type"),
        (json!({ "author": "someone" }), "wrong-type"),
        (json!({ "author": { "name": 1 } }), "wrong-type"),
        (json!({ "author": { "handle": "x" } }), "unknown-field"),
    ];

    for (fields, code) in cases {
        assert_loads(&plugin_with_manifest(fields), REJECTED, &[code]);
    }

    let nameless = valid_plugin();
    nameless.write_json("plugins/p/plugin.json", json!({ "$schema": PLUGIN_SCHEMA }));
    assert_loads(&nameless, REJECTED, &["missing-field"]);
}

#[test]
fn an_unknown_schema_is_rejected_without_being_fetched_5_2() {
    let sandbox = valid_plugin();
    let host = sandbox.remote("name=host");
    sandbox.write_json(
        "plugins/p/plugin.json",
        json!({ "$schema": host.url("/mcp"), "name": "p" }),
    );
    sandbox.write_json(
        "plugins/p/mcp.json",
        json!({ "mcpServers": { "good": fixture("name=good") } }),
    );

    assert_loads(
        &sandbox,
        REJECTED,
        &["schema-missing", "schema-unsupported"],
    );
    let checked = sandbox.run(&["check", "--json"]).exits(1, "").json();
    assert_eq!(checked["servers"], json!([]));
    assert!(sandbox.events("host header").is_empty());
    assert!(sandbox.events("good").is_empty());

    // Both do leave events when a valid plugin uses them.
    sandbox.plugin(
        "p",
        json!({ "good": fixture("name=good"), "host": host.entry() }),
    );
    sandbox.run(&["check"]).succeeds();
    assert!(!sandbox.events("host header").is_empty());
    assert!(!sandbox.events("good").is_empty());
}

#[test]
fn metadata_is_checked_only_by_type_5_4() {
    let sandbox = plugin_with_manifest(json!({
        "version": "new",
        "homepage": "?",
        "repository": "?",
        "license": "mine",
        "author": { "email": "?", "url": "?" },
    }));

    assert_loads(&sandbox, EVERYTHING, &[]);
}

#[test]
fn the_name_keeps_to_its_alphabet_5_5() {
    let invalid = [
        "",
        "My-Plugin",
        "-start",
        "end.",
        "has--double",
        "too..dots",
        "a_b",
        &"a".repeat(65),
    ];
    for name in invalid {
        let sandbox = plugin_with_manifest(json!({ "name": name }));
        assert_loads(&sandbox, REJECTED, &["invalid-name"]);
    }

    for name in ["a", "acme.tools", "lint3r", "a-.b", &"a".repeat(64)] {
        let sandbox = plugin_with_manifest(json!({ "name": name }));
        assert_loads(&sandbox, EVERYTHING, &[]);
    }
}

#[test]
fn a_missing_location_is_fine_and_one_of_the_wrong_kind_costs_only_itself_6_2() {
    let sandbox = valid_plugin();
    fs::remove_file(sandbox.path("plugins/p/mcp.json")).unwrap();
    assert_loads(&sandbox, ONLY_THE_SKILL, &[]);
    fs::create_dir(sandbox.path("plugins/p/mcp.json")).unwrap();
    assert_loads(&sandbox, ONLY_THE_SKILL, &["file-unreadable"]);

    let sandbox = valid_plugin();
    fs::remove_dir_all(sandbox.path("plugins/p/skills")).unwrap();
    assert_loads(&sandbox, ONLY_THE_SERVER, &[]);
    sandbox.write("plugins/p/skills", "a file");
    assert_loads(&sandbox, ONLY_THE_SERVER, &["file-unreadable"]);
}

#[test]
fn extensions_are_ignored_and_never_validated_8_1() {
    let with_extensions = |extensions| plugin_with_manifest(json!({ "extensions": extensions }));

    let well_formed = json!({ "com.example": { "anything": [null] } });
    assert_loads(&with_extensions(well_formed), EVERYTHING, &[]);

    for malformed in [json!([]), json!({ "com.example": 1 })] {
        assert_loads(&with_extensions(malformed), EVERYTHING, &["wrong-type"]);
    }
}
