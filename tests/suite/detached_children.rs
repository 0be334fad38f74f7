//! A descendant that leaves its server's process group ends with that server, and with no other.

#![cfg(target_os = "linux")]

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Sandbox, is_alive, pid_of, send_signal, wait_until};

/// Records itself under the name in `$1`, and stays until it is killed or the sandbox goes.
const DAEMON: &str = r#"#!/bin/sh
trap '' TERM
echo "$1 start $$" >> "${0%/*}/events"
while [ -e "$0" ]; do sleep 1; done
"#;

/// Shell commands that detach a daemon called `$0`.
const WAYS_TO_DETACH: [&str; 3] = [
    "setsid ~/daemon $0 &",
    "(setsid ~/daemon $0 &);",
    // This one keeps no parent, variable, folder or open file of the server's.
    "(cd / && env -i setsid ~/daemon $0 </dev/null >/dev/null 2>&1 &);",
];

/// The plugin `name`, whose server first runs `script`, with `<name>-child` as its `$0`.
fn plugin_that_runs(sandbox: &Sandbox, name: &str, script: &str) {
    let script = format!("{script} exec fixture name={name}");
    let arguments = ["-c", &script, &format!("{name}-child")];
    let entry = json!({ "type": "stdio", "command": "sh", "args": arguments });
    sandbox.plugin(name, json!({ name: entry }));
}

/// The server `p`, which detaches a daemon in each of the ways.
fn detaching_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_script("../daemon", DAEMON);
    plugin_that_runs(&sandbox, "p", &WAYS_TO_DETACH.join(" "));
    sandbox
}

#[track_caller]
fn await_children(sandbox: &Sandbox, server: &str) -> Vec<i32> {
    sandbox.await_status(server, "connected");

    let name = format!("{server}-child");
    wait_until("each child runs", || sandbox.alive(&name).len() == 3);
    sandbox.alive(&name)
}

#[track_caller]
fn await_gone(pids: &[i32]) {
    wait_until("they are gone", || !pids.iter().any(|pid| is_alive(*pid)));
}

fn children_of(pid: u32) -> usize {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let lists = threads.flat_map(|thread| fs::read_to_string(thread?.path().join("children")));
    lists.map(|list| list.split_whitespace().count()).sum()
}

#[test]
fn they_end_when_their_server_crashes_and_nothing_else_does() {
    let sandbox = detaching_sandbox();
    plugin_that_runs(&sandbox, "other", &WAYS_TO_DETACH.join(" "));
    let _owner = sandbox.supervisor();
    let children = await_children(&sandbox, "p");
    let others_children = await_children(&sandbox, "other");
    let bystander = sandbox.remote("name=bystander");

    send_signal(pid_of(&sandbox.server("p")), Signal::KILL);

    await_gone(&children);
    assert_eq!(sandbox.alive("other-child"), others_children);
    assert!(is_alive(bystander.process.0.id() as i32));

    // The two servers and the watchdog: no zombie, and no helper.
    await_children(&sandbox, "p");
    assert_eq!(children_of(sandbox.supervisor_pid() as u32), 3);
}

#[test]
fn they_are_gone_when_plugdeck_has_quit() {
    let sandbox = detaching_sandbox();
    let agent = sandbox.supervisor();
    await_children(&sandbox, "p");

    assert_eq!(agent.leave(), 0);

    sandbox.assert_all_exited("p-child");
}

#[test]
fn they_end_when_plugdeck_is_killed() {
    let sandbox = detaching_sandbox();
    let agent = sandbox.supervisor();
    let children = await_children(&sandbox, "p");

    sandbox.end_supervisor(agent, Signal::KILL);

    await_gone(&children);
}

