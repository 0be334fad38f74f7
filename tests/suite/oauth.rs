//! Signing in, staying signed in, and each way in which that can fail.

use std::net::TcpListener;

use serde_json::json;
use url::{Position, Url};

use crate::support::{PLUGDECK, Remote, Sandbox, assert_has, http, with};

/// Starts a server that wants OAuth, and declares it as `p`.
fn protected_server(sandbox: &Sandbox, modes: &str) -> Remote {
    let remote = sandbox.remote(&format!("oauth {modes}"));
    sandbox.plugin("p", json!({ "p": remote.entry() }));
    remote
}

fn signed_in_server(sandbox: &Sandbox, modes: &str) -> Remote {
    let remote = protected_server(sandbox, modes);
    sandbox.run(&["login", "p"]).exits(0, "signed in");
    remote
}

/// Expires the access tokens that the server has issued, up to this generation.
fn expire_tokens(sandbox: &Sandbox, generation: usize) {
    sandbox.write("../expired", generation.to_string());
}

fn refresh_count(sandbox: &Sandbox) -> usize {
    sandbox.events("fixture token refresh_token").len()
}

fn unauthorized_count(sandbox: &Sandbox) -> usize {
    sandbox.events("fixture unauthorized").len()
}

fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

#[test]
fn a_key_on_the_screen_signs_in_and_only_that_opens_a_browser() {
    let sandbox = Sandbox::new();
    let _remote = protected_server(&sandbox, "modern");
    let mut screen = sandbox.screen(120, 30, &[]);
    screen.wait_for("! needs-auth");
    assert!(sandbox.events("fixture browser").is_empty());

    screen
        .expect("a", "● connected")
        .expect("j", "sign-in, in an owner-only file");

    // The token that must not be shown is in use.
    sandbox.await_event("fixture header authorization: Bearer planted");
    assert!(!screen.raw().contains("planted"));
    screen.wait_until_gone("! needs-auth");

    sandbox.run(&["logout", "p"]).exits(0, "signed out");

    screen.wait_for("! needs-auth");
    assert_eq!(sandbox.events("fixture browser").len(), 1);
}

#[test]
fn over_ssh_the_redirect_is_pasted_back() {
    let mut sandbox = Sandbox::new();
    let remote = protected_server(&sandbox, "");
    sandbox.unset_env("BROWSER");
    sandbox.set_env("SSH_CONNECTION", "1");
    let mut terminal = sandbox.terminal(600, 24, PLUGDECK, &["login", "p"]);
    terminal.wait_for("paste that page's address");

    // The test acts as a browser on another machine, which cannot follow the redirect.
    let text = terminal.text();
    let endpoint = remote.url("/authorize");
    let url_line = text.lines().find(|line| line.contains(&endpoint)).unwrap();
    let url = Url::parse(url_line.trim()).unwrap();
    let redirect = http::request(remote.port, "GET", &url[Position::BeforePath..], &[], "");
    terminal.press(&format!("{}\r", redirect.header("location")));

    terminal.wait_for("signed in");
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(sandbox.check("p")["status"], "connected");
}

#[test]
fn a_registered_client_uses_its_id_secret_and_port() {
    let sandbox = Sandbox::new();
    let _remote = protected_server(&sandbox, "client=mine:planted-secret");
    sandbox.run(&["login", "p"]).exits(1, "oauthClientId");

    let port = free_port();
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
    let sandbox = Sandbox::new();
    let _remote = signed_in_server(&sandbox, "lifetime=0");
    let unauthorized_before = unauthorized_count(&sandbox);
    assert!(unauthorized_before > 0, "the sign-in began with a 401");

    let server = sandbox.check("p");

    assert_eq!(server["status"], "connected");
    assert_eq!(refresh_count(&sandbox), 1);
    assert_eq!(unauthorized_count(&sandbox), unauthorized_before);
}

#[test]
fn a_token_is_renewed_after_a_401_without_a_reconnect() {
    let sandbox = Sandbox::new();
    let _remote = signed_in_server(&sandbox, "");
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("p", "connected");
    assert_eq!(refresh_count(&sandbox), 0);

    expire_tokens(&sandbox, 1);
    sandbox.run(&["call", "mcp__p__rich"]).succeeds();

    assert_eq!(refresh_count(&sandbox), 1);
    assert_eq!(sandbox.events("fixture initialize").len(), 1);
    assert_eq!(sandbox.events("fixture tools/call").len(), 1);
}

#[test]
fn processes_that_renew_at_once_do_not_lose_a_rotating_token() {
    let sandbox = Sandbox::new();
    let _remote = signed_in_server(&sandbox, "");

    for generation in 1..=3 {
        expire_tokens(&sandbox, generation);

        let checks: Vec<_> = (0..4).map(|_| sandbox.spawn(&["check"])).collect();

        for check in checks {
            check.finish().exits(0, "1 of 1 server connected");
        }
        assert_eq!(refresh_count(&sandbox), generation);
    }
    assert!(sandbox.events("fixture token refused").is_empty());
}

#[test]
fn a_step_up_keeps_the_scopes_that_were_granted() {
    let sandbox = Sandbox::new();
    let _remote = signed_in_server(&sandbox, "");
    sandbox
        .run(&["call", "mcp__p__grow"])
        .exits(1, "insufficient scope");

    sandbox.run(&["login", "p"]).succeeds();

    sandbox.run(&["call", "mcp__p__grow"]).succeeds();
    assert!(sandbox.events("fixture authorize")[1].starts_with("read write"));
}

