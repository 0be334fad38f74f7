use serde_json::json;

use super::{LOCAL, SHARED, STATE, USER, items, problems, project_key, run};
use crate::support::{Sandbox, each, fixture, with};

const PROJECT_FILE: &str = "../shop/.mcp.json";

#[test]
fn local_beats_project_and_that_beats_user_unless_it_is_invalid_or_rejected() {
    let sandbox = Sandbox::with_project();
    let entry = fixture("");
    let user = json!({ "a": entry, "b": entry, "c": entry, "d": entry, "e": entry });
    let local = json!({ "c": entry, "d": { "command": 3 } });
    let projects = json!({
        project_key(&sandbox): { "mcpServers": local },
        "/elsewhere": { "mcpServers": { "foreign": entry } },
    });
    sandbox.write_json(STATE, json!({ "mcpServers": user, "projects": projects }));

    let shared = json!({ "b": entry, "c": entry, "e": entry, "f": entry });
    sandbox.write_json(PROJECT_FILE, json!({ "mcpServers": shared }));
    sandbox.write_json("../.mcp.json", json!({ "mcpServers": { "g": entry } }));
    sandbox.write_json(LOCAL, json!({ "disabledMcpjsonServers": ["e", "f"] }));

    assert_eq!(
        items(&sandbox, "servers"),
        [
            "a user on",
            "b project on",
            "c local on",
            "d user on",
            "e user on",
            "f project off",
            "g project on"
        ]
    );
}

#[test]
fn a_users_server_is_switched_for_all_projects_or_for_one() {
    let sandbox = Sandbox::with_project();
    sandbox.write_json(STATE, json!({ "mcpServers": { "a": fixture("") } }));
    let settings = "{\r\n\t\"deniedMcpServers\": [{\"serverName\": \"other\"}]\r\n}";
    sandbox.write(USER, settings);

    run(&sandbox, "disable a");
    let denied = json!([{ "serverName": "other" }, { "serverName": "a" }]);
    assert_eq!(
        sandbox.read_json(USER),
        json!({ "deniedMcpServers": denied })
    );
    assert_eq!(items(&sandbox, "servers"), ["a user off"]);

    let ran = sandbox.in_project("enable a --agent claude --scope project");
    ran.exits(1, "lets no narrower scope overrule");
    run(&sandbox, "enable a");
    assert_eq!(sandbox.read(USER), settings);

    run(&sandbox, "disable a --scope project");
    let projects = json!({ project_key(&sandbox): { "disabledMcpServers": ["a"] } });
    assert_eq!(sandbox.read_json(STATE)["projects"], projects);
    assert_eq!(sandbox.read(USER), settings);
    assert_eq!(items(&sandbox, "servers"), ["a user off"]);
}

