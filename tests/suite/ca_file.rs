//! `caFile`: the certificates that one server is trusted by.

use serde_json::{Value, json};

use crate::support::{Remote, Sandbox, assert_has};

fn entry(remote: &Remote, host: &str) -> Value {
    let url = format!("https://{host}:{}/mcp", remote.port);
    json!({ "type": "streamable-http", "url": url })
}

#[test]
fn each_kind_of_certificate_is_trusted_for_that_server_only() {
    for kind in ["plain", "issued", "openssl", "openssl-nameless"] {
        let mut sandbox = Sandbox::new();
        let remote = sandbox.remote(&format!("tls={kind}"));
        let entry = entry(&remote, "localhost");
        sandbox.plugin("p", json!({ "with": entry, "without": entry }));
        sandbox.settings(json!({ "p__with": { "caFile": "~/ca.pem" } }));

        // The machine may have no authorities of its own.
        let other = Sandbox::new();
        let _unrelated = other.remote("tls");
        sandbox.set_env("SSL_CERT_FILE", other.path("../ca.pem"));

        let report = sandbox.run(&["check", "--json"]).exits(1, "").json();

        let servers = &report["servers"];
        assert_eq!(servers[0]["status"], "connected", "{kind}: {report}");
        assert_has(&servers[1]["reason"], "is not trusted");
        assert_has(&servers[1]["reason"], "`caFile`");
    }
}

#[test]
fn the_names_and_dates_of_a_certificate_in_the_file_still_count() {
    for (kind, host, problem) in [
        ("issued", "127.0.0.1", "is for another name"),
        ("openssl", "127.0.0.1", "is for another name"),
        ("openssl-expired", "localhost", "has expired"),
    ] {
        let sandbox = Sandbox::new();
        let remote = sandbox.remote(&format!("tls={kind}"));
        sandbox.plugin("p", json!({ "p": entry(&remote, host) }));
        sandbox.settings(json!({ "p": { "caFile": sandbox.path("../ca.pem") } }));

        assert_has(&sandbox.check("p")["reason"], problem);
    }
}

#[test]
fn another_certificate_of_the_same_name_is_refused_until_the_setting_is_mended() {
    let sandbox = Sandbox::new();
    let _earlier = sandbox.remote("tls=openssl-nameless");
    sandbox.write("earlier.pem", sandbox.read("../ca.pem"));
    let remote = sandbox.remote("tls=openssl-nameless");
    sandbox.write("current.pem", sandbox.read("../ca.pem"));
    sandbox.plugin("p", json!({ "p": entry(&remote, "localhost") }));
    sandbox.settings(json!({ "p": { "caFile": "earlier.pem" } }));
    let _supervisor = sandbox.supervisor();

    assert_has(
        &sandbox.await_status("p", "retrying")["reason"],
        "is not trusted",
    );

    sandbox.settings(json!({ "p": { "caFile": "current.pem" } }));

    sandbox.await_status("p", "connected");
}

#[test]
fn a_file_that_is_missing_or_bad_is_named() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("tls");
    sandbox.plugin("p", json!({ "p": entry(&remote, "localhost") }));
    let pem = |body| format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
    sandbox.write("empty.pem", "");
    sandbox.write("garbled.pem", pem("!!!"));
    sandbox.write("cut.pem", pem("AAAA"));

    for (file, problem) in [
        ("missing.pem", "No such file"),
        ("plugins", "it is not a file"),
        ("empty.pem", "it holds no PEM certificate"),
        ("garbled.pem", "it is not valid PEM"),
        ("cut.pem", "a certificate in it is malformed"),
    ] {
        sandbox.settings(json!({ "p": { "caFile": file } }));

        let server = sandbox.check("p");

        assert_eq!(server["status"], "failed");
        assert_has(
            &server["reason"],
            &format!("{file} cannot be used: {problem}"),
        );
    }
}

#[test]
fn signing_in_and_renewing_trust_the_file_too() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("tls oauth");
    sandbox.plugin("p", json!({ "p": entry(&remote, "localhost") }));
    sandbox.settings(json!({ "p": { "caFile": "~/ca.pem" } }));

    sandbox.run(&["login", "p"]).exits(0, "signed in");
    sandbox.write("../expired", "1");

    assert_eq!(sandbox.check("p")["status"], "connected");
    assert_eq!(sandbox.events("fixture token refresh_token").len(), 1);
}
