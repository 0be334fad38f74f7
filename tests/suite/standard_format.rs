//! Each MUST of Agent Plugins 1.0.0 that falls on a client. A test's name ends in the section that it checks.

use serde_json::{Value, json};

use crate::support::{MCP_SCHEMA, PLUGIN_SCHEMA, Sandbox, each, find, fixture, with};

const SKILL: &str = "---\nname: deploy\ndescription: Ships it.\n---\n";

/// The plugin `p`, with one good server and one good skill.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.plugin("p", json!({ "good": fixture("") }));
    sandbox.write("plugins/p/skills/deploy/SKILL.md", SKILL);
    sandbox
}

/// The plugin's state, how many servers and skills it gives, and its diagnostics' codes.
fn outcome(sandbox: &Sandbox) -> (String, usize, usize, Vec<String>) {
    let list = sandbox.list();
    let (plugin, count) = (&list["plugins"][0], |list: &Value| list.as_array().unwrap().len());
    (
        plugin["state"].as_str().unwrap().to_owned(),
        count(&list["servers"]),
        count(&plugin["skills"]),
        each(&list["diagnostics"], "code"),
    )
}

#[track_caller]
fn assert_outcome(sandbox: &Sandbox, state: &str, servers: usize, skills: usize, codes: &[&str]) {
    assert_eq!(
        outcome(sandbox),
        (state.to_owned(), servers, skills, codes.iter().map(|code| code.to_string()).collect())
    );
}

fn with_manifest(more: Value) -> Sandbox {
    let sandbox = sandbox();
    sandbox.write_json("plugins/p/plugin.json", with(json!({ "$schema": PLUGIN_SCHEMA, "name": "p" }), more));
    sandbox
}

/// Each entry must be refused with its code, and cost nothing else.
#[track_caller]
fn assert_entries_invalid(cases: &[(Value, &str)]) {
    let sandbox = sandbox();
    sandbox.link("plugins/p/out", &sandbox.home);
    sandbox.link("plugins/p/dangling", "../../../nowhere");
    sandbox.link("plugin-data/p/out", &sandbox.home);
    for (entry, code) in cases {
        sandbox.plugin("p", json!({ "good": fixture(""), "bad": entry }));
        let list = sandbox.list();
        assert_eq!(each(&list["servers"], "id"), ["p__good"], "{entry}");
        let error = find(&list["diagnostics"], "severity", "error");
        assert_eq!((&error["code"], &error["server"]), (&json!(code), &json!("bad")), "{entry}");
    }
}

fn local(more: Value) -> Value {
    with(fixture(""), more)
}

fn remote(more: Value) -> Value {
    with(json!({ "type": "streamable-http", "url": "https://example.invalid/mcp" }), more)
}

#[test]
fn a_file_that_resolves_outside_costs_the_narrowest_part_4_1() {
    let cases = [
        ("plugin.json", ("invalid", 0, 0), "path-escapes"),
        ("mcp.json", ("enabled", 0, 1), "path-escapes"),
        ("skills", ("enabled", 1, 0), "path-escapes"),
        ("skills/deploy/SKILL.md", ("enabled", 1, 0), "skill-skipped"),
        ("skills/deploy", ("enabled", 1, 0), "skill-skipped"),
    ];
    for (file, (state, servers, skills), code) in cases {
        for (target, is_inside) in [("../outside", false), ("plugins/p/inside", true)] {
            let (sandbox, place) = (sandbox(), format!("plugins/p/{file}"));
            std::fs::rename(sandbox.path(&place), sandbox.path(target)).unwrap();
            sandbox.link(&place, sandbox.path(target));
            if is_inside {
                assert_outcome(&sandbox, "enabled", 1, 1, &[])
            } else {
                assert_outcome(&sandbox, state, servers, skills, &[code])
            }
        }
    }
}

#[test]
fn a_command_or_cwd_that_escapes_invalidates_its_entry_4_1() {
    let commands = ["../bin/server", "./../server", "./out/server", "./dangling"]
        .map(|it| (local(json!({ "command": it })), "path-escapes"));
    let folders = ["./..", "./out", "${PLUGIN_ROOT}/../p2", "${PLUGIN_DATA}/..", "${PLUGIN_DATA}/out"]
        .map(|it| (local(json!({ "cwd": it })), "path-escapes"));
    assert_entries_invalid(&[&commands[..], &folders].concat());
}

