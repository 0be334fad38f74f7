//! Servers that bend the rules still work, and those that break a limit cost only themselves.

use serde_json::json;

use crate::support::{Sandbox, assert_has, each};

#[track_caller]
fn assert_works(modes: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", modes);
    let server = sandbox.check("p");
    assert_eq!(
        (&server["status"], server["tools"].as_array().unwrap().len()),
        (&json!("connected"), 10),
        "{modes}: {server}"
    );
    sandbox
}

#[test]
fn noise_on_either_output() {
    for modes in [
        "banner",
        "unfinished-banner",
        "crlf",
        "invalid-utf8",
        "json-logs",
        "modern json-logs",
        "flood=100000 long-line",
    ] {
        assert_works(modes);
    }
}

#[test]
fn pages_of_any_kind() {
    for cursor in ["paged", "looping", "endless", "empty"] {
        assert_works(&format!("cursor={cursor}"));
    }
}

#[test]
fn a_probe_that_is_answered_with_nothing_or_with_an_exit() {
    assert_works("empty-probe");
    assert_works("exit-on-probe");
}

#[test]
fn a_probe_that_is_ignored_and_a_start_slower_than_ten_seconds() {
    let sandbox = Sandbox::new();
    for (name, modes) in [
        ("deaf", "ignore-probe"),
        ("legacy", "slow-start=10.5"),
        ("modern", "modern slow-start=10.5"),
    ] {
        sandbox.fixture_plugin(name, modes);
    }
    assert_eq!(
        each(
            &sandbox.run(&["check", "--json"]).succeeds().json()["servers"],
            "protocol"
        ),
        ["2025-11-25", "2025-11-25", "2026-07-28"]
    );
    assert_eq!(
        sandbox.events("modern start").len(),
        1,
        "a slow start is not paid for twice"
    );
}

#[test]
fn the_handshake_that_worked_is_remembered() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "exit-on-probe");
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("p", "connected");
    sandbox.run(&["restart", "p"]).succeeds();
    assert_eq!(
        (
            sandbox.events("p server/discover").len(),
            sandbox.events("p initialize").len()
        ),
        (1, 2)
    );
}

#[test]
fn a_malformed_tool_costs_only_itself() {
    let hidden = assert_works("malformed-tools")
        .run(&["tools", "--json"])
        .json()["hidden"]
        .take();
    assert_eq!(each(&hidden, "tool"), ["no-schema", "text-schema", "7"]);
    assert_has(&hidden[0]["reason"], "inputSchema");
}

#[test]
fn a_server_without_tools_is_not_asked_for_them() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "no-tools");
    sandbox.run(&["check"]).exits(0, "0 tools");
    assert!(sandbox.events("p tools/list").is_empty());
}

#[test]
fn the_log_is_bounded_and_marks_stray_stdout() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("flood", "flood=5000 long-line");
    sandbox.fixture_plugin("banner", "banner");
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("banner", "connected");
    sandbox
        .run(&["logs", "banner"])
        .exits(0, "[stdout] *** Fixture 1.0 ***");
    let log = crate::support::eventually("the flood is read", || {
        Some(sandbox.run(&["logs", "flood"]).stdout).filter(|log| log.contains("yyy"))
    });
    assert_eq!(log.lines().count(), 2000);
    assert!(
        log.contains("line 5000")
            && log
                .lines()
                .all(|line| line.len() <= 4096 + "00:00:00  ".len())
    );
}

#[test]
fn limits_hold_under_a_cap_on_memory_and_time() {
    let sandbox = Sandbox::new();
    for (name, modes) in [
        ("at-limit", "tools=10000"),
        ("endless", "endless-line"),
        ("fine", ""),
        ("over", "tools=10001"),
    ] {
        sandbox.fixture_plugin(name, modes);
    }
    let servers = sandbox
        .run_after("ulimit -d 400000; ulimit -t 30", &["check", "--json"])
        .json()["servers"]
        .take();
    assert_eq!(
        each(&servers, "status"),
        ["connected", "failed", "connected", "failed"]
    );
    assert_has(&servers[1]["reason"], "16 MiB");
    assert_has(&servers[3]["reason"], "10,000 tools");
}

#[test]
fn an_oversized_answer_costs_only_its_request() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let mut agent = sandbox.supervisor();
    let waiting = agent.begin("tools/call", json!({ "name": "mcp__p__wait" }));
    assert_has(
        &agent.call("mcp__p__huge", json!({}))["content"][0]["text"],
        "16 MiB",
    );
    sandbox.write("../release", "");
    assert_eq!(
        agent.response(waiting)["result"]["content"][0]["text"],
        "released"
    );
    assert_eq!(sandbox.events("p start").len(), 1);
}

#[test]
fn no_control_character_of_theirs_is_printed() {
    let sandbox = Sandbox::new();
    sandbox.plugin_at(
        "plugins/p\x1b[2J",
        "p",
        "1\x07",
        json!({ "s\u{9b}": crate::support::fixture("escapes"), "\x1b]0;x": 1 }),
    );
    sandbox.fixture_plugin("dying", "escapes exit=1");
    for command in ["list", "check", "tools", "validate"] {
        for flags in [&[][..], &["--json"]] {
            let ran = sandbox.run(&[&[command], flags].concat());
            let output = ran.stdout + &ran.stderr;
            assert!(
                !output.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
                "{command}: {output:?}"
            );
        }
    }
    let mut screen = sandbox.screen(120, 30, &[]);
    screen
        .expect("l", "red … owned")
        .expect("T", "mcp__p")
        .expect("echo", "red");
    assert!(
        ![
            "\x1b]",
            "\x07",
            "\u{9b}",
            "\u{202e}",
            "\x1b[?1049l",
            "\x1b[31m "
        ]
        .iter()
        .any(|it| screen.raw().contains(it))
    );
}
