//! However it ends, no process stays and the terminal is given back.

use rustix::process::Signal;
use serde_json::json;

use crate::support::screen::Screen;
use crate::support::{PLUGDECK, Sandbox, fixture, send_signal, wait_until};

/// A server behind `sh -c` that ignores the end of its input and SIGTERM, with a child that does too.
fn stubborn(child: &str) -> (Sandbox, Screen) {
    let sandbox = Sandbox::new();
    let script = format!(
        "trap '' TERM HUP; echo \"p start $$\" >> ~/events; fixture name=p ignore-eof child={child}; sleep 60"
    );
    sandbox.plugin(
        "p",
        json!({ "p": { "type": "stdio", "command": "sh", "args": ["-c", script] } }),
    );
    let screen = sandbox.screen(80, 24, &[]);
    screen.wait_for("● connected");
    assert_eq!(sandbox.alive("p").len(), 3);
    (sandbox, screen)
}

fn await_none(sandbox: &Sandbox) {
    wait_until("no process is left", || sandbox.alive("p").is_empty());
}

#[test]
fn after_a_disconnect_or_a_disable() {
    for key in ["x", " "] {
        let (sandbox, mut screen) = stubborn("same-group");
        screen.press(key);
        await_none(&sandbox);
    }
}

#[test]
fn after_a_quit() {
    let (sandbox, mut screen) = stubborn(if cfg!(target_os = "linux") {
        "own-group"
    } else {
        "same-group"
    });
    assert_eq!(screen.press("q").exit_code(), 0);
    assert!(sandbox.alive("p").is_empty());
    screen.await_restored();
}

#[test]
fn after_a_second_interrupt() {
    let (sandbox, mut screen) = stubborn("same-group");
    assert_eq!(screen.press("\x03\x03").exit_code(), 130);
    await_none(&sandbox);
    screen.await_restored();
}

#[test]
fn after_a_signal() {
    for (signal, code) in [(Signal::TERM, 143), (Signal::HUP, 129)] {
        let (sandbox, mut screen) = stubborn("same-group");
        send_signal(screen.pid(), signal);
        assert_eq!(screen.exit_code(), code);
        assert!(sandbox.alive("p").is_empty());
        screen.await_restored();
    }
}

#[test]
#[cfg(debug_assertions)]
fn after_a_panic() {
    let (sandbox, mut screen) = stubborn("same-group");
    assert_eq!(screen.press("\x1b[24~").exit_code(), 101);
    await_none(&sandbox);
    screen.await_restored();
    screen.wait_for("panicked");
}

#[test]
fn after_a_kill() {
    let (sandbox, screen) = stubborn(if cfg!(target_os = "linux") {
        "own-group"
    } else {
        "same-group"
    });
    send_signal(screen.pid(), Signal::KILL);
    await_none(&sandbox);
}

#[test]
fn after_a_command_is_interrupted() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "hang ignore-eof");
    let check = sandbox.spawn(&["check"]);
    sandbox.await_event("p server/discover");
    check.signal(Signal::INT);
    check.finish().exits(130, "");
    assert!(sandbox.alive("p").is_empty());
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
    sandbox.plugin(
        "p",
        (0..200)
            .map(|number| (format!("s{number}"), fixture("name=p quiet")))
            .collect(),
    );
    sandbox
        .run_after("ulimit -Sn 256", &["check"])
        .exits(0, "200 of 200 servers connected");
    assert!(sandbox.alive("p").is_empty());
}

#[test]
fn closing_the_terminal_ends_everything_with_or_without_a_signal() {
    for sends_hangup in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", "");
        let pty = portable_pty::native_pty_system()
            .openpty(portable_pty::PtySize::default())
            .unwrap();
        let mut command = sandbox.terminal_command(PLUGDECK, &[]);
        command.set_controlling_tty(sends_hangup);
        let mut plugdeck = pty.slave.spawn_command(command).unwrap();
        sandbox.await_event("p tools/list");
        drop(pty);
        wait_until("plugdeck exits", || plugdeck.try_wait().unwrap().is_some());
        wait_until("its server is gone", || sandbox.alive("p").is_empty());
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
