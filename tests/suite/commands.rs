//! `list`, `check`, `enable`, `disable`, `mcp`, and the manual.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Sandbox, each, fixture};

#[test]
fn list_starts_nothing_and_has_the_documented_shape() {
    let sandbox = Sandbox::new();
    sandbox.plugin("db", json!({ "query": fixture("") }));
    sandbox.fixture_plugin("off", "");
    sandbox.write("plugins/off/.disabled", "whatever it holds");
    let list = sandbox.list();
    let plugin = json!({
        "name": "db", "version": "1.0.0", "description": null, "path": sandbox.path("plugins/db"),
        "format": "agent-plugins", "state": "enabled", "skills": [],
    });
    let server = json!({
        "id": "db__query",
        "source": "plugin",
        "plugin": "db",
        "key": "query",
        "transport": "stdio",
        "status": "declared",
        "reason": null, "risk": "low", "protocol": null, "pid": null, "tools": [],
    });
    assert_eq!(
        (
            &list["plugins"][0],
            &list["plugins"][1]["state"],
            &list["servers"]
        ),
        (&plugin, &json!("disabled"), &json!([server]))
    );
    insta::assert_snapshot!(sandbox.run(&["list"]).stdout);
    assert!(
        !sandbox.exists("../events")
            && !sandbox.exists("plugin-data")
            && !sandbox.exists(".plugdeck")
    );
}

#[test]
fn check_connects_what_it_is_asked_to_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("good", "");
    sandbox.fixture_plugin("bad", "exit=4");
    sandbox.write_json(
        "plugdeck.json",
        json!({ "connectOnStart": false, "servers": { "good": { "start": "manual" } } }),
    );
    sandbox
        .run(&["check", "good"])
        .exits(0, "10 tools, MCP 2025-11-25");
    assert!(sandbox.alive("good").is_empty() && sandbox.events("bad").is_empty());
    sandbox
        .run(&["check"])
        .exits(1, "1 of 2 servers connected")
        .exits(1, "cannot reach the database");
    sandbox
        .run(&["check", "goood"])
        .exits(2, "did you mean `good`?");
    sandbox
        .run(&["check", "--timeout", "soon"])
        .exits(2, "seconds");
}

#[test]
fn enable_and_disable_can_be_done_twice() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("notes", "");
    for (command, is_disabled) in [
        ("disable", true),
        ("disable", true),
        ("enable", false),
        ("enable", false),
    ] {
        sandbox.run(&[command, "notes"]).succeeds();
        assert_eq!(sandbox.exists("plugins/notes/.disabled"), is_disabled);
    }
    sandbox
        .run(&["disable", "notes", "noets"])
        .exits(2, "did you mean `notes`?");
    sandbox
        .run(&["disable", ".."])
        .exits(2, "no plugin is named");
    assert!(!sandbox.exists("plugins/notes/.disabled") && !sandbox.exists(".disabled"));
}

#[test]
fn the_screen_needs_a_terminal() {
    Sandbox::new().run(&[]).exits(2, "plugdeck list");
}

