//! Servers that bend the rules still work, and those that break a limit cost only themselves.

use serde_json::json;

use crate::support::agent::assert_tool_error;
use crate::support::{Sandbox, assert_has, each, eventually, fixture};

const RIGHT_TO_LEFT_OVERRIDE: char = '\u{202e}';

/// Checks that the fixture connects in these modes, with all of its tools.
#[track_caller]
fn assert_works(modes: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", modes);

    let server = sandbox.check("p");

    assert_eq!(server["status"], "connected", "{modes}: {server}");
    let tools = server["tools"].as_array().unwrap();
    assert_eq!(tools.len(), 10, "{modes}: {server}");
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
    for (cursor, fewest_pages) in [("paged", 10), ("looping", 10), ("endless", 2), ("empty", 1)] {
        let sandbox = assert_works(&format!("cursor={cursor}"));

        let pages = sandbox.events("p tools/list").len();
        assert!(pages >= fewest_pages, "{cursor}: {pages} pages");
    }
}

#[test]
fn a_probe_that_is_answered_with_nothing_or_with_an_exit() {
    for modes in ["empty-probe", "exit-on-probe"] {
        let sandbox = assert_works(modes);

        assert_eq!(sandbox.events("p server/discover").len(), 1, "{modes}");
    }
}

#[test]
fn a_probe_that_is_ignored_and_a_start_slower_than_ten_seconds() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("deaf", "ignore-probe");
    sandbox.fixture_plugin("legacy", "slow-start=10.5");
    sandbox.fixture_plugin("modern", "modern slow-start=10.5");

    let report = sandbox.run(&["check", "--json"]).succeeds().json();

    assert_eq!(
        each(&report["servers"], "protocol"),
        ["2025-11-25", "2025-11-25", "2026-07-28"]
    );
    let starts = sandbox.events("modern start");
    assert_eq!(starts.len(), 1, "a slow start is not paid for twice");
}

#[test]
fn the_handshake_that_worked_is_remembered() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "exit-on-probe");
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("p", "connected");

    sandbox.run(&["restart", "p"]).succeeds();

    assert_eq!(sandbox.events("p server/discover").len(), 1);
    assert_eq!(sandbox.events("p initialize").len(), 2);
}

#[test]
fn a_malformed_tool_costs_only_itself() {
    let sandbox = assert_works("malformed-tools");

    let catalog = sandbox.run(&["tools", "--json"]).succeeds().json();

    let hidden = &catalog["hidden"];
    assert_eq!(each(hidden, "tool"), ["no-schema", "text-schema", "7"]);
    assert_has(&hidden[0]["reason"], "inputSchema");
}

#[test]
fn a_server_without_tools_is_not_asked_for_them() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "no-tools");

    let check = sandbox.run(&["check"]);

    // The space keeps "10 tools" from matching.
    check.exits(0, " 0 tools");
    assert_eq!(sandbox.events("p initialize").len(), 1);
    assert!(sandbox.events("p tools/list").is_empty());
}

#[test]
fn the_log_is_bounded_and_marks_stray_stdout() {
    const LONGEST_LINE: usize = "00:00:00  ".len() + 4096;

    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("flood", "flood=5000 long-line");
    sandbox.fixture_plugin("banner", "banner");
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("banner", "connected");

    let banner_log = sandbox.run(&["logs", "banner"]);
    let flood_log = eventually("the flood is read", || {
        let log = sandbox.run(&["logs", "flood"]).succeeds().stdout;
        log.contains("yyy").then_some(log)
    });

    banner_log.exits(0, "[stdout] *** Fixture 1.0 ***");
    assert_eq!(flood_log.lines().count(), 2000);
    assert!(flood_log.contains("line 5000"));
    assert!(flood_log.lines().all(|line| line.len() <= LONGEST_LINE));
}

#[test]
fn limits_hold_under_a_cap_on_memory_and_time() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("at-limit", "tools=10000");
    sandbox.fixture_plugin("endless", "endless-line");
    sandbox.fixture_plugin("fine", "");
    sandbox.fixture_plugin("over", "tools=10001");

    let check = sandbox.run_after("ulimit -d 400000; ulimit -t 30", &["check", "--json"]);

    let servers = check.exits(1, "").json()["servers"].take();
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
    let in_flight = agent.begin("tools/call", json!({ "name": "mcp__p__wait" }));
    agent.await_method("notifications/progress");

    let oversized = agent.call("mcp__p__huge", json!({}));
    sandbox.write("../release", "");
    let released = agent.await_result(in_flight);

    assert_tool_error(&oversized, "16 MiB");
    assert_eq!(released["content"][0]["text"], "released");
    assert_eq!(sandbox.events("p start").len(), 1);
}

fn is_unsafe_to_print(character: char) -> bool {
    (character.is_control() && character != '\n') || character == RIGHT_TO_LEFT_OVERRIDE
}

#[test]
fn no_control_character_of_theirs_is_printed() {
    struct Case {
        command: &'static str,
        exit_code: i32,

        /// What is left of some text that had a control character, to show that it was printed.
        remnant: &'static str,
    }
    let cases = [
        Case {
            command: "list",
            exit_code: 0,
            remnant: "]0;x",
        },
        Case {
            command: "check",
            exit_code: 1,
            remnant: "owned",
        },
        Case {
            command: "tools",
            exit_code: 0,
            remnant: "owned",
        },
        Case {
            command: "validate",
            exit_code: 1,
            remnant: "]0;x",
        },
    ];
    let sandbox = Sandbox::new();
    let servers = json!({ "s\u{9b}": fixture("escapes"), "\x1b]0;x": 1 });
    sandbox.plugin_at("plugins/p\x1b[2J", "p", "1\x07", servers);
    sandbox.fixture_plugin("dying", "escapes exit=1");

    for Case {
        command,
        exit_code,
        remnant,
    } in cases
    {
        for arguments in [&[command][..], &[command, "--json"]] {
            let ran = sandbox.run(arguments).exits(exit_code, remnant);

            let output = ran.stdout + &ran.stderr;
            assert!(
                !output.contains(is_unsafe_to_print),
                "{command}: {output:?}"
            );
        }
    }

    let mut screen = sandbox.screen(120, 30, &[]);
    screen
        .expect("l", "red … owned")
        .expect("T", "mcp__p")
        .expect("echo", "red … owned … 2J");

    let raw = screen.raw();
    for sequence in [
        "\x1b]",
        "\x07",
        "\u{9b}",
        "\u{202e}",
        "\x1b[?1049l",
        "\x1b[31m ",
    ] {
        assert!(!raw.contains(sequence), "{sequence:?}");
    }
}
