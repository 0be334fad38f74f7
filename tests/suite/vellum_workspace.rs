//! A workspace that is Vellum's, as it is laid out today and as it was.

use std::fs;

use serde_json::{Value, json};

use crate::support::{MCP_SCHEMA, PLUGIN_SCHEMA, Sandbox, assert_has, each, find, fixture, with};

const NOTHING: [&str; 0] = [];

fn vellums() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("VELLUM_WORKSPACE_DIR", sandbox.workspace.clone());
    sandbox
}

fn todays(servers: Value) -> Sandbox {
    let sandbox = vellums();
    sandbox.write_json("config.json", json!({ "llm": { "model": "m" } }));
    sandbox.write_json(
        "mcp.json",
        json!({ "$schema": MCP_SCHEMA, "mcpServers": servers }),
    );
    sandbox
}

fn package(sandbox: &Sandbox, name: &str, server: Value) {
    sandbox.write_json(
        &format!("plugins/{name}/package.json"),
        json!({ "name": name }),
    );
    let servers = json!({ "mcpServers": { name: server } });
    sandbox.write_json(&format!("plugins/{name}/mcp.json"), servers);
}

fn catalog(sandbox: &Sandbox) -> Value {
    sandbox.run(&["tools", "--json"]).succeeds().json()["tools"].take()
}

fn codes(sandbox: &Sandbox) -> Vec<String> {
    each(&sandbox.list()["diagnostics"], "code")
}

#[test]
fn each_layout_lists_overrides_adds_disables_and_removes() {
    let earlier = vellums();
    earlier.own_servers(json!({ "notes": { "transport": fixture("tools=mine") } }));
    let current = todays(json!({ "notes": fixture("tools=mine") }));

    for (sandbox, file, other) in [
        (earlier, "config.json", "mcp.json"),
        (current, "mcp.json", "config.json"),
    ] {
        package(&sandbox, "notes", fixture("tools=theirs"));
        let (before, untouched) = (sandbox.read(file), sandbox.read(other));
        let names = || each(&catalog(&sandbox), "name");

        sandbox.run(&["list"]).exits(0, file);
        assert_eq!(codes(&sandbox), ["overridden"]);
        assert_eq!(names(), ["mcp__notes__mine"]);

        let add = ["mcp", "add", "extra", "--", "fixture", "tools=more"];
        sandbox
            .run(&add)
            .exits(0, &format!("added extra to {file}"));
        sandbox.run(&add).exits(1, "already has a server");
        assert_eq!(names(), ["mcp__notes__mine", "mcp__extra__more"]);

        sandbox.run(&["disable", "extra"]).succeeds();
        assert_eq!(sandbox.server("extra")["status"], "disabled");
        assert_eq!(names(), ["mcp__notes__mine"]);

        sandbox.run(&["mcp", "remove", "extra"]).exits(0, file);
        assert_eq!(sandbox.read(file), before);
        sandbox.run(&add).succeeds();
        assert_eq!(sandbox.server("extra")["status"], "declared");

        sandbox.run(&["mcp", "remove", "notes"]).succeeds();
        assert_eq!(names(), ["mcp__extra__more", "mcp__notes__theirs"]);
        assert_eq!(sandbox.read(other), untouched);
    }
}

#[test]
fn the_switch_is_in_plugdecks_own_file_and_says_that_vellum_has_none() {
    let sandbox = todays(json!({ "mine": fixture("") }));
    let before = sandbox.read("mcp.json");

    let mut screen = sandbox.screen(120, 30, &[]);
    screen.wait_for("Your servers");
    screen.expect("j ", "still runs it");

    let expected = json!({ "servers": { "mine": { "enabled": false } } });
    assert_eq!(sandbox.read_json("plugdeck.json"), expected);
    assert_eq!(sandbox.read("mcp.json"), before);

    sandbox.run(&["enable", "mine"]).succeeds();
    assert_eq!(sandbox.read_json("plugdeck.json"), json!({}));
    sandbox
        .run(&["disable", "mine"])
        .exits(0, "runs it until you remove it");
}

