//! However it ends, no process stays and the terminal is given back.

use portable_pty::{PtySize, native_pty_system};
use rustix::process::Signal;
use serde_json::json;

use crate::support::screen::Screen;
use crate::support::{PLUGDECK, Sandbox, eventually, fixture, send_signal, wait_until};

const SAME_GROUP: &str = "same-group";

/// Only on Linux is a child found after it has left the server's process group.
const OWN_GROUP_ON_LINUX: &str = if cfg!(target_os = "linux") {
    "own-group"
} else {
    SAME_GROUP
};

/// Opens the screen on a server behind `sh -c` that ignores the end of its input and SIGTERM, and
/// that has a child which does too.
fn open_with_stubborn_server(sandbox: &Sandbox, child_group: &str) -> Screen {
    let script = format!(
        "trap '' TERM HUP; echo \"p start $$\" >> ~/events; \
         fixture name=p ignore-eof child={child_group}; sleep 60"
    );
    let entry = json!({ "type": "stdio", "command": "sh", "args": ["-c", script] });
    sandbox.plugin("p", json!({ "p": entry }));

    let screen = sandbox.screen(80, 24, &[]);
    screen.wait_for("● connected");
    assert_eq!(sandbox.alive("p").len(), 3);
    assert!(!screen.is_restored());
    screen
}

#[track_caller]
fn await_no_process(sandbox: &Sandbox) {
    wait_until("no process is left", || sandbox.alive("p").is_empty());
}

#[test]
fn after_a_disconnect_or_a_disable() {
    for (key, status) in [("x", "○ declared"), (" ", "- disabled")] {
        let sandbox = Sandbox::new();
        let mut screen = open_with_stubborn_server(&sandbox, SAME_GROUP);

        screen.press(key);

        await_no_process(&sandbox);
        // A crash of plugdeck would have ended them too.
        screen.wait_for(status);
        assert_eq!(screen.press("q").exit_code(), 0);
    }
}

#[test]
fn after_a_quit() {
    let sandbox = Sandbox::new();
    let mut screen = open_with_stubborn_server(&sandbox, OWN_GROUP_ON_LINUX);

    screen.press("q");

    assert_eq!(screen.exit_code(), 0);
    assert!(sandbox.alive("p").is_empty());
    screen.await_restored();
}

#[test]
fn after_a_second_interrupt() {
    const CTRL_C: &str = "\x03";

    let sandbox = Sandbox::new();
    let mut screen = open_with_stubborn_server(&sandbox, SAME_GROUP);

    screen.press(&CTRL_C.repeat(2));

    assert_eq!(screen.exit_code(), 130);
    await_no_process(&sandbox);
    screen.await_restored();
}

#[test]
fn after_a_signal() {
    for (signal, exit_code) in [(Signal::TERM, 143), (Signal::HUP, 129)] {
        let sandbox = Sandbox::new();
        let mut screen = open_with_stubborn_server(&sandbox, SAME_GROUP);

        send_signal(screen.pid(), signal);

        assert_eq!(screen.exit_code(), exit_code);
        assert!(sandbox.alive("p").is_empty());
        screen.await_restored();
    }
}

#[test]
#[cfg(debug_assertions)]
fn after_a_panic() {
    /// A debug build panics on this key.
    const F12: &str = "\x1b[24~";

    let sandbox = Sandbox::new();
    let mut screen = open_with_stubborn_server(&sandbox, SAME_GROUP);

    screen.press(F12);

    assert_eq!(screen.exit_code(), 101);
    await_no_process(&sandbox);
    screen.await_restored();
    screen.wait_for("panicked");
}

#[test]
fn after_a_kill() {
    let sandbox = Sandbox::new();
    let screen = open_with_stubborn_server(&sandbox, OWN_GROUP_ON_LINUX);

    send_signal(screen.pid(), Signal::KILL);

    await_no_process(&sandbox);
}

#[test]
fn after_a_command_is_interrupted() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "hang ignore-eof");
    let check = sandbox.spawn(&["check"]);
    sandbox.await_event("p server/discover");

    check.signal(Signal::INT);

    check.finish().exits(130, "");
    sandbox.assert_all_exited("p");
}

#[test]
fn a_child_cannot_write_on_the_screen() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tty");

    let screen = sandbox.screen(80, 24, &[]);

    screen.wait_for("● connected");
    assert_eq!(sandbox.events("p tty"), ["closed"]);
}

#[test]
fn two_hundred_servers_start_under_a_low_limit_on_files() {
    let sandbox = Sandbox::new();
    let servers = (0..200).map(|number| (format!("s{number}"), fixture("name=p quiet")));
    sandbox.plugin("p", servers.collect());

    let check = sandbox.run_after("ulimit -Sn 256", &["check"]);

    check.exits(0, "200 of 200 servers connected");
    sandbox.assert_all_exited("p");
}

#[test]
fn closing_the_terminal_ends_everything_with_or_without_a_signal() {
    for sends_hangup in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", "");
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = sandbox.terminal_command(PLUGDECK, &[]);
        command.set_controlling_tty(sends_hangup);
        let mut plugdeck = pty.slave.spawn_command(command).unwrap();
        sandbox.await_event("p tools/list");
        assert_eq!(sandbox.alive("p").len(), 1);

        drop(pty);

        let status = eventually("plugdeck exits", || plugdeck.try_wait().unwrap());
        // plugdeck may notice the closed terminal, and quit, before the signal arrives.
        let clean_exits: &[u32] = if sends_hangup { &[0, 129] } else { &[0] };
        assert!(clean_exits.contains(&status.exit_code()), "{status}");
        await_no_process(&sandbox);
    }
}

#[test]
fn half_an_escape_sequence_does_not_freeze_the_screen() {
    let sandbox = Sandbox::new();
    let mut screen = sandbox.screen(80, 24, &[]);

    screen.press("j\x1b[1;");
    sandbox.fixture_plugin("p", "");

    screen.wait_for("● connected");
}
