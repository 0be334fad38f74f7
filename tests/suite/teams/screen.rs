//! The same from the screen.

use serde_json::json;

use super::{NOTHING, SHOP_FILE, machine, publish, tools_in};
use crate::support::screen::{ESCAPE, Screen};
use crate::support::{Sandbox, fixture, wait_until};

fn open(sandbox: &Sandbox) -> Screen {
    sandbox.screen(80, 24, &["--project", "shop"])
}

#[test]
fn p_switches_for_this_project_and_the_row_says_which_scope_decided() {
    let sandbox = machine();
    let servers =
        json!({ "admin": fixture("name=admin tools=drop"), "read": fixture("tools=a,b") });
    sandbox.plugin("db", servers);
    let mut screen = open(&sandbox);
    screen.wait_for("2 of 2");

    screen.expect("jp", "[ ] admin … disabled … off in project");
    wait_until("admin has stopped", || sandbox.alive("admin").is_empty());
    screen.expect("jt", "[x] a").expect("p", "[ ] a … project");
    assert_eq!(tools_in(&sandbox, "shop"), ["db__read__b"]);
    assert_eq!(tools_in(&sandbox, "blog").len(), 3);

    screen.expect(" ", "[x] a").expect(ESCAPE, "NAME");
    screen.expect("k ", "admin … connected");
    assert_eq!(sandbox.read_json(SHOP_FILE), json!({ "version": 1 }));

    screen.expect("g ", "[ ] db");
    screen.expect("p", "[x] db … project only");
    assert_eq!(tools_in(&sandbox, "blog"), NOTHING);
}

#[test]
fn a_clone_is_synced_after_a_preview() {
    let (host, sandbox) = (Sandbox::new(), machine());
    let commit = publish(&host, "db", "1.0.0", "query");
    let db = json!({ "source": host.url("db"), "commit": commit });
    sandbox.write_json(SHOP_FILE, json!({ "version": 1, "plugins": { "db": db } }));

    let mut screen = open(&sandbox);
    screen.wait_for("1 needs attention");
    screen.expect("S", "Install db 1.0.0").press("n");
    screen.wait_until_gone("Install db");
    assert!(!sandbox.exists("plugins/db"));

    screen.expect("S", "Do all of this?");
    screen.expect("y", "This machine matches");
    screen.wait_for("db … connected");
    screen.expect("E", &commit);
}

#[test]
fn a_plugin_is_installed_for_this_project_and_pinned_again() {
    let (host, sandbox) = (Sandbox::new(), machine());
    publish(&host, "db", "1.0.0", "query");

    let mut screen = open(&sandbox);
    screen.expect(&format!("i{}\r", host.url("db")), "for this project only");
    screen.expect("p", "[x] db … project only");
    screen.wait_for("Installed db for this project");

    let newer = publish(&host, "db", "2.0.0", "query");
    screen.expect("gu", "Switch to this version?");
    screen.expect("y", ".plugdeck.json … 1 warning");
    screen.expect("P", "pins db to");
    assert_eq!(
        sandbox.read_json(SHOP_FILE)["plugins"]["db"]["commit"],
        newer
    );
    screen.wait_until_gone("1 warning");
}
