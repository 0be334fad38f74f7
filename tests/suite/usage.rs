//! Counting calls, and setting them against what tools cost.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::thread;

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::agent::Era;
use crate::support::screen::ESCAPE;
use crate::support::{Sandbox, each, find, wait_until};

fn usage(sandbox: &Sandbox, flags: &[&str]) -> Value {
    let arguments = [&["usage", "--json"], flags].concat();
    sandbox.run(&arguments).succeeds().json()
}

fn calls(sandbox: &Sandbox, tool: &str) -> u64 {
    let counted = find(&usage(sandbox, &[])["tools"], "tool", tool);
    counted["calls"].as_u64().unwrap()
}

fn record(sandbox: &Sandbox) -> PathBuf {
    let entries = fs::read_dir(sandbox.path("../.local/state/plugdeck/usage")).unwrap();
    let mut paths = entries.map(|entry| entry.unwrap().path());
    let is_record = |path: &PathBuf| path.extension().is_some_and(|it| it == "jsonl");
    paths.find(is_record).unwrap()
}

fn append(sandbox: &Sandbox, text: &str) {
    let file = fs::File::options().append(true).open(record(sandbox));
    file.unwrap().write_all(text.as_bytes()).unwrap();
}

fn tally(tool: &str, days_ago: i64, calls: u64) -> String {
    let then = Timestamp::now().as_second() - days_ago * 86_400;
    let tally = json!({
        "server": "kit",
        "tool": tool,
        "agent": "earlier",
        "lastUsed": Timestamp::from_second(then).unwrap(),
        "days": [[then / 86_400, calls, 0]],
    });
    format!("\n{tally}")
}

/// The fixture, with one call of `about` on record.
fn used_once() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("kit", "");
    sandbox.about("kit");
    sandbox
}

#[test]
fn calls_and_errors_are_counted_by_agent_and_nothing_of_them_is_stored() {
    let sandbox = used_once();
    let mut agent = sandbox.agent("scout", Era::Modern, &[]);
    for _ in 0..3 {
        agent.call("mcp__kit__echo", json!({ "text": "a private matter" }));
    }
    agent.call("mcp__kit__fail", json!({}));

    let report = usage(&sandbox, &[]);
    assert_eq!(report["agents"], json!({ "plugdeck call": 1, "scout": 4 }));
    for (tool, calls, errors) in [("echo", 3, 0), ("fail", 1, 1), ("huge", 0, 0)] {
        let counted = find(&report["tools"], "tool", tool);
        assert_eq!([&counted["calls"], &counted["errors"]], [calls, errors]);
        assert_eq!(counted["lastUsed"].is_string(), calls > 0);
        assert_eq!(counted["server"], "kit");
        assert!(counted["tokens"].as_u64().unwrap() > 10);
    }

    agent.leave();
    assert_eq!(usage(&sandbox, &[]), report);
    assert!(
        !fs::read_to_string(record(&sandbox))
            .unwrap()
            .contains("private")
    );
}

#[test]
fn the_report_starts_nothing_and_ranks_the_unused_first() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("busy", "tools=one");
    sandbox.fixture_plugin("idle", "tools=two");
    sandbox
        .run(&["usage"])
        .exits(0, "the tools of busy, idle are not known yet");
    assert!(sandbox.events("busy start").is_empty());

    sandbox.run(&["tools"]).succeeds();
    sandbox.run(&["call", "mcp__busy__one"]).succeeds();
    assert_eq!(
        each(&usage(&sandbox, &[])["tools"], "server"),
        ["idle", "busy"]
    );
    sandbox
        .run(&["usage"])
        .exits(0, "Only calls through plugdeck are counted");
    assert_eq!(sandbox.events("idle start").len(), 1);
}

#[test]
fn days_narrow_the_count_and_not_the_last_use() {
    let sandbox = used_once();
    append(&sandbox, &(tally("echo", 5, 7) + &tally("echo", 45, 100)));

    for (days, expected) in [("1", 0), ("30", 7), ("90", 107)] {
        let echo = find(&usage(&sandbox, &["--days", days])["tools"], "tool", "echo");
        assert_eq!(echo["calls"], expected);
        assert!(echo["lastUsed"].is_string());
    }
    sandbox.run(&["usage", "--days", "0"]).exits(2, "--days");
}