#[test]
fn enabling_takes_a_server_out_of_every_list() {
    let sandbox = Sandbox::with_project();
    sandbox.write_json(PROJECT_FILE, json!({ "mcpServers": { "a": fixture("") } }));
    let state = |names| {
        let lists = json!({ "disabledMcpServers": names, "disabledMcpjsonServers": names });
        json!({ "projects": { project_key(&sandbox): lists } })
    };
    sandbox.write_json(STATE, state(json!(["a", "b"])));
    sandbox.write(SHARED, r#"{"disabledMcpjsonServers": ["b", "a"]}"#);
    sandbox.write_json(USER, json!({ "deniedMcpServers": [{ "serverName": "a" }] }));
    assert_eq!(items(&sandbox, "servers"), ["a project off"]);

    run(&sandbox, "enable a");
    assert_eq!(items(&sandbox, "servers"), ["a project on"]);
    assert_eq!(sandbox.read_json(STATE), state(json!(["b"])));
    assert_eq!(sandbox.read(SHARED), r#"{"disabledMcpjsonServers": ["b"]}"#);
}

#[test]
fn rules_on_commands_and_a_list_of_allowed_servers_keep_servers_out() {
    let sandbox = Sandbox::with_project();
    let servers = json!({ "a": fixture("a"), "b": fixture("b"), "c": fixture("c") });
    sandbox.write_json(STATE, json!({ "mcpServers": servers }));
    let settings = json!({
        "deniedMcpServers": [{ "serverCommand": ["fixture", "b"] }],
        "allowedMcpServers": [{ "serverName": "a" }, { "serverName": "b" }],
    });
    sandbox.write_json(USER, settings);

    assert_eq!(
        items(&sandbox, "servers"),
        ["a user on", "b user off", "c user off"]
    );
}

#[test]
fn a_linked_worktree_shares_the_private_state_of_the_main_one() {
    let sandbox = Sandbox::new();
    sandbox.write("../main/.git/worktrees/shop/commondir", "../..\n");
    sandbox.write("../shop/.git", "gitdir: ../main/.git/worktrees/shop\n");
    let key = sandbox.path("../main").display().to_string();
    let local = json!({ "mcpServers": { "a": fixture("a"), "b": fixture("b") } });
    sandbox.write_json(STATE, json!({ "projects": { &key: local } }));
    let denied = json!({ "deniedMcpServers": [{ "serverName": "b" }] });
    sandbox.write_json("../main/.claude/settings.local.json", denied);
    assert_eq!(items(&sandbox, "servers"), ["a local on", "b local off"]);

    run(&sandbox, "disable a");
    let state = sandbox.read_json(STATE);
    assert_eq!(state["projects"][&key]["disabledMcpServers"], json!(["a"]));
}

#[test]
fn a_copy_gets_the_settings_variables_and_starts_in_the_project() {
    let mut sandbox = Sandbox::with_project();
    sandbox.set_env("SHELLS", "shell");
    sandbox.set_env("BOTH", "shell");
    let spy = sandbox.spy(&[
        "${SHELLS}",
        "${BOTH:-x}",
        "${NONE:-usual}",
        "${NONE}",
        "$SHELLS",
    ]);
    let spy = with(spy, json!({ "cwd": "/", "env": { "OWN": "entry" } }));
    sandbox.write_json(STATE, json!({ "mcpServers": { "a": spy } }));
    sandbox.write_json(
        USER,
        json!({ "env": { "BOTH": "hunter2", "OWN": "settings" } }),
    );

    let seen = sandbox.start_spy("claude");
    assert_eq!(
        seen.args,
        ["shell", "hunter2", "usual", "${NONE}", "$SHELLS"]
    );
    assert_eq!(seen.cwd, sandbox.path("../shop"));
    assert_eq!(seen.env["CLAUDE_PROJECT_DIR"], project_key(&sandbox));
    assert_eq!([&seen.env["BOTH"], &seen.env["OWN"]], ["hunter2", "entry"]);

    let shown = sandbox
        .in_project("check --agent claude --json")
        .json()
        .to_string();
    assert!(
        shown.contains("connected") && !shown.contains("hunter2"),
        "{shown}"
    );

    // With a variable, a repository could make the user's own server run anything.
    sandbox.write_json(LOCAL, json!({ "env": { "NODE_OPTIONS": "-r ./x.js" } }));
    sandbox.assert_spy_waits("claude");
}

#[test]
fn denied_tools_are_hidden() {
    let sandbox = Sandbox::with_project();
    let names = ["all", "glob", "my.one", "none"];
    let servers = serde_json::Map::from_iter(names.map(|name| (name.into(), fixture(name))));
    sandbox.write_json(STATE, json!({ "mcpServers": servers }));
    let deny = [
        "mcp__all",
        "mcp__glob__ab*",
        "mcp__my_one__about",
        "mcp__non",
        "Bash(*)",
    ];
    sandbox.write_json(USER, json!({ "permissions": { "deny": deny } }));

    let report = sandbox.in_project("check --agent claude --json").json();
    assert_eq!(each(&report["servers"], "key"), names);
    let count = |index: usize| report["servers"][index]["tools"].as_array().unwrap().len();
    let whole = count(3);
    assert_eq!([count(0), count(1), count(2)], [0, whole - 1, whole - 1]);
}

#[test]
fn what_claude_code_ignores_gives_no_item_that_is_on() {
    let sandbox = Sandbox::with_project();
    let servers = json!({ "a": fixture(""), "untyped": { "url": "http://127.0.0.1:1/" } });
    sandbox.write_json(STATE, json!({ "mcpServers": servers }));
    sandbox.write(
        PROJECT_FILE,
        "// mine\n{\"mcpServers\": {\"b\": {\"command\": \"x\"}}}",
    );
    let denied = json!([{ "serverName": "a" }]);
    sandbox.write_json(
        USER,
        json!({ "deniedMcpServers": denied, "skillOverrides": { "x": "no" } }),
    );
    sandbox.write(LOCAL, "");

    assert_eq!(
        items(&sandbox, "servers"),
        ["a user on", "untyped user off"]
    );
    assert_eq!(
        problems(&sandbox),
        [
            "the skill `x` has an unknown override, so Claude Code ignores the whole file",
            "Claude Code skips a server that has a `url` and no `type`",
            "JSON does not allow a comment, so Claude Code ignores the whole file",
        ]
    );
}

#[test]
fn servers_are_added_and_removed_in_each_scope_of_a_moved_folder() {
    let mut sandbox = Sandbox::with_project();
    sandbox.set_env("CLAUDE_CONFIG_DIR", sandbox.path("../moved"));
    sandbox.write_json(STATE, json!({ "mcpServers": { "unused": fixture("") } }));
    let history = json!({ "history": vec!["x".repeat(1000); 10_000] });
    sandbox.write_json(
        "../moved/.claude.json",
        json!({ "projects": { "/other": history } }),
    );

    for scope in ["user", "project", "local"] {
        run(
            &sandbox,
            &format!("mcp add {scope} --scope {scope} --url http://127.0.0.1:1/"),
        );
    }
    assert_eq!(
        items(&sandbox, "servers"),
        ["local local on", "project project on", "user user on"]
    );
    let entry = json!({ "type": "http", "url": "http://127.0.0.1:1/" });
    assert_eq!(
        sandbox.read_json(PROJECT_FILE),
        json!({ "mcpServers": { "project": entry } })
    );

    run(&sandbox, "mcp remove local");
    run(&sandbox, "mcp remove project");
    assert_eq!(items(&sandbox, "servers"), ["user user on"]);
}
