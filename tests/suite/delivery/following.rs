//! The agents' folders follow the workspace, and come out as they went in.

use std::fs;

use super::*;
use crate::support::agent::Era;
use crate::support::{each, wait_until};

#[test]
fn skills_follow_each_command() {
    let sandbox = machine();
    link(&sandbox, "claude codex");
    let both_have = |line: &str, skills: &[&str]| {
        sandbox.in_project(line).succeeds();
        assert_eq!(names(&sandbox, CLAUDE_SKILLS), skills, "after {line}");
        assert_eq!(names(&sandbox, CODEX_SKILLS), skills, "after {line}");
    };

    write_plugin(&sandbox, "../notes", &["jot", "old"]);
    both_have("install ../notes --yes", &["jot", "old"]);
    assert_eq!(
        origin(&sandbox, "../.codex/skills/jot"),
        "../notes/skills/jot"
    );
    assert!(!sandbox.exists(GEMINI_SKILLS) && !sandbox.exists("../.agents"));

    fs::remove_dir_all(sandbox.path("../notes/skills/old")).unwrap();
    write_plugin(&sandbox, "../notes", &["new"]);
    both_have("update notes --yes", &["jot", "new"]);
    both_have("rollback notes --yes", &["jot", "old"]);
    both_have("disable notes", &[]);
    both_have("enable notes", &["jot", "old"]);
    both_have("remove notes --yes", &[]);
}

#[test]
fn a_supervisor_follows_changes_from_outside() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot"]);
    let _supervisor = sandbox.supervisor();
    link(&sandbox, "claude");
    let comes_to = |skills: &[&str]| {
        let what = format!("the skills are {skills:?}");
        wait_until(&what, || names(&sandbox, CLAUDE_SKILLS) == skills);
    };

    write_skill(&sandbox, "plugins/notes/skills/more", "more");
    comes_to(&["jot", "more"]);

    fs::remove_file(sandbox.path("plugins/notes/skills/jot/SKILL.md")).unwrap();
    comes_to(&["more"]);
    write_skill(&sandbox, "plugins/notes/skills/jot", "jot");
    comes_to(&["jot", "more"]);

    sandbox.write("plugins/notes/commands/sum.md", "Sum up.");
    let command = "../.claude/commands/notes/sum.md";
    wait_until("the command is there", || sandbox.exists(command));

    sandbox.write("plugdeck.json", r#"{"disabledSkills": ["notes:jot"]}"#);
    comes_to(&["more"]);

    // Away, and broken: each time it comes back as it was.
    let (here, away) = (sandbox.path("plugins/notes"), sandbox.path("../away"));
    fs::rename(&here, &away).unwrap();
    comes_to(&[]);
    fs::rename(&away, &here).unwrap();
    comes_to(&["more"]);

    sandbox.write("plugins/notes/.claude-plugin/plugin.json", "{");
    comes_to(&[]);
    write_plugin(&sandbox, "plugins/notes", &[]);
    comes_to(&["more"]);
}

#[test]
fn a_supervisor_follows_a_plugin_that_is_a_link() {
    let sandbox = machine();
    write_plugin(&sandbox, "../source", &["jot"]);
    sandbox.link("plugins/notes", sandbox.path("../source"));
    link(&sandbox, "claude");
    let _supervisor = sandbox.supervisor();

    for _ in 0..3 {
        sandbox.write("../source/.disabled", "");
        wait_until("it is gone", || names(&sandbox, CLAUDE_SKILLS).is_empty());
        fs::remove_file(sandbox.path("../source/.disabled")).unwrap();
        wait_until("it is back", || names(&sandbox, CLAUDE_SKILLS) == ["jot"]);
    }
}

#[test]
fn the_gateway_catches_up_before_it_answers_and_without_the_agents_variables() {
    let mut sandbox = machine();
    sandbox.write("../elsewhere/config.toml", "");
    sandbox.set_env("CODEX_HOME", sandbox.path("../elsewhere"));
    write_plugin(&sandbox, "plugins/old", &["before"]);
    link(&sandbox, "codex");
    assert_eq!(names(&sandbox, "../elsewhere/skills"), ["before"]);

    sandbox.unset_env("CODEX_HOME");
    sandbox.write("plugins/old/.disabled", "");
    write_plugin(&sandbox, "plugins/new", &["after"]);

    let _agent = sandbox.agent("codex", Era::Legacy, &["--agent", "codex"]);
    assert_eq!(names(&sandbox, "../elsewhere/skills"), ["after"]);
    assert!(!sandbox.exists(CODEX_SKILLS));
}

#[test]
fn unlinking_leaves_the_folders_as_they_were() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot"]);
    sandbox.write("plugins/notes/commands/sum.md", "Sum up.");
    write_skill(&sandbox, "../.claude/skills/mine", "mine");

    // With OpenCode here, the user's link below would keep the plugin's skill out.
    fs::remove_dir_all(sandbox.path("../.config/opencode")).unwrap();

    // The user's own link to the very same plugin, and one that leads nowhere.
    let skill = sandbox.path("plugins/notes/skills/jot");
    sandbox.link("../.claude/skills/by-hand", skill);
    sandbox.link("../.claude/skills/broken", "nowhere");

    let folders = || ["../.claude", "../.codex"].map(|it| contents(&sandbox.path(it)));
    let before = folders();
    for _ in 0..2 {
        link(&sandbox, "claude codex");
        let skills = names(&sandbox, CLAUDE_SKILLS);
        assert_eq!(skills, ["broken", "by-hand", "jot", "mine"]);
        assert_eq!(names(&sandbox, "../.claude/commands/notes"), ["sum.md"]);
    }
    assert_eq!(sandbox.read_json(RECORD)["version"], 1);

    sandbox.in_project("agent unlink claude").succeeds();
    assert_eq!(names(&sandbox, CODEX_SKILLS), ["jot"]);
    sandbox.in_project("agent unlink claude codex").succeeds();
    assert_eq!(folders(), before);
    assert!(!sandbox.exists(RECORD) && !sandbox.exists(".plugdeck/delivered"));
}

