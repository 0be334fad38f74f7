//! No agent's or screen's end touches another's servers, and the last one's leaves nothing.

use std::fs;
use std::io::{BufRead, BufReader};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use super::about;
use crate::support::agent::{Agent, Era, assert_tool_error, success_text};
use crate::support::{Sandbox, is_alive, send_signal, wait_until};

const CTRL_Z: &str = "\x1a";

fn signal_group(agent: &Agent, signal: Signal) {
    let group = Pid::from_raw(agent.process.0.id() as i32).unwrap();
    kill_process_group(group, signal).unwrap();
}

fn children_of(pid: i32) -> Vec<i32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let lists =
        threads.flat_map(|thread| fs::read_to_string(thread.unwrap().path().join("children")));
    let all = Vec::from_iter(lists).join(" ");
    all.split_whitespace()
        .map(|it| it.parse().unwrap())
        .collect()
}

#[test]
fn three_agents_in_two_projects_share_what_they_can_and_outlive_the_first() {
    for last_signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::KILL] {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("plain", "");
        sandbox.fixture_plugin("rooted", "roots-at-start");
        let mut agents = [
            ("shop", Era::Legacy),
            ("shop", Era::Modern),
            ("blog", Era::Legacy),
        ]
        .map(|(project, era)| sandbox.linked_agent(project, era, &[]));

        let plain = agents
            .each_mut()
            .map(|agent| about(agent, "plain")["pid"].clone());
        let rooted = agents
            .each_mut()
            .map(|agent| about(agent, "rooted")["pid"].clone());
        assert!(plain[0] == plain[1] && plain[1] == plain[2]);
        assert!(rooted[0] == rooted[1] && rooted[1] != rooted[2]);
        assert_eq!((sandbox.starts("plain"), sandbox.starts("rooted")), (1, 2));

        let [first, mut second, third] = agents;
        let call = second.begin("tools/call", json!({ "name": "rooted__wait" }));
        second.await_method("notifications/progress");

        signal_group(&first, Signal::KILL);
        wait_until("the first has left", || {
            sandbox.list()["agents"].as_array().unwrap().len() == 2
        });
        sandbox.write("../release", "");

        assert_eq!(success_text(&second.await_result(call)), "released");
        assert_eq!(about(&mut second, "rooted")["pid"], rooted[0]);
        assert_eq!(about(&mut second, "plain")["pid"], plain[0]);

        // The servers and the watchdog.
        let supervisor = sandbox.supervisor_pid();
        let mut processes = children_of(supervisor);
        assert_eq!(processes.len(), 4);
        processes.push(supervisor);

        assert_eq!(second.leave(), 0);
        signal_group(&third, last_signal);
        wait_until("nothing runs", || !processes.iter().copied().any(is_alive));
        assert_eq!(sandbox.path("../run").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn the_supervisor_is_no_agents_descendant_and_is_gone_when_the_last_has_left() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "ignore-eof");
    let mut agent = sandbox.shop_agent();
    about(&mut agent, "p");
    let supervisor = sandbox.supervisor_pid();

    assert_eq!(children_of(agent.process.0.id() as i32), [0; 0]);
    assert_eq!(agent.leave(), 0);

    sandbox.assert_all_exited("p");
    wait_until("the supervisor has exited", || !is_alive(supervisor));
}

#[test]
fn a_suspended_agent_holds_up_no_other() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let mut first = sandbox.shop_agent();
    let pid = about(&mut first, "p")["pid"].clone();
    let mut second = sandbox.shop_agent();

    signal_group(&first, Signal::STOP);
    assert_eq!(about(&mut second, "p")["pid"], pid);
    assert_eq!(about(&mut sandbox.shop_agent(), "p")["pid"], pid);

    signal_group(&first, Signal::CONT);
    assert_eq!(about(&mut first, "p")["pid"], pid);
}