#[test]
fn a_vellum_that_has_migrated_gets_its_first_server_in_a_new_file() {
    let sandbox = vellums();
    let applied = json!({ "applied": { "155-a": {}, "156-b": {} } });
    sandbox.write_json("data/.workspace-migrations.json", applied);

    sandbox
        .run(&["mcp", "add", "far", "--url", "https://example.invalid/mcp"])
        .succeeds();

    let far = json!({ "type": "streamable-http", "url": "https://example.invalid/mcp" });
    let expected = json!({ "$schema": MCP_SCHEMA, "mcpServers": { "far": far } });
    assert_eq!(sandbox.read_json("mcp.json"), expected);
    assert!(!sandbox.exists("config.json"));
}

#[test]
fn a_server_that_was_added_where_vellum_no_longer_reads_still_runs_and_says_so() {
    let sandbox = todays(json!({ "both": fixture("tools=new") }));
    let entry = |modes| json!({ "transport": fixture(modes) });
    sandbox.own_servers(json!({ "left": entry("tools=behind"), "both": entry("tools=old") }));

    assert_eq!(codes(&sandbox), ["not-in-vellum", "overridden"]);
    assert_eq!(each(&catalog(&sandbox), "tool"), ["new", "behind"]);
    sandbox
        .run(&["mcp", "remove", "left"])
        .exits(0, "from config.json");
}

#[test]
fn entries_are_read_as_vellum_reads_them() {
    let url = "http://example.invalid/mcp";
    let sandbox = todays(json!({
        "short": { "type": "http", "url": url },
        "untyped": { "url": url },
        "bare": { "command": "fixture" },
        "moved": with(fixture("${PROJECT_DIR} ~"), json!({ "cwd": "/" })),
    }));

    let valid = each(&sandbox.list()["servers"], "id");
    assert_eq!(valid, ["short", "untyped", "moved"]);
    assert_eq!(
        codes(&sandbox),
        ["transport-type", "literal-placeholder", "cwd-ignored"]
    );

    let about = sandbox.about("moved");
    assert_eq!(about["cwd"], json!(sandbox.workspace));
    assert_eq!(about["args"], json!(["${PROJECT_DIR}", "~"]));
}

#[test]
fn a_broken_file_costs_only_its_servers_and_is_not_written() {
    let sandbox = todays(json!({}));
    package(&sandbox, "notes", fixture("tools=add"));
    sandbox.write(
        "mcp.json",
        "{\"mcpServers\": {\"a\": {\"env\": {\"K\": \"hunter2\"",
    );

    assert_eq!(each(&catalog(&sandbox), "tool"), ["add"]);
    let refused = sandbox
        .run(&["mcp", "add", "b", "--", "fixture"])
        .exits(1, "mcp.json");
    assert!(!refused.stderr.contains("hunter2"));
    assert!(sandbox.read("mcp.json").ends_with("hunter2\""));
}

#[test]
fn a_secret_follows_its_server_through_vellums_migration() {
    let sandbox = vellums();
    sandbox.own_servers(json!({ "mine": { "transport": fixture("a=~/b") } }));
    sandbox
        .run_with_input(&["secret", "set", "mine", "KEY"], "hunter2-hunter2")
        .succeeds();

    sandbox.write_json("config.json", json!({}));
    sandbox.write_json(
        "mcp.json",
        json!({ "mcpServers": { "mine": fixture("a=~/b") } }),
    );
    assert_eq!(sandbox.about("mine")["env"]["KEY"], "hunter2-hunter2");
}

