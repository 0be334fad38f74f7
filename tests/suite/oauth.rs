//! Signing in, staying signed in, and each way in which that can fail.

use serde_json::json;

use crate::support::{Remote, Sandbox, assert_has, with};

fn protected(modes: &str) -> (Sandbox, Remote) {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote(&format!("oauth {modes}"));
    sandbox.plugin("p", json!({ "p": remote.entry() }));
    (sandbox, remote)
}

fn signed_in(modes: &str) -> (Sandbox, Remote) {
    let (sandbox, remote) = protected(modes);
    sandbox.run(&["login", "p"]).exits(0, "signed in");
    (sandbox, remote)
}

#[test]
fn a_key_on_the_screen_signs_in_and_only_that_opens_a_browser() {
    let (sandbox, _remote) = protected("modern");
    let mut screen = sandbox.screen(120, 30, &[]);
    screen.wait_for("! needs-auth");
    assert!(sandbox.events("fixture browser").is_empty());
    screen
        .expect("a", "● connected")
        .expect("j", "sign-in, in an owner-only file");
    assert!(!screen.raw().contains("planted"));
    sandbox.run(&["logout", "p"]).exits(0, "signed out");
    screen.wait_for("! needs-auth");
    assert_eq!(sandbox.events("fixture browser").len(), 1);
}

#[test]
fn over_ssh_the_redirect_is_pasted_back() {
    let (mut sandbox, remote) = protected("");
    sandbox.unset_env("BROWSER");
    sandbox.set_env("SSH_CONNECTION", "1");
    let mut terminal = sandbox.terminal(600, 24, crate::support::PLUGDECK, &["login", "p"]);
    terminal.wait_for("paste that page's address");
    let address = url::Url::parse(
        terminal
            .text()
            .lines()
            .find(|line| line.contains(&remote.url("/authorize")))
            .unwrap()
            .trim(),
    )
    .unwrap();
    let answer = crate::support::http::request(
        remote.port,
        "GET",
        &address[url::Position::BeforePath..],
        &[],
        "",
    );
    terminal.expect(&format!("{}\r", answer.header("location")), "signed in");
    assert_eq!(sandbox.check("p")["status"], "connected");
}

#[test]
fn a_registered_client_uses_its_id_secret_and_port() {
    let (sandbox, _remote) = protected("client=mine:planted-secret");
    sandbox.run(&["login", "p"]).exits(1, "oauthClientId");
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    sandbox.settings(json!({ "p": { "oauthClientId": "mine", "oauthCallbackPort": port } }));
    sandbox
        .run_with_input(&["secret", "set", "p", "--client-secret"], "planted-secret")
        .succeeds();
    sandbox.run(&["login", "p"]).succeeds();
    assert_eq!(
        sandbox.events("fixture authorize"),
        [format!("read at http://localhost:{port}/callback")]
    );
}

#[test]
fn a_token_is_renewed_before_it_expires() {
    let (sandbox, _remote) = signed_in("lifetime=0");
    let refusals = sandbox.events("fixture unauthorized").len();
    assert_eq!(sandbox.check("p")["status"], "connected");
    assert_eq!(
        (
            sandbox.events("fixture token refresh_token").len(),
            sandbox.events("fixture unauthorized").len()
        ),
        (1, refusals)
    );
}

#[test]
fn a_token_is_renewed_after_a_401_without_a_reconnect() {
    let (sandbox, _remote) = signed_in("");
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("p", "connected");
    sandbox.write("../expired", "1");
    sandbox.run(&["call", "mcp__p__rich"]).succeeds();
    assert_eq!(
        [
            sandbox.events("fixture token refresh_token").len(),
            sandbox.events("fixture initialize").len(),
            sandbox.events("fixture tools/call").len()
        ],
        [1; 3]
    );
}

#[test]
fn processes_that_renew_at_once_do_not_lose_a_rotating_token() {
    let (sandbox, _remote) = signed_in("");
    for generation in 1..=3 {
        sandbox.write("../expired", generation.to_string());
        let checks: Vec<_> = (0..4).map(|_| sandbox.spawn(&["check"])).collect();
        for check in checks.into_iter() {
            check.finish().succeeds();
        }
        assert_eq!(
            sandbox.events("fixture token refresh_token").len(),
            generation
        );
    }
    assert!(sandbox.events("fixture token refused").is_empty());
}

#[test]
fn a_step_up_keeps_the_scopes_that_were_granted() {
    let (sandbox, _remote) = signed_in("");
    sandbox
        .run(&["call", "mcp__p__grow"])
        .exits(1, "insufficient scope");
    sandbox.run(&["login", "p"]).succeeds();
    sandbox.run(&["call", "mcp__p__grow"]).succeeds();
    assert!(sandbox.events("fixture authorize")[1].starts_with("read write"));
}

#[test]
fn a_sign_in_that_goes_wrong_says_why_and_costs_no_other_credential() {
    let (sandbox, _good) = signed_in("");
    for (modes, flags, cause) in [
        ("consent=denied", "", "consent was denied"),
        ("consent=wrong-state", "", "wrong `state`"),
        ("", "--no-browser --timeout 0.2", "did not come back"),
    ] {
        let remote = sandbox.remote(&format!("name=other oauth {modes}"));
        sandbox.plugin("other", json!({ "other": remote.entry() }));
        sandbox
            .run(
                &["login", "other"]
                    .into_iter()
                    .chain(flags.split_whitespace())
                    .collect::<Vec<_>>(),
            )
            .exits(1, cause);
        assert_eq!(
            [
                &sandbox.check("other")["status"],
                &sandbox.check("p")["status"]
            ],
            ["needs-auth", "connected"]
        );
    }
    assert!(sandbox.events("other token").is_empty());
}

#[test]
fn a_revoked_refresh_token_ends_in_needs_auth() {
    let (sandbox, _remote) = signed_in("");
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("p", "connected");
    sandbox.write("../revoked", "");
    sandbox.write("../expired", "1");
    sandbox.run(&["call", "mcp__p__rich"]).exits(1, "revoked");
    assert_has(
        &sandbox.await_status("p", "needs-auth")["reason"],
        "revoked",
    );
    assert_eq!(sandbox.events("fixture browser").len(), 1);
    sandbox.run(&["login", "p"]).succeeds();
    sandbox.await_status("p", "connected");
}

#[test]
fn a_sign_in_replaces_a_declared_authorization_header() {
    let (sandbox, remote) = protected("");
    sandbox.plugin("p", json!({ "p": with(remote.entry(), json!({ "headers": { "Authorization": "Bearer old" } })) }));
    sandbox.run(&["login", "p"]).exits(0, "signed in");
    sandbox.write("../events", "");
    assert_eq!(sandbox.check("p")["status"], "connected");
    assert!(
        sandbox
            .events("fixture header authorization: Bearer old")
            .is_empty()
    );
}
