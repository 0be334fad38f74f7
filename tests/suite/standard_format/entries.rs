//! `mcp.json` and its entries.

use serde_json::json;

use super::{
    EVERYTHING, ONLY_THE_SKILL, assert_entries_invalid, assert_loads, local, remote, valid_plugin,
};
use crate::support::{MCP_SCHEMA, fixture, with};

#[test]
fn an_entry_matches_exactly_one_closed_variant_7_2_1() {
    let url = "https://example.invalid";

    assert_entries_invalid(&[
        (json!("npx server"), "wrong-type"),
        (json!({ "command": "fixture" }), "transport-type"),
        (json!({ "url": url }), "transport-type"),
        (remote(json!({ "type": "http" })), "transport-type"),
        (remote(json!({ "type": "websocket" })), "transport-type"),
        (json!({ "type": "stdio" }), "missing-field"),
        (json!({ "type": "sse" }), "missing-field"),
        (local(json!({ "timeout": 5 })), "unknown-field"),
        (local(json!({ "disabled": true })), "unknown-field"),
        (local(json!({ "url": url })), "unknown-field"),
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
    let command = |command| local(json!({ "command": command }));
    let cwd = |cwd| local(json!({ "cwd": cwd }));

    assert_entries_invalid(&[
        (command(""), "invalid-value"),
        (command("."), "invalid-value"),
        (command(".."), "invalid-value"),
        (command("npx -y server"), "command-shell-line"),
        (command("./server --flag"), "command-shell-line"),
        (command("/bin/sh"), "command-path"),
        (command("bin/server"), "command-path"),
        (command("${PLUGIN_ROOT}/server"), "command-path"),
        (command("${PLUGIN_DATA}"), "command-path"),
        (cwd("data"), "cwd-form"),
        (cwd("/tmp"), "cwd-form"),
        (cwd("."), "cwd-form"),
        (cwd("${PLUGIN_ROOT}x"), "cwd-form"),
        (cwd("${HOME}"), "cwd-form"),
    ]);
}

#[test]
fn a_relative_command_runs_from_the_root_whatever_the_cwd_7_2_1() {
    let sandbox = valid_plugin();
    sandbox.write_script("plugins/p/my bin/server", "#!/bin/sh\nexec fixture\n");
    let cases = [
        (json!({}), "plugins/p"),
        (json!({ "cwd": "./skills" }), "plugins/p/skills"),
        (json!({ "cwd": "${PLUGIN_ROOT}" }), "plugins/p"),
        (
            json!({ "cwd": "${PLUGIN_DATA}/work" }),
            "plugin-data/p/work",
        ),
    ];

    for (cwd_field, folder) in cases {
        let entry = json!({ "type": "stdio", "command": "./my bin/server" });
        sandbox.plugin("p", json!({ "p": with(entry, cwd_field) }));

        assert_eq!(sandbox.about("p")["cwd"], json!(sandbox.path(folder)));
    }
}

#[test]
fn a_url_is_absolute_bare_and_secure_off_loopback_7_2_1() {
    let entry = |url| remote(json!({ "url": url }));

    assert_entries_invalid(&[
        (entry("/mcp"), "invalid-url"),
        (entry("ftp://example.invalid"), "invalid-url"),
        (entry("https:example.invalid"), "invalid-url"),
        (entry("https://me@example.invalid"), "invalid-url"),
        (entry("https://example.invalid/#"), "invalid-url"),
        (entry("${URL}"), "invalid-url"),
        (entry("http://example.invalid"), "insecure-url"),
        (entry("http://localhost.example.invalid"), "insecure-url"),
        (entry("http://a.localhost"), "insecure-url"),
        (entry("http://0.0.0.0"), "insecure-url"),
    ]);

    let sandbox = valid_plugin();
    let valid = [
        "http://localhost:1/a",
        "http://127.9.9.9/",
        "http://[::1]:1/",
        "https://example.invalid/a@b?c=d",
    ];
    for url in valid {
        sandbox.plugin("p", json!({ "p": entry(url) }));
        assert_loads(&sandbox, EVERYTHING, &[]);
    }
}

#[test]
fn headers_are_valid_and_given_once_7_2_1() {
    let invalid = [
        json!({ "Bad Name": "x" }),
        json!({ "": "x" }),
        json!({ "A": "x\r\nB: y" }),
        json!({ "X-Tenant": "a", "x-tenant": "b" }),
    ];
    let entries = invalid.map(|headers| remote(json!({ "headers": headers })));

    assert_entries_invalid(&entries.map(|entry| (entry, "invalid-header")));
}

#[test]
fn a_server_may_have_an_empty_name_7_2_1() {
    let sandbox = valid_plugin();
    sandbox.plugin("p", json!({ "": fixture("") }));

    assert_loads(&sandbox, EVERYTHING, &["invalid-name"]);
}

#[test]
fn each_argument_arrives_whole_with_no_shell_between_7_2_1() {
    let sandbox = valid_plugin();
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
    let sandbox = valid_plugin();
    let servers = json!({ "good": fixture("") });
    let later_schema = MCP_SCHEMA.replace("1.0.0", "1.1.0");
    let cases = [
        (json!({ "mcpServers": servers }), "schema-missing"),
        (
            json!({ "$schema": later_schema, "mcpServers": servers }),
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
        (json!([]), "wrong-type"),
    ];

    for (content, code) in cases {
        sandbox.write_json("plugins/p/mcp.json", content);
        assert_loads(&sandbox, ONLY_THE_SKILL, &[code]);
    }

    sandbox.write("plugins/p/mcp.json", "{");
    assert_loads(&sandbox, ONLY_THE_SKILL, &["json-syntax"]);

    sandbox.plugin("p", json!({}));
    sandbox.write_json("plugins/p/.mcp.json", json!({ "mcpServers": servers }));
    assert_loads(&sandbox, ONLY_THE_SKILL, &["file-not-read"]);
}
