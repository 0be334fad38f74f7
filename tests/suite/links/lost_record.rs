//! Links whose record of deliveries is missing or damaged, or whose workspace has moved.

use super::*;

const RECORD: &str = ".plugdeck/deliveries.json";

fn move_workspace(sandbox: &mut Sandbox) {
    let moved = sandbox.path("../moved");
    fs::rename(&sandbox.workspace, &moved).unwrap();
    sandbox.set_env("PLUGDECK_WORKSPACE", &moved);
    sandbox.workspace = moved;
}

#[test]
fn without_a_record_the_link_is_stale_and_can_be_mended_or_removed() {
    let sandbox = machine();
    link(&sandbox, "claude codex").succeeds();
    fs::remove_file(sandbox.path(RECORD)).unwrap();

    sandbox
        .in_project("agent list")
        .exits(0, "Codex (codex), stale link")
        .exits(0, "skills do not follow the workspace");

    sandbox.in_project("agent unlink claude").succeeds();
    assert!(!sandbox.exists("../.claude/skills/jotting"));
    assert!(has_skill(&sandbox, "codex"));

    link(&sandbox, "codex").succeeds();
    sandbox.in_project("disable notes").succeeds();
    assert!(!sandbox.exists("../.codex/skills/jotting"));
}

#[test]
fn a_damaged_record_stops_neither_unlink_nor_link() {
    let sandbox = machine();
    link(&sandbox, "claude codex").succeeds();
    sandbox.write(RECORD, "{ broken");

    sandbox
        .in_project("agent unlink claude")
        .exits(0, "cannot be read");
    assert_eq!(claude_entry(&sandbox), Value::Null);
    assert!(!sandbox.exists("../.claude/skills/jotting"));

    link(&sandbox, "codex").exits(0, "set aside");
    assert_eq!(
        sandbox.read(".plugdeck/deliveries.damaged.json"),
        "{ broken"
    );
    assert_eq!(sandbox.agent_listing("codex")["diagnostics"], json!([]));
    assert!(has_skill(&sandbox, "codex"));
}

#[test]
fn a_newer_record_refuses_a_link_and_stays() {
    let sandbox = machine();
    link(&sandbox, "claude").succeeds();
    sandbox.write(RECORD, r#"{"version": 2}"#);
    let before = users_files(&sandbox);

    link(&sandbox, "claude codex").exits(1, "upgrade plugdeck");

    assert_eq!(users_files(&sandbox), before);
    assert_eq!(sandbox.read(RECORD), r#"{"version": 2}"#);
}

#[test]
fn unlink_finds_the_skills_of_a_workspace_that_has_moved() {
    let mut sandbox = machine();
    link(&sandbox, "claude").succeeds();
    link(&sandbox, "codex --scope project").succeeds();
    move_workspace(&mut sandbox);

    sandbox.in_project("agent unlink claude codex").succeeds();

    assert!(!sandbox.exists("../.claude/skills/jotting"));
    assert!(!sandbox.exists("../shop/.codex/skills/jotting"));
}

#[test]
fn undo_does_not_bring_back_a_workspace_that_has_moved() {
    let mut sandbox = machine();
    link(&sandbox, "claude").succeeds();
    sandbox.in_project("agent unlink claude").succeeds();
    move_workspace(&mut sandbox);

    sandbox.in_project("undo").succeeds();

    assert!(!sandbox.exists("../agent"));
    sandbox
        .in_project("agent list")
        .exits(0, "another workspace, ~/agent");
}
