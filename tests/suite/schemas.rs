//! The published schemas agree with what plugdeck reads and writes.

use serde_json::{Value, json};

use crate::support::Sandbox;

fn schema(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.run(&["schema", name]).succeeds().json()
}

fn keys(object: &Value) -> Vec<&String> {
    let mut keys = Vec::from_iter(object.as_object().unwrap().keys());
    keys.sort();
    keys
}

/// Whether plugdeck finds no fault with the file, be it one that it could live with.
fn is_read(sandbox: &Sandbox, file: &str, content: &Value) -> bool {
    sandbox.write_json(file, content.clone());
    let listed = sandbox.in_project("list --json").succeeds().json();

    let mut problems = listed["diagnostics"].as_array().unwrap().iter();
    problems.all(|problem| problem["code"] == "out-of-sync")
}

/// The example has every key of the schema. With any of them spoilt, both refuse it.
fn assert_agreement(name: &str, file: &str, example: &Value, objects: &[(&str, &str)]) {
    let sandbox = Sandbox::with_project();
    sandbox.fixture_plugin("db", "");
    let schema = schema(&sandbox, name);
    assert!(jsonschema::is_valid(&schema, example));
    assert!(is_read(&sandbox, file, example));

    for (in_example, in_schema) in objects {
        let fields = example.pointer(in_example).unwrap();
        let properties = &schema.pointer(in_schema).unwrap()["properties"];
        let mut declared = keys(properties);
        declared.retain(|key| !["$schema", "folder"].contains(&key.as_str()));
        assert_eq!(keys(fields), declared);

        for key in declared
            .into_iter()
            .map(String::as_str)
            .chain(["unheardOf"])
        {
            let mut spoilt = example.clone();
            spoilt.pointer_mut(in_example).unwrap()[key] = json!([[]]);
            assert!(!jsonschema::is_valid(&schema, &spoilt), "{key}");
            assert!(!is_read(&sandbox, file, &spoilt), "{key}");
        }
    }
}

#[test]
fn the_schema_of_the_settings_has_what_is_read() {
    let db = json!({
        "start": "manual", "idleSeconds": 0, "onToolChange": "warn", "share": "all", "risk": "low",
        "maxTools": 5, "blockedTools": ["a"], "enabledTools": ["b"], "keptTools": ["c"],
        "connectTimeoutSeconds": 1, "callTimeoutSeconds": 2, "livenessSeconds": 3,
        "keepChildren": false, "passEnv": ["HOME"], "caFile": "ca.pem", "oauthClientId": "id",
        "oauthClientMetadataUrl": "https://example.invalid/client", "oauthCallbackPort": 8080,
        "enabled": true, "allowedHeadersHelper": "0", "oauthAssumePkce": false,
        "offerSampling": false, "restartOnChange": false,
    });
    let example = json!({
        "connectOnStart": false, "recordUsage": true, "start": "on-use", "idleSeconds": 60,
        "onToolChange": "hold", "disabledSkills": ["db:tune"], "servers": { "db": db },
        "projectOnly": { "plugins": ["db"], "servers": ["db"], "skills": [], "tools": ["db:a"] },
    });

    let objects = [("", ""), ("/servers/db", "/$defs/server")];
    assert_agreement("settings", "plugdeck.json", &example, &objects);
}

#[test]
fn the_schema_of_a_projects_file_has_what_is_read() {
    let db = json!({
        "enabled": true, "source": "acme/tools", "ref": "main", "path": "db",
        "commit": "0".repeat(40), "listing": "db@acme",
        "entry": { "format": "claude", "isMarketplaceRoot": false },
    });
    let example = json!({
        "version": 1, "plugins": { "db": db }, "projectOnly": { "plugins": ["db"] },
        "servers": { "db": { "enabled": false, "blockedTools": ["a"], "keptTools": ["b"] } },
        "disabledSkills": ["db:tune"], "enabledSkills": ["db:migrate"],
    });

    let objects = [
        ("", ""),
        ("/plugins/db", "/$defs/plugin"),
        ("/servers/db", "/$defs/server"),
    ];
    assert_agreement("project", "../shop/.plugdeck.json", &example, &objects);
}

#[test]
fn what_plugdeck_writes_is_valid() {
    let (host, sandbox) = (Sandbox::new(), Sandbox::with_project());
    host.release("db", "1.0.0", "tools=a,b");
    let install = format!("install {}#main --scope project --yes", host.url("db"));
    for line in [
        &install,
        "disable --tool db:a --scope project",
        "disable --tool db:b",
    ] {
        sandbox.in_project(line).succeeds();
    }

    let written = [
        ("project", sandbox.read_json("../shop/.plugdeck.json")),
        ("project", sandbox.run(&["export"]).json()),
        ("settings", sandbox.read_json("plugdeck.json")),
    ];
    for (name, content) in written {
        assert!(
            jsonschema::is_valid(&schema(&sandbox, name), &content),
            "{content}"
        );
    }
}