#[test]
fn a_sign_in_that_goes_wrong_says_why_and_costs_no_other_credential() {
    struct Case {
        modes: &'static str,
        flags: &'static [&'static str],
        cause: &'static str,
    }
    let cases = [
        Case {
            modes: "consent=denied",
            flags: &[],
            cause: "consent was denied",
        },
        Case {
            modes: "consent=wrong-state",
            flags: &[],
            cause: "wrong `state`",
        },
        Case {
            modes: "",
            flags: &["--no-browser", "--timeout", "0.2"],
            cause: "did not come back",
        },
    ];
    let sandbox = Sandbox::new();
    let _remote = signed_in_server(&sandbox, "");

    for case in cases {
        let other = sandbox.remote(&format!("name=other oauth {}", case.modes));
        sandbox.plugin("other", json!({ "other": other.entry() }));

        let login = sandbox.run(&[&["login", "other"], case.flags].concat());

        login.exits(1, case.cause);
        assert_eq!(sandbox.check("other")["status"], "needs-auth");
        assert_eq!(sandbox.check("p")["status"], "connected");
    }

    // The two with a browser got as far as consent, and no further.
    assert_eq!(sandbox.events("other authorize").len(), 2);
    assert!(sandbox.events("other token").is_empty());
}

#[test]
fn a_revoked_refresh_token_ends_in_needs_auth() {
    let sandbox = Sandbox::new();
    let _remote = signed_in_server(&sandbox, "");
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("p", "connected");

    sandbox.write("../revoked", "");
    expire_tokens(&sandbox, 1);

    sandbox.run(&["call", "mcp__p__rich"]).exits(1, "revoked");
    let server = sandbox.await_status("p", "needs-auth");
    assert_has(&server["reason"], "revoked");
    assert!(!sandbox.events("fixture token refused").is_empty());
    assert_eq!(sandbox.events("fixture browser").len(), 1);

    sandbox.run(&["login", "p"]).succeeds();

    sandbox.await_status("p", "connected");
}

#[test]
fn a_sign_in_replaces_a_declared_authorization_header() {
    const DECLARED_HEADER: &str = "fixture header authorization: Bearer old";

    let sandbox = Sandbox::new();
    let remote = protected_server(&sandbox, "");
    let headers = json!({ "Authorization": "Bearer old" });
    let entry = with(remote.entry(), json!({ "headers": headers }));
    sandbox.plugin("p", json!({ "p": entry }));
    assert_eq!(sandbox.check("p")["status"], "needs-auth");
    assert!(!sandbox.events(DECLARED_HEADER).is_empty());

    sandbox.run(&["login", "p"]).exits(0, "signed in");
    sandbox.write("../events", "");
    let server = sandbox.check("p");

    assert_eq!(server["status"], "connected");
    assert!(sandbox.events(DECLARED_HEADER).is_empty());
}

#[test]
fn a_server_that_does_not_say_it_has_pkce_is_refused_unless_the_user_vouches() {
    let sandbox = Sandbox::new();
    let _remote = protected_server(&sandbox, "silent-on-pkce");
    sandbox.run(&["login", "p"]).exits(1, "`oauthAssumePkce`");
    assert!(sandbox.events("fixture browser").is_empty());

    sandbox.settings(json!({ "p": { "oauthAssumePkce": true } }));
    sandbox.run(&["login", "p"]).exits(0, "signed in");
}

#[test]
fn a_registered_client_is_not_shown_to_another_issuer() {
    let sandbox = Sandbox::new();
    let remote = protected_server(&sandbox, "client=ours:hunter2-hunter2");
    sandbox.settings(json!({ "p": { "oauthClientId": "ours" } }));
    let give_secret = ["secret", "set", "p", "--client-secret"];
    sandbox
        .run_with_input(&give_secret, "hunter2-hunter2")
        .succeeds();
    sandbox.run(&["login", "p"]).succeeds();
    sandbox.run(&["login", "p"]).succeeds();

    // As if the server had named another at that time.
    let file = "../.local/state/plugdeck/credentials/credentials.json";
    let issuer = format!("\"{}\"", remote.url(""));
    sandbox.write(
        file,
        sandbox
            .read(file)
            .replace(&issuer, "\"https://earlier.invalid\""),
    );

    sandbox
        .run(&["login", "p"])
        .exits(1, "belongs to https://earlier.invalid");
    assert_eq!(sandbox.events("fixture browser").len(), 2);

    sandbox.run(&["logout", "p"]).succeeds();
    sandbox.run(&["login", "p"]).succeeds();
}

#[test]
fn an_entry_may_say_where_the_metadata_is_also_for_renewals() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("oauth metadata=/elsewhere");
    let oauth = json!({ "authServerMetadataUrl": remote.url("/elsewhere") });
    let servers = json!({ "p": with(remote.entry(), json!({ "oauth": oauth })) });
    let manifest = json!({ "name": "p", "mcpServers": servers });
    sandbox.write_json("plugins/p/.claude-plugin/plugin.json", manifest);

    sandbox.run(&["login", "p"]).exits(0, "signed in");
    expire_tokens(&sandbox, 1);
    assert_eq!(sandbox.check("p")["status"], "connected");
    assert_eq!(refresh_count(&sandbox), 1);
}
