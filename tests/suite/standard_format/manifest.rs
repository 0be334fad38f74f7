//! `plugin.json`, and the places of the other parts.

use serde_json::{Value, json};

use super::{SKILL, assert_outcome, sandbox, with_manifest};
use crate::support::{PLUGIN_SCHEMA, fixture};

#[test]
fn no_other_manifest_stands_in_for_an_invalid_one_5_1() {
    let sandbox = sandbox();
    sandbox.write_json(
        "plugins/p/package.json",
        json!({ "name": "p", "vellum": {} }),
    );
    sandbox.write_json(
        "plugins/p/.claude-plugin/plugin.json",
        json!({ "name": "p" }),
    );
    assert_eq!(sandbox.list()["plugins"][0]["format"], "agent-plugins");
    for (manifest, code) in [
        ("{", "json-syntax"),
        ("[]", "wrong-type"),
        (r#"{"name":"p"}"#, "schema-missing"),
    ] {
        sandbox.write("plugins/p/plugin.json", manifest);
        assert_outcome(&sandbox, "invalid", 0, 0, &[code]);
    }
}

#[test]
fn no_other_manifest_adds_to_a_valid_one_5_1() {
    let sandbox = with_manifest(json!({}));
    let other = json!({ "name": "p", "version": "9", "mcpServers": { "more": fixture("") } });
    sandbox.write_json("plugins/p/.claude-plugin/plugin.json", other);
    assert_outcome(&sandbox, "enabled", 1, 1, &["file-not-read"]);
    assert_eq!(sandbox.list()["plugins"][0]["version"], Value::Null);
}

#[test]
fn an_unknown_field_is_reported_and_means_nothing_5_2() {
    let sandbox =
        with_manifest(json!({ "mcpServers": { "inline": fixture("") }, "skills": "./elsewhere" }));
    sandbox.write(
        "plugins/p/elsewhere/other/SKILL.md",
        SKILL.replace("deploy", "other"),
    );
    assert_outcome(
        &sandbox,
        "enabled",
        1,
        1,
        &["unknown-field", "unknown-field"],
    );
}

#[test]
fn any_other_violation_rejects_the_plugin_5_2_to_5_4() {
    let cases = [
        (
            json!({ "$schema": PLUGIN_SCHEMA.replace("1.0.0", "2.0.0") }),
            "schema-unsupported",
        ),
        (json!({ "name": 7 }), "wrong-type"),
        (json!({ "version": 1 }), "wrong-type"),
        (json!({ "description": null }), "wrong-type"),
        (json!({ "homepage": [] }), "wrong-type"),
        (
            json!({ "repository": { "url": "https://example.invalid" } }),
            "wrong-type",
        ),
        (json!({ "license": true }), "wrong-type"),
        (json!({ "keywords": "a" }), "wrong-type"),
        (json!({ "keywords": ["a", 1] }), "wrong-type"),
        (json!({ "author": "someone" }), "wrong-type"),
        (json!({ "author": { "name": 1 } }), "wrong-type"),
        (json!({ "author": { "handle": "x" } }), "unknown-field"),
    ];
    for (more, code) in cases {
        assert_outcome(&with_manifest(more), "invalid", 0, 0, &[code]);
    }
    let sandbox = sandbox();
    sandbox.write_json("plugins/p/plugin.json", json!({ "$schema": PLUGIN_SCHEMA }));
    assert_outcome(&sandbox, "invalid", 0, 0, &["missing-field"]);
}

#[test]
fn an_unknown_schema_is_rejected_without_being_fetched_5_2() {
    let sandbox = sandbox();
    let host = sandbox.remote("name=host");
    sandbox.write_json(
        "plugins/p/plugin.json",
        json!({ "$schema": host.url("/mcp"), "name": "p" }),
    );
    sandbox.write_json(
        "plugins/p/mcp.json",
        json!({ "mcpServers": { "good": fixture("name=good") } }),
    );
    assert_outcome(
        &sandbox,
        "invalid",
        0,
        0,
        &["schema-missing", "schema-unsupported"],
    );
    assert_eq!(
        sandbox.run(&["check", "--json"]).json()["servers"],
        json!([])
    );
    assert!(sandbox.events("host header").is_empty() && sandbox.events("good").is_empty());
}

#[test]
fn metadata_is_checked_only_by_type_5_4() {
    let loose = json!({
        "version": "new",
        "homepage": "?",
        "repository": "?",
        "license": "mine",
        "author": { "email": "?", "url": "?" },
    });
    assert_outcome(&with_manifest(loose), "enabled", 1, 1, &[]);
}

#[test]
fn the_name_keeps_to_its_alphabet_5_5() {
    for name in [
        "",
        "My-Plugin",
        "-start",
        "end.",
        "has--double",
        "too..dots",
        "a_b",
        &"a".repeat(65),
    ] {
        assert_outcome(
            &with_manifest(json!({ "name": name })),
            "invalid",
            0,
            0,
            &["invalid-name"],
        );
    }
    for name in ["a", "acme.tools", "lint3r", "a-.b", &"a".repeat(64)] {
        assert_outcome(
            &with_manifest(json!({ "name": name })),
            "enabled",
            1,
            1,
            &[],
        );
    }
}

#[test]
fn a_missing_location_is_fine_and_one_of_the_wrong_kind_costs_only_itself_6_2() {
    let sandbox = sandbox();
    std::fs::remove_file(sandbox.path("plugins/p/mcp.json")).unwrap();
    assert_outcome(&sandbox, "enabled", 0, 1, &[]);
    std::fs::create_dir(sandbox.path("plugins/p/mcp.json")).unwrap();
    assert_outcome(&sandbox, "enabled", 0, 1, &["file-unreadable"]);

    let sandbox = self::sandbox();
    std::fs::remove_dir_all(sandbox.path("plugins/p/skills")).unwrap();
    assert_outcome(&sandbox, "enabled", 1, 0, &[]);
    sandbox.write("plugins/p/skills", "a file");
    assert_outcome(&sandbox, "enabled", 1, 0, &["file-unreadable"]);
}

#[test]
fn extensions_are_ignored_and_never_validated_8_1() {
    assert_outcome(
        &with_manifest(json!({ "extensions": { "com.example": { "anything": [null] } } })),
        "enabled",
        1,
        1,
        &[],
    );
    for extensions in [json!([]), json!({ "com.example": 1 })] {
        assert_outcome(
            &with_manifest(json!({ "extensions": extensions })),
            "enabled",
            1,
            1,
            &["wrong-type"],
        );
    }
}
