//! The status stays true, and a server that drops comes back.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{
    Remote, Sandbox, assert_has, eventually, field, fixture, is_alive, pid_of, send_signal,
    wait_until,
};

#[track_caller]
fn log(sandbox: &Sandbox, id: &str) -> String {
    sandbox.run(&["logs", id]).succeeds().stdout
}

#[track_caller]
fn await_log(sandbox: &Sandbox, id: &str, words: &str) {
    wait_until(words, || log(sandbox, id).contains(words));
}

#[track_caller]
fn await_new_process(sandbox: &Sandbox, id: &str, old_pid: i32) -> Value {
    eventually("it is back", || {
        let server = sandbox.server(id);
        let is_back = server["status"] == "connected" && pid_of(&server) != old_pid;
        is_back.then_some(server)
    })
}

/// How many processes of a fixture have ever started, and how many of them still run.
struct Copies {
    started: usize,
    alive: usize,
}

#[track_caller]
fn await_copies(sandbox: &Sandbox, name: &str, expected: Copies) {
    wait_until(name, || {
        let started = sandbox.events(&format!("{name} start")).len();
        started == expected.started && sandbox.alive(name).len() == expected.alive
    });
}

#[test]
fn only_the_servers_that_changed_start_or_stop() {
    let running = |started| Copies { started, alive: 1 };
    let stopped = |started| Copies { started, alive: 0 };
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("steady", "");
    sandbox.fixture_plugin("edited", "");
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("edited", "connected");

    // From here on only the watcher can tell: no command makes the supervisor rescan.
    sandbox.fixture_plugin("edited", "crlf");
    await_copies(&sandbox, "edited", running(2));

    sandbox.fixture_plugin("added", "");
    await_copies(&sandbox, "added", running(1));

    sandbox.write("plugins/added/.disabled", "");
    await_copies(&sandbox, "added", stopped(1));

    fs::remove_file(sandbox.path("plugins/added/.disabled")).unwrap();
    await_copies(&sandbox, "added", running(2));

    fs::remove_dir_all(sandbox.path("plugins/added")).unwrap();
    await_copies(&sandbox, "added", stopped(2));

    sandbox.own_servers(json!({ "mine": { "transport": fixture("name=mine") } }));
    await_copies(&sandbox, "mine", running(1));

    let manifest = "plugins/host/.claude-plugin/plugin.json";
    let servers = json!({ "a": fixture("name=host") });
    sandbox.write_json(manifest, json!({ "name": "h", "mcpServers": servers }));
    await_copies(&sandbox, "host", running(1));

    sandbox.write_json(manifest, json!({ "name": "h" }));
    await_copies(&sandbox, "host", stopped(1));

    assert_eq!(sandbox.events("steady start").len(), 1);
    assert_eq!(sandbox.alive("steady").len(), 1);
}

#[test]
fn a_settings_file_that_breaks_leaves_its_last_good_version_in_force() {
    let sandbox = Sandbox::new();
    sandbox.own_servers(json!({ "mine": { "transport": fixture("") } }));
    sandbox.settings(json!({ "mine": { "risk": "low" } }));
    let _supervisor = sandbox.supervisor();
    let before = sandbox.await_status("mine", "connected");
    assert_eq!(before["risk"], "low");

    sandbox.write("config.json", "{");
    sandbox.write("plugdeck.json", "{,}");

    let list = sandbox.list();
    assert_eq!(list["servers"][0], before);
    assert_eq!(list["diagnostics"].as_array().unwrap().len(), 2);
}

#[test]
fn an_exit_shows_and_the_server_comes_back_with_its_tools() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "child");
    let _supervisor = sandbox.supervisor();
    let before = sandbox.await_status("p", "connected");
    let server_and_child = sandbox.alive("p");
    assert_eq!(server_and_child.len(), 2);
    assert_eq!(before["tools"][0], "mcp__p__echo");

    let call = sandbox.run(&["call", "mcp__p__exit"]);

    call.exits(1, "exited with code 3").exits(1, "last words");
    let after = await_new_process(&sandbox, "p", pid_of(&before));
    assert_eq!(after["tools"], before["tools"]);
    await_log(
        &sandbox,
        "p",
        "Dropped while running: the process exited with code 3",
    );
    assert!(!server_and_child.into_iter().any(is_alive));
}

#[test]
fn a_frozen_process_is_noticed_and_replaced_in_either_era() {
    for modes in ["", "modern"] {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", modes);
        sandbox.settings(json!({ "p": { "livenessSeconds": 0.4 } }));
        let _supervisor = sandbox.supervisor();
        let frozen = pid_of(&sandbox.await_status("p", "connected"));

        send_signal(frozen, Signal::STOP);

        await_new_process(&sandbox, "p", frozen);
        await_log(&sandbox, "p", "did not answer");
        assert!(!is_alive(frozen));
    }
}

