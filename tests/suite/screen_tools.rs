//! Using and tuning the catalog from the keyboard.

use serde_json::json;

use crate::support::screen::{DOWN, ESCAPE, RIGHT, Screen};
use crate::support::{Sandbox, fixture, wait_until};

/// Ctrl-U.
const CLEAR_FIELD: &str = "\x15";
/// Ctrl-O.
const OPEN_EDITOR: &str = "\x0f";
const ENTER_ALTERNATE_SCREEN: &str = "\x1b[?1049h";

/// The screen, once the fixture is connected as the server `p`.
fn connected_screen(sandbox: &Sandbox, modes: &str) -> Screen {
    sandbox.fixture_plugin("p", modes);
    let screen = sandbox.screen(110, 30, &[]);
    screen.wait_for("● connected");
    screen
}

/// A sandbox whose `$EDITOR` is this shell command, which gets the file as `$1`.
fn sandbox_with_editor(command: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.write_script("../editor", &format!("#!/bin/sh\n{command}\n"));
    sandbox.set_env("EDITOR", sandbox.path("../editor"));
    sandbox
}

#[test]
fn from_search_to_form_to_result() {
    let sandbox = Sandbox::new();
    let mut screen = connected_screen(&sandbox, "");

    screen
        .expect("Tpeho", "1 of 10")
        .expect("\r", "text *")
        .expect("\r", "`text` is required");
    insta::assert_snapshot!("form", screen.frame());

    screen
        .expect("hi\tmany\r", "`times` must be a whole number")
        .press(CLEAR_FIELD)
        .expect("0\r", "`times` is less than");
    assert!(sandbox.events("p tools/call").is_empty());

    screen
        .press(CLEAR_FIELD)
        .press(&format!("2\t{RIGHT}\t[\"a\"]\r"))
        .wait_for(r#"{"text":"hi","times":2,"tone":"loud","tags":["a"]}"#);
    assert_eq!(sandbox.events("p tools/call"), ["echo"]);

    // The form keeps its values, for a repeat and when it is opened anew.
    screen.expect("r", "text * … hi").wait_for("‹ loud ›");
    screen.press(ESCAPE).wait_until_gone("text *");
    screen.expect("\r", "text * … hi");
}

#[test]
fn nested_values_can_be_written_in_the_editor() {
    let sandbox =
        sandbox_with_editor(r#"printf %s '{"text": "a\nb", "more": {"deep": [1]}}' > "$1""#);
    let mut screen = connected_screen(&sandbox, "");

    screen
        .expect("t\r", "text *")
        .expect(OPEN_EDITOR, "Also sent: more")
        .expect("\r", r#""more":{"deep":[1]} … "text":"a\nb""#);
}

#[test]
fn a_draft_that_is_left_as_it_was_adds_no_argument() {
    let sandbox = sandbox_with_editor(r#"cp "$1" "$HOME/seen""#);
    let mut screen = connected_screen(&sandbox, "");

    screen.expect("t\r", "text *").press(OPEN_EDITOR);
    wait_until("the editor has run", || sandbox.exists("../seen"));
    wait_until("the screen is back", || {
        screen.raw().matches(ENTER_ALTERNATE_SCREEN).count() == 2
    });

    screen.wait_for("text *");
    screen.expect("\r", "`text` is required");
    assert_eq!(sandbox.read_json("../seen")["text"], "");
}

#[test]
fn progress_shows_the_screen_stays_live_and_escape_cancels() {
    for modes in ["", "modern"] {
        let sandbox = Sandbox::new();
        let mut screen = connected_screen(&sandbox, modes);

        screen
            .expect("Twait\r", "no arguments")
            .expect("\r", "1 of 4");

        sandbox.fixture_plugin("late", "");
        screen.wait_for("2 of 2 servers connected");
        assert!(sandbox.events("p cancelled").is_empty());

        screen.expect(ESCAPE, "Cancelled");
        sandbox.await_event("p cancelled");
        assert_eq!(sandbox.events("p tools/call").len(), 1);
    }
}

#[test]
fn a_risky_tool_asks_first() {
    let sandbox = Sandbox::new();
    sandbox.settings(json!({ "p": { "risk": "medium" } }));
    let mut screen = connected_screen(&sandbox, "");

    screen
        .expect("Tfail\r\r", "medium-risk tool. Run it?")
        .expect("\r", "Press y")
        .expect("n", "no arguments");
    assert!(sandbox.events("p tools/call").is_empty());

    screen
        .expect("\ry", "the disk is on fire")
        .wait_for("✗ Error");
    assert_eq!(sandbox.events("p tools/call"), ["fail"]);
}

#[test]
fn a_servers_question_gets_the_same_form_in_either_era() {
    for modes in ["", "modern"] {
        let sandbox = Sandbox::new();
        let mut screen = connected_screen(&sandbox, modes);

        screen
            .expect("Task\r\r", "Which colour?")
            .press(CLEAR_FIELD)
            .expect("plum\r", r#""action":"accept","content":{"colour":"plum"}"#)
            .press(ESCAPE);

        screen
            .expect("\r\r", "Which colour?")
            .expect(ESCAPE, r#""action":"cancel""#);
    }
}

#[test]
fn other_content_is_named_and_can_be_saved() {
    let sandbox = Sandbox::new();
    let mut screen = connected_screen(&sandbox, "");

    screen
        .expect("Trich\r\r", "[image/png, 4 bytes]")
        .wait_for("\"answer\": 42");

    screen.expect("s\r", "Saved ~/result.png");
    assert_eq!(sandbox.read("../result.png"), "PNG!");

    sandbox.write("../result.png", "mine");
    screen.expect("s\r", "file exists");
    assert_eq!(sandbox.read("../result.png"), "mine");
}

#[test]
fn skills_instructions_resources_prompts_and_traffic_can_be_read() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "plugins/p/skills/s/SKILL.md",
        "---\nname: s\ndescription: A skill\n---\nIts body",
    );
    let mut screen = connected_screen(&sandbox, "");

    // The Browse tab: a skill, the instructions, a resource, a template and a prompt.
    screen.expect("\t[[", "prompt … greet");
    screen.expect("\r", "Its body").press(ESCAPE);
    screen
        .expect("j\r", "Instructions")
        .wait_for("Use echo first.");
    screen.press(ESCAPE);
    screen.expect("j\r", "p read fixture://name").press(ESCAPE);
    screen
        .expect("j\r", "uri … {word}")
        .press(CLEAR_FIELD)
        .expect("fixture://say/hi\r", "p read fixture://say/hi")
        .press(ESCAPE);
    screen
        .expect("j\r", "who *")
        .expect("Ada\r", "Greet Ada")
        .press(ESCAPE);

    // The Traffic tab, and a search in it.
    screen
        .expect("]", "← prompts/get greet … ms")
        .expect("\r", "\"role\": \"user\"")
        .press(ESCAPE);
    screen
        .expect("/say/hi\r", "/say/hi: 2 of")
        .expect("\r", "p read fixture://say/hi");
}

#[test]
fn tuning_lasts_and_keeps_what_it_does_not_know() {
    let sandbox = Sandbox::new();
    sandbox.write_json(
        "plugdeck.json",
        json!({ "future": 1, "servers": { "p": { "later": true } } }),
    );
    let mut screen = connected_screen(&sandbox, "");

    // Block `echo` and `about`, and allow `echo` again.
    screen
        .expect("t ", "[ ] echo … blocked")
        .expect("\r", "It is left out: blocked")
        .expect("j ", "[ ] about")
        .expect("k ", "[x] echo");

    // Set the risk to high, and the cap to two tools.
    screen
        .expect("s", "Settings of p")
        .press(&format!("{DOWN}h"))
        .press(&format!("{DOWN}{CLEAR_FIELD}2"))
        .expect("\r", "[-] block … over cap");

    let saved = json!({ "later": true, "blockedTools": ["about"], "risk": "high", "maxTools": 2 });
    assert_eq!(
        sandbox.read_json("plugdeck.json"),
        json!({ "future": 1, "servers": { "p": saved } })
    );
    assert_eq!(sandbox.events("p start").len(), 1);

    // Set it to start manually.
    screen
        .expect("sm\r", "○ declared")
        .expect("c", "● connected");
}

#[test]
fn two_screens_that_block_at_once_lose_nothing() {
    let sandbox = Sandbox::new();
    let mut from_the_top = connected_screen(&sandbox, "");
    let mut from_the_bottom = connected_screen(&sandbox, "");
    let blocked = || sandbox.read_json("plugdeck.json")["servers"]["p"]["blockedTools"].take();

    from_the_top.press("t j j j j ");
    from_the_bottom.press("tG k k k k ");

    wait_until("all ten are blocked", || {
        sandbox.exists("plugdeck.json") && blocked()[9].is_string()
    });
    let mut names: Vec<String> = serde_json::from_value(blocked()).unwrap();
    names.sort();
    assert_eq!(
        names.join(" "),
        "about ask block echo exit fail grow huge rich wait"
    );
}

#[test]
fn space_on_a_server_of_config_json_writes_its_enabled() {
    let sandbox = Sandbox::new();
    sandbox.own_servers(json!({ "mine": { "transport": fixture("") } }));
    let mut screen = sandbox.screen(80, 24, &[]);

    screen.expect("j ", "mine … - disabled");
    let config = sandbox.read_json("config.json");
    assert_eq!(config["mcp"]["servers"]["mine"]["enabled"], false);

    screen.expect(" ", "mine … ● connected");
    let config = sandbox.read_json("config.json");
    let entry = config["mcp"]["servers"]["mine"].as_object().unwrap();
    assert_ne!(entry.get("enabled"), Some(&json!(false)));
}

#[test]
fn a_long_name_in_the_catalog_keeps_its_end() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a-plugin-with-quite-a-long-name", "");
    let mut screen = sandbox.screen(100, 24, &[]);
    screen.wait_for("● connected");

    screen.expect("T", "[x] … long-name__echo … low");
}
