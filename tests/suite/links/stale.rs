//! Links that no longer fit, and mending them.

use super::*;

#[track_caller]
fn assert_mended(sandbox: &Sandbox, agent: &str, problem: &str) {
    let check = format!("check --agent {agent}");
    sandbox
        .in_project(&check)
        .exits(1, problem)
        .exits(1, &format!("run `plugdeck agent link {agent}`"));

    link(sandbox, agent).succeeds();
    sandbox.in_project(&check).succeeds();
}

#[test]
fn each_edit_that_matters_is_a_problem_that_a_link_mends() {
    let sandbox = machine();
    link(&sandbox, "claude").succeeds();
    let sound = claude_entry(&sandbox);
    sandbox.write_script("../old/plugdeck", "#!/bin/sh\n");

    let edits = [
        (
            "/command",
            json!("/gone/deck-1"),
            "/gone/deck-1, which is gone",
        ),
        (
            "/command",
            json!(sandbox.path("../old/plugdeck")),
            "another plugdeck, ~/old",
        ),
        (
            "/args/4",
            json!(sandbox.path("../old")),
            "another workspace, ~/old",
        ),
        ("/args/2", json!("codex"), "lacks `serve --agent claude`"),
        (
            "/env/PLUGDECK_CREDENTIALS",
            json!(""),
            "lacks your PLUGDECK_CREDENTIALS",
        ),
    ];
    for (place, value, problem) in edits {
        edit_claude_entry(&sandbox, |entry| *entry.pointer_mut(place).unwrap() = value);

        assert_mended(&sandbox, "claude", problem);
        assert_eq!(claude_entry(&sandbox), sound);
    }
}

#[test]
fn the_users_own_additions_are_not_stale() {
    let sandbox = machine();
    link(&sandbox, "claude").succeeds();
    edit_claude_entry(&sandbox, |entry| {
        let arguments = entry["args"].as_array_mut().unwrap();
        arguments.insert(1, json!("--max-risk=low"));
        entry["env"]["PLUGDECK_LOG"] = json!("debug");
        entry["alwaysLoad"] = json!(false);
    });
    let edited = sandbox.read(CLAUDE_JSON);

    sandbox.in_project("check --agent claude").succeeds();
    link(&sandbox, "claude").exits(0, "linked already");
    assert_eq!(sandbox.read(CLAUDE_JSON), edited);
}

#[test]
fn a_new_pass_env_makes_only_codex_stale() {
    let sandbox = machine();
    link(&sandbox, "claude codex").succeeds();
    sandbox.settings(json!({ "notes": { "passEnv": ["NOTES_KEY", "HOME"] } }));

    assert_eq!(sandbox.agent_listing("claude")["diagnostics"], json!([]));
    let problems = &sandbox.agent_listing("codex")["diagnostics"];
    assert_eq!(problems[0]["code"], "stale-link");
    assert_mended(&sandbox, "codex", "does not pass on NOTES_KEY, which");
}

#[test]
fn an_entry_for_one_project_becomes_one_for_all() {
    let sandbox = machine();
    let project = sandbox.path("../shop").display().to_string();
    let arguments = json!([
        "serve",
        "--project",
        project,
        "--max-risk",
        "low",
        "--only",
        "notes"
    ]);
    let entry = json!({ "command": "plugdeck", "args": arguments });
    let projects = json!({ &project: { "mcpServers": { "plugdeck": entry } } });
    sandbox.write_json(CLAUDE_JSON, json!({ "projects": projects }));

    assert_mended(&sandbox, "claude", "for this project alone");

    assert_eq!(
        sandbox.agent_items("claude", "servers"),
        ["plugdeck user on"]
    );
    let arguments = claude_entry(&sandbox)["args"].take();
    assert_eq!(arguments.as_array().unwrap()[5..], ["--max-risk", "low"]);
}

#[test]
fn flags_that_serve_something_else_are_dropped() {
    let sandbox = machine();
    link(&sandbox, "claude").succeeds();
    let sound = claude_entry(&sandbox);

    for flags in [
        "--only notes",
        "--http=127.0.0.1:0",
        "-- fixture --max-risk",
    ] {
        edit_claude_entry(&sandbox, |entry| {
            let arguments = entry["args"].as_array_mut().unwrap();
            arguments.extend(flags.split(' ').map(Value::from));
        });
        let listing = sandbox.agent_listing("claude");
        assert_eq!(listing["linked"], false, "{flags}");
        assert_eq!(each(&listing["diagnostics"], "code"), ["stale-link"]);

        link(&sandbox, "claude").succeeds();
        assert_eq!(claude_entry(&sandbox), sound);
    }
}

#[test]
fn another_program_that_hides_the_link_is_left_to_the_user() {
    let sandbox = machine();
    link(&sandbox, "claude").succeeds();
    let servers = json!({ "mcpServers": { "plugdeck": fixture("") } });
    sandbox.write_json("../shop/.mcp.json", servers.clone());

    sandbox
        .in_project("check --agent claude")
        .exits(1, "hides the link here");
    link(&sandbox, "claude").exits(1, "runs another program");

    assert_eq!(sandbox.agent_listing("claude")["linked"], false);
    assert_eq!(sandbox.read_json("../shop/.mcp.json"), servers);
}

#[test]
fn a_link_that_is_switched_off_is_no_problem_and_a_link_enables_it() {
    let sandbox = machine();
    link(&sandbox, "codex").succeeds();
    sandbox
        .in_project("disable --agent codex plugdeck")
        .succeeds();

    sandbox
        .in_project("agent list")
        .exits(0, "Codex (codex), link disabled");
    sandbox.in_project("check --agent codex").succeeds();

    link(&sandbox, "codex").exits(0, "The entry answers");
    assert_eq!(
        sandbox.agent_items("codex", "servers"),
        ["plugdeck user on"]
    );
}