#[test]
fn a_link_that_is_turned_outward_after_the_scan_is_not_run_4_1() {
    let sandbox = sandbox();
    sandbox.write_script("plugins/p/bin/server", "#!/bin/sh\nexec fixture name=p\n");
    sandbox.write_script("../outside", "#!/bin/sh\nexec fixture name=outside\n");
    sandbox.plugin("p", json!({ "p": { "type": "stdio", "command": "./bin/server" } }));
    let mut keeper = sandbox.supervisor();
    let pid = crate::support::pid_of(&sandbox.await_status("p", "connected"));
    std::fs::remove_file(sandbox.path("plugins/p/bin/server")).unwrap();
    sandbox.link("plugins/p/bin/server", sandbox.path("../outside"));
    crate::support::send_signal(pid, rustix::process::Signal::KILL);
    // Asked through the gateway, since `list` would rescan and so catch the link first.
    crate::support::wait_until("the launch is refused", || {
        keeper.call("mcp__p__echo", json!({})).to_string().contains("leads outside the plugin")
    });
    assert!(sandbox.events("outside").is_empty());
}

#[test]
fn arguments_and_variables_are_not_paths_4_1() {
    let sandbox = sandbox();
    sandbox.plugin("p", json!({ "p": local(json!({ "args": ["../../x"], "env": { "FILE": "/etc/passwd" } })) }));
    let about = sandbox.about("p");
    assert_eq!((&about["args"][0], &about["env"]["FILE"]), (&json!("../../x"), &json!("/etc/passwd")));
}

