//! Codex: trust, the merge of its files, its switches, and tables that would keep it from starting.

use serde_json::json;

use super::PROJECT;
use crate::support::{Sandbox, assert_has, each, find};

const USER_FILE: &str = "../.codex/config.toml";
const PROJECT_FILE: &str = "../shop/.codex/config.toml";

const DOCS: &str = "[mcp_servers.docs] # mine\ncommand = \"fixture\"\n";
const STAND_IN: &str =
    "[mcp_servers.docs]\nenabled = false\ncommand = \"switched-off-in-this-project\"\n";

fn trust(sandbox: &Sandbox, folder: &str) -> String {
    let path = sandbox.path(folder);
    format!(
        "[projects.\"{}\"]\ntrust_level = \"trusted\"\n\n",
        path.display()
    )
}

/// With `settings` in the user's file, after the trust in the project.
fn trusting(settings: &str) -> Sandbox {
    let sandbox = Sandbox::with_project();
    sandbox.write(USER_FILE, trust(&sandbox, PROJECT) + settings);
    sandbox
}

fn install(sandbox: &Sandbox, plugin: &str, version: &str, server: &str) {
    let folder = format!("../.codex/plugins/cache/shop/{plugin}/{version}");
    sandbox.write_json(
        &format!("{folder}/.codex-plugin/plugin.json"),
        json!({ "name": plugin }),
    );

    let servers = json!({ "mcpServers": { server: { "command": "fixture" } } });
    sandbox.write_json(&format!("{folder}/.mcp.json"), servers);
    sandbox.skill_at(&format!("{folder}/skills/tips"));
}

#[track_caller]
fn run(sandbox: &Sandbox, line: &str) {
    sandbox
        .in_project(&format!("{line} --agent codex"))
        .succeeds();
}

fn servers(sandbox: &Sandbox) -> Vec<String> {
    sandbox.agent_items("codex", "servers")
}

#[test]
fn a_projects_file_counts_only_with_trust_which_no_switch_gives() {
    let sandbox = Sandbox::with_project();
    let settings = trust(&sandbox, "../") + DOCS;
    sandbox.write(USER_FILE, &settings);
    sandbox.write(PROJECT_FILE, "[mcp_servers.own]\ncommand = \"fixture\"\n");

    assert_eq!(servers(&sandbox), ["docs user on"]);
    let problems = &sandbox.agent_listing("codex")["diagnostics"];
    assert_eq!(each(problems, "code"), ["file-not-read"]);

    let refused = sandbox.in_project("disable docs --agent codex --scope project");
    refused.exits(1, "Codex does not trust ~/shop");
    assert_eq!(sandbox.read(USER_FILE), settings);

    sandbox.write(USER_FILE, trust(&sandbox, PROJECT) + DOCS);
    assert_eq!(servers(&sandbox), ["docs user on", "own project on"]);
}

#[test]
fn a_worktree_has_the_trust_of_its_repository() {
    let sandbox = Sandbox::new();
    sandbox.write("../main/.git/worktrees/shop/commondir", "../..\n");
    sandbox.write("../shop/.git", "gitdir: ../main/.git/worktrees/shop\n");
    sandbox.write(USER_FILE, trust(&sandbox, "../main"));
    sandbox.write(PROJECT_FILE, DOCS);

    assert_eq!(servers(&sandbox), ["docs project on"]);
}

#[test]
fn a_copy_gets_the_merged_entry_and_a_projects_part_needs_a_yes() {
    let script = r#"printf '%s' \"$A $B $ASKED $OTHER $0 ${PWD##*/}\" > ../seen; exec fixture"#;
    let mut sandbox = trusting(&format!(
        "[mcp_servers.docs]\ncommand = \"sh\"\nargs = [\"-c\", \"{script}\", \"${{HOME}}\"]\n\
         env = {{ A = \"user\", B = \"user\" }}\nenv_vars = [\"ASKED\"]\n"
    ));
    sandbox.set_env("ASKED", "asked");
    sandbox.set_env("OTHER", "other");

    run(&sandbox, "check");
    assert_eq!(sandbox.read("../seen"), "user user asked  ${HOME} shop");

    sandbox.write(PROJECT_FILE, "[mcp_servers.docs.env]\nB = \"project\"\n");
    sandbox.in_project("check --agent codex");
    assert_eq!(sandbox.read("../seen"), "user user asked  ${HOME} shop");

    run(&sandbox, "check --yes");
    assert_eq!(sandbox.read("../seen"), "user project asked  ${HOME} shop");
}