#[test]
fn the_overall_cap_is_dealt_in_turns() {
    let sandbox = todays(json!({ "c": fixture("tools=25") }));
    package(&sandbox, "a", fixture("tools=25"));
    package(&sandbox, "B", fixture("tools=25"));
    package(&sandbox, "d", fixture("tools=2"));

    let counts = || {
        let servers = each(&catalog(&sandbox), "server");
        ["a", "B", "c", "d"].map(|id| servers.iter().filter(|it| *it == id).count())
    };
    assert_eq!(counts(), [16, 16, 16, 2]);

    sandbox.write_json(
        "config.json",
        json!({ "tools": { "mcpGlobalMaxTools": 10 } }),
    );
    assert_eq!(counts(), [3, 3, 2, 2]);

    fs::remove_file(sandbox.path("mcp.json")).unwrap();
    sandbox.own_servers(json!({ "c": { "transport": fixture("tools=25") } }));
    assert_eq!(counts(), [20, 20, 20, 2]);
}

#[test]
fn a_hint_moves_a_tools_risk_one_step() {
    let tool = |name, hint: &str| json!({ "name": name, "inputSchema": { "type": "object" }, "annotations": { hint: true } });
    let tools = [
        tool("look", "readOnlyHint"),
        tool("plain", "openWorldHint"),
        tool("wipe", "destructiveHint"),
    ];

    let sandbox = todays(json!({ "mine": fixture("script=hints.json") }));
    sandbox.write_json("../hints.json", json!({ "tools/list": { "tools": tools } }));
    package(&sandbox, "theirs", fixture("script=hints.json"));

    let risks = each(&catalog(&sandbox), "risk");
    assert_eq!(risks, ["low", "medium", "high", "low", "low", "medium"]);
}

#[test]
fn a_package_wins_over_a_standard_manifest() {
    let sandbox = todays(json!({}));
    package(&sandbox, "both", fixture(""));
    let manifest = json!({ "$schema": PLUGIN_SCHEMA, "name": "both" });
    sandbox.write_json("plugins/both/plugin.json", manifest);

    assert_eq!(
        find(&sandbox.list()["plugins"], "name", "both")["format"],
        "vellum"
    );
    assert_eq!(codes(&sandbox), NOTHING);
    assert_eq!(sandbox.check("both")["status"], "connected");
}

#[test]
fn data_lies_in_the_plugin_unless_it_has_some_outside_already() {
    let sandbox = todays(json!({}));
    for name in ["new", "used", "used-package"] {
        sandbox.fixture_plugin(name, "");
    }
    sandbox.write_json("plugins/used-package/package.json", json!({ "name": "x" }));
    sandbox.write("plugin-data/used/notes.txt", "");
    sandbox.write("plugin-data/used-package/notes.txt", "");

    let places = [
        ("new", "plugins/new/data"),
        ("used", "plugin-data/used"),
        ("used-package", "plugin-data/used-package"),
    ];
    for (name, place) in places {
        assert_eq!(
            sandbox.about(name)["env"]["PLUGIN_DATA"],
            json!(sandbox.path(place))
        );
    }
}

#[test]
fn a_plugin_that_vellum_cannot_load_says_so_also_in_the_preview() {
    let sandbox = todays(json!({}));
    sandbox.write_json("../p/.claude-plugin/plugin.json", json!({ "name": "p" }));
    sandbox.write_json(
        "../p/.mcp.json",
        json!({ "mcpServers": { "p": fixture("") } }),
    );

    sandbox
        .run(&["install", "./p", "--yes"])
        .exits(0, "Vellum does not load this plugin");
    assert_eq!(codes(&sandbox), ["not-in-vellum"]);

    sandbox.fixture_plugin("broken", "");
    sandbox.write("plugins/broken/package.json", "{");
    let warning = find(&sandbox.list()["diagnostics"], "plugin", "broken");
    assert_has(&warning["message"], "its package.json is broken");
}

#[test]
fn a_mistake_in_the_settings_loosens_nothing() {
    let sandbox = todays(json!({ "mine": fixture("") }));
    sandbox.settings(json!({ "mine": { "risk": "hihg" } }));
    assert_eq!(find(&catalog(&sandbox), "tool", "echo")["risk"], "high");

    sandbox.write("plugdeck.json", "{");
    assert_eq!(sandbox.server("mine")["status"], "disabled");
}
