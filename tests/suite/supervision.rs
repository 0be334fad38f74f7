//! The status stays true, and a server that drops comes back.

use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    Sandbox, assert_has, eventually, fixture, is_alive, pid_of, send_signal, wait_until,
};

fn await_log(sandbox: &Sandbox, id: &str, words: &str) {
    wait_until(words, || sandbox.run(&["logs", id]).stdout.contains(words));
}

fn await_new_process(sandbox: &Sandbox, id: &str, old: i32) -> serde_json::Value {
    eventually("it is back", || {
        Some(sandbox.server(id)).filter(|now| now["status"] == "connected" && now["pid"] != old)
    })
}

#[test]
fn only_the_servers_that_changed_start_or_stop() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("steady", "");
    sandbox.fixture_plugin("edited", "");
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("edited", "connected");
    // From here on only the watcher can tell: no command makes the supervisor rescan.
    let await_copies = |name: &str, starts: usize, alive: usize| {
        wait_until(name, || {
            sandbox.events(&format!("{name} start")).len() == starts
                && sandbox.alive(name).len() == alive
        });
    };
    sandbox.fixture_plugin("edited", "crlf");
    await_copies("edited", 2, 1);
    sandbox.fixture_plugin("added", "");
    await_copies("added", 1, 1);
    sandbox.write("plugins/added/.disabled", "");
    await_copies("added", 1, 0);
    std::fs::remove_file(sandbox.path("plugins/added/.disabled")).unwrap();
    await_copies("added", 2, 1);
    std::fs::remove_dir_all(sandbox.path("plugins/added")).unwrap();
    await_copies("added", 2, 0);
    sandbox.own_servers(json!({ "mine": { "transport": fixture("name=mine") } }));
    await_copies("mine", 1, 1);
    sandbox.write_json(
        "plugins/host/.claude-plugin/plugin.json",
        json!({ "name": "h", "mcpServers": { "a": fixture("name=host") } }),
    );
    await_copies("host", 1, 1);
    sandbox.write_json(
        "plugins/host/.claude-plugin/plugin.json",
        json!({ "name": "h" }),
    );
    await_copies("host", 1, 0);
    assert_eq!(sandbox.events("steady start").len(), 1);
}

#[test]
fn a_settings_file_that_breaks_leaves_its_last_good_version_in_force() {
    let sandbox = Sandbox::new();
    sandbox.own_servers(json!({ "mine": { "transport": fixture("") } }));
    sandbox.settings(json!({ "mine": { "risk": "low" } }));
    let _supervisor = sandbox.supervisor();
    let before = sandbox.await_status("mine", "connected");
    sandbox.write("config.json", "{");
    sandbox.write("plugdeck.json", "{,}");
    let list = sandbox.list();
    assert_eq!(
        (
            &list["servers"][0],
            list["diagnostics"].as_array().unwrap().len()
        ),
        (&before, 2)
    );
}

#[test]
fn an_exit_shows_and_the_server_comes_back_with_its_tools() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "child");
    let _supervisor = sandbox.supervisor();
    let before = sandbox.await_status("p", "connected");
    let family = sandbox.alive("p");
    sandbox
        .run(&["call", "mcp__p__exit"])
        .exits(1, "exited with code 3")
        .exits(1, "last words");
    assert_eq!(
        await_new_process(&sandbox, "p", pid_of(&before))["tools"],
        before["tools"]
    );
    await_log(
        &sandbox,
        "p",
        "Dropped while running: the process exited with code 3",
    );
    assert!(!family.into_iter().any(is_alive));
}

#[test]
fn a_frozen_process_is_noticed_and_replaced_in_either_era() {
    for era in ["", "modern"] {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", era);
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
        sandbox.server("p")["reason"].is_null()
    });
    assert_eq!(sandbox.server("p")["pid"], pid);
}