#[test]
fn a_server_is_switched_in_its_own_table() {
    let sandbox = trusting(DOCS);
    let before = sandbox.read(USER_FILE);

    run(&sandbox, "disable docs");
    assert_eq!(
        sandbox.read(USER_FILE),
        format!("{before}enabled = false\n")
    );
    assert_eq!(servers(&sandbox), ["docs user off"]);

    run(&sandbox, "enable docs");
    assert_eq!(sandbox.read(USER_FILE), before);
}

#[test]
fn a_projects_switch_can_stand_without_the_users_server() {
    let sandbox = trusting(DOCS);

    run(&sandbox, "disable docs --scope project");
    assert_eq!(sandbox.read(PROJECT_FILE), STAND_IN);
    assert_eq!(servers(&sandbox), ["docs user off"]);

    run(&sandbox, "enable docs");
    assert_eq!(sandbox.read(PROJECT_FILE), "");

    run(&sandbox, "disable docs");
    run(&sandbox, "enable docs --scope project");
    assert_eq!(
        sandbox.read(PROJECT_FILE),
        "[mcp_servers.docs]\nenabled = true\ncommand = \"fixture\"\n"
    );
    assert_eq!(servers(&sandbox), ["docs user on"]);
}

#[test]
fn a_users_url_with_a_secret_never_reaches_the_project() {
    let sandbox = trusting(
        "[mcp_servers.far]\nurl = \"http://127.0.0.1:1/?token=hunter2hunter2\"\nenabled = false\n",
    );

    let refused = sandbox.in_project("enable far --agent codex --scope project");
    refused.exits(1, "may hold a secret");

    run(&sandbox, "disable far --scope project");
    assert_eq!(
        sandbox.read(PROJECT_FILE),
        "[mcp_servers.far]\nenabled = false\nurl = \"https://switched-off-in-this-project.invalid/\"\n"
    );
}

#[test]
fn removing_a_server_clears_what_it_would_strand_in_every_trusted_project() {
    let sandbox = Sandbox::with_project();
    let trusted = [PROJECT, "../other", "../whole"].map(|folder| trust(&sandbox, folder));
    sandbox.write(USER_FILE, trusted.concat() + DOCS);

    let bare = "[mcp_servers.docs]\nenabled = false\n";
    sandbox.write(PROJECT_FILE, STAND_IN);
    sandbox.write("../other/.codex/config.toml", bare);
    sandbox.write("../whole/.codex/config.toml", DOCS);

    run(&sandbox, "mcp remove docs");
    assert_eq!(sandbox.read(PROJECT_FILE), "");
    assert_eq!(sandbox.read("../other/.codex/config.toml"), "");
    assert_eq!(sandbox.read("../whole/.codex/config.toml"), DOCS);

    sandbox.in_project("undo").succeeds();
    assert_eq!(sandbox.read("../other/.codex/config.toml"), bare);
    assert_eq!(servers(&sandbox), ["docs user off"]);
}

#[test]
fn a_stranded_table_is_an_error_that_its_advice_mends() {
    let sandbox = trusting(DOCS);
    sandbox.write(PROJECT_FILE, "[mcp_servers.gone]\nenabled = false\n");

    let problem = find(
        &sandbox.agent_listing("codex")["diagnostics"],
        "severity",
        "error",
    );
    assert_has(&problem["message"], "Codex refuses to start");
    assert_has(
        &problem["help"],
        "mcp remove gone --agent codex --scope project",
    );
    sandbox.in_project("check --agent codex").exits(1, "");

    run(&sandbox, "mcp remove gone --scope project");
    run(&sandbox, "check");
}

#[test]
fn a_server_is_not_added_over_one_of_the_other_kind() {
    let sandbox = trusting(DOCS);

    let refused =
        sandbox.in_project("mcp add docs --agent codex --scope project --url http://127.0.0.1:1/");
    refused.exits(1, "refuse to start");

    run(
        &sandbox,
        "mcp add far --scope project --url http://127.0.0.1:1/",
    );
    assert_eq!(
        sandbox.read(PROJECT_FILE),
        "[mcp_servers.far]\nurl = \"http://127.0.0.1:1/\"\n"
    );
}

