//! Each MUST of Agent Plugins 1.0.0 that falls on a client. A test's name ends in the section that it checks.

mod containment;
mod entries;
mod manifest;
mod processes;
mod skills;

use serde_json::{Value, json};

use crate::support::{PLUGIN_SCHEMA, Sandbox, each, find, fixture, with};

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
    let (plugin, count) = (&list["plugins"][0], |list: &Value| {
        list.as_array().unwrap().len()
    });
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
        (
            state.to_owned(),
            servers,
            skills,
            codes.iter().map(|code| code.to_string()).collect()
        )
    );
}

fn with_manifest(more: Value) -> Sandbox {
    let sandbox = sandbox();
    sandbox.write_json(
        "plugins/p/plugin.json",
        with(json!({ "$schema": PLUGIN_SCHEMA, "name": "p" }), more),
    );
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
        assert_eq!(
            (&error["code"], &error["server"]),
            (&json!(code), &json!("bad")),
            "{entry}"
        );
    }
}

fn local(more: Value) -> Value {
    with(fixture(""), more)
}

fn remote(more: Value) -> Value {
    with(
        json!({ "type": "streamable-http", "url": "https://example.invalid/mcp" }),
        more,
    )
}
