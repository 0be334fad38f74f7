//! The `vellum` format, where it differs from the standard.

use serde_json::{Value, json};

use crate::support::{Sandbox, each, fixture, with};

fn sandbox(servers: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_json(
        "plugins/p/package.json",
        json!({ "name": "@acme/other", "version": "0.3.0" }),
    );
    sandbox.write_json("plugins/p/mcp.json", json!({ "mcpServers": servers }));
    sandbox
}

#[test]
fn a_named_package_needs_no_schema_and_goes_by_its_folder() {
    let list = sandbox(
        json!({ "p": fixture(""), "old": { "type": "sse", "url": "https://example.invalid/sse" } }),
    )
    .list();
    assert_eq!(
        (
            &list["plugins"][0]["format"],
            &list["plugins"][0]["version"]
        ),
        (&json!("vellum"), &json!("0.3.0"))
    );
    assert_eq!(each(&list["servers"], "id"), ["p__old", "p"]);
    assert_eq!(each(&list["servers"], "risk"), ["low", "low"]);
    assert_eq!(list["diagnostics"], json!([]));
}

#[test]
fn without_a_loadable_package_the_folder_is_ignored() {
    let sandbox = sandbox(json!({ "p": fixture("") }));
    for package in [Some("{}"), Some(r#"{"name":""}"#), Some("{"), None] {
        match package {
            Some(text) => sandbox.write("plugins/p/package.json", text),
            None => std::fs::remove_file(sandbox.path("plugins/p/package.json")).unwrap(),
        }
        let list = sandbox.list();
        assert_eq!(
            (&list["plugins"][0]["state"], &list["plugins"][0]["format"]),
            (&json!("ignored"), &Value::Null)
        );
        assert_eq!(
            (&list["servers"], each(&list["diagnostics"], "plugin")),
            (&json!([]), vec!["p".to_owned()])
        );
    }
}

#[test]
fn what_the_standard_refuses_is_a_warning() {
    let url = "https://example.invalid";
    let cases = [
        (
            with(fixture(""), json!({ "note": "x" })),
            "unknown-field",
            "stdio",
        ),
        (
            json!({ "type": "http", "url": url }),
            "transport-type",
            "streamable-http",
        ),
        (json!({ "url": url }), "transport-type", "streamable-http"),
        (
            json!({ "type": "stdio", "command": "/bin/sh" }),
            "command-path",
            "stdio",
        ),
    ];
    for (entry, code, transport) in cases {
        let list = sandbox(json!({ "p": entry })).list();
        assert_eq!(each(&list["servers"], "transport"), [transport]);
        assert_eq!(
            (
                each(&list["diagnostics"], "code"),
                each(&list["diagnostics"], "severity")
            ),
            (vec![code.to_owned()], vec!["warning".to_owned()])
        );
    }
}

#[test]
fn cwd_is_ignored_and_data_lies_inside_the_plugin() {
    let sandbox = sandbox(
        json!({ "p": with(fixture("${PLUGIN_ROOT}"), json!({ "cwd": "./x", "env": { "DB": "${PLUGIN_DATA}" } })) }),
    );
    assert_eq!(
        each(&sandbox.list()["diagnostics"], "code"),
        ["cwd-ignored"]
    );
    let about = sandbox.about("p");
    assert_eq!(
        (&about["cwd"], &about["args"][0]),
        (&json!(sandbox.workspace), &json!(sandbox.path("plugins/p")))
    );
    assert_eq!(
        (&about["env"]["DB"], &about["env"]["PLUGIN_DATA"]),
        (&json!(sandbox.path("plugins/p/data")), &about["env"]["DB"])
    );
}

#[test]
fn a_bad_entry_costs_itself_and_a_bad_file_only_its_plugin() {
    let bad = json!({
        "untyped": { "command": "fixture" },
        "built": { "type": "stdio", "command": "${PLUGIN_ROOT}/x" },
        "good": fixture(""),
    });
    let sandbox = sandbox(bad);
    sandbox.fixture_plugin("sibling", "");
    assert_eq!(
        each(&sandbox.list()["servers"], "id"),
        ["p__good", "sibling"]
    );
    sandbox.write("plugins/p/mcp.json", "{");
    assert_eq!(each(&sandbox.list()["servers"], "id"), ["sibling"]);
}

#[test]
fn servers_are_optional_and_the_sentinel_takes_them_away() {
    let sandbox = sandbox(json!({ "p": fixture("") }));
    let seen = || {
        let list = sandbox.list();
        (
            each(&list["plugins"], "state").concat(),
            list["servers"].clone(),
            list["diagnostics"].clone(),
        )
    };
    sandbox.write("plugins/p/.disabled", "");
    assert_eq!(seen(), ("disabled".to_owned(), json!([]), json!([])));
    for file in [".disabled", "mcp.json"] {
        std::fs::remove_file(sandbox.path("plugins/p").join(file)).unwrap();
    }
    assert_eq!(seen(), ("enabled".to_owned(), json!([]), json!([])));
}

#[test]
fn what_is_unsafe_stays_invalid() {
    let cases = [
        (
            with(fixture(""), json!({ "env": { "PLUGIN_ROOT": "x" } })),
            "reserved-env",
        ),
        (
            json!({ "type": "stdio", "command": "../x" }),
            "path-escapes",
        ),
        (
            json!({ "type": "stdio", "command": "npx -y x" }),
            "command-shell-line",
        ),
        (
            json!({ "type": "sse", "url": "http://example.invalid" }),
            "insecure-url",
        ),
        (
            json!({ "type": "sse", "url": "https://example.invalid/#x" }),
            "invalid-url",
        ),
    ];
    for (entry, code) in cases {
        let list = sandbox(json!({ "p": entry })).list();
        assert_eq!(
            (&list["servers"], each(&list["diagnostics"], "code")),
            (&json!([]), vec![code.to_owned()])
        );
    }
}

#[test]
fn a_wrong_schema_another_field_or_a_declared_risk_only_warns() {
    let sandbox = sandbox(json!({}));
    let servers = json!({ "p": with(fixture(""), json!({ "defaultRiskLevel": "high" })) });
    sandbox.write_json(
        "plugins/p/mcp.json",
        json!({ "$schema": "x", "more": 1, "mcpServers": servers }),
    );
    let list = sandbox.list();
    assert_eq!(each(&list["servers"], "risk"), ["low"]);
    assert_eq!(each(&list["diagnostics"], "severity"), ["warning"; 3]);
}

#[test]
fn an_absolute_command_runs_and_a_url_or_header_is_literal() {
    let sandbox = sandbox(json!({}));
    let remote = sandbox.remote("");
    let far = json!({ "type": "sse", "url": remote.url("/any/${PLUGIN_ROOT}"), "headers": { "A": "${PLUGIN_DATA}" } });
    let near = json!({ "type": "stdio", "command": "/bin/sh", "args": ["-c", "exec fixture"] });
    sandbox.write_json(
        "plugins/p/mcp.json",
        json!({ "mcpServers": { "far": far, "near": near } }),
    );
    assert_eq!(
        each(
            &sandbox.run(&["check", "--json"]).json()["servers"],
            "status"
        ),
        ["failed", "connected"]
    );
    assert_eq!(
        sandbox.events("fixture request")[0],
        "GET /any/$%7BPLUGIN_ROOT%7D"
    );
    assert_eq!(sandbox.events("fixture header a:")[0], "${PLUGIN_DATA}");
}
