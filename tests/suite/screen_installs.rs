//! A plugin's life, from the screen.

use serde_json::json;

use crate::support::screen::ESCAPE;
use crate::support::{Sandbox, wait_until};

#[test]
fn a_plugin_is_installed_connects_restarts_alone_on_update_and_is_removed() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("bystander", "");
    sandbox.release("notes", "1.0.0", "");
    let mut screen = sandbox.screen(110, 30, &[]);
    screen
        .expect(&format!("i{}", sandbox.url("notes")), "Install from")
        .expect("\r", "Runs … fixture name=notes");
    assert!(sandbox.events("notes").is_empty());
    screen
        .expect("y", "└ notes … ● connected")
        .expect("u", "up to date");

    // Its mcp.json stays the same.
    sandbox.release("notes", "1.1.0", "");
    screen
        .expect("u", "Update notes 1.0.0 → 1.1.0")
        .expect("y", "[x] notes 1.1.0");
    wait_until("it has restarted", || {
        sandbox.events("notes tools/list").len() == 2 && sandbox.alive("notes").len() == 1
    });
    screen
        .expect("U", "Roll back notes 1.1.0 → 1.0.0")
        .expect("y", "[x] notes 1.0.0");
    wait_until("it has restarted again", || {
        sandbox.events("notes tools/list").len() == 3
    });
    screen
        .expect("D", "Remove it?")
        .expect("y", "Removed notes");
    assert!(
        sandbox.alive("notes").is_empty()
            && !sandbox.exists("plugins/notes")
            && sandbox.exists("plugin-data/notes")
    );
    assert_eq!(
        (
            sandbox.events("bystander start").len(),
            sandbox.events("notes start").len()
        ),
        (1, 3)
    );
}

#[test]
fn a_password_prompt_neither_hangs_nor_garbles_the_screen() {
    let sandbox = Sandbox::new();
    let closed = sandbox.remote("status=401");
    let mut screen = sandbox.screen(110, 30, &[]);
    screen
        .expect(&format!("i{}\r", closed.url("/x.git")), "credential")
        .press(ESCAPE)
        .wait_for("Install a plugin");
}

#[test]
fn a_slow_fetch_shows_and_can_be_cancelled() {
    let mut sandbox = Sandbox::new();
    sandbox.write_script(
        "../ssh",
        "#!/bin/sh\necho \"ssh start $$\" >> ~/events\necho GRAFFITI > /dev/tty\nexec sleep 60\n",
    );
    sandbox.set_env("GIT_SSH", sandbox.path("../ssh"));
    let mut screen = sandbox.screen(110, 30, &[]);
    screen.expect("igit@localhost:x.git\r", "Fetching git@localhost:x.git");
    sandbox.await_event("ssh start");
    screen.expect(ESCAPE, "Cancelled");
    wait_until("nothing is left", || {
        sandbox.alive("ssh").is_empty()
            && sandbox
                .path(".plugdeck/staging")
                .read_dir()
                .unwrap()
                .count()
                == 0
    });
    assert!(!screen.raw().contains("GRAFFITI"));
}

#[test]
fn of_a_repository_with_several_plugins_one_is_chosen_from_a_list() {
    let sandbox = Sandbox::new();
    for name in ["first", "second"] {
        sandbox.plugin_at(&format!("../many/plugins/{name}"), name, "1", json!({}));
    }
    sandbox.commit("many");
    let mut screen = sandbox.screen(110, 30, &[]);
    screen
        .expect(
            &format!("i{}\r", sandbox.url("many")),
            "Which of its plugins?",
        )
        .wait_for("plugins/first");
    screen
        .expect("sec", "1 choice")
        .expect("\r", "Install second 1")
        .expect("y", "Installed second");
    assert_eq!(
        sandbox.read_json("plugdeck-installs.json")["plugins"]["second"]["source"]["subfolder"],
        "plugins/second"
    );
}
