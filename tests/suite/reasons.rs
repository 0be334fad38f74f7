//! A failure names its phase, its cause, the last output and the next step.

use serde_json::{Value, json};

use crate::support::http::ClosedPort;
use crate::support::{Sandbox, assert_has, fixture};

/// Signs that a Rust error was printed as it is.
const JARGON: [&str; 5] = ["::", "Error(", "Error {", "os error", "Some("];

/// Checks that the server ends in `status`, with a plain reason that has each of the phrases.
#[track_caller]
fn assert_reason(sandbox: &Sandbox, entry: Value, status: &str, phrases: &[&str]) {
    sandbox.plugin("p", json!({ "p": entry }));

    let server = sandbox.check("p");

    assert_eq!(server["status"], status, "{server}");
    for phrase in phrases {
        assert_has(&server["reason"], phrase);
    }
    let reason = server["reason"].as_str().unwrap();
    for jargon in JARGON {
        assert!(!reason.contains(jargon), "{reason}");
    }
}

#[track_caller]
fn assert_fails(sandbox: &Sandbox, entry: Value, phrases: &[&str]) {
    assert_reason(sandbox, entry, "failed", phrases);
}

#[track_caller]
fn assert_needs_auth(sandbox: &Sandbox, entry: Value, phrases: &[&str]) {
    assert_reason(sandbox, entry, "needs-auth", phrases);
}

fn stdio(command: &str) -> Value {
    json!({ "type": "stdio", "command": command })
}

fn streamable_http(url: &str) -> Value {
    json!({ "type": "streamable-http", "url": url })
}

#[test]
fn a_process_that_cannot_start() {
    let sandbox = Sandbox::new();
    sandbox.write("plugins/p/plain", "#!/bin/sh\n");
    sandbox.write_script("plugins/p/script", "#!/no/such/python\n");
    sandbox.write_script("plugins/p/windows", "#!/bin/sh\r\necho\r\n");
    sandbox.write_script("plugins/p/indirect", "#!/usr/bin/env no-such-node\n");

    assert_fails(
        &sandbox,
        stdio("no-such-program"),
        &[
            "Launch failed",
            "not found on the search path",
            "Searched: /",
        ],
    );
    assert_fails(
        &sandbox,
        stdio("./gone"),
        &["Launch failed", "gone does not exist"],
    );
    assert_fails(
        &sandbox,
        stdio("./plain"),
        &["is not executable", "chmod +x"],
    );
    assert_fails(
        &sandbox,
        stdio("./script"),
        &["interpreter `/no/such/python`", "is missing"],
    );
    assert_fails(&sandbox, stdio("./windows"), &["Windows line break"]);
    assert_fails(&sandbox, stdio("./indirect"), &["code 127", "no-such-node"]);
}

#[test]
fn a_process_that_ends_or_never_answers() {
    let sandbox = Sandbox::new();
    sandbox.write_script("plugins/p/killed", "#!/bin/sh\nkill -9 $$\n");
    sandbox.write_script(
        "plugins/p/asking",
        "#!/bin/sh\nprintf 'Password: ' >&2\nexec sleep 60\n",
    );

    assert_fails(
        &sandbox,
        fixture("exit=4"),
        &[
            "Handshake failed",
            "exited with code 4",
            "Last output:\n  error: cannot reach",
        ],
    );
    assert_fails(&sandbox, fixture("exit=5 child"), &["exited with code 5"]);
    assert_fails(&sandbox, stdio("./killed"), &["signal 9 (SIGKILL)"]);
    assert_fails(
        &sandbox,
        fixture("version=1999-01-01"),
        &["only protocol revision 1999-01-01"],
    );

    sandbox.settings(json!({ "p": { "connectTimeoutSeconds": 2 } }));
    assert_fails(
        &sandbox,
        stdio("./asking"),
        &["timed out after 2s", "connectTimeoutSeconds", "Password:"],
    );

    sandbox.fixture_plugin("p", "hang");
    sandbox
        .run(&["check", "--timeout", "0.2"])
        .exits(1, "timed out after 200ms");

    sandbox.assert_all_exited("fixture");
    // On a busy machine, this one can time out before it has recorded its start.
    assert!(sandbox.alive("p").is_empty());
}

#[test]
fn a_remote_server_that_cannot_be_reached() {
    let sandbox = Sandbox::new();

    let closed = ClosedPort::new();
    let address = format!("127.0.0.1:{}", closed.port);
    assert_fails(
        &sandbox,
        streamable_http(&format!("http://{address}/mcp")),
        &[
            "Could not connect",
            &format!("{address} refused the connection"),
        ],
    );

    // A label this long is refused by the resolver itself, so no query leaves the machine.
    let unresolvable = format!("https://{}.invalid/", "a".repeat(70));
    assert_fails(
        &sandbox,
        streamable_http(&unresolvable),
        &["DNS cannot resolve"],
    );

    let plain = sandbox.remote("");
    let without_tls = format!("https://127.0.0.1:{}/mcp", plain.port);
    assert_fails(&sandbox, streamable_http(&without_tls), &["TLS handshake"]);
}

#[test]
fn a_remote_server_that_answers_wrongly() {
    let sandbox = Sandbox::new();

    let failing = sandbox.remote("status=503");
    assert_fails(&sandbox, failing.entry(), &["HTTP 503 Service Unavailable"]);

    let protected = sandbox.remote("key=x");
    assert_needs_auth(&sandbox, protected.entry(), &["HTTP 401", "plugdeck login"]);
    assert_needs_auth(&sandbox, protected.sse_entry(), &["HTTP 401"]);

    let legacy = sandbox.remote("");
    assert_fails(
        &sandbox,
        streamable_http(&legacy.url("/typo")),
        &["HTTP 404", "URL's path"],
    );
    assert_fails(
        &sandbox,
        streamable_http(&legacy.url("/sse")),
        &["wrong transport", "\"type\": \"sse\""],
    );

    let modern = sandbox.remote("modern");
    assert_fails(
        &sandbox,
        json!({ "type": "sse", "url": modern.url("/mcp") }),
        &["wrong transport", "streamable-http"],
    );
}