#[test]
fn a_kill_at_any_step_is_harmless() {
    let mut sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot", "list"]);
    sandbox.write("plugins/notes/commands/sum.md", "Sum up.");
    write_skill(&sandbox, "../.claude/skills/mine", "mine");
    let before = contents(&sandbox.path("../.claude"));

    for line in ["agent link --yes claude", "agent unlink claude"] {
        let mut kills = 0;
        loop {
            if line.contains("unlink") {
                link(&sandbox, "claude");
            }
            sandbox.set_env("PLUGDECK_DIE_AT_STEP", kills.to_string());
            let was_killed = sandbox.in_project(line).code == 137;
            sandbox.unset_env("PLUGDECK_DIE_AT_STEP");

            sandbox.in_project("agent unlink claude").succeeds();
            let after = contents(&sandbox.path("../.claude"));
            assert_eq!(after, before, "{line}, killed at step {kills}");
            if !was_killed {
                break;
            }
            kills += 1;
        }
        assert!(kills >= 7, "{line} was killed only {kills} times");
    }
}

#[test]
fn the_project_scope_keeps_to_that_project_and_does_not_bring_it_back() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot"]);
    link(&sandbox, "claude --scope project");
    assert_eq!(
        names(&sandbox, "../shop/.claude/skills"),
        [".gitignore", "jot"]
    );
    assert!(!sandbox.exists(CLAUDE_SKILLS));

    write_plugin(&sandbox, "plugins/notes", &["more"]);
    sandbox.list();
    assert_eq!(
        names(&sandbox, "../shop/.claude/skills"),
        [".gitignore", "jot", "more"]
    );

    fs::remove_dir_all(sandbox.path("../shop")).unwrap();
    sandbox.list();
    assert!(!sandbox.exists("../shop"));
}

#[test]
fn a_repositorys_link_takes_nothing_out_of_it() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot"]);
    sandbox.write("plugins/notes/commands/sum.md", "Sum up.");
    let outside = sandbox.path("../outside");
    fs::create_dir(&outside).unwrap();

    sandbox.link("../shop/.codex/skills", &outside);
    sandbox
        .in_project("agent link codex --scope project --yes")
        .exits(2, "leads out of its repository");

    sandbox.link("../shop/.claude/commands/notes", &outside);
    link(&sandbox, "claude --scope project");
    assert_eq!(
        names(&sandbox, "../shop/.claude/skills"),
        [".gitignore", "jot"]
    );
    assert_eq!(names(&sandbox, "../outside"), NOTHING);

    // As a pull may bring it.
    fs::remove_dir_all(sandbox.path("../shop/.claude")).unwrap();
    sandbox.link("../shop/.claude", &outside);
    let problems = sandbox.list()["diagnostics"].take();
    assert_eq!(each(&problems, "code"), ["not-delivered"]);
    assert_eq!(names(&sandbox, "../outside"), NOTHING);
}

#[test]
fn two_agents_may_share_one_folder() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot"]);
    fs::create_dir_all(sandbox.path(CLAUDE_SKILLS)).unwrap();
    sandbox.link(CODEX_SKILLS, sandbox.path(CLAUDE_SKILLS));

    link(&sandbox, "claude codex");
    sandbox.in_project("agent unlink codex").succeeds();
    assert_eq!(names(&sandbox, CLAUDE_SKILLS), ["jot"]);

    sandbox.in_project("agent unlink claude").succeeds();
    assert_eq!(names(&sandbox, CLAUDE_SKILLS), NOTHING);
    assert!(sandbox.path(CODEX_SKILLS).is_dir());
}

#[test]
fn a_copy_of_the_workspace_delivers_nothing() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot"]);
    link(&sandbox, "claude");
    let linked = contents(&sandbox.path("../.claude"));

    let copied = sandbox.program("cp").args(["-a", "agent", "copy"]).status();
    assert!(copied.unwrap().success());
    let line = "--workspace ../copy disable notes";
    sandbox.in_project(line).succeeds();
    assert_eq!(contents(&sandbox.path("../.claude")), linked);
    assert_eq!(
        origin(&sandbox, "../.claude/skills/jot"),
        "plugins/notes/skills/jot"
    );
}

#[test]
fn what_cannot_be_delivered_is_said_and_stops_nothing_else() {
    let sandbox = machine();
    link(&sandbox, "claude codex");
    fs::remove_dir(sandbox.path(CLAUDE_SKILLS)).unwrap();
    sandbox.write(CLAUDE_SKILLS, "a file");

    write_plugin(&sandbox, "../notes", &["jot"]);
    let ran = sandbox.in_project("install ../notes --yes").succeeds();
    assert_says(&ran, "a linked agent's skills are not up to date");
    assert_eq!(names(&sandbox, CODEX_SKILLS), ["jot"]);
    assert_eq!(
        each(&sandbox.list()["diagnostics"], "code"),
        ["not-delivered"]
    );

    sandbox.write(RECORD, r#"{"version": 2}"#);
    assert_says(&sandbox.in_project("disable notes"), "has format version 2");
    assert_eq!(sandbox.read(RECORD), r#"{"version": 2}"#);
}
