//! `L`, `N` and `d`.

use super::*;
use crate::support::screen::Screen;

const RIGHT: &str = "\x1b[C";

fn open(sandbox: &Sandbox) -> Screen {
    let project = sandbox.path("../shop");
    sandbox.screen(170, 36, &["--project", project.to_str().unwrap()])
}

#[test]
fn an_agent_is_linked_mended_and_unlinked_with_keys() {
    let sandbox = machine();
    let before = users_files(&sandbox);
    let mut screen = open(&sandbox);
    screen.wait_for("in no agent");

    screen
        .expect("gL", "Select an agent")
        .expect("G", "L link")
        .expect("L", "required: true")
        .expect("y", "The link answers, with 2 tools.");
    screen.wait_for("in Codex");
    assert!(has_skill(&sandbox, "codex"));

    sandbox.settings(json!({ "notes": { "passEnv": ["NOTES_KEY"] } }));
    screen.wait_for("✗ stale link");
    screen.expect("L", "env_vars: NOTES_KEY").press("y");
    screen.wait_until_gone("stale link");

    screen.expect("N", "in no agent").press("q");
    assert_eq!(screen.exit_code(), 0);
    assert_eq!(users_files(&sandbox), before);
    sandbox.assert_all_exited("notes");
}

#[test]
fn either_copy_of_a_doubled_plugin_can_be_kept() {
    let sandbox = machine();
    install_in_claude(&sandbox, "notes");
    link(&sandbox, "claude").succeeds();
    let on_both_rows = |text: &str| text.matches("! doubled").count() == 2;

    let mut screen = open(&sandbox);
    screen.wait_until("both rows say so", on_both_rows);
    screen
        .expect("gj", "d keep one")
        .expect("d", "Keep one notes");
    screen.press("\r").wait_until_gone("! doubled");
    assert_eq!(
        sandbox.agent_items("claude", "plugins"),
        ["notes@shop user off"]
    );
    assert!(!sandbox.exists("plugins/notes/.disabled"));

    screen
        .press("z")
        .wait_until("both rows say so", on_both_rows);
    screen.expect("d", "Keep one notes").press(RIGHT);
    screen.press("\r").wait_until_gone("! doubled");
    assert_eq!(
        sandbox.agent_items("claude", "plugins"),
        ["notes@shop user on"]
    );
    assert!(sandbox.exists("plugins/notes/.disabled"));
}
