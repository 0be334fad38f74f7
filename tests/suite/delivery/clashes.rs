//! Two skills of one name, and telling a delivered skill from the agent's own.

use super::*;
use crate::support::{each, find};

#[test]
fn two_plugins_both_get_through_where_the_agent_tells_them_apart() {
    let sandbox = machine();
    link(&sandbox, "claude gemini");
    write_plugin(&sandbox, "../slack", &["access"]);
    write_plugin(&sandbox, "../discord", &["access"]);
    sandbox.in_project("install ../slack --yes").succeeds();

    let ran = sandbox.in_project("install ../discord --yes").succeeds();
    let rival = "since one of the plugin `slack` has the name";
    assert_says(&ran, &format!("as `discord-access`, {rival} (Claude Code)"));
    assert_says(&ran, &format!("not delivered, {rival} (Gemini CLI)"));

    let both = ["discord-access", "slack-access"];
    assert_eq!(names(&sandbox, CLAUDE_SKILLS), both);
    assert_eq!(names(&sandbox, GEMINI_SKILLS), ["slack-access"]);
    let problems = sandbox.list()["diagnostics"].take();
    assert_eq!(each(&problems, "code"), ["name-clash"; 3]);

    sandbox
        .in_project("disable --skill slack:access")
        .succeeds();
    let winner = origin(&sandbox, "../.gemini/skills/access");
    assert_eq!(winner, "../discord/skills/access");
    assert_eq!(names(&sandbox, CLAUDE_SKILLS), ["access"]);
    assert_eq!(sandbox.list()["diagnostics"], json!([]));
}

#[test]
fn an_agent_that_finds_both_in_claude_codes_folder_may_load_either() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/discord", &["access"]);
    write_plugin(&sandbox, "plugins/slack", &["access"]);
    let rival = "one of the plugin `discord`";

    link(&sandbox, "opencode");
    let alone = sandbox.list()["diagnostics"].to_string();
    let expected = format!("in OpenCode, the skill `access` is not delivered, since {rival}");
    assert!(alone.contains(&expected), "{alone}");

    link(&sandbox, "claude");
    let both = sandbox.list()["diagnostics"].to_string();
    let expected = format!("in OpenCode, the skill `access` is found beside {rival}, and either");
    assert!(both.contains(&expected), "{both}");
}

#[test]
fn the_users_own_is_neither_touched_nor_hidden() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot", "list", "sum"]);
    write_skill(&sandbox, "../.claude/skills/jot", "jot");
    sandbox.write("../.claude/commands/sum.md", "Sum up.");
    write_skill(&sandbox, "../.agents/skills/by-another-name", "list");

    let ran = link(&sandbox, "claude opencode");
    assert_says(&ran, "delivered as `notes-sum`, since one of your own has");
    assert_says(
        &ran,
        "skills jot, list: not delivered, since one of your own",
    );

    let skills = names(&sandbox, CLAUDE_SKILLS);
    assert_eq!(skills, ["jot", "list", "notes-sum"]);
    assert_eq!(
        origin(&sandbox, "../.claude/skills/jot"),
        "../.claude/skills/jot"
    );
    assert_eq!(names(&sandbox, "../.config/opencode/skills"), ["sum"]);
}

#[test]
fn a_namesake_of_the_users_is_left_out_once_another_agent_reads_the_folder() {
    let sandbox = machine();
    fs::remove_dir_all(sandbox.path("../.config/opencode")).unwrap();
    write_plugin(&sandbox, "plugins/notes", &["jot", "list"]);
    write_skill(&sandbox, "../.claude/skills/jot", "jot");
    write_skill(&sandbox, "../.claude/skills/mine", "list");

    link(&sandbox, "claude");
    let skills = names(&sandbox, CLAUDE_SKILLS);
    assert_eq!(skills, ["jot", "list", "mine", "notes-jot"]);

    sandbox.write("../.config/opencode/opencode.json", "{}\n");
    let problems = sandbox.list()["diagnostics"].take();
    assert_eq!(each(&problems, "code"), ["name-clash"; 2]);
    assert_eq!(names(&sandbox, CLAUDE_SKILLS), ["jot", "mine"]);
}

#[test]
fn a_name_from_front_matter_stays_in_the_folder() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/odd", &[]);
    write_skill(&sandbox, "plugins/odd", "../../up here");

    link(&sandbox, "codex");
    assert_eq!(names(&sandbox, CODEX_SKILLS), ["-.-..-up-here"]);
}

#[test]
fn agent_list_tells_delivered_skills_from_the_agents_own() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot", "list"]);
    write_skill(&sandbox, "../.codex/skills/mine", "mine");
    link(&sandbox, "codex");

    let listed = sandbox.in_project("agent list --json").succeeds().json();
    let skills = find(&listed["agents"], "name", "codex")["skills"].take();
    assert_eq!(each(&skills, "name"), ["mine", "notes:jot", "notes:list"]);
    assert_eq!(each(&skills, "workspacePlugin"), ["", "notes", "notes"]);

    let ran = sandbox.in_project("agent list").succeeds();
    assert_says(&ran, "  mine ");
    assert_says(&ran, "  and 2 skills from the workspace");
    assert!(!ran.stdout.contains("jot"), "{}", ran.stdout);
}
