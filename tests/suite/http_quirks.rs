//! Remote servers behind strict gateways and compressing proxies.

use serde_json::json;

use crate::support::{Sandbox, assert_has};

#[test]
fn any_refusal_of_the_probe_falls_back_to_initialize() {
    let sandbox = Sandbox::new();

    for status in [200, 302, 400, 401, 403, 404, 405, 406, 422, 429, 501] {
        let remote = sandbox.remote(&format!("name={status} refuse=server/discover:{status}"));
        sandbox.plugin("p", json!({ "p": remote.entry() }));

        let server = sandbox.check("p");

        assert_eq!(server["protocol"], "2025-11-25", "{status}: {server}");
        assert_eq!(
            sandbox.events(&format!("{status} refused")),
            ["server/discover"]
        );
    }
}

#[test]
fn a_refusal_of_the_handshake_itself_needs_auth() {
    let sandbox = Sandbox::new();

    for (modes, cause) in [
        ("status=401", "HTTP 401"),
        ("status=403", "HTTP 403"),
        ("refuse=initialize:401", "HTTP 401"),
        (
            "refuse=initialize:403",
            "HTTP 403 Forbidden: not on the list",
        ),
        ("modern refuse=server/discover:403", "HTTP 403"),
    ] {
        let remote = sandbox.remote(modes);
        sandbox.plugin("p", json!({ "p": remote.entry() }));

        let server = sandbox.check("p");

        assert_eq!(server["status"], "needs-auth", "{modes}: {server}");
        assert_has(&server["reason"], cause);
    }
}

#[test]
fn compressed_answers_are_read_and_the_limit_is_on_what_they_hold() {
    let sandbox = Sandbox::new();

    for (modes, is_sse) in [
        ("encoding=gzip", false),
        ("encoding=gzip", true),
        ("encoding=gzip json", false),
        ("encoding=deflate json", false),
    ] {
        let remote = sandbox.remote(modes);
        let entry = if is_sse {
            remote.sse_entry()
        } else {
            remote.entry()
        };
        sandbox.plugin("p", json!({ "p": entry }));

        let echo = sandbox.run(&["call", "mcp__p__echo", r#"{"text":"olá"}"#]);
        let huge = sandbox.run(&["call", "mcp__p__huge"]);

        echo.exits(0, "olá");
        huge.exits(1, "16 MiB");
    }
}

#[test]
fn a_compression_that_cannot_be_read_is_named() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("encoding=br");
    sandbox.plugin("p", json!({ "p": remote.entry() }));

    assert_has(
        &sandbox.check("p")["reason"],
        "compresses its answers with `br`",
    );
}

#[test]
fn an_endpoint_event_needs_no_type_and_still_cannot_leave_the_origin() {
    let sandbox = Sandbox::new();
    let plain = sandbox.remote("untyped-events");
    let pointing = sandbox.remote(&format!(
        "untyped-events endpoint={}",
        plain.url("/messages")
    ));
    sandbox.plugin(
        "p",
        json!({ "a": plain.sse_entry(), "b": pointing.sse_entry() }),
    );

    assert_eq!(sandbox.check("p__a")["tools"][0], "mcp__p__a__echo");
    assert_has(&sandbox.check("p__b")["reason"], "another origin");
}
