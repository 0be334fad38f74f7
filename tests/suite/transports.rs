//! The three transports, in both eras, and where their headers may go.

use serde_json::json;

use crate::support::http::ClosedPort;
use crate::support::{Sandbox, assert_has, fixture, wait_until, with};

#[test]
fn every_transport_lists_and_calls_in_its_eras() {
    let mut sandbox = Sandbox::new();

    // Nothing listens there, so a request through the proxy would fail.
    let proxy = ClosedPort::new();
    sandbox.set_env("HTTP_PROXY", format!("http://127.0.0.1:{}", proxy.port));

    let legacy = sandbox.remote("");
    let legacy_json = sandbox.remote("json");
    let modern = sandbox.remote("modern");
    let modern_json = sandbox.remote("modern json");
    let crashing_on_probe = sandbox.remote("crash-on-probe");
    let oldest = sandbox.remote("version=2024-11-05");
    let cases = [
        (fixture(""), "2025-11-25"),
        (fixture("version=2024-11-05"), "2024-11-05"),
        (fixture("modern"), "2026-07-28"),
        (legacy.entry(), "2025-11-25"),
        (legacy_json.entry(), "2025-11-25"),
        (modern.entry(), "2026-07-28"),
        (modern_json.entry(), "2026-07-28"),
        (crashing_on_probe.entry(), "2025-11-25"),
        (oldest.sse_entry(), "2024-11-05"),
        (modern.sse_entry(), "2026-07-28"),
    ];

    for (entry, protocol) in cases {
        sandbox.plugin("p", json!({ "p": entry }));

        let server = sandbox.check("p");
        let echo = sandbox.run(&["call", "mcp__p__echo", r#"{"text":"olá"}"#]);
        let huge = sandbox.run(&["call", "mcp__p__huge"]);

        assert_eq!(server["protocol"], protocol, "{entry}: {server}");
        assert_eq!(server["tools"][0], "mcp__p__echo", "{entry}: {server}");
        echo.exits(0, "olá");
        huge.exits(1, "16 MiB");
    }
    assert!(!sandbox.events("fixture session ended").is_empty());
}

#[test]
fn tls_works_with_a_trusted_certificate_only() {
    let mut sandbox = Sandbox::new();
    let remote = sandbox.remote("tls");
    let entry_for = |host: &str| {
        let url = format!("https://{host}:{}/mcp", remote.port);
        json!({ "type": "streamable-http", "url": url })
    };
    let servers = json!({ "named": entry_for("localhost"), "unnamed": entry_for("127.0.0.1") });
    sandbox.plugin("p", servers);
    let other = Sandbox::new();
    let _unrelated = other.remote("tls");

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
    let entry = with(remote.entry(), json!({ "headers": headers }));
    sandbox.plugin("p", json!({ "p": entry }));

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
    let check_with_header = |entry| {
        let entry = with(entry, json!({ "headers": { "X-Tenant": "mine" } }));
        sandbox.plugin("p", json!({ "p": entry }));
        sandbox.check("p")
    };

    for (entry, cause) in [
        (redirecting.entry(), "HTTP 307"),
        (redirecting.sse_entry(), "HTTP 307"),
        (pointing.sse_entry(), "another origin"),
    ] {
        assert_has(&check_with_header(entry)["reason"], cause);
    }
    assert!(sandbox.events("other header").is_empty());

    // A request that does reach the other origin is recorded.
    check_with_header(other.entry());

    assert!(!sandbox.events("other header x-tenant: mine").is_empty());
}

#[test]
fn headers_go_with_every_request_also_after_a_redirect_within_the_origin() {
    struct Case {
        transport: &'static str,
        path: &'static str,
        later_request: &'static str,
    }
    let cases = [
        Case {
            transport: "sse",
            path: "/sse",
            later_request: "POST /messages",
        },
        Case {
            transport: "streamable-http",
            path: "/moved",
            later_request: "POST /mcp",
        },
    ];

    for case in cases {
        let sandbox = Sandbox::new();
        let remote = sandbox.remote("modern");
        let entry = json!({
            "type": case.transport,
            "url": remote.url(case.path),
            "headers": { "X-Tenant": "Zoë" },
        });
        sandbox.plugin("p", json!({ "p": entry }));

        let server = sandbox.check("p");

        assert_eq!(server["status"], "connected");
        let requests = sandbox.events("fixture request");
        assert!(requests.contains(&case.later_request.to_owned()));
        let count = |event| sandbox.events(event).len();
        wait_until("each request had the header", || {
            count("fixture request") == count("fixture header x-tenant: Zoë")
        });
    }
}