#[test]
fn editing_config_json_keeps_the_rest_of_it() {
    let sandbox = Sandbox::new();
    let original = "{\n    \"zeta\": 12345678901234567890123,\n    \"mcp\": {\n        \"servers\": {}\n    },\n    \"alpha\": 1.50\n}\n";
    sandbox.write("../dotfiles/config.json", original);
    sandbox.link("config.json", sandbox.path("../dotfiles/config.json"));
    std::fs::set_permissions(
        sandbox.path("config.json"),
        PermissionsExt::from_mode(0o640),
    )
    .unwrap();
    sandbox
        .run(&["mcp", "add", "mine", "--", "fixture", "--flag", "a \"b\\\n"])
        .succeeds();
    sandbox
        .run(&["mcp", "add", "far", "--url", "https://example.invalid/mcp"])
        .succeeds();
    assert_eq!(
        sandbox.about("mine")["args"],
        json!(["--flag", "a \"b\\\n"])
    );
    assert_eq!(
        each(&sandbox.list()["servers"], "transport"),
        ["stdio", "streamable-http"]
    );
    sandbox
        .run(&["mcp", "add", "mine", "--", "other"])
        .exits(1, "already has");
    sandbox
        .run(&["mcp", "add", "odd", "--url", "example"])
        .exits(2, "absolute");
    sandbox
        .run(&["mcp", "remove", "mien"])
        .exits(2, "did you mean `mine`?");
    sandbox.run(&["mcp", "remove", "mine"]).succeeds();
    sandbox.run(&["mcp", "remove", "far"]).succeeds();
    assert_eq!(
        sandbox.read("config.json").replace([' ', '\n'], ""),
        original.replace([' ', '\n'], "")
    );
    assert!(sandbox.path("config.json").is_symlink());
    assert_eq!(
        sandbox
            .path("config.json")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
}

#[test]
fn a_file_that_is_in_doubt_is_never_written_over() {
    let sandbox = Sandbox::new();
    for (content, cause) in [
        ("{ // mine\n}", "comment"),
        (r#"{"a":1,"a":2}"#, "duplicate key"),
        (r#"{"mcp":[]}"#, "not an object"),
    ] {
        sandbox.write("config.json", content);
        sandbox
            .run(&["mcp", "add", "mine", "--", "fixture"])
            .exits(1, cause);
        assert_eq!(sandbox.read("config.json"), content);
    }
}

#[test]
fn writers_at_the_same_moment_lose_nothing() {
    let sandbox = Sandbox::new();
    let writers: Vec<_> = (0..16)
        .map(|number| sandbox.spawn(&["mcp", "add", &format!("s{number}"), "--", "fixture"]))
        .collect();
    for writer in writers.into_iter() {
        writer.finish().succeeds();
    }
    assert_eq!(each(&sandbox.list()["servers"], "id").len(), 16);
}

#[test]
fn completions_offer_plugin_and_server_names() {
    let mut sandbox = Sandbox::new();
    sandbox.plugin("notes", json!({ "vault": fixture("") }));
    sandbox.run(&["completions", "bash"]).exits(0, "complete ");
    sandbox.run(&["man"]).exits(0, ".SS \"plugdeck secret set");
    sandbox.set_env("PLUGDECK_COMPLETE", "fish");
    assert_eq!(
        sandbox
            .run(&["--", "plugdeck", "disable", "no"])
            .stdout
            .trim(),
        "notes"
    );
    assert_eq!(
        sandbox.run(&["--", "plugdeck", "logs", "no"]).stdout.trim(),
        "notes__vault"
    );
}

#[test]
fn a_name_of_the_wrong_kind_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.plugin("p", json!({ "p": fixture(""), "other": fixture("exit=1") }));
    sandbox.own_servers(json!({ "mine": { "transport": fixture("") } }));
    sandbox
        .run(&["disable", "p__other"])
        .exits(2, "name its plugin, `p`");
    sandbox
        .run(&["disable", "mine"])
        .exits(0, "mine is disabled");
    sandbox
        .run(&["check", "p"])
        .exits(0, "p__other went unchecked");
    sandbox.write("plugins/p/mcp.json", "// none\n{}");
    sandbox
        .run(&["check", "p"])
        .exits(1, "has no servers: mcp.json:1:1: ");
}

#[test]
fn mcp_add_speaks_up_where_a_shell_would_act_differently() {
    let sandbox = Sandbox::new();
    let refused = sandbox
        .run(&["mcp", "add", "a", "--", "KEY=planted", "fixture"])
        .exits(2, "secret set a");
    assert!(!refused.stderr.contains("planted") && !sandbox.exists("config.json"));
    sandbox.write("../run.sh", "");
    sandbox
        .run(&["mcp", "add", "a", "--", "sh", "run.sh"])
        .exits(0, "`run.sh` means the one here");
}