#[test]
fn a_server_that_is_only_busy_is_left_to_finish() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.settings(json!({ "p": { "livenessSeconds": 0.5 } }));
    let _supervisor = sandbox.supervisor();
    let pid = pid_of(&sandbox.await_status("p", "connected"));

    let call = sandbox.spawn(&["call", "mcp__p__block"]);

    wait_until("it shows as busy", || {
        sandbox.server("p")["reason"].to_string().contains("busy")
    });

    sandbox.write("../release", "");

    call.finish().exits(0, "released");
    wait_until("it is no longer busy", || {
        let server = sandbox.server("p");
        server["status"] == "connected" && field(&server, "reason").is_null()
    });
    assert_eq!(sandbox.server("p")["pid"], pid);
}

#[test]
fn a_remote_server_that_goes_or_freezes_shows_and_is_picked_up_again() {
    struct Case {
        modes: &'static str,
        entry: fn(&Remote) -> Value,
        signal: Signal,
    }
    let cases = [
        Case {
            modes: "",
            entry: Remote::entry,
            signal: Signal::KILL,
        },
        Case {
            modes: "modern",
            entry: Remote::entry,
            signal: Signal::KILL,
        },
        Case {
            modes: "",
            entry: Remote::sse_entry,
            signal: Signal::KILL,
        },
        Case {
            modes: "modern json refuse-listen",
            entry: Remote::entry,
            signal: Signal::STOP,
        },
    ];

    for Case {
        modes,
        entry,
        signal,
    } in cases
    {
        let sandbox = Sandbox::new();
        let remote = sandbox.remote(modes);
        let port = remote.port;
        sandbox.plugin("p", json!({ "p": entry(&remote) }));
        sandbox.settings(json!({ "p": { "livenessSeconds": 0.5 } }));
        let _supervisor = sandbox.supervisor();
        sandbox.await_status("p", "connected");

        remote.process.signal(signal);
        await_log(&sandbox, "p", "Dropped while running");

        drop(remote);
        assert_eq!(sandbox.await_status("p", "retrying")["tools"], json!([]));

        let _restarted = sandbox.remote(&format!("{modes} port={port}"));
        let server = sandbox.await_status("p", "connected");
        assert_eq!(server["tools"][0], "mcp__p__echo");
    }
}

#[test]
fn a_changed_tool_list_is_picked_up_however_the_server_tells() {
    let sandbox = Sandbox::new();
    let legacy = sandbox.remote("name=a");
    let modern = sandbox.remote("name=b modern");
    let sse = sandbox.remote("name=c");
    let streamless = sandbox.remote("name=d no-stream");
    let servers = json!({
        "a": legacy.entry(),
        "b": modern.entry(),
        "c": sse.sse_entry(),
        "d": streamless.entry(),
        "e": fixture(""),
        "f": fixture("name=f modern"),
        "g": fixture("modern refuse-listen"),
    });
    sandbox.plugin("p", servers);
    sandbox.settings(json!({ "p__d": { "livenessSeconds": 1 }, "p__g": { "livenessSeconds": 1 } }));
    let _supervisor = sandbox.supervisor();
    sandbox.await_event("a stream open");
    sandbox.await_event("b subscriptions/listen");
    sandbox.await_event("f subscriptions/listen");

    for key in 'a'..='g' {
        let id = format!("p__{key}");
        let has_grown = || sandbox.server(&id)["tools"].to_string().contains("grown0");
        sandbox.await_status(&id, "connected");
        assert!(!has_grown());

        sandbox
            .run(&["call", &format!("mcp__{id}__grow")])
            .succeeds();

        wait_until(&format!("{key} has grown"), has_grown);
    }
}

#[test]
fn a_crash_loop_fails_after_five_attempts_and_hopeless_cases_after_one() {
    let sandbox = Sandbox::new();
    let closed = sandbox.remote("name=closed key=x");
    let missing = json!({ "type": "stdio", "command": "no-such-program" });
    sandbox.fixture_plugin("looping", "crash-when-listed");
    sandbox.fixture_plugin("held", "");
    sandbox.plugin("p", json!({ "closed": closed.entry(), "missing": missing }));
    let _supervisor = sandbox.supervisor();

    // An edit must not start a server that was disconnected.
    sandbox.await_status("held", "connected");
    sandbox.run(&["disconnect", "held"]).exits(0, "declared");
    sandbox.fixture_plugin("held", "crlf");

    let retrying = sandbox.await_status("looping", "retrying");
    assert_has(&retrying["reason"], "of 5 starts in");

    let failed = sandbox.await_status("looping", "failed");
    assert_has(&failed["reason"], "Gave up after 5 attempts");
    assert_eq!(sandbox.events("looping start").len(), 5);

    // The others have had as long as those five attempts took.
    let missing_log = log(&sandbox, "p__missing");
    assert_eq!(missing_log.lines().count(), 1);
    assert!(missing_log.contains("not found"), "{missing_log}");

    assert_eq!(sandbox.server("p__closed")["status"], "needs-auth");
    // One attempt: the probe, and then `initialize`.
    assert_eq!(sandbox.events("closed header host").len(), 2);

    assert_eq!(sandbox.server("held")["status"], "declared");
    assert_eq!(sandbox.events("held start").len(), 1);
    sandbox.run(&["connect", "held"]).exits(0, "connected");
}
