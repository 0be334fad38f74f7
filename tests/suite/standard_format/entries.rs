//! `mcp.json` and its entries.

use serde_json::json;

use super::{assert_entries_invalid, assert_outcome, local, remote, sandbox};
use crate::support::{MCP_SCHEMA, fixture, with};

#[test]
fn an_entry_matches_exactly_one_closed_variant_7_2_1() {
    assert_entries_invalid(&[
        (json!("npx server"), "wrong-type"),
        (json!({ "command": "fixture" }), "transport-type"),
        (
            json!({ "url": "https://example.invalid" }),
            "transport-type",
        ),
        (remote(json!({ "type": "http" })), "transport-type"),
        (remote(json!({ "type": "websocket" })), "transport-type"),
        (json!({ "type": "stdio" }), "missing-field"),
        (json!({ "type": "sse" }), "missing-field"),
        (local(json!({ "timeout": 5 })), "unknown-field"),
        (local(json!({ "disabled": true })), "unknown-field"),
        (
            local(json!({ "url": "https://example.invalid" })),
            "unknown-field",
        ),
        (remote(json!({ "args": [] })), "unknown-field"),
        (local(json!({ "args": "a b" })), "wrong-type"),
        (local(json!({ "args": [1] })), "wrong-type"),
        (local(json!({ "env": { "A": 1 } })), "wrong-type"),
        (local(json!({ "env": ["A=1"] })), "wrong-type"),
        (local(json!({ "type": 1 })), "wrong-type"),
        (local(json!({ "command": ["fixture"] })), "wrong-type"),
        (local(json!({ "cwd": null })), "wrong-type"),
        (remote(json!({ "url": 1 })), "wrong-type"),
        (remote(json!({ "headers": "A: b" })), "wrong-type"),
        (remote(json!({ "headers": { "A": 1 } })), "wrong-type"),
    ]);
}

#[test]
fn a_command_is_one_bare_or_relative_token_7_2_1() {
    let cases = [
        ("", "invalid-value"),
        (".", "invalid-value"),
        ("..", "invalid-value"),
        ("npx -y server", "command-shell-line"),
        ("./server --flag", "command-shell-line"),
        ("/bin/sh", "command-path"),
        ("bin/server", "command-path"),
        ("${PLUGIN_ROOT}/server", "command-path"),
        ("${PLUGIN_DATA}", "command-path"),
    ];
    assert_entries_invalid(
        &cases.map(|(command, code)| (local(json!({ "command": command })), code)),
    );
    assert_entries_invalid(
        &["data", "/tmp", ".", "${PLUGIN_ROOT}x", "${HOME}"]
            .map(|cwd| (local(json!({ "cwd": cwd })), "cwd-form")),
    );
}

#[test]
fn a_relative_command_runs_from_the_root_whatever_the_cwd_7_2_1() {
    let sandbox = sandbox();
    sandbox.write_script("plugins/p/my bin/server", "#!/bin/sh\nexec fixture\n");
    let cases = [
        (None, "plugins/p"),
        (Some("./skills"), "plugins/p/skills"),
        (Some("${PLUGIN_ROOT}"), "plugins/p"),
        (Some("${PLUGIN_DATA}/work"), "plugin-data/p/work"),
    ];
    for (cwd, expected) in cases {
        let entry = json!({ "type": "stdio", "command": "./my bin/server" });
        sandbox.plugin(
            "p",
            json!({ "p": cwd.map_or(entry.clone(), |cwd| with(entry, json!({ "cwd": cwd }))) }),
        );
        assert_eq!(sandbox.about("p")["cwd"], json!(sandbox.path(expected)));
    }
}

#[test]
fn a_url_is_absolute_bare_and_secure_off_loopback_7_2_1() {
    let invalid = [
        "/mcp",
        "ftp://example.invalid",
        "https:example.invalid",
        "https://me@example.invalid",
        "https://example.invalid/#",
        "${URL}",
    ];
    let insecure = [
        "http://example.invalid",
        "http://localhost.example.invalid",
        "http://a.localhost",
        "http://0.0.0.0",
    ];
    assert_entries_invalid(&invalid.map(|url| (remote(json!({ "url": url })), "invalid-url")));
    assert_entries_invalid(&insecure.map(|url| (remote(json!({ "url": url })), "insecure-url")));
    let sandbox = sandbox();
    for url in [
        "http://localhost:1/a",
        "http://127.9.9.9/",
        "http://[::1]:1/",
        "https://example.invalid/a@b?c=d",
    ] {
        sandbox.plugin("p", json!({ "p": remote(json!({ "url": url })) }));
        assert_outcome(&sandbox, "enabled", 1, 1, &[]);
    }
}

#[test]
fn headers_are_valid_and_given_once_7_2_1() {
    let cases = [
        json!({ "Bad Name": "x" }),
        json!({ "": "x" }),
        json!({ "A": "x\r\nB: y" }),
        json!({ "X-Tenant": "a", "x-tenant": "b" }),
    ];
    assert_entries_invalid(
        &cases.map(|headers| (remote(json!({ "headers": headers })), "invalid-header")),
    );
}

#[test]
fn a_server_may_have_an_empty_name_7_2_1() {
    let sandbox = sandbox();
    sandbox.plugin("p", json!({ "": fixture("") }));
    assert_outcome(&sandbox, "enabled", 1, 1, &["invalid-name"]);
}

#[test]
fn each_argument_arrives_whole_with_no_shell_between_7_2_1() {
    let sandbox = sandbox();
    let args = json!([
        "two words",
        "",
        "$(id); `id` | *",
        "\"quoted\"",
        "line\nbreak",
        "~"
    ]);
    sandbox.plugin("p", json!({ "p": local(json!({ "args": args })) }));
    assert_eq!(sandbox.about("p")["args"], args);
}

#[test]
fn a_bad_servers_file_costs_only_the_servers_7_2_2_and_10_1() {
    let servers = json!({ "good": fixture("") });
    let cases = [
        (json!({ "mcpServers": servers }), "schema-missing"),
        (
            json!({ "$schema": MCP_SCHEMA.replace("1.0.0", "1.1.0"), "mcpServers": servers }),
            "schema-unsupported",
        ),
        (json!({ "$schema": MCP_SCHEMA }), "missing-field"),
        (
            json!({ "$schema": MCP_SCHEMA, "mcpServers": [] }),
            "wrong-type",
        ),
        (
            json!({ "$schema": MCP_SCHEMA, "mcpServers": servers, "extra": 1 }),
            "unknown-field",
        ),
    ];
    let sandbox = sandbox();
    for (file, code) in cases {
        sandbox.write_json("plugins/p/mcp.json", file);
        assert_outcome(&sandbox, "enabled", 0, 1, &[code]);
    }
    for (file, code) in [("{", "json-syntax"), ("[]", "wrong-type")] {
        sandbox.write("plugins/p/mcp.json", file);
        assert_outcome(&sandbox, "enabled", 0, 1, &[code]);
    }
    sandbox.plugin("p", json!({}));
    sandbox.write_json("plugins/p/.mcp.json", json!({ "mcpServers": servers }));
    assert_outcome(&sandbox, "enabled", 0, 1, &["file-not-read"]);
}
