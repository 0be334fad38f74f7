//! What `agent link` writes.

use serde_json::json;

use super::*;

#[test]
fn the_entry_names_all_that_it_needs_and_answers() {
    let sandbox = machine();

    link(&sandbox, "claude")
        .exits(0, "~/.claude.json")
        .exits(0, "alwaysLoad: true")
        .exits(0, "The entry answers, with 2 tools.");

    let expected = json!({
        "type": "stdio",
        "command": program(),
        "args": serve_arguments(&sandbox, "claude"),
        "alwaysLoad": true,
        "env": { "PLUGDECK_RUNTIME_DIR": sandbox.path("../run"), "PLUGDECK_CREDENTIALS": "file" },
    });
    assert_eq!(claude_entry(&sandbox), expected);
    assert_eq!(sandbox.agent_listing("claude")["linked"], true);
    assert_eq!(sandbox.agent_listing("codex")["linked"], false);
    assert!(has_skill(&sandbox, "claude"));
    sandbox.assert_all_exited("notes");
}

#[test]
fn without_a_yes_nothing_is_written_and_a_second_link_needs_none() {
    let sandbox = machine();
    let before = users_files(&sandbox);
    sandbox.in_project("agent link claude").exits(2, "--yes");
    link(&sandbox, "claude gemini").exits(2, "Gemini CLI has no files here");
    link(&sandbox, "claude --scope local").exits(2, "user or project");
    assert_eq!(users_files(&sandbox), before);

    link(&sandbox, "claude codex").succeeds();
    let linked = users_files(&sandbox);
    sandbox
        .in_project("agent link claude codex")
        .exits(0, "Codex is linked already");

    assert_eq!(users_files(&sandbox), linked);
    let changes = sandbox.in_project("undo --list");
    assert_eq!(changes.stdout.lines().count(), 2);
}

#[test]
fn a_variable_is_passed_by_its_name_and_never_by_its_value() {
    let mut sandbox = machine();
    sandbox.write("../.gemini/settings.json", "{}");
    sandbox.set_env("GITHUB_TOKEN", "hush-hush");
    sandbox.settings(json!({ "notes": { "passEnv": ["GITHUB_TOKEN"] } }));

    let ran = link(&sandbox, "codex gemini").succeeds();

    let config = sandbox.read(CODEX_CONFIG);
    let expected = "required = true\nstartup_timeout_sec = 60\n\
        env_vars = [\"GITHUB_TOKEN\", \"DBUS_SESSION_BUS_ADDRESS\", ";
    assert!(config.contains(expected), "{config}");
    assert!(config.contains("\"HTTPS_PROXY\""), "{config}");
    let entry = &sandbox.read_json("../.gemini/settings.json")["mcpServers"]["plugdeck"];
    assert_eq!(entry["env"]["GITHUB_TOKEN"], "${GITHUB_TOKEN:-}");

    let mut texts = users_files(&sandbox).into_values().chain([ran.stdout]);
    assert!(!texts.any(|text| text.contains("hush-hush")));
}

#[test]
fn a_variable_that_copilot_keeps_is_warned_of_and_not_asked_for() {
    let sandbox = machine();
    sandbox.write("../.copilot/config.json", "{}");
    sandbox.settings(json!({ "notes": { "passEnv": ["GH_TOKEN", "GITHUB_TOKEN"] } }));

    link(&sandbox, "copilot").exits(0, "Copilot CLI keeps GITHUB_TOKEN from plugdeck");

    assert!(
        !sandbox
            .read("../.copilot/mcp-config.json")
            .contains("TOKEN")
    );
    let listing = sandbox.agent_listing("copilot");
    assert_eq!(listing["linked"], true);
    assert_eq!(each(&listing["diagnostics"], "code"), ["variable-withheld"]);
}

