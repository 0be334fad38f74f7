//! The three transports, in both eras, and where their headers may go.

use serde_json::json;

use crate::support::{Sandbox, assert_has, fixture, wait_until, with};

#[test]
fn every_transport_lists_and_calls_in_its_eras() {
    let mut sandbox = Sandbox::new();
    // Nothing listens there, so a request through it would fail.
    sandbox.set_env("HTTP_PROXY", "http://127.0.0.1:1");
    let remotes = [
        "",
        "json",
        "modern",
        "modern json",
        "crash-on-probe",
        "version=2024-11-05",
    ]
    .map(|modes| sandbox.remote(modes));
    let cases = [
        (fixture(""), "2025-11-25"),
        (fixture("version=2024-11-05"), "2024-11-05"),
        (fixture("modern"), "2026-07-28"),
        (remotes[0].entry(), "2025-11-25"),
        (remotes[1].entry(), "2025-11-25"),
        (remotes[2].entry(), "2026-07-28"),
        (remotes[3].entry(), "2026-07-28"),
        (remotes[4].entry(), "2025-11-25"),
        (remotes[5].sse_entry(), "2024-11-05"),
        (remotes[2].sse_entry(), "2026-07-28"),
    ];
    for (entry, protocol) in cases {
        sandbox.plugin("p", json!({ "p": entry }));
        let server = sandbox.check("p");
        assert_eq!(
            (&server["protocol"], &server["tools"][0]),
            (&json!(protocol), &json!("mcp__p__echo")),
            "{entry}: {server}"
        );
        sandbox
            .run(&["call", "mcp__p__echo", r#"{"text":"olá"}"#])
            .exits(0, "olá");
        sandbox.run(&["call", "mcp__p__huge"]).exits(1, "16 MiB");
    }
    assert!(!sandbox.events("fixture session ended").is_empty());
}

#[test]
fn tls_works_with_a_trusted_certificate_only() {
    let mut sandbox = Sandbox::new();
    let (other, remote) = (Sandbox::new(), sandbox.remote("tls"));
    let _unrelated = other.remote("tls");
    let at = |host: &str| json!({ "type": "streamable-http", "url": format!("https://{host}:{}/mcp", remote.port) });
    sandbox.plugin(
        "p",
        json!({ "named": at("localhost"), "unnamed": at("127.0.0.1") }),
    );
    sandbox.set_env("SSL_CERT_FILE", other.path("../ca.pem"));
    assert_has(&sandbox.check("p__named")["reason"], "is not trusted");
    // Only on Linux does that variable stand for the system's authorities.
    if cfg!(target_os = "linux") {
        sandbox.set_env("SSL_CERT_FILE", sandbox.path("../ca.pem"));
        assert_eq!(sandbox.check("p__named")["status"], "connected");
        assert_has(
            &sandbox.check("p__unnamed")["reason"],
            "is for another name",
        );
    }
}

#[test]
fn headers_are_literal_and_the_clients_own_win() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("modern");
    let headers = json!({
        "X-Tenant": "${PLUGIN_ROOT}",
        "Accept": "wrong",
        "Host": "wrong",
        "Content-Type": "wrong",
        "Mcp-Method": "wrong",
    });
    sandbox.plugin(
        "p",
        json!({ "p": with(remote.entry(), json!({ "headers": headers })) }),
    );
    sandbox
        .run(&["call", "mcp__p__echo", r#"{"text":"x","tone":"loud"}"#])
        .succeeds();
    let sent = sandbox.events("fixture header");
    for header in [
        "x-tenant: ${PLUGIN_ROOT}",
        "mcp-method: tools/call",
        "mcp-name: echo",
        "mcp-param-tone: loud",
    ] {
        assert!(sent.contains(&header.to_owned()), "{header}");
    }
    assert!(!sent.concat().contains("wrong"));
}

#[test]
fn nothing_follows_a_redirect_or_an_endpoint_to_another_origin() {
    let sandbox = Sandbox::new();
    let other = sandbox.remote("name=other");
    let redirecting = sandbox.remote(&format!("redirect={}", other.url("/mcp")));
    let pointing = sandbox.remote(&format!("endpoint={}", other.url("/messages")));
    for (entry, cause) in [
        (redirecting.entry(), "HTTP 307"),
        (redirecting.sse_entry(), "HTTP 307"),
        (pointing.sse_entry(), "another origin"),
    ] {
        sandbox.plugin(
            "p",
            json!({ "p": with(entry, json!({ "headers": { "X-Tenant": "mine" } })) }),
        );
        assert_has(&sandbox.check("p")["reason"], cause);
    }
    assert!(sandbox.events("other header").is_empty());
}

#[test]
fn headers_go_with_every_request_also_after_a_redirect_within_the_origin() {
    for (kind, path, last) in [
        ("sse", "/sse", "POST /messages"),
        ("streamable-http", "/moved", "POST /mcp"),
    ] {
        let sandbox = Sandbox::new();
        let remote = sandbox.remote("modern");
        let entry =
            json!({ "type": kind, "url": remote.url(path), "headers": { "X-Tenant": "Zoë" } });
        sandbox.plugin("p", json!({ "p": entry }));
        assert_eq!(sandbox.check("p")["status"], "connected");
        assert!(sandbox.events("fixture request").contains(&last.to_owned()));
        let count = |event| sandbox.events(event).len();
        wait_until("each had it", || {
            count("fixture request") == count("fixture header x-tenant: Zoë")
        });
    }
}
