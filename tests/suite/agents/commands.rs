//! What the commands do for any agent.

use serde_json::json;

use crate::support::{Sandbox, each, fixture};

const DESKTOP_FILE: &str = "../.config/Claude/claude_desktop_config.json";

#[test]
fn with_no_agent_the_list_is_empty_and_naming_one_is_a_mistake() {
    let sandbox = Sandbox::with_project();

    let listing = sandbox.in_project("agent list --json").succeeds().json();
    assert_eq!(listing["agents"], json!([]));

    for line in [
        "disable x",
        "check",
        "mcp add x --url http://127.0.0.1:1/",
        "mcp remove x",
    ] {
        let ran = sandbox.in_project(&format!("{line} --agent codex"));
        ran.exits(2, "Codex has no files here");
    }
    assert!(!sandbox.exists("../.codex"));
}

#[test]
fn check_is_a_doctor_for_one_agent() {
    let sandbox = Sandbox::with_project();
    let servers = json!({
        "good": fixture("name=good"),
        "gone": { "command": "no-such-program" },
        "odd": { "command": "fixture", "args": "oops" },
    });
    sandbox.write_json(DESKTOP_FILE, json!({ "mcpServers": servers }));

    let ran = sandbox.in_project("check --agent claude-desktop --json");
    let report = ran.json();
    ran.exits(1, "");
    assert_eq!(each(&report["servers"], "key"), ["gone", "good", "odd"]);
    assert_eq!(
        each(&report["servers"], "status"),
        ["failed", "connected", "invalid"]
    );
    assert_eq!(each(&report["diagnostics"], "code"), ["wrong-type"]);
    sandbox.assert_all_exited("good");

    sandbox
        .in_project("check --agent claude-desktop good")
        .succeeds();
    let misspelt = sandbox.in_project("check --agent claude-desktop goood");
    misspelt.exits(2, "did you mean `good`");
}

#[test]
fn without_the_flag_no_command_shows_or_starts_an_agents_server() {
    let sandbox = Sandbox::with_project();
    sandbox.fixture_plugin("ours", "");
    let servers = json!({ "theirs": fixture("name=theirs") });
    sandbox.write_json(DESKTOP_FILE, json!({ "mcpServers": servers }));

    for line in ["list --json", "check --json"] {
        let report = sandbox.in_project(line).succeeds().json();
        assert_eq!(each(&report["servers"], "id"), ["ours"]);
    }
    sandbox.assert_all_exited("ours");
    assert!(sandbox.events("theirs start").is_empty());
    assert_eq!(
        sandbox.agent_items("claude-desktop", "servers"),
        ["theirs user on"]
    );
}

#[test]
fn undo_takes_changes_back_newest_first() {
    let sandbox = Sandbox::with_project();
    let original = "{\r\n\t\"mcpServers\": {\"old\": {\"command\": \"x\"}},\r\n\t\"n\": 1.50\r\n}";
    sandbox.write(DESKTOP_FILE, original);
    let servers = || sandbox.agent_items("claude-desktop", "servers");

    sandbox
        .in_project("mcp add new --agent claude-desktop -- fixture")
        .succeeds();
    sandbox
        .in_project("mcp remove old --agent claude-desktop")
        .succeeds();
    assert_eq!(servers(), ["new user on"]);

    let listed = sandbox.in_project("undo --list").succeeds();
    let lines: Vec<&str> = listed.stdout.lines().collect();
    assert_eq!(lines.len(), 2);
    assert!(lines[0].contains("remove the server old from Claude Desktop"));

    sandbox.in_project("undo").succeeds();
    assert_eq!(servers(), ["new user on", "old user on"]);
    sandbox.in_project("undo").succeeds();
    assert_eq!(sandbox.read(DESKTOP_FILE), original);

    sandbox.in_project("undo").exits(1, "no change");
}

#[test]
fn a_thing_without_a_switch_says_so_and_stays() {
    let sandbox = Sandbox::with_project();
    sandbox.write_json(DESKTOP_FILE, json!({ "mcpServers": { "a": fixture("") } }));
    let before = sandbox.read(DESKTOP_FILE);

    let ran = sandbox.in_project("disable a --agent claude-desktop");
    ran.exits(1, "has no switch");
    assert_eq!(sandbox.read(DESKTOP_FILE), before);
}

#[test]
fn an_undo_that_is_overtaken_keeps_the_only_copy_of_a_removed_entry() {
    let sandbox = Sandbox::with_project();
    let file_with = |command| json!({ "mcpServers": { "a": { "command": command } } });
    sandbox.write_json(DESKTOP_FILE, file_with("the-old-one"));
    sandbox
        .in_project("mcp remove a --agent claude-desktop")
        .succeeds();
    sandbox.write_json(DESKTOP_FILE, file_with("the-new-one"));

    let ran = sandbox
        .in_project("undo")
        .exits(1, "The earlier text is in ~/");
    let (_, kept) = ran.stderr.trim_end().rsplit_once("~/").unwrap();
    assert!(sandbox.read(&format!("../{kept}")).contains("the-old-one"));
    assert_eq!(sandbox.read_json(DESKTOP_FILE), file_with("the-new-one"));
}

#[test]
fn a_name_in_a_broken_file_is_put_down_to_that_file() {
    let sandbox = Sandbox::with_project();
    sandbox.write("../.codex/config.toml", "[mcp_servers.a]\ncommand = \"x\n");

    for line in ["disable a --agent codex", "mcp remove a --agent codex"] {
        sandbox.in_project(line).exits(1, "config.toml:2");
    }
}
