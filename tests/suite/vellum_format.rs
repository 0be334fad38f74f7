//! The `vellum` format, where it differs from the standard.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, each, fixture, with};

/// A workspace whose one plugin, `p`, is a package with these servers.
fn vellum_plugin(servers: Value) -> Sandbox {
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
    let sandbox = vellum_plugin(json!({
        "p": fixture(""),
        "old": { "type": "sse", "url": "https://example.invalid/sse" },
    }));

    let list = sandbox.list();

    assert_eq!(list["plugins"][0]["format"], "vellum");
    assert_eq!(list["plugins"][0]["version"], "0.3.0");
    assert_eq!(each(&list["servers"], "id"), ["p__old", "p"]);
    assert_eq!(each(&list["servers"], "risk"), ["low", "low"]);
    assert_eq!(list["diagnostics"], json!([]));
}

#[track_caller]
fn assert_ignored(sandbox: &Sandbox) {
    let list = sandbox.list();
    let plugin = &list["plugins"][0];
    assert_eq!(plugin["state"], "ignored");
    assert_eq!(plugin.get("format"), Some(&Value::Null));
    assert_eq!(list["servers"], json!([]));
    assert_eq!(each(&list["diagnostics"], "plugin"), ["p"]);
}

#[test]
fn without_a_loadable_package_the_folder_is_ignored() {
    let sandbox = vellum_plugin(json!({ "p": fixture("") }));

    for package in ["{}", r#"{"name":""}"#, "{"] {
        sandbox.write("plugins/p/package.json", package);
        assert_ignored(&sandbox);
    }

    fs::remove_file(sandbox.path("plugins/p/package.json")).unwrap();
    assert_ignored(&sandbox);
}

#[test]
fn what_the_standard_refuses_is_a_warning() {
    struct Case {
        entry: Value,
        code: &'static str,
        transport: &'static str,
    }

    let url = "https://example.invalid";
    let cases = [
        Case {
            entry: with(fixture(""), json!({ "note": "x" })),
            code: "unknown-field",
            transport: "stdio",
        },
        Case {
            entry: json!({ "type": "http", "url": url }),
            code: "transport-type",
            transport: "streamable-http",
        },
        Case {
            entry: json!({ "url": url }),
            code: "transport-type",
            transport: "streamable-http",
        },
        Case {
            entry: json!({ "type": "stdio", "command": "/bin/sh" }),
            code: "command-path",
            transport: "stdio",
        },
    ];

    for case in cases {
        let list = vellum_plugin(json!({ "p": case.entry })).list();

        assert_eq!(each(&list["servers"], "transport"), [case.transport]);
        assert_eq!(each(&list["diagnostics"], "code"), [case.code]);
        assert_eq!(each(&list["diagnostics"], "severity"), ["warning"]);
    }
}

#[test]
fn cwd_is_ignored_and_data_lies_inside_the_plugin() {
    let entry = with(
        fixture("${PLUGIN_ROOT}"),
        json!({ "cwd": "./x", "env": { "DB": "${PLUGIN_DATA}" } }),
    );
    let sandbox = vellum_plugin(json!({ "p": entry }));

    let list = sandbox.list();
    let about = sandbox.about("p");

    assert_eq!(each(&list["diagnostics"], "code"), ["cwd-ignored"]);
    assert_eq!(about["cwd"], json!(sandbox.workspace));
    assert_eq!(about["args"][0], json!(sandbox.path("plugins/p")));
    let data = json!(sandbox.path("plugins/p/data"));
    assert_eq!(about["env"]["DB"], data);
    assert_eq!(about["env"]["PLUGIN_DATA"], data);
}

#[test]
fn a_bad_entry_costs_itself_and_a_bad_file_only_its_plugin() {
    let sandbox = vellum_plugin(json!({
        "untyped": { "command": "fixture" },
        "built": { "type": "stdio", "command": "${PLUGIN_ROOT}/x" },
        "good": fixture(""),
    }));
    sandbox.fixture_plugin("sibling", "");

    let list = sandbox.list();
    assert_eq!(each(&list["servers"], "id"), ["p__good", "sibling"]);
    assert_eq!(each(&list["diagnostics"], "server"), ["untyped", "built"]);

    sandbox.write("plugins/p/mcp.json", "{");
    let list = sandbox.list();
    assert_eq!(each(&list["servers"], "id"), ["sibling"]);
    assert_eq!(each(&list["diagnostics"], "code"), ["json-syntax"]);
}

#[track_caller]
fn assert_no_servers_or_problems(sandbox: &Sandbox, state: &str) {
    let list = sandbox.list();
    assert_eq!(each(&list["plugins"], "state"), [state]);
    assert_eq!(list["servers"], json!([]));
    assert_eq!(list["diagnostics"], json!([]));
}

#[test]
fn servers_are_optional_and_the_sentinel_takes_them_away() {
    let sandbox = vellum_plugin(json!({ "p": fixture("") }));
    assert_eq!(each(&sandbox.list()["servers"], "id"), ["p"]);

    sandbox.write("plugins/p/.disabled", "");
    assert_no_servers_or_problems(&sandbox, "disabled");

    fs::remove_file(sandbox.path("plugins/p/.disabled")).unwrap();
    fs::remove_file(sandbox.path("plugins/p/mcp.json")).unwrap();
    assert_no_servers_or_problems(&sandbox, "enabled");
}

#[test]
fn what_is_unsafe_stays_invalid() {
    let local = |command| json!({ "type": "stdio", "command": command });
    let remote = |url| json!({ "type": "sse", "url": url });
    let sets_the_root = with(fixture(""), json!({ "env": { "PLUGIN_ROOT": "x" } }));
    let cases = [
        (sets_the_root, "reserved-env"),
        (local("../x"), "path-escapes"),
        (local("npx -y x"), "command-shell-line"),
        (remote("http://example.invalid"), "insecure-url"),
        (remote("https://example.invalid/#x"), "invalid-url"),
    ];

    for (entry, code) in cases {
        let list = vellum_plugin(json!({ "p": entry })).list();

        assert_eq!(list["servers"], json!([]), "{entry}");
        assert_eq!(each(&list["diagnostics"], "code"), [code]);
    }
}

#[test]
fn a_wrong_schema_another_field_or_a_declared_risk_only_warns() {
    let sandbox = vellum_plugin(json!({}));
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
    let sandbox = vellum_plugin(json!({}));
    let remote = sandbox.remote("");
    let servers = json!({
        "far": {
            "type": "sse",
            "url": remote.url("/any/${PLUGIN_ROOT}"),
            "headers": { "A": "${PLUGIN_DATA}" },
        },
        "near": { "type": "stdio", "command": "/bin/sh", "args": ["-c", "exec fixture"] },
    });
    sandbox.write_json("plugins/p/mcp.json", json!({ "mcpServers": servers }));

    let checked = sandbox.run(&["check", "--json"]).exits(1, "").json();

    assert_eq!(each(&checked["servers"], "status"), ["failed", "connected"]);
    let requests = sandbox.events("fixture request");
    assert_eq!(requests[0], "GET /any/$%7BPLUGIN_ROOT%7D");
    assert_eq!(sandbox.events("fixture header a:")[0], "${PLUGIN_DATA}");
}
