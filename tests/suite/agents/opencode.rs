//! OpenCode: the merge of its files, its placeholders, and its permissions.

use serde_json::{Value, json};

use crate::support::{Sandbox, each};

const USER_FILE: &str = "../.config/opencode/opencode.json";
const PROJECT_FILE: &str = "../shop/opencode.json";

fn local() -> Value {
    json!({ "type": "local", "command": ["fixture"] })
}

#[track_caller]
fn run(sandbox: &Sandbox, line: &str) {
    sandbox
        .in_project(&format!("{line} --agent opencode"))
        .succeeds();
}

fn items(sandbox: &Sandbox, kind: &str) -> Vec<String> {
    sandbox.agent_items("opencode", kind)
}

fn with_skills(settings: Value) -> Sandbox {
    let sandbox = Sandbox::with_project();
    sandbox.write_json(USER_FILE, settings);
    sandbox.skill_at("../.claude/skills/one");
    sandbox.skill_at("../.config/opencode/skill/group/two");
    sandbox
}

#[test]
fn each_file_wins_over_those_before_it() {
    let mut sandbox = Sandbox::with_project();
    sandbox.set_env("XDG_CONFIG_HOME", sandbox.path("../moved"));
    sandbox.set_env("OPENCODE_CONFIG", sandbox.path("../named.json"));
    sandbox.set_env("OPENCODE_CONFIG_DIR", sandbox.path("../extra"));

    for file in [
        "../moved/opencode/config.json",
        "../moved/opencode/opencode.json",
        "../moved/opencode/opencode.jsonc",
        "../named.json",
        PROJECT_FILE,
        "../shop/opencode.jsonc",
        "../shop/.opencode/opencode.json",
        "../.opencode/opencode.json",
        "../extra/opencode.jsonc",
    ] {
        sandbox.write_json(file, json!({ "mcp": { "docs": local() } }));
        let servers = &sandbox.agent_listing("opencode")["servers"];
        assert_eq!(
            each(servers, "file"),
            [sandbox.path(file).display().to_string()]
        );
    }
}

#[test]
fn a_server_is_switched_for_the_user_or_for_one_project() {
    let sandbox = Sandbox::with_project();
    let file = "../.config/opencode/opencode.jsonc";
    let before = "{\n  // mine\n  \"mcp\": { \"docs\": { \"type\": \"local\", \"command\": [\"fixture\"], \"enabled\": true } },\n}\n";
    sandbox.write(file, before);

    run(&sandbox, "disable docs");
    assert_eq!(sandbox.read(file), before.replace("true", "false"));

    run(&sandbox, "enable docs --scope project");
    assert_eq!(
        sandbox.read_json(PROJECT_FILE),
        json!({ "mcp": { "docs": { "enabled": true } } })
    );
    assert_eq!(items(&sandbox, "servers"), ["docs user on"]);

    // A project's switch has no say in what runs, so it needs no yes.
    run(&sandbox, "check");

    run(&sandbox, "disable docs --scope project");
    run(&sandbox, "enable docs");
    assert_eq!(sandbox.read(file), before);
    assert_eq!(sandbox.read_json(PROJECT_FILE), json!({ "mcp": {} }));
}

#[test]
fn the_newer_format_is_switched_in_its_own_words() {
    let sandbox = Sandbox::with_project();
    sandbox.write_json(
        USER_FILE,
        json!({ "mcp": { "servers": { "docs": local() }, "gone": { "enabled": false } } }),
    );
    assert_eq!(items(&sandbox, "servers"), ["docs user on"]);

    run(&sandbox, "disable docs");
    assert_eq!(
        sandbox.read_json(USER_FILE)["mcp"]["servers"]["docs"]["disabled"],
        true
    );
}

#[test]
fn a_copy_gets_variables_and_files_and_no_secret_is_shown() {
    let mut sandbox = Sandbox::with_project();
    sandbox.set_env("OUTER", "outer");
    sandbox.write("../.config/opencode/key", "from-a-users-file\n");
    sandbox.write("../shop/key", "from-a-projects-file\n");

    let script = r#"printf '%s' "$A $B $OUTER $0 $1" > ../seen; echo "$0" >&2; exec fixture"#;
    let command = json!(["sh", "-c", script, "{file:key}", "${OUTER}{env:OUTER}"]);
    let entry = |environment| json!({ "mcp": { "docs": { "type": "local", "command": command, "environment": environment } } });
    sandbox.write_json(USER_FILE, entry(json!({ "A": "{file:key}", "B": "user" })));
    sandbox.write_json(PROJECT_FILE, entry(json!({ "B": "project" })));

    let asked = sandbox.in_project("check --agent opencode");
    let shown = asked.stdout + &asked.stderr;
    assert!(shown.contains("shop/key}"), "{shown}");
    assert!(!shown.contains("from-a-"), "{shown}");
    assert!(!sandbox.exists("../seen"));

    run(&sandbox, "check --yes");
    assert_eq!(
        sandbox.read("../seen"),
        "from-a-users-file project outer from-a-projects-file ${OUTER}outer"
    );
}

