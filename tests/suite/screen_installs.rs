//! A plugin's life, from the screen.

use std::fs;

use serde_json::json;

use crate::support::screen::ESCAPE;
use crate::support::{Sandbox, wait_until};

#[test]
fn a_plugin_is_installed_connects_restarts_alone_on_update_and_is_removed() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("bystander", "");
    sandbox.release("notes", "1.0.0", "");
    let connections = || sandbox.events("notes tools/list").len();
    let mut screen = sandbox.screen(110, 30, &[]);

    screen
        .expect(&format!("i{}", sandbox.url("notes")), "Install from")
        .expect("\r", "Runs … fixture name=notes");
    assert!(sandbox.events("notes").is_empty());
    screen
        .expect("y", "└ notes … ● connected")
        .expect("u", "up to date");

    // The update restarts the server, although its mcp.json stays the same.
    sandbox.release("notes", "1.1.0", "");
    screen
        .expect("u", "Update notes 1.0.0 → 1.1.0")
        .expect("y", "[x] notes 1.1.0");
    wait_until("it has restarted", || {
        connections() == 2 && sandbox.alive("notes").len() == 1
    });

    screen
        .expect("U", "Roll back notes 1.1.0 → 1.0.0")
        .expect("y", "[x] notes 1.0.0");
    wait_until("it has restarted again", || connections() == 3);

    screen
        .expect("D", "Remove it?")
        .expect("y", "Removed notes");
    assert!(sandbox.alive("notes").is_empty());
    assert!(!sandbox.exists("plugins/notes"));
    assert!(sandbox.exists("plugin-data/notes"));

    assert_eq!(sandbox.events("notes start").len(), 3);
    assert_eq!(sandbox.events("bystander start").len(), 1);
    assert_eq!(sandbox.alive("bystander").len(), 1);
}

#[test]
fn a_password_prompt_neither_hangs_nor_garbles_the_screen() {
    let sandbox = Sandbox::new();
    let private = sandbox.remote("status=401");
    let mut screen = sandbox.screen(110, 30, &[]);

    screen.expect(&format!("i{}\r", private.url("/x.git")), "credential");
    assert!(!sandbox.events("fixture request").is_empty());

    screen.expect(ESCAPE, "Install a plugin");
    screen.wait_until_gone("credential");
}

#[test]
fn a_slow_fetch_shows_and_can_be_cancelled() {
    let slow_ssh = r#"#!/bin/sh
echo "ssh start $$" >> ~/events
echo GRAFFITI > /dev/tty
echo "ssh tried the terminal" >> ~/events
exec sleep 60
"#;
    let mut sandbox = Sandbox::new();
    sandbox.write_script("../ssh", slow_ssh);
    sandbox.set_env("GIT_SSH", sandbox.path("../ssh"));
    let staged = || {
        fs::read_dir(sandbox.path(".plugdeck/staging"))
            .unwrap()
            .count()
    };
    let mut screen = sandbox.screen(110, 30, &[]);

    screen.expect("igit@localhost:x.git\r", "Fetching git@localhost:x.git");
    sandbox.await_event("ssh start");
    sandbox.await_event("ssh tried the terminal");
    assert_eq!(sandbox.alive("ssh").len(), 1);
    assert_eq!(staged(), 1);

    screen.expect(ESCAPE, "Cancelled");
    wait_until("nothing is left", || {
        sandbox.alive("ssh").is_empty() && staged() == 0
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
    let url = sandbox.url("many");
    let mut screen = sandbox.screen(110, 30, &[]);

    screen
        .expect(&format!("i{url}\r"), "Which of its plugins?")
        .wait_for("plugins/first");
    screen
        .expect("sec", "1 choice")
        .expect("\r", "Install second 1")
        .expect("y", "Installed second");

    let records = sandbox.read_json("plugdeck-installs.json");
    let source = &records["plugins"]["second"]["source"];
    assert_eq!(source["subfolder"], "plugins/second");
}
