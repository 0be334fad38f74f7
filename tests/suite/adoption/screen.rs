//! `O`, and what the screen shows of an adopted server.

use serde_json::json;

use super::{CLAUDE_JSON, about, start};
use crate::agents::PROJECT;
use crate::support::screen::ESCAPE;
use crate::support::{Sandbox, fixture};

#[test]
fn o_adopts_a_server_whose_row_then_follows_the_shared_process_and_hands_it_back() {
    let sandbox = Sandbox::with_project();
    let servers = json!({ "notes": fixture("name=notes"), "clock": fixture("name=clock") });
    sandbox.write_json(CLAUDE_JSON, json!({ "mcpServers": servers }));
    let before = sandbox.read(CLAUDE_JSON);

    let project = sandbox.path(PROJECT);
    let mut screen = sandbox.screen(190, 40, &["--project", project.to_str().unwrap()]);
    screen.expect("/notes\rG", "╭ notes · Claude Code");
    screen.wait_for("esc show all");
    screen.press(ESCAPE).wait_until_gone("esc show all");

    screen.expect("O", "Adopt 1 server?");
    assert_eq!(sandbox.read(CLAUDE_JSON), before);
    screen.expect("y", "Adopted; no agent runs it now.");
    screen.wait_for("fixture name=notes");

    let mut agent = start(&sandbox, CLAUDE_JSON, "notes");
    let pid = about(&mut agent)["pid"].take();
    screen.wait_for("connected (shared)");
    screen.wait_for(&format!("connected, pid {pid}, in ~/shop, for Claude Code"));

    screen.expect("c", "A copy is connected");
    screen.expect("x", "connected (shared)");
    assert_eq!(agent.leave(), 0);
    screen.wait_until_gone("(shared)");

    screen.expect("O", "Hand it back?");
    screen.expect("y", "Handed back notes.");
    assert_eq!(sandbox.read(CLAUDE_JSON), before);

    screen.expect("kk", "╭ Claude Code");
    screen.expect("O", "Adopt 2 servers?");
    screen.expect("y", "Adopted 2 servers.");
}

#[test]
fn the_question_does_not_open_over_a_dialog_that_was_opened_since() {
    let sandbox = Sandbox::with_project();

    // Reading this much takes long enough for the second key to come first.
    let servers = json!({ "notes": fixture("name=notes") });
    let state = json!({ "history": vec![0; 100_000], "mcpServers": servers });
    sandbox.write_json(CLAUDE_JSON, state);

    let mut screen = sandbox.screen(120, 40, &[]);
    screen.wait_for("notes");
    screen.expect("GO?", "esc close");

    // For this the agent is read again, after it was read for the question.
    sandbox.write("../.codex/config.toml", "");
    screen.wait_for("2 agents");

    assert!(!screen.text().contains("Adopt 1 server?"));
    screen.press(ESCAPE).wait_until_gone("esc close");
    screen.expect("O", "Adopt 1 server?");
}
