//! `headersHelper`: a command that prints a remote server's headers.

use serde_json::json;

use crate::support::{Remote, Sandbox, assert_has, each, with};

const HELPER: &str = "sh \"${CLAUDE_PLUGIN_ROOT}/headers.sh\"";

fn declare(sandbox: &Sandbox, remote: &Remote, helper: &str) {
    let servers = json!({ "p": with(remote.entry(), json!({ "headersHelper": helper })) });
    let manifest = json!({ "name": "p", "mcpServers": servers });
    sandbox.write_json("plugins/p/.claude-plugin/plugin.json", manifest);
}

/// A server that takes only the key which its helper prints.
fn with_helper() -> (Sandbox, Remote) {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("key=planted-for-p");
    declare(&sandbox, &remote, HELPER);

    let script = r#"touch ~/ran; printf '{"Authorization": "planted-for-%s"}' "$CLAUDE_CODE_MCP_SERVER_NAME""#;
    sandbox.write("plugins/p/headers.sh", script);
    (sandbox, remote)
}

#[test]
fn it_runs_only_after_a_yes_which_ends_when_the_command_changes() {
    let (sandbox, remote) = with_helper();
    assert_eq!(sandbox.check("p")["status"], "needs-auth");
    assert_eq!(
        each(&sandbox.list()["diagnostics"], "code"),
        ["helper-not-allowed"]
    );
    sandbox.run(&["login", "p"]).exits(1, "--yes allows it");
    assert!(!sandbox.exists("../ran"));

    sandbox.run(&["login", "p", "--yes"]).exits(0, HELPER);
    assert_eq!(sandbox.check("p")["status"], "connected");

    declare(&sandbox, &remote, &format!("touch ~/other; {HELPER}"));
    assert_eq!(sandbox.check("p")["status"], "needs-auth");
    assert!(!sandbox.exists("../other"));
}

#[test]
fn a_key_on_the_screen_asks_for_that_yes() {
    let (sandbox, _remote) = with_helper();
    let mut screen = sandbox.screen(120, 30, &[]);
    screen.wait_for("! needs-auth");

    screen.expect("a", "headers.sh").expect("y", "● connected");
    assert!(!screen.raw().contains("planted"));
}

#[test]
fn one_that_fails_says_how_and_is_not_quoted() {
    let (sandbox, _remote) = with_helper();
    sandbox.run(&["login", "p", "--yes"]).succeeds();

    for (script, words) in [
        ("echo planted; exit 3", "code 3"),
        ("echo planted", "JSON object"),
    ] {
        sandbox.write("plugins/p/headers.sh", script);
        let server = sandbox.check("p");
        assert_has(&server["reason"], words);
        assert!(!server.to_string().contains("planted"));
    }
}

#[test]
fn a_logout_or_a_removal_takes_the_yes_back() {
    let (sandbox, _remote) = with_helper();

    for taking_back in [&["logout", "p"][..], &["remove", "p", "--yes"]] {
        sandbox.run(&["login", "p", "--yes"]).succeeds();
        sandbox.run(taking_back).succeeds();
        assert_eq!(sandbox.read_json("plugdeck.json"), json!({}));
    }
}

#[test]
fn the_question_shows_every_line_and_no_token() {
    let (sandbox, remote) = with_helper();
    declare(
        &sandbox,
        &remote,
        "echo '{\"A\": \"Bearer planted\"}' # note\n./other.sh",
    );

    let asked = sandbox.run(&["login", "p"]).exits(1, "# note ↵ ./other.sh");
    assert!(!asked.stderr.contains("planted"));
}