#[test]
fn what_keeps_it_from_starting_is_an_error_and_an_empty_file_is_none() {
    let sandbox = Sandbox::with_project();
    let servers = json!({
        "docs": local(),
        "keyless": { "type": "local", "command": ["fixture", "{file:absent}"] },
        "untyped": { "command": ["fixture"] },
    });
    sandbox.write_json(USER_FILE, json!({ "mcp": servers }));
    sandbox.write(PROJECT_FILE, "{ oops");
    sandbox.write("../shop/opencode.jsonc", "");

    assert_eq!(
        items(&sandbox, "servers"),
        ["docs user on", "keyless user off", "untyped user off"]
    );
    let problems = &sandbox.agent_listing("opencode")["diagnostics"];
    assert_eq!(
        each(problems, "code"),
        ["json-syntax", "path-missing", "missing-field"]
    );
}

#[test]
fn a_skill_is_denied_by_name_and_allowed_past_a_pattern() {
    let sandbox = with_skills(json!({ "permission": { "skill": { "t*": "deny" } } }));
    assert_eq!(items(&sandbox, "skills"), ["one user on", "two user off"]);

    run(&sandbox, "disable one");
    run(&sandbox, "enable two");
    let rules = &sandbox.read_json(USER_FILE)["permission"]["skill"];
    assert_eq!(
        rules.to_string(),
        r#"{"t*":"deny","one":"deny","two":"allow"}"#
    );

    run(&sandbox, "enable one");
    assert_eq!(
        sandbox.read_json(USER_FILE)["permission"]["skill"].get("one"),
        None
    );
}

#[test]
fn a_lone_action_goes_on_holding_for_the_other_skills() {
    let sandbox = with_skills(json!({ "permission": { "skill": "ask" } }));

    run(&sandbox, "disable one --scope project");
    let rules = &sandbox.read_json(PROJECT_FILE)["permission"];
    assert_eq!(rules.to_string(), r#"{"skill":{"*":"ask","one":"deny"}}"#);

    sandbox.in_project("undo").succeeds();
    run(&sandbox, "disable one two");
    let rules = &sandbox.read_json(USER_FILE)["permission"];
    assert_eq!(
        rules.to_string(),
        r#"{"skill":{"*":"ask","one":"deny","two":"deny"}}"#
    );
}

#[test]
fn a_denial_that_a_later_rule_would_overrule_is_not_written() {
    let sandbox = with_skills(json!({ "permission": { "skill": { "x": "deny" }, "*": "allow" } }));
    let before = sandbox.read(USER_FILE);

    let refused = sandbox.in_project("disable one --agent opencode");
    refused.exits(1, "`permission.*` in ~/.config/opencode/opencode.json");
    assert_eq!(sandbox.read(USER_FILE), before);
}

#[test]
fn plugins_are_only_listed() {
    let sandbox = Sandbox::with_project();
    sandbox.write_json(USER_FILE, json!({ "plugin": ["@a/kit@1", ["notify", {}]] }));
    sandbox.write_json(PROJECT_FILE, json!({ "plugin": ["@a/kit@2"] }));
    sandbox.write("../shop/.opencode/plugins/guard.ts", "");

    assert_eq!(
        items(&sandbox, "plugins"),
        [
            "@a/kit@2 project on",
            "guard.ts project on",
            "notify user on"
        ]
    );
    sandbox
        .in_project("disable notify --agent opencode")
        .exits(1, "no switch");
}

#[test]
fn a_server_is_added_and_removed() {
    let sandbox = with_skills(json!({}));

    sandbox
        .in_project("mcp add docs --agent opencode -- fixture")
        .succeeds();
    assert_eq!(
        sandbox.read_json(USER_FILE),
        json!({ "mcp": { "docs": local() } })
    );

    run(&sandbox, "mcp remove docs");
    assert_eq!(sandbox.read_json(USER_FILE), json!({ "mcp": {} }));
}