#[test]
fn a_remote_server_that_goes_or_freezes_shows_and_is_picked_up_again() {
    for (modes, is_sse, signal) in [
        ("", false, Signal::KILL),
        ("modern", false, Signal::KILL),
        ("", true, Signal::KILL),
        ("modern json refuse-listen", false, Signal::STOP),
    ] {
        let sandbox = Sandbox::new();
        let remote = sandbox.remote(modes);
        sandbox.plugin(
            "p",
            json!({ "p": if is_sse { remote.sse_entry() } else { remote.entry() } }),
        );
        sandbox.settings(json!({ "p": { "livenessSeconds": 0.5 } }));
        let _supervisor = sandbox.supervisor();
        sandbox.await_status("p", "connected");
        remote.process.signal(signal);
        await_log(&sandbox, "p", "Dropped while running");
        let port = remote.port;
        drop(remote);
        assert_eq!(sandbox.await_status("p", "retrying")["tools"], json!([]));
        let _again = sandbox.remote(&format!("{modes} port={port}"));
        assert_eq!(
            sandbox.await_status("p", "connected")["tools"][0],
            "mcp__p__echo"
        );
    }
}

#[test]
fn a_changed_tool_list_is_picked_up_however_the_server_tells() {
    let sandbox = Sandbox::new();
    let remotes = ["name=a", "name=b modern", "name=c", "name=d no-stream"]
        .map(|modes| sandbox.remote(modes));
    let servers = json!({
        "a": remotes[0].entry(), "b": remotes[1].entry(), "c": remotes[2].sse_entry(), "d": remotes[3].entry(),
        "e": fixture(""), "f": fixture("name=f modern"), "g": fixture("modern refuse-listen"),
    });
    sandbox.plugin("p", servers);
    sandbox.settings(json!({ "p__d": { "livenessSeconds": 1 }, "p__g": { "livenessSeconds": 1 } }));
    let _supervisor = sandbox.supervisor();
    [
        "a stream open",
        "b subscriptions/listen",
        "f subscriptions/listen",
    ]
    .into_iter()
    .for_each(|event| sandbox.await_event(event));
    for key in 'a'..='g' {
        sandbox
            .run(&["call", &format!("mcp__p__{key}__grow")])
            .succeeds();
        wait_until(&format!("{key} has grown"), || {
            sandbox.server(&format!("p__{key}"))["tools"]
                .to_string()
                .contains("grown0")
        });
    }
}

#[test]
fn a_crash_loop_fails_after_five_attempts_and_hopeless_cases_after_one() {
    let sandbox = Sandbox::new();
    let closed = sandbox.remote("name=closed key=x");
    sandbox.fixture_plugin("looping", "crash-when-listed");
    sandbox.fixture_plugin("held", "");
    sandbox
        .plugin("p", json!({ "closed": closed.entry(), "missing": { "type": "stdio", "command": "no-such-program" } }));
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("held", "connected");
    sandbox.run(&["disconnect", "held"]).exits(0, "declared");
    sandbox.fixture_plugin("held", "crlf");
    assert_has(
        &sandbox.await_status("looping", "retrying")["reason"],
        "of 5 starts in",
    );

    assert_has(
        &sandbox.await_status("looping", "failed")["reason"],
        "Gave up after 5 attempts",
    );
    assert_eq!(sandbox.events("looping start").len(), 5);
    // The others have had as long as those five attempts took.
    assert_eq!(
        sandbox.run(&["logs", "p__missing"]).stdout.lines().count(),
        1
    );
    assert_eq!(
        (
            sandbox.server("p__closed")["status"].take(),
            sandbox.events("closed header host").len()
        ),
        (json!("needs-auth"), 1)
    );
    assert_eq!(
        (
            sandbox.server("held")["status"].take(),
            sandbox.events("held start").len()
        ),
        (json!("declared"), 1)
    );
    sandbox.run(&["connect", "held"]).exits(0, "connected");
}