#[test]
fn a_plugin_and_each_of_its_parts_has_a_switch() {
    let table = "[plugins.\"kit@shop\"]\nenabled = true\n";
    let sandbox = trusting(table);
    install(&sandbox, "kit", "1.9.0", "old");
    install(&sandbox, "kit", "1.10.0", "api");
    let before = sandbox.read(USER_FILE);

    run(&sandbox, "disable api");
    let policy = "\n[plugins.\"kit@shop\".mcp_servers.api]\nenabled = false\n";
    assert_eq!(sandbox.read(USER_FILE), format!("{before}{policy}"));
    run(&sandbox, "enable api");
    assert_eq!(servers(&sandbox), ["api user on"]);

    run(&sandbox, "disable kit:tips");
    let rule = "\n[[skills.config]]\nname = \"kit:tips\"\nenabled = false\n";
    assert!(sandbox.read(USER_FILE).ends_with(rule));
    run(&sandbox, "enable kit:tips");

    run(&sandbox, "disable kit --scope project");
    assert_eq!(sandbox.read(PROJECT_FILE), table.replace("true", "false"));
    assert_eq!(
        sandbox.agent_items("codex", "plugins"),
        ["kit@shop user off"]
    );
    assert_eq!(
        sandbox.agent_items("codex", "skills"),
        ["kit:tips user off"]
    );

    run(&sandbox, "enable kit");
    assert_eq!(sandbox.read(PROJECT_FILE), "");
}

#[test]
fn a_servers_name_goes_to_the_user_and_then_to_the_first_plugin_that_is_on() {
    let plugins =
        "[plugins.\"a@shop\"]\nenabled = false\n[plugins.\"c@shop\"]\n[plugins.\"b@shop\"]\n";
    let sandbox = trusting(plugins);
    for plugin in ["a", "b", "c"] {
        install(&sandbox, plugin, "local", "docs");
    }
    assert_eq!(
        sandbox.agent_listing("codex")["servers"][0]["plugin"],
        "b@shop"
    );

    sandbox.write(USER_FILE, format!("{plugins}{DOCS}enabled = false\n"));
    assert_eq!(servers(&sandbox), ["docs user off"]);
}

#[test]
fn the_last_rule_for_a_skill_decides() {
    let sandbox = Sandbox::with_project();
    sandbox.skill_at("../.agents/skills/group/deep");
    sandbox.skill_at("../.codex/skills/.system/built-in");
    sandbox.skill_at("../shop/.codex/skills/here");
    let rules = "[[skills.config]]\npath = \"~/.agents/skills/group/deep/SKILL.md\"\nenabled = true\n\n\
                 [[skills.config]]\nname = \"deep\"\nenabled = false\n";
    sandbox.write(USER_FILE, rules);
    assert_eq!(
        sandbox.agent_items("codex", "skills"),
        ["deep user off", "here project on"]
    );

    run(&sandbox, "disable here");
    let file = sandbox.path("../shop/.codex/skills/here/SKILL.md");
    let added = format!(
        "\n[[skills.config]]\npath = \"{}\"\nenabled = false\n",
        file.display()
    );
    assert_eq!(sandbox.read(USER_FILE), format!("{rules}{added}"));

    run(&sandbox, "enable deep here");
    assert_eq!(
        sandbox.agent_items("codex", "skills"),
        ["deep user on", "here project on"]
    );

    let refused = sandbox.in_project("disable deep --agent codex --scope project");
    refused.exits(1, "for one project only");
}

#[test]
fn a_moved_home_is_followed_and_a_broken_file_costs_only_its_own_rows() {
    let mut sandbox = trusting(DOCS);
    sandbox.set_env("CODEX_HOME", sandbox.path("../moved"));
    sandbox.write(
        "../moved/config.toml",
        trust(&sandbox, PROJECT) + "[mcp_servers.moved]\ncommand = \"x\"\n",
    );
    sandbox.write(PROJECT_FILE, "[[[");

    assert_eq!(servers(&sandbox), ["moved user on"]);
    let problems = &sandbox.agent_listing("codex")["diagnostics"];
    assert_eq!(each(problems, "code"), ["toml-syntax"]);
}

#[test]
fn in_the_home_folder_the_users_file_is_not_a_projects() {
    let sandbox = Sandbox::new();
    sandbox.write(USER_FILE, DOCS);

    let report = sandbox
        .run(&["check", "--agent", "codex", "--json"])
        .succeeds()
        .json();
    assert_eq!(each(&report["servers"], "status"), ["connected"]);
    assert_eq!(report["diagnostics"], json!([]));
}

#[test]
fn a_projects_table_with_the_same_command_and_its_own_arguments_is_the_projects_server() {
    let sandbox = Sandbox::with_project();
    let table = |package| format!("[mcp_servers.a]\ncommand = \"npx\"\nargs = [\"{package}\"]\n");
    let project = sandbox.path(super::PROJECT).display().to_string();
    let trust = format!("[projects.\"{project}\"]\ntrust_level = \"trusted\"\n");
    sandbox.write("../.codex/config.toml", table("mine") + &trust);
    sandbox.write("../shop/.codex/config.toml", table("ours"));

    assert_eq!(sandbox.agent_items("codex", "servers"), ["a project on"]);
}
