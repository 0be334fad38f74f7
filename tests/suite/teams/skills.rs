//! A project's own skills, in the folders of linked agents.

use std::fs;

use serde_json::json;

use super::{SHOP_FILE, machine, run_in, shop, write_skill};
use crate::support::{Sandbox, with};

const IN_SHOP: &str = "../shop/.claude/skills";
const FOR_ALL: &str = "../.claude/skills";

fn linked() -> Sandbox {
    let sandbox = machine();
    sandbox.write("../.claude.json", "{}\n");
    sandbox.write("../.codex/config.toml", "");
    sandbox.fixture_plugin("db", "tools=query");
    write_skill(&sandbox, "plugins/db", "tune");
    write_skill(&sandbox, "plugins/db", "migrate");

    shop(&sandbox, "agent link claude codex --yes");
    sandbox
}

fn has(sandbox: &Sandbox, folder: &str, skill: &str) -> bool {
    sandbox
        .path(&format!("{folder}/{skill}/SKILL.md"))
        .is_file()
}

#[test]
fn a_projects_own_plugin_is_linked_there_alone_and_out_of_its_commits() {
    let sandbox = linked();
    fs::remove_dir_all(sandbox.path("../shop/.git")).unwrap();
    sandbox.git("shop", &["init", "-q"]);

    shop(&sandbox, "disable db");
    shop(&sandbox, "enable db --scope project");
    assert!(has(&sandbox, IN_SHOP, "tune") && has(&sandbox, "../shop/.codex/skills", "tune"));
    assert!(!has(&sandbox, FOR_ALL, "tune") && !sandbox.exists("../blog/.claude"));
    assert_eq!(
        sandbox.git("shop", &["status", "--porcelain"]),
        "?? .plugdeck.json"
    );

    // A command in any project catches up with a file that has changed.
    let pulled = with(
        sandbox.read_json(SHOP_FILE),
        json!({ "disabledSkills": ["other:one"] }),
    );
    sandbox.write_json(SHOP_FILE, pulled);
    run_in(&sandbox, "blog", "list").succeeds();
    assert!(!sandbox.exists("../shop/.claude"));

    shop(&sandbox, "sync --yes");
    assert!(has(&sandbox, IN_SHOP, "tune"));
    run_in(&sandbox, "blog", "agent unlink claude codex").succeeds();
    assert!(!sandbox.exists("../shop/.claude") && !sandbox.exists("../shop/.codex"));
}

#[test]
fn one_skill_can_be_a_projects_own() {
    let sandbox = linked();
    sandbox.write(&format!("{IN_SHOP}/.gitignore"), "mine\n");
    shop(&sandbox, "disable --skill db:tune");
    shop(&sandbox, "enable --skill db:tune --scope project");

    assert!(has(&sandbox, IN_SHOP, "tune") && !has(&sandbox, IN_SHOP, "migrate"));
    assert!(has(&sandbox, FOR_ALL, "migrate") && !has(&sandbox, FOR_ALL, "tune"));
    assert_eq!(sandbox.read(&format!("{IN_SHOP}/.gitignore")), "mine\n");
}

#[test]
fn a_skill_that_is_off_here_is_switched_in_the_agents_that_can_and_named_for_the_rest() {
    let sandbox = linked();
    shop(&sandbox, "disable --skill db:tune --scope project").exits(
        0,
        "Codex cannot switch a skill off in one project, so it still loads 1 skill",
    );

    assert!(has(&sandbox, FOR_ALL, "tune"));
    let off = ["migrate user on", "tune user off"];
    assert_eq!(sandbox.agent_items("claude", "skills"), off);

    shop(&sandbox, "enable --skill db:tune --scope project");
    let on = ["migrate user on", "tune user on"];
    assert_eq!(sandbox.agent_items("claude", "skills"), on);
}

#[test]
fn a_cloned_file_changes_no_agents_settings_until_a_sync() {
    let sandbox = linked();
    sandbox.write(SHOP_FILE, r#"{"plugins": {"db": {"enabled": false}}}"#);
    shop(&sandbox, "list");
    assert!(!sandbox.exists("../shop/.claude"));

    shop(&sandbox, "sync --yes").exits(0, "the skill `tune`, in Claude Code's settings");
    let off = ["migrate user off", "tune user off"];
    assert_eq!(sandbox.agent_items("claude", "skills"), off);
}

#[test]
fn an_agent_that_is_linked_for_the_project_follows_its_file_wholly() {
    let sandbox = linked();
    shop(&sandbox, "agent link codex --scope project --yes");

    let ran = shop(&sandbox, "disable --skill db:tune --scope project");
    assert!(!ran.stderr.contains("Codex"), "{}", ran.stderr);
    assert!(has(&sandbox, "../shop/.codex/skills", "migrate"));
    assert!(!has(&sandbox, "../shop/.codex/skills", "tune"));
}