#[test]
fn a_screen_is_its_own_supervisor_until_an_agent_comes_and_its_servers_outlive_it() {
    for ending in [None, Some(Signal::KILL), Some(Signal::HUP)] {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("legacy", "banner");
        sandbox.fixture_plugin("modern", "modern");
        sandbox.fixture_plugin("rooted", "roots-at-start");
        let mut screen = sandbox.screen(120, 30, &[]);
        screen.wait_for("3 of 3 servers connected");
        assert_eq!(sandbox.supervisor_pid(), screen.pid());

        let mut agent = sandbox.linked_agent("", Era::Modern, &[]);
        screen.wait_for("serving client");
        assert_ne!(sandbox.supervisor_pid(), screen.pid());
        let call = agent.begin("tools/call", json!({ "name": "legacy__wait" }));
        agent.await_method("notifications/progress");

        match ending {
            Some(signal) => send_signal(screen.pid(), signal),
            None => drop(screen.press("q")),
        }
        wait_until("the screen has gone", || !is_alive(screen.pid()));
        sandbox.write("../release", "");

        assert_eq!(success_text(&agent.await_result(call)), "released");
        for name in ["legacy", "modern", "rooted"] {
            assert_eq!(about(&mut agent, name)["pid"], sandbox.alive(name)[0]);
            assert_eq!(sandbox.starts(name), 1, "{name}");
        }
        assert_eq!(sandbox.events("legacy initialize").len(), 1);

        // A server that was handed over is watched and ended like any other.
        assert_tool_error(&agent.call("modern__exit", json!({})), "last words");
        about(&mut agent, "modern");
        assert_eq!(agent.leave(), 0);
        for name in ["legacy", "modern", "rooted"] {
            sandbox.assert_all_exited(name);
        }
    }
}

#[test]
fn a_screen_with_an_agent_can_be_suspended_and_a_killed_supervisor_leaves_no_inherited_server() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "ignore-eof");
    let mut screen = sandbox.screen(120, 30, &[]);
    screen.wait_for("● connected");
    let mut agent = sandbox.shop_agent();
    let inherited = sandbox.alive("p")[0];
    screen.wait_for("serving client");

    screen.press(CTRL_Z);
    send_signal(screen.pid(), Signal::STOP);
    assert_eq!(about(&mut agent, "p")["pid"], inherited);
    send_signal(screen.pid(), Signal::CONT);

    send_signal(sandbox.supervisor_pid(), Signal::KILL);
    wait_until("it has been replaced", || {
        !is_alive(inherited) && sandbox.alive("p").len() == 1
    });
}

#[test]
fn a_screen_keeps_its_supervisor_rather_than_fail_a_call() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let mut screen = sandbox.screen(120, 30, &[]);
    screen.wait_for("● connected");
    let call = sandbox.spawn(&["call", "mcp__p__wait"]);
    sandbox.await_event("p tools/call wait");

    let mut agent = sandbox.shop_agent();
    about(&mut agent, "p");
    assert_eq!(sandbox.supervisor_pid(), screen.pid());
    screen.expect(CTRL_Z, "would freeze");

    sandbox.write("../release", "");
    call.finish().exits(0, "released");

    // Nor does it move from under an agent.
    about(&mut sandbox.shop_agent(), "p");
    assert_eq!(sandbox.supervisor_pid(), screen.pid());
}

#[test]
fn a_command_that_ends_as_the_screen_hands_over_restarts_nothing() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let screen = sandbox.screen(120, 30, &[]);
    screen.wait_for("● connected");
    let mut follower = sandbox.spawn(&["logs", "p", "-f"]);
    let mut log = BufReader::new(follower.0.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    log.find(|line| line.contains("connected")).unwrap();
    let call = sandbox.spawn(&["call", "mcp__p__wait"]);
    sandbox.await_event("p tools/call wait");

    let mut agent = sandbox.silent_agent("late", Era::Modern, &["--agent", "codex"]);
    wait_until("the agent waits", || {
        sandbox
            .read("../.local/state/plugdeck/plugdeck.log")
            .contains("waits for a handover")
    });
    sandbox.write("../release", "");
    call.finish().exits(0, "released");

    about(&mut agent, "p");
    screen.wait_for("serving late");
    assert_eq!(sandbox.starts("p"), 1);

    // The log is followed across the handover.
    agent.call("p__exit", json!({}));
    let last = log.find(|line| line.contains("last words") || line.contains("disconnected"));
    assert!(last.unwrap().contains("last words"));
}