#[test]
fn no_other_manifest_stands_in_for_an_invalid_one_5_1() {
    let sandbox = sandbox();
    sandbox.write_json("plugins/p/package.json", json!({ "name": "p", "vellum": {} }));
    sandbox.write_json("plugins/p/.claude-plugin/plugin.json", json!({ "name": "p" }));
    assert_eq!(sandbox.list()["plugins"][0]["format"], "agent-plugins");
    for (manifest, code) in [("{", "json-syntax"), ("[]", "wrong-type"), (r#"{"name":"p"}"#, "schema-missing")] {
        sandbox.write("plugins/p/plugin.json", manifest);
        assert_outcome(&sandbox, "invalid", 0, 0, &[code]);
    }
}

#[test]
fn an_unknown_field_is_reported_and_means_nothing_5_2() {
    let sandbox = with_manifest(json!({ "mcpServers": { "inline": fixture("") }, "skills": "./elsewhere" }));
    assert_outcome(&sandbox, "enabled", 1, 1, &["unknown-field", "unknown-field"]);
}

#[test]
fn any_other_violation_rejects_the_plugin_5_2_to_5_4() {
    let cases = [
        (json!({ "$schema": PLUGIN_SCHEMA.replace("1.0.0", "2.0.0") }), "schema-unsupported"),
        (json!({ "name": 7 }), "wrong-type"),
        (json!({ "version": 1 }), "wrong-type"),
        (json!({ "description": null }), "wrong-type"),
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
fn metadata_is_checked_only_by_type_5_4() {
    let loose = json!({ "version": "new", "homepage": "?", "repository": "?", "license": "mine", "author": { "email": "?", "url": "?" } });
    assert_outcome(&with_manifest(loose), "enabled", 1, 1, &[]);
}

#[test]
fn the_name_keeps_to_its_alphabet_5_5() {
    for name in ["", "My-Plugin", "-start", "end.", "has--double", "too..dots", "a_b", &"a".repeat(65)] {
        assert_outcome(&with_manifest(json!({ "name": name })), "invalid", 0, 0, &["invalid-name"]);
    }
    for name in ["a", "acme.tools", "lint3r", "a-.b", &"a".repeat(64)] {
        assert_outcome(&with_manifest(json!({ "name": name })), "enabled", 1, 1, &[]);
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
fn only_direct_children_with_a_skill_file_are_skills_7_1() {
    let sandbox = sandbox();
    for other in [
        "skills/group/deploy/SKILL.md",
        "skills/SKILL.md",
        "skills/empty/README.md",
        "skills/folder/SKILL.md/x",
        "hooks/hooks.json",
    ] {
        sandbox.write(&format!("plugins/p/{other}"), SKILL);
    }
    assert_outcome(&sandbox, "enabled", 1, 1, &[]);
}

#[test]
fn a_skill_that_does_not_conform_is_skipped_7_1() {
    let long = format!("name: bad\ndescription: {}", "x".repeat(1025));
    let fronts = [
        "name: bad",
        "description: x",
        "name: other\ndescription: x",
        "name: bad\ndescription: a: b",
        "name: bad\ndescription: x\nmetadata: 1",
        &long,
    ];
    for content in
        fronts.map(|front| format!("---\n{front}\n---\n")).into_iter().chain(["# No front matter".to_owned()])
    {
        let sandbox = sandbox();
        sandbox.write("plugins/p/skills/bad/SKILL.md", content);
        assert_outcome(&sandbox, "enabled", 1, 1, &["skill-skipped"]);
    }
}

#[test]
fn a_bad_servers_file_costs_only_the_servers_7_2_2_and_10_1() {
    let servers = json!({ "good": fixture("") });
    let cases = [
        (json!({ "mcpServers": servers }), "schema-missing"),
        (json!({ "$schema": MCP_SCHEMA.replace("1.0.0", "1.1.0"), "mcpServers": servers }), "schema-unsupported"),
        (json!({ "$schema": MCP_SCHEMA }), "missing-field"),
        (json!({ "$schema": MCP_SCHEMA, "mcpServers": [] }), "wrong-type"),
        (json!({ "$schema": MCP_SCHEMA, "mcpServers": servers, "extra": 1 }), "unknown-field"),
    ];
    let sandbox = sandbox();
    for (file, code) in cases {
        sandbox.write_json("plugins/p/mcp.json", file);
        assert_outcome(&sandbox, "enabled", 0, 1, &[code]);
    }
    sandbox.plugin("p", json!({}));
    sandbox.write_json("plugins/p/.mcp.json", json!({ "mcpServers": servers }));
    assert_outcome(&sandbox, "enabled", 0, 1, &["file-not-read"]);
}

#[test]
fn an_entry_matches_exactly_one_closed_variant_7_2_1() {
    assert_entries_invalid(&[
        (json!("npx server"), "wrong-type"),
        (json!({ "command": "fixture" }), "transport-type"),
        (json!({ "url": "https://example.invalid" }), "transport-type"),
        (remote(json!({ "type": "http" })), "transport-type"),
        (remote(json!({ "type": "websocket" })), "transport-type"),
        (json!({ "type": "stdio" }), "missing-field"),
        (json!({ "type": "sse" }), "missing-field"),
        (local(json!({ "timeout": 5 })), "unknown-field"),
        (local(json!({ "disabled": true })), "unknown-field"),
        (local(json!({ "url": "https://example.invalid" })), "unknown-field"),
        (remote(json!({ "args": [] })), "unknown-field"),
        (local(json!({ "args": "a b" })), "wrong-type"),
        (local(json!({ "args": [1] })), "wrong-type"),
        (local(json!({ "env": { "A": 1 } })), "wrong-type"),
    ]);
}

#[test]
fn a_command_is_one_bare_or_relative_token_7_2_1() {
    let cases = [
        ("", "invalid-value"),
        ("npx -y server", "command-shell-line"),
        ("./server --flag", "command-shell-line"),
        ("/bin/sh", "command-path"),
        ("bin/server", "command-path"),
        ("${PLUGIN_ROOT}/server", "command-path"),
    ];
    assert_entries_invalid(&cases.map(|(command, code)| (local(json!({ "command": command })), code)));
    assert_entries_invalid(
        &["data", "/tmp", ".", "${PLUGIN_ROOT}x", "${HOME}"].map(|cwd| (local(json!({ "cwd": cwd })), "cwd-form")),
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
        sandbox.plugin("p", json!({ "p": cwd.map_or(entry.clone(), |cwd| with(entry, json!({ "cwd": cwd }))) }));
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
    let insecure =
        ["http://example.invalid", "http://localhost.example.invalid", "http://a.localhost", "http://0.0.0.0"];
    assert_entries_invalid(&invalid.map(|url| (remote(json!({ "url": url })), "invalid-url")));
    assert_entries_invalid(&insecure.map(|url| (remote(json!({ "url": url })), "insecure-url")));
    let sandbox = sandbox();
    for url in ["http://localhost:1/a", "http://127.9.9.9/", "http://[::1]:1/", "https://example.invalid/a@b?c=d"] {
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
    assert_entries_invalid(&cases.map(|headers| (remote(json!({ "headers": headers })), "invalid-header")));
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
    assert_outcome(&with_manifest(json!({ "extensions": [] })), "enabled", 1, 1, &["wrong-type"]);
}

#[test]
fn a_process_gets_its_folders_its_env_and_little_else_9_1() {
    let mut sandbox = Sandbox::new();
    for (name, value) in
        [("AWS_SECRET", "no"), ("PASSED", "yes"), ("LANG", "C"), ("PLUGIN_ROOT", "/wrong"), ("PLUGIN_DATA", "/wrong")]
    {
        sandbox.set_env(name, value);
    }
    sandbox.plugin_at("../real", "p", "1", json!({ "p": local(json!({ "env": { "LANG": "pt_PT" } })) }));
    sandbox.link("plugins/p", sandbox.path("../real"));
    sandbox.settings(json!({ "p": { "passEnv": ["PASSED", "PLUGIN_ROOT"] } }));
    let env = sandbox.about("p")["env"].take();
    let mut names: Vec<_> = env.as_object().unwrap().keys().filter(|name| !name.starts_with("__CF")).collect();
    names.sort();
    assert_eq!(names, ["HOME", "LANG", "PASSED", "PATH", "PLUGIN_DATA", "PLUGIN_ROOT", "TMPDIR", "TZ"]);
    assert_eq!((&env["LANG"], &env["PLUGIN_ROOT"]), (&json!("pt_PT"), &json!(sandbox.path("../real"))));
    assert_eq!(env["PLUGIN_DATA"], json!(sandbox.path("plugin-data/p")));
    assert!(sandbox.path("plugin-data/p").is_dir());
}

#[test]
fn placeholders_expand_once_and_only_those_two_9_2() {
    let sandbox = Sandbox::new();
    let args =
        ["${PLUGIN_ROOT}:${PLUGIN_ROOT}", "${${PLUGIN_DATA}}", "${HOME} $PLUGIN_ROOT ${plugin_root} ${PLUGIN_ROOT:-x}"];
    let entry = local(json!({ "args": args, "env": { "${PLUGIN_ROOT}": "${PLUGIN_DATA}/db" } }));
    sandbox.plugin_at("../${PLUGIN_DATA}", "p", "1", json!({ "p": entry }));
    sandbox.link("plugins/p", sandbox.path("../${PLUGIN_DATA}"));
    let (root, data) =
        (sandbox.path("../${PLUGIN_DATA}").display().to_string(), sandbox.path("plugin-data/p").display().to_string());
    let about = sandbox.about("p");
    assert_eq!(about["args"], json!([format!("{root}:{root}"), format!("${{{data}}}"), args[2]]));
    assert_eq!(about["env"]["${PLUGIN_ROOT}"], format!("{data}/db"));
}

#[test]
fn the_reserved_variables_cannot_be_declared_9_2() {
    assert_entries_invalid(
        &["PLUGIN_ROOT", "PLUGIN_DATA"].map(|name| (local(json!({ "env": { name: "x" } })), "reserved-env")),
    );
}

#[test]
fn a_server_that_fails_costs_no_other_11_3() {
    let sandbox = sandbox();
    sandbox.plugin("p", json!({ "bad": fixture("exit=1"), "good": fixture("") }));
    assert_eq!(
        each(&sandbox.run(&["check", "--json"]).exits(1, "").json()["servers"], "status"),
        ["failed", "connected"]
    );
}
