//! A settings file that is away, or whose limit cannot be read, lets no more tools through.

use std::fs;

use serde_json::{Value, json};

use crate::own_log::LOG;
use crate::support::{Sandbox, each, fixture, wait_until, with};

const BOTH: [&str; 2] = ["mcp__p__x", "mcp__p__y"];

fn two_tools() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=x,y");
    sandbox
}

/// Each file, with content that leaves only the tool `x`.
fn limiting_files() -> [(&'static str, Value); 2] {
    [
        (
            "plugdeck.json",
            json!({ "servers": { "p": { "blockedTools": ["y"] } } }),
        ),
        ("config.json", json!({ "mcp": { "globalMaxTools": 1 } })),
    ]
}

fn offered(sandbox: &Sandbox) -> Vec<String> {
    each(&sandbox.run(&["tools", "--json"]).json()["tools"], "tool")
}

fn await_problem(sandbox: &Sandbox, words: &str) {
    wait_until(words, || sandbox.run(&["tools"]).stderr.contains(words));
}

#[test]
fn a_missing_file_stays_in_force_for_a_while_and_then_counts_as_deleted() {
    for (file, content) in limiting_files() {
        let sandbox = two_tools();
        sandbox.write_json(file, content);
        let mut agent = sandbox.supervisor();
        assert_eq!(agent.tools(), ["mcp__p__x"]);

        fs::remove_file(sandbox.path(file)).unwrap();

        await_problem(&sandbox, "the file has gone");
        assert_eq!(agent.tools(), ["mcp__p__x"], "{file}");
        wait_until("the limit is lifted", || agent.tools() == BOTH);
    }
}

#[test]
fn a_link_whose_target_is_gone_is_an_error_until_that_is_back() {
    for (file, content) in limiting_files() {
        let sandbox = two_tools();
        let target = format!("../dotfiles/{file}");
        sandbox.link(file, sandbox.path(&target));

        sandbox.run(&["validate"]).exits(1, "which does not exist");
        sandbox.run(&["call", "mcp__p__y"]).exits(1, "held back");

        sandbox.write_json(&target, content);
        let mut agent = sandbox.supervisor();
        assert_eq!(agent.tools(), ["mcp__p__x"]);

        fs::remove_file(sandbox.path(&target)).unwrap();
        await_problem(&sandbox, "last good version stays in force");
        assert_eq!(agent.tools(), ["mcp__p__x"], "{file}");

        sandbox.write(&target, "{}");
        wait_until("the limit is lifted", || agent.tools() == BOTH);
    }
}

#[test]
fn nothing_is_written_through_a_link_whose_target_is_gone() {
    let sandbox = Sandbox::new();
    sandbox.link("config.json", sandbox.path("../gone.json"));

    let ran = sandbox.run(&["mcp", "add", "mine", "--", "fixture"]);

    ran.exits(1, "which does not exist");
    assert!(!sandbox.exists("../gone.json"));
}

#[test]
fn a_cap_that_cannot_be_read_offers_no_tool() {
    let sandbox = two_tools();

    for cap in [json!("0"), json!(-1), json!(0.5), json!(null), json!(false)] {
        sandbox.settings(json!({ "p": { "maxTools": cap, "blockedTools": [] } }));
        sandbox.run(&["call", "mcp__p__x"]).exits(1, "held back");
        sandbox.settings(json!({}));

        sandbox.write_json("config.json", json!({ "mcp": { "globalMaxTools": cap } }));
        sandbox.run(&["call", "mcp__p__x"]).exits(1, "held back");
        sandbox.write("config.json", "{}");
    }
    assert_eq!(offered(&sandbox), ["x", "y"]);
}

#[test]
fn a_broken_config_costs_the_plugins_their_tools_only_if_it_may_cap_them() {
    let sandbox = two_tools();

    sandbox.write("config.json", r#"{"mcp": {"globalMaxTools": 1"#);
    sandbox.run(&["call", "mcp__p__x"]).exits(1, "held back");

    sandbox.write("config.json", r#"{"mcp": {"#);
    assert_eq!(offered(&sandbox), ["x", "y"]);
}

#[test]
fn an_own_server_with_a_limit_of_the_wrong_type_does_not_run() {
    let sandbox = Sandbox::new();
    let server = json!({ "transport": fixture("tools=x") });
    let mistakes = [
        json!({ "maxTools": "0" }),
        json!({ "allowedTools": "y" }),
        json!({ "blockedTools": "x" }),
        json!({ "blockedTools": [["x"]] }),
        json!({ "enabled": "false" }),
    ];

    for mistake in mistakes {
        sandbox.own_servers(json!({ "mine": with(server.clone(), mistake.clone()) }));
        sandbox.run(&["validate"]).exits(1, "wrong-type");
        assert!(offered(&sandbox).is_empty(), "{mistake}");
    }

    sandbox.own_servers(json!({ "mine": server }));
    assert_eq!(offered(&sandbox), ["x"]);
}

#[test]
fn a_write_waits_for_a_file_that_is_away_and_does_not_replace_it() {
    let sandbox = two_tools();
    sandbox.write_json("config.json", json!({ "mcp": { "globalMaxTools": 1 } }));
    let mut agent = sandbox.supervisor();
    assert_eq!(agent.tools(), ["mcp__p__x"]);
    fs::rename(sandbox.path("config.json"), sandbox.path("../away.json")).unwrap();
    await_problem(&sandbox, "the file has gone");

    let adding = sandbox.spawn(&["mcp", "add", "mine", "--", "fixture"]);
    wait_until("the write waits", || {
        sandbox
            .read(LOG)
            .contains("waiting for a file that is away")
    });
    assert!(!sandbox.exists("config.json"));
    fs::rename(sandbox.path("../away.json"), sandbox.path("config.json")).unwrap();

    adding.finish().succeeds();
    let saved = &sandbox.read_json("config.json")["mcp"];
    assert_eq!(saved["globalMaxTools"], 1);
    assert_eq!(saved["servers"]["mine"]["transport"]["command"], "fixture");
}
