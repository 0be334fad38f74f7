//! A failure names its phase, its cause, the last output and the next step.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, fixture};

#[track_caller]
fn assert_fails(sandbox: &Sandbox, entry: Value, status: &str, words: &[&str]) {
    sandbox.plugin("p", json!({ "p": entry }));
    let server = sandbox.check("p");
    assert_eq!(server["status"], status, "{server}");
    words
        .iter()
        .for_each(|words| assert_has(&server["reason"], words));
    let reason = server["reason"].as_str().unwrap();
    assert!(
        !["::", "Error(", "Error {", "os error", "Some("]
            .iter()
            .any(|jargon| reason.contains(jargon)),
        "{reason}"
    );
}

fn command(command: &str) -> Value {
    json!({ "type": "stdio", "command": command })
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
        command("no-such-program"),
        "failed",
        &[
            "Launch failed",
            "not found on the search path",
            "Searched: /",
        ],
    );
    assert_fails(
        &sandbox,
        command("./gone"),
        "failed",
        &["Launch failed", "gone does not exist"],
    );
    assert_fails(
        &sandbox,
        command("./plain"),
        "failed",
        &["is not executable", "chmod +x"],
    );
    assert_fails(
        &sandbox,
        command("./script"),
        "failed",
        &["interpreter `/no/such/python`", "is missing"],
    );
    assert_fails(
        &sandbox,
        command("./windows"),
        "failed",
        &["Windows line break"],
    );
    assert_fails(
        &sandbox,
        command("./indirect"),
        "failed",
        &["code 127", "no-such-node"],
    );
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
        "failed",
        &[
            "Handshake failed",
            "exited with code 4",
            "Last output:\n  error: cannot reach",
        ],
    );
    assert_fails(
        &sandbox,
        fixture("exit=5 child"),
        "failed",
        &["exited with code 5"],
    );
    assert_fails(
        &sandbox,
        command("./killed"),
        "failed",
        &["signal 9 (SIGKILL)"],
    );
    assert_fails(
        &sandbox,
        fixture("version=1999-01-01"),
        "failed",
        &["only protocol revision 1999-01-01"],
    );
    sandbox.settings(json!({ "p": { "connectTimeoutSeconds": 2 } }));
    assert_fails(
        &sandbox,
        command("./asking"),
        "failed",
        &["timed out after 2s", "connectTimeoutSeconds", "Password:"],
    );
    sandbox.fixture_plugin("p", "hang");
    sandbox
        .run(&["check", "--timeout", "0.2"])
        .exits(1, "timed out after 200ms");
    assert!(sandbox.alive("fixture").is_empty() && sandbox.alive("p").is_empty());
}

#[test]
fn a_remote_server_that_cannot_be_reached() {
    let sandbox = Sandbox::new();
    let at = |url: &str| json!({ "type": "streamable-http", "url": url });
    let plain = sandbox.remote("");
    assert_fails(
        &sandbox,
        at("http://127.0.0.1:1/mcp"),
        "failed",
        &["Could not connect", "127.0.0.1:1 refused the connection"],
    );
    // A label this long is refused by the resolver itself, so no query leaves the machine.
    assert_fails(
        &sandbox,
        at(&format!("https://{}.invalid/", "a".repeat(70))),
        "failed",
        &["DNS cannot resolve"],
    );
    assert_fails(
        &sandbox,
        at(&format!("https://127.0.0.1:{}/mcp", plain.port)),
        "failed",
        &["TLS handshake"],
    );
}

#[test]
fn a_remote_server_that_answers_wrongly() {
    let sandbox = Sandbox::new();
    let (failing, closed, fine, modern) = (
        sandbox.remote("status=503"),
        sandbox.remote("key=x"),
        sandbox.remote(""),
        sandbox.remote("modern"),
    );
    assert_fails(
        &sandbox,
        failing.entry(),
        "failed",
        &["HTTP 503 Service Unavailable"],
    );
    assert_fails(
        &sandbox,
        closed.entry(),
        "needs-auth",
        &["HTTP 401", "plugdeck login"],
    );
    assert_fails(&sandbox, closed.sse_entry(), "needs-auth", &["HTTP 401"]);
    assert_fails(
        &sandbox,
        json!({ "type": "streamable-http", "url": fine.url("/typo") }),
        "failed",
        &["HTTP 404", "URL's path"],
    );
    assert_fails(
        &sandbox,
        json!({ "type": "streamable-http", "url": fine.url("/sse") }),
        "failed",
        &["wrong transport", "\"type\": \"sse\""],
    );
    assert_fails(
        &sandbox,
        json!({ "type": "sse", "url": modern.url("/mcp") }),
        "failed",
        &["wrong transport", "streamable-http"],
    );
}
