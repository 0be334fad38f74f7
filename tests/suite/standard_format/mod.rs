//! Each MUST of Agent Plugins 1.0.0 that falls on a client.
//!
//! A test's name ends in the section that it checks.

mod containment;
mod entries;
mod manifest;
mod processes;
mod skills;

use serde_json::{Value, json};

use crate::support::{PLUGIN_SCHEMA, Sandbox, each, find, fixture, with};

const SKILL: &str = "---\nname: deploy\ndescription: Ships it.\n---\n";

/// A plugin's state, and how many of its servers and skills load.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Loaded<'a> {
    state: &'a str,
    servers: usize,
    skills: usize,
}

/// All of [`valid_plugin`].
const EVERYTHING: Loaded = Loaded {
    state: "enabled",
    servers: 1,
    skills: 1,
};
const ONLY_THE_SERVER: Loaded = Loaded {
    skills: 0,
    ..EVERYTHING
};
const ONLY_THE_SKILL: Loaded = Loaded {
    servers: 0,
    ..EVERYTHING
};
const REJECTED: Loaded = Loaded {
    state: "invalid",
    servers: 0,
    skills: 0,
};

/// The plugin `p`, with one good server and one good skill.
fn valid_plugin() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.plugin("p", json!({ "good": fixture("") }));
    sandbox.write("plugins/p/skills/deploy/SKILL.md", SKILL);
    sandbox
}

/// [`valid_plugin`], with these fields added to or replaced in its manifest.
fn plugin_with_manifest(fields: Value) -> Sandbox {
    let sandbox = valid_plugin();
    let manifest = with(json!({ "$schema": PLUGIN_SCHEMA, "name": "p" }), fields);
    sandbox.write_json("plugins/p/plugin.json", manifest);
    sandbox
}

/// Checks what loads of the sandbox's one plugin, and the codes of all diagnostics.
#[track_caller]
fn assert_loads(sandbox: &Sandbox, expected: Loaded, codes: &[&str]) {
    let list = sandbox.list();
    let plugin = &list["plugins"][0];
    let loaded = Loaded {
        state: plugin["state"].as_str().unwrap(),
        servers: list["servers"].as_array().unwrap().len(),
        skills: plugin["skills"].as_array().unwrap().len(),
    };

    assert_eq!(loaded, expected, "{list:#}");
    assert_eq!(each(&list["diagnostics"], "code"), codes, "{list:#}");
}

/// Each entry must be refused with its code, and cost nothing else.
#[track_caller]
fn assert_entries_invalid(cases: &[(Value, &str)]) {
    let sandbox = valid_plugin();
    sandbox.link("plugins/p/out", &sandbox.home);
    sandbox.link("plugins/p/dangling", "../../../nowhere");
    sandbox.link("plugin-data/p/out", &sandbox.home);

    for (entry, code) in cases {
        sandbox.plugin("p", json!({ "good": fixture(""), "bad": entry }));

        let list = sandbox.list();

        assert_eq!(each(&list["servers"], "id"), ["p__good"], "{entry}");
        assert_eq!(list["plugins"][0]["skills"], json!(["deploy"]), "{entry}");
        let error = find(&list["diagnostics"], "severity", "error");
        assert_eq!(error["code"], *code, "{entry}");
        assert_eq!(error["server"], "bad", "{entry}");
    }
}

/// A valid stdio entry, with these fields added or replaced.
fn local(fields: Value) -> Value {
    with(fixture(""), fields)
}

/// A valid HTTP entry, with these fields added or replaced.
fn remote(fields: Value) -> Value {
    let entry = json!({ "type": "streamable-http", "url": "https://example.invalid/mcp" });
    with(entry, fields)
}