#[test]
fn one_that_is_detached_during_the_stop_ends_too() {
    let sandbox = Sandbox::new();
    sandbox.write_script("../daemon", DAEMON);
    let on_term = "setsid ~/daemon late & until grep -q late ~/events; do :; done; exit";
    let script = format!(
        "#!/bin/sh\ntrap '{on_term}' TERM\necho ready >> ~/events\n\
         while [ -e \"$0\" ]; do sleep 1; done\n"
    );
    sandbox.write_script("../respawner", &script);
    plugin_that_runs(&sandbox, "p", "(setsid ~/respawner &);");
    let _owner = sandbox.supervisor();
    sandbox.await_status("p", "connected");
    sandbox.await_event("ready");

    sandbox.run(&["disconnect", "p"]).succeeds();

    sandbox.await_event("late start");
    wait_until("it is gone", || sandbox.alive("late").is_empty());
}

#[test]
fn keep_children_leaves_them_however_plugdeck_ends() {
    for signal in [Signal::TERM, Signal::KILL] {
        let sandbox = detaching_sandbox();
        plugin_that_runs(&sandbox, "other", &WAYS_TO_DETACH.join(" "));
        sandbox.settings(json!({ "p": { "keepChildren": true } }));
        let agent = sandbox.supervisor();
        let kept = await_children(&sandbox, "p");
        let others_children = await_children(&sandbox, "other");

        sandbox.end_supervisor(agent, signal);

        await_gone(&others_children);
        await_gone(&sandbox.alive("p"));
        assert_eq!(sandbox.alive("p-child"), kept);
    }
}

#[test]
fn turning_keep_children_on_spares_those_that_already_run() {
    for signal in [Signal::TERM, Signal::KILL] {
        let sandbox = detaching_sandbox();
        plugin_that_runs(&sandbox, "other", &WAYS_TO_DETACH.join(" "));
        let agent = sandbox.supervisor();
        let kept = await_children(&sandbox, "p");
        let others_children = await_children(&sandbox, "other");
        let old_server = pid_of(&sandbox.server("p"));

        sandbox.settings(json!({ "p": { "keepChildren": true } }));

        let restarted = || sandbox.events("p-child start").len() == 6;
        wait_until("the new server has its children", restarted);
        assert!(!is_alive(old_server));
        assert_eq!(sandbox.alive("p-child")[..3], kept);

        sandbox.end_supervisor(agent, signal);

        await_gone(&others_children);
        await_gone(&sandbox.alive("p"));
        assert_eq!(sandbox.alive("p-child").len(), 6);
    }
}

#[test]
fn a_keep_children_that_cannot_be_read_is_reported_and_ends_none() {
    let sandbox = detaching_sandbox();
    plugin_that_runs(&sandbox, "other", &WAYS_TO_DETACH.join(" "));
    sandbox.settings(json!({
        "p": { "keepChildren": "true" },
        "other": { "keepChildren": false },
    }));
    let agent = sandbox.supervisor();
    let kept = await_children(&sandbox, "p");
    await_children(&sandbox, "other");

    assert!(sandbox.list().to_string().contains("keepChildren"));
    assert_eq!(agent.leave(), 0);
    sandbox.assert_all_exited("other-child");
    assert_eq!(sandbox.alive("p-child"), kept);
}

#[test]
fn a_browser_that_plugdeck_opened_stays() {
    let mut sandbox = detaching_sandbox();
    let browser = "#!/bin/sh\n(setsid ~/daemon browser &)\nexec fixture browse \"$1\"\n";
    sandbox.write_script("../browser", browser);
    sandbox.set_env("BROWSER", sandbox.path("../browser"));
    let remote = sandbox.remote("oauth");
    sandbox.plugin("far", json!({ "far": remote.entry() }));
    let mut screen = sandbox.screen(120, 30, &[]);
    await_children(&sandbox, "p");
    screen.wait_for("needs-auth");
    screen.press("a");
    sandbox.await_status("far", "connected");
    sandbox.await_event("browser start");

    send_signal(screen.pid(), Signal::TERM);

    assert_eq!(screen.exit_code(), 143);
    sandbox.assert_all_exited("p-child");
    assert_eq!(sandbox.alive("browser").len(), 1);
}
