//! `list`, `check`, `enable`, `disable`, `mcp`, and the manual.

use std::fs::{self, Permissions};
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
    let table = sandbox.run(&["list"]).succeeds().stdout;

    let plugin = json!({
        "name": "db",
        "version": "1.0.0",
        "description": null,
        "path": sandbox.path("plugins/db"),
        "format": "agent-plugins",
        "state": "enabled",
        "skills": [],
    });
    let server = json!({
        "id": "db__query",
        "source": "plugin",
        "plugin": "db",
        "key": "query",
        "transport": "stdio",
        "status": "declared",
        "reason": null,
        "risk": "low",
        "protocol": null,
        "pid": null,
        "tools": [],
        "remembered": false,
        "instances": [],
        "lacking": [],
    });
    assert_eq!(list["plugins"][0], plugin);
    assert_eq!(list["plugins"][1]["state"], "disabled");
    assert_eq!(list["servers"], json!([server]));
    insta::assert_snapshot!(table);
    assert!(!sandbox.exists("../events"));
    assert!(!sandbox.exists("plugin-data"));
    assert!(!sandbox.exists(".plugdeck"));

    // A command that does start the server leaves these traces.
    sandbox.run(&["check"]).succeeds();
    assert!(sandbox.exists("../events"));
    assert!(sandbox.exists("plugin-data"));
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
    assert_eq!(sandbox.events("good start").len(), 1);
    assert!(sandbox.alive("good").is_empty());
    assert!(sandbox.events("bad").is_empty());

    sandbox
        .run(&["check"])
        .exits(1, "1 of 2 servers connected")
        .exits(1, "cannot reach the database");
    assert!(!sandbox.events("bad").is_empty());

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

    for _ in 0..2 {
        sandbox.run(&["disable", "notes"]).succeeds();
        assert!(sandbox.exists("plugins/notes/.disabled"));
    }
    for _ in 0..2 {
        sandbox.run(&["enable", "notes"]).succeeds();
        assert!(!sandbox.exists("plugins/notes/.disabled"));
    }

    sandbox
        .run(&["disable", "notes", "noets"])
        .exits(2, "did you mean `notes`?");
    sandbox
        .run(&["disable", ".."])
        .exits(2, "no plugin is named");
    assert!(!sandbox.exists("plugins/notes/.disabled"));
    assert!(!sandbox.exists(".disabled"));
}

#[test]
fn the_screen_needs_a_terminal() {
    Sandbox::new().run(&[]).exits(2, "plugdeck list");
}

#[test]
fn editing_config_json_keeps_the_rest_of_it() {
    let original = r#"{
    "zeta": 12345678901234567890123,
    "mcp": {
        "servers": {}
    },
    "alpha": 1.50
}
"#;
    let sandbox = Sandbox::new();
    let config = sandbox.path("config.json");
    sandbox.write("../dotfiles/config.json", original);
    sandbox.link("config.json", sandbox.path("../dotfiles/config.json"));
    fs::set_permissions(&config, Permissions::from_mode(0o640)).unwrap();
    let remote = sandbox.remote("");

    let awkward = "a \"b\\\n";
    sandbox
        .run(&["mcp", "add", "mine", "--", "fixture", "--flag", awkward])
        .succeeds();
    sandbox
        .run(&["mcp", "add", "far", "--url", &remote.url("/mcp")])
        .succeeds();
    assert_eq!(sandbox.about("mine")["args"], json!(["--flag", awkward]));
    let transports = each(&sandbox.list()["servers"], "transport");
    assert_eq!(transports, ["stdio", "streamable-http"]);
    assert_eq!(sandbox.check("far")["status"], "connected");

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

    let without_layout = |text: &str| text.replace([' ', '\n'], "");
    let edited = sandbox.read("config.json");
    assert_eq!(without_layout(&edited), without_layout(original));
    assert!(config.is_symlink());
    let mode = config.metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o640);
}

#[test]
fn a_file_that_is_in_doubt_is_never_written_over() {
    let sandbox = Sandbox::new();
    let cases = [
        ("{ /* mine\n}", "comment is never closed"),
        (r#"{"a":1,"a":2}"#, "duplicate key"),
        (r#"{"mcp":[]}"#, "not an object"),
    ];

    for (content, cause) in cases {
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
    let ids: Vec<_> = (0..16).map(|number| format!("s{number:02}")).collect();

    let writers: Vec<_> = ids
        .iter()
        .map(|id| sandbox.spawn(&["mcp", "add", id, "--", "fixture"]))
        .collect();
    for writer in writers {
        writer.finish().succeeds();
    }

    let mut listed = each(&sandbox.list()["servers"], "id");
    listed.sort();
    assert_eq!(listed, ids);
}

#[test]
fn completions_offer_plugin_and_server_names() {
    let mut sandbox = Sandbox::new();
    sandbox.plugin("notes", json!({ "vault": fixture("") }));

    sandbox.run(&["completions", "bash"]).exits(0, "complete ");
    sandbox.run(&["man"]).exits(0, ".SS \"plugdeck secret set");

    sandbox.set_env("PLUGDECK_COMPLETE", "fish");
    for (command, completion) in [("disable", "notes"), ("logs", "notes__vault")] {
        let offered = sandbox.run(&["--", "plugdeck", command, "no"]).succeeds();
        assert_eq!(offered.stdout.trim(), completion);
    }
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
    assert!(!refused.stdout.contains("planted"));
    assert!(!refused.stderr.contains("planted"));
    assert!(!sandbox.exists("config.json"));

    sandbox.write("../run.sh", "");
    sandbox
        .run(&["mcp", "add", "a", "--", "sh", "run.sh"])
        .exits(0, "`run.sh` means the one here");
    assert!(sandbox.exists("config.json"));
}
