//! plugdeck's own log: it explains what plugdeck did, stays bounded, and holds no secret.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::support::agent::Era;
use crate::support::{Sandbox, fixture, send_signal, wait_until, with};

pub const LOG: &str = if cfg!(target_os = "macos") {
    "../Library/Application Support/plugdeck-state/plugdeck.log"
} else {
    "../.local/state/plugdeck/plugdeck.log"
};

/// Whether one line has all of the words.
fn has_line(sandbox: &Sandbox, words: &[&str]) -> bool {
    let log = std::fs::read_to_string(sandbox.path(LOG)).unwrap_or_default();
    log.lines()
        .any(|line| words.iter().all(|word| line.contains(word)))
}

#[test]
fn it_tells_of_spawns_handshakes_writes_and_takeovers() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("notes", "");
    let first = sandbox.supervisor();
    let pid = sandbox.await_status("notes", "connected")["pid"].to_string();
    let screen = sandbox.screen(100, 24, &[]);

    assert!(has_line(
        &sandbox,
        &["id=notes", "spawned", &format!("pid={pid}")]
    ));
    assert!(has_line(&sandbox, &["id=notes", "handshake", "protocol="]));

    assert_eq!(first.leave(), 0);
    send_signal(sandbox.supervisor_pid(), Signal::KILL);
    let successor = format!("[{}]", screen.pid());
    wait_until("the takeover is logged", || {
        has_line(&sandbox, &[&successor, "took over"])
    });

    sandbox
        .run(&["mcp", "add", "mine", "--", "fixture"])
        .succeeds();
    assert!(has_line(&sandbox, &["wrote", "config.json"]));
    assert!(!screen.raw().contains("INFO"));
}

#[test]
fn no_level_shows_a_secret_or_reaches_an_agent() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PLUGDECK_LOG", "trace");
    sandbox.set_env("PASSED", "planted-passed");
    let remote = sandbox.remote("oauth lifetime=0");
    let near = with(
        fixture("planted-argument"),
        json!({ "env": { "KEY": "planted-declared" } }),
    );
    let far = with(
        remote.entry(),
        json!({ "headers": { "X-Key": "planted-header" } }),
    );
    let down = json!({ "type": "streamable-http", "url": remote.url("/any/x?key=planted-query") });
    sandbox.plugin("p", json!({ "near": near, "far": far, "down": down }));
    sandbox.settings(json!({ "p__near": { "passEnv": ["PASSED"] } }));

    sandbox.run(&["login", "p__far"]).succeeds();
    sandbox
        .run_with_input(&["secret", "set", "p__near", "TOKEN"], "planted-stored")
        .succeeds();
    // The agent fails on any line that is not a message.
    let mut agent = sandbox.agent("agent", Era::Legacy, &[]);
    sandbox.await_status("p__far", "connected");
    let about = agent.call("mcp__p__near__about", json!({ "note": "planted-call" }));
    assert!(about.to_string().contains("planted-stored"), "{about}");
    wait_until("the failure is logged", || {
        has_line(&sandbox, &["p__down", "failure="])
    });

    assert!(has_line(&sandbox, &["DEBUG", "tools/call"]));
    let log = sandbox.read(LOG);
    assert!(!log.contains("planted"), "{log}");
}

#[test]
fn it_is_private_bounded_and_plain_text() {
    let sandbox = Sandbox::new();
    let name = "a\u{1b}[31m\nb";
    sandbox.plugin(name, json!({}));
    let full = "x".repeat(1 << 20);
    sandbox.write(LOG, &full);
    sandbox.write(&format!("{LOG}.1"), "the oldest");

    sandbox.run(&["disable", name]).succeeds();

    assert_eq!(sandbox.read(&format!("{LOG}.1")), full);
    let log = sandbox.read(LOG);
    assert!(log.contains("INFO") && !log.contains('\u{1b}'), "{log:?}");
    assert!(log.lines().all(|line| line.starts_with('[')), "{log:?}");
    let mode = sandbox.path(LOG).metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn it_can_be_switched_off_and_says_when_its_setting_is_misspelt() {
    let mut sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");

    sandbox.set_env("PLUGDECK_LOG", "off");
    sandbox.run(&["check"]).succeeds();
    assert!(!sandbox.exists(LOG));

    sandbox.set_env("PLUGDECK_LOG", "degub");
    sandbox.run(&["check"]).succeeds();
    assert!(has_line(&sandbox, &["PLUGDECK_LOG is not understood"]));
    assert!(has_line(&sandbox, &["spawned"]));
}