#[test]
fn a_projects_shared_entry_is_reported_and_left() {
    let sandbox = machine();
    let entry = json!({ "command": "plugdeck", "args": ["serve", "--max-risk", "low"] });
    sandbox.write_json(
        "../shop/.mcp.json",
        json!({ "mcpServers": { "plugdeck": entry } }),
    );
    let before = users_files(&sandbox);
    let codes = || each(&sandbox.agent_listing("claude")["diagnostics"], "code");
    assert_eq!(codes(), [""; 0]);

    link(&sandbox, "claude")
        .exits(0, "takes the link's place here")
        .exits(0, "The entry answers, with 2 tools.");
    assert_eq!(
        claude_entry(&sandbox)["args"],
        serve_arguments(&sandbox, "claude")
    );
    assert_eq!(codes(), ["link-replaced"]);

    sandbox
        .in_project("agent unlink claude")
        .exits(0, "stays in ~/shop/.mcp.json");
    assert_eq!(users_files(&sandbox), before);
}

#[test]
fn a_link_on_the_path_is_preferred_to_the_version_that_it_points_at() {
    let mut sandbox = machine();
    sandbox.link("../bin/plugdeck", PLUGDECK);
    let examples = program().with_file_name("examples");
    let bin = sandbox.path("../bin");
    sandbox.set_env("PATH", std::env::join_paths([&bin, &examples]).unwrap());

    link(&sandbox, "claude").succeeds();

    assert_eq!(
        claude_entry(&sandbox)["command"],
        json!(bin.join("plugdeck"))
    );
}

#[test]
fn the_default_workspace_is_created_since_the_entry_names_it() {
    let mut sandbox = machine();
    sandbox.unset_env("PLUGDECK_WORKSPACE");

    link(&sandbox, "codex").exits(0, "The entry answers");
}

#[test]
fn a_hand_made_entry_is_upgraded_and_keeps_what_is_the_users() {
    let sandbox = machine();
    sandbox.write(
        CODEX_CONFIG,
        "[mcp_servers.plugdeck]\ncommand = \"plugdeck\" # by hand\n\
         args = [\"serve\", \"--max-risk\", \"low\"]\nstartup_timeout_sec = 90\n\
         env_vars = [\"MINE\"]\nenv = { TOKEN = \"hush-hush\" }\n",
    );

    let ran = link(&sandbox, "codex").succeeds();

    let config = sandbox.read(CODEX_CONFIG);
    for kept in [
        "# by hand",
        "\"serve\", \"--agent\", \"codex\", ",
        "\"--max-risk\", \"low\"]",
        "startup_timeout_sec = 90",
        "[\"MINE\", \"DBUS",
        "TOKEN = \"hush-hush\"",
        "required = true",
    ] {
        assert!(config.contains(kept), "{kept} in {config}");
    }
    assert!(!ran.stdout.contains("hush-hush"));
}

#[test]
fn another_programs_entry_is_neither_replaced_nor_removed() {
    let sandbox = machine();
    let servers = json!({ "plugdeck": fixture("serve") });
    sandbox.write_json(CLAUDE_JSON, json!({ "mcpServers": servers }));
    let before = sandbox.read(CLAUDE_JSON);

    link(&sandbox, "claude codex").exits(1, "runs another program");
    sandbox
        .in_project("agent unlink claude")
        .exits(0, "is not linked");

    assert_eq!(sandbox.read(CLAUDE_JSON), before);
    assert_eq!(sandbox.agent_listing("claude")["linked"], false);
    assert_eq!(sandbox.agent_listing("codex")["linked"], true);
}

#[test]
fn an_entry_that_does_not_answer_fails_the_command() {
    let sandbox = machine();
    let entry = json!({ "command": "plugdeck", "args": ["serve", "--bogus"] });
    sandbox.write_json(CLAUDE_JSON, json!({ "mcpServers": { "plugdeck": entry } }));

    link(&sandbox, "claude")
        .exits(1, "does not answer")
        .exits(1, "unexpected argument");
}

#[test]
fn a_broken_file_is_left_alone() {
    let sandbox = machine();
    sandbox.write(CODEX_CONFIG, "model = ");
    let before = users_files(&sandbox);

    link(&sandbox, "codex").exits(1, "config.toml:1");

    assert_eq!(users_files(&sandbox), before);
}