#[test]
fn several_processes_lose_no_call_also_while_the_record_is_merged() {
    let sandbox = used_once();
    append(&sandbox, &tally("about", 0, 1).repeat(3000));

    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| sandbox.about("kit"));
        }
    });
    assert_eq!(calls(&sandbox, "about"), 3009);
    assert!(record(&sandbox).metadata().unwrap().len() < 2000);
}

#[test]
fn the_record_is_bounded_in_days_and_in_tools() {
    let sandbox = used_once();
    let others = (0..6000).map(|number| tally(&format!("gone{number}"), 2, 1));
    append(
        &sandbox,
        &(String::from_iter(others) + &tally("about", 200, 50)),
    );
    sandbox.about("kit");

    let text = fs::read_to_string(record(&sandbox)).unwrap();
    assert_eq!(text.lines().count(), 1 + 5000);
    assert!(!text.contains(",50,0]"));
    assert_eq!(calls(&sandbox, "about"), 2);
}

#[test]
fn a_kill_or_a_line_that_was_cut_short_costs_nothing_else() {
    let sandbox = used_once();
    let mut agent = sandbox.supervisor();
    agent.call("mcp__kit__about", json!({}));
    wait_until("the call is written unasked", || {
        fs::read_to_string(record(&sandbox))
            .unwrap()
            .contains("keeper")
    });
    sandbox.end_supervisor(agent, Signal::KILL);

    append(&sandbox, &tally("about", 0, 9)[..40]);
    sandbox.about("kit");
    assert_eq!(calls(&sandbox, "about"), 3);
}

#[test]
fn a_newer_record_is_left_alone_and_fails_no_call() {
    let sandbox = used_once();
    fs::write(record(&sandbox), "{\"version\":2}").unwrap();

    sandbox.about("kit");
    assert_eq!(
        fs::read_to_string(record(&sandbox)).unwrap(),
        "{\"version\":2}"
    );
    sandbox.run(&["usage"]).exits(1, "format version 2");
}

#[test]
fn recording_can_be_switched_off_and_the_record_cleared() {
    let sandbox = used_once();
    sandbox.write_json("plugdeck.json", json!({ "recordUsage": false }));
    sandbox.about("kit");
    assert_eq!(calls(&sandbox, "about"), 1);
    sandbox
        .run(&["usage"])
        .exits(0, "Recording is switched off");

    sandbox.run(&["usage", "--clear", "--yes"]).succeeds();
    assert_eq!(calls(&sandbox, "about"), 0);
}

#[test]
fn blocking_the_unused_lets_none_in_from_over_the_cap() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("kit", "tools=25");
    sandbox.run(&["call", "mcp__kit__tool3"]).succeeds();

    sandbox
        .run(&["usage", "--block-unused"])
        .exits(2, "Block 24 tools");
    sandbox
        .run(&["usage", "--block-unused", "--yes"])
        .succeeds();
    let tools = sandbox.run(&["tools", "--json"]).json();
    assert_eq!(each(&tools["tools"], "tool"), ["tool3"]);
}

#[test]
fn the_screen_charts_the_days_and_blocks_the_unused_with_a_key() {
    let sandbox = used_once();
    append(&sandbox, &tally("echo", 29, 40));

    for (columns, rows) in [(80, 24), (130, 30)] {
        let mut screen = sandbox.screen(columns, rows, &[]);
        screen.wait_for("1 of 1");
        screen.expect("w", "All servers … 41");
        screen.wait_for("Only calls through plugdeck are counted");
        screen.wait_for("earlier 40, plugdeck call 1");
        screen.wait_for(&format!("█{}▁", " ".repeat(28)));
        screen.expect(ESCAPE, "STATUS").press("q").exit_code();
    }

    let mut screen = sandbox.screen(130, 30, &[]);
    screen.expect("w", "Unused … 8 tools");
    screen.expect("b", "Block 8 tools").expect("y", "[ ] huge");
    let tools = sandbox.run(&["tools", "--json"]).json();
    assert_eq!(each(&tools["tools"], "tool"), ["echo", "about"]);
}
