//! A server that works is not taken for frozen, and one that is frozen still is.

use rustix::process::Signal;
use serde_json::json;

use crate::support::agent::{Agent, assert_tool_error, success_text};
use crate::support::{Sandbox, pid_of, wait_until};

#[track_caller]
fn log(sandbox: &Sandbox) -> String {
    sandbox.run(&["logs", "p"]).succeeds().stdout
}

#[track_caller]
fn await_busy(sandbox: &Sandbox) {
    wait_until("it shows as busy", || {
        sandbox.server("p")["reason"].to_string().contains("busy")
    });
}

/// Leaves the fixture's only thread at a call that nobody waits for.
fn block_and_cancel(sandbox: &Sandbox, agent: &mut Agent) {
    let id = agent.begin("tools/call", json!({ "name": "mcp__p__block" }));
    sandbox.await_event("p tools/call block");
    agent.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
}

/// Waits until the server `clock` has been probed so many more times.
fn await_probes(sandbox: &Sandbox, count: usize) {
    let probes = || sandbox.events("clock ping").len();
    let before = probes();
    wait_until("liveness intervals pass", || probes() >= before + count);
}

#[test]
fn a_cancelled_or_timed_out_call_is_left_to_finish() {
    for is_cancelled in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", "");
        sandbox.fixture_plugin("clock", "");
        sandbox.settings(json!({
            "p": { "livenessSeconds": 0.5, "callTimeoutSeconds": 2 },
            "clock": { "livenessSeconds": 0.5 },
        }));
        let mut agent = sandbox.supervisor();
        let pid = pid_of(&sandbox.await_status("p", "connected"));

        if is_cancelled {
            block_and_cancel(&sandbox, &mut agent);
        } else {
            assert_tool_error(&agent.call("mcp__p__block", json!({})), "timed out");
        }
        await_probes(&sandbox, 5);

        await_busy(&sandbox);
        sandbox.write("../release", "");
        sandbox.await_event("p cancelled");
        assert_eq!(sandbox.about("p")["pid"], pid);
    }
}

#[test]
fn a_cancelled_call_that_never_ends_is_frozen_after_all() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.settings(json!({ "p": { "livenessSeconds": 0.5, "callTimeoutSeconds": 0.3 } }));
    let mut agent = sandbox.supervisor();
    sandbox.await_status("p", "connected");

    block_and_cancel(&sandbox, &mut agent);

    wait_until("it is frozen", || log(&sandbox).contains("it is frozen"));
}

#[test]
fn a_call_that_the_server_dropped_excuses_no_later_silence() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("name=p");
    sandbox.plugin("p", json!({ "p": remote.entry() }));
    sandbox.settings(json!({ "p": { "livenessSeconds": 0.5, "callTimeoutSeconds": 600 } }));
    let mut agent = sandbox.supervisor();
    let id = agent.begin("tools/call", json!({ "name": "mcp__p__wait" }));
    sandbox.await_event("p tools/call wait");

    agent.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    sandbox.await_event("p cancelled");
    success_text(&agent.call("mcp__p__echo", json!({})));
    remote.process.signal(Signal::STOP);

    wait_until("it is frozen", || log(&sandbox).contains("it is frozen"));
}

#[test]
fn a_server_that_ignores_pings_stays_connected() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "ignore-ping");
    sandbox.settings(json!({ "p": { "livenessSeconds": 1 } }));
    let _supervisor = sandbox.supervisor();

    wait_until("it was probed three times", || {
        sandbox.events("p tools/list").len() > 3
    });

    assert_eq!(sandbox.server("p")["status"], "connected");
    assert_eq!(sandbox.events("p start").len(), 1);
    assert_eq!(sandbox.events("p ignored ping").len(), 1);
}

#[test]
fn a_remote_server_that_refuses_pings_stays_connected_until_it_freezes() {
    for modes in [
        "ignore-ping",
        "refuse=ping:202",
        "refuse=ping:401",
        "refuse=ping:404",
        "refuse=ping:500",
    ] {
        let sandbox = Sandbox::new();
        let remote = sandbox.remote(modes);
        sandbox.plugin("p", json!({ "p": remote.entry() }));
        sandbox.settings(json!({ "p": { "livenessSeconds": 0.8 } }));
        let _supervisor = sandbox.supervisor();

        wait_until("it was probed twice", || {
            sandbox.events("fixture tools/list").len() > 2
        });

        assert_eq!(sandbox.server("p")["status"], "connected", "{modes}");
        assert_eq!(sandbox.events("fixture initialize").len(), 1, "{modes}");

        remote.process.signal(Signal::STOP);

        wait_until("it is frozen", || log(&sandbox).contains("it is frozen"));
    }
}
