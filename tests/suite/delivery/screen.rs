//! Skills on the screen: a plugin's rows for them, their details, and an agent's group.

use super::*;
use crate::support::screen::ESCAPE;

#[test]
fn space_switches_a_skill_whose_details_give_its_text_and_cost() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot", "list"]);
    sandbox.write("plugins/notes/hooks/hooks.json", "{}");
    write_skill(&sandbox, "../.claude/skills/mine", "mine");
    link(&sandbox, "claude");

    let mut screen = sandbox.screen(170, 40, &[]);
    screen.expect("gj", "Claude Code: 2 skills; not its hooks");
    screen.wait_for("From the workspace");
    screen.wait_for("[x] mine");
    assert!(!screen.text().contains("[x] jot"), "{}", screen.text());

    screen.expect("\x1b[C", "├ [x] jot");
    screen.expect("j", "From plugins/notes/skills/jot");
    screen.wait_for("~4 always, ~18 when used");

    screen.expect(" ", "├ [ ] jot");
    assert_eq!(names(&sandbox, CLAUDE_SKILLS), ["list", "mine"]);
    assert!(!sandbox.exists("plugins/notes/.disabled"));

    screen.expect("/claude list\rG", "notes, of the workspace");
    screen.press(ESCAPE);
}
