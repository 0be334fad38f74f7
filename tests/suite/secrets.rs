//! Secrets reach their own server, no other, and no output.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::screen::{ESCAPE, Screen};
use crate::support::{PLUGDECK, Ran, Sandbox, assert_has, fixture, with};

pub fn credentials_file(sandbox: &Sandbox) -> PathBuf {
    let state = if cfg!(target_os = "macos") {
        "Library/Application Support/plugdeck-state"
    } else {
        ".local/state/plugdeck"
    };
    sandbox
        .home
        .join(state)
        .join("credentials/credentials.json")
}

/// Runs `secret set` with these arguments, and with `value` as its input.
fn set_secret(sandbox: &Sandbox, arguments: &[&str], value: &str) -> Ran {
    sandbox.run_with_input(&[&["secret", "set"], arguments].concat(), value)
}

/// The plugin `p`, in a format whose entries can ask for variables.
fn claude_plugin(sandbox: &Sandbox, servers: Value) {
    sandbox.write_json(
        "plugins/p/.claude-plugin/plugin.json",
        json!({ "name": "p", "mcpServers": servers }),
    );
}

fn permission_bits(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

/// Whether any file under `folder` holds a planted secret.
fn any_file_has_secret(sandbox: &Sandbox, folder: &Path) -> bool {
    let mut grep = sandbox.program("grep");
    let output = grep.args(["-r", "planted"]).arg(folder).output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
    output.status.success()
}

/// Every secret of these tests starts with "planted".
#[track_caller]
fn assert_no_secret(text: &str) {
    if let Some(index) = text.find("planted") {
        let start = text.floor_char_boundary(index.saturating_sub(80));
        let end = text.floor_char_boundary(index + 20);
        panic!("a secret is shown: {:?}", &text[start..end]);
    }
}

#[test]
fn a_secret_is_stored_for_its_owner_only_and_the_server_reconnects() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("key=planted-key");
    sandbox.plugin("p", json!({ "far": remote.entry(), "near": fixture("") }));
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("p__far", "needs-auth");

    let header = ["p__far", "Authorization", "--header"];
    set_secret(&sandbox, &header, "planted-key\r\n").exits(0, "owner-only file");
    sandbox.await_status("p__far", "connected");

    set_secret(&sandbox, &["p__near", "TOKEN"], "planted").succeeds();
    assert_eq!(sandbox.about("p__near")["env"]["TOKEN"], "planted");

    let listed = sandbox
        .run(&["secret", "list"])
        .exits(0, "header authorization")
        .exits(0, "TOKEN");
    assert_no_secret(&listed.stdout);
    assert_no_secret(&listed.stderr);

    let file = credentials_file(&sandbox);
    let folder = file.parent().unwrap();
    assert_eq!(permission_bits(&file), 0o600);
    assert_eq!(permission_bits(folder), 0o700);
    assert!(any_file_has_secret(&sandbox, folder));
    assert!(!any_file_has_secret(&sandbox, &sandbox.workspace));

    sandbox
        .run(&["secret", "remove", "p__far", "authorization", "--header"])
        .succeeds();
    sandbox.await_status("p__far", "needs-auth");
}

#[test]
fn a_value_is_never_an_argument_and_never_breaks_out_of_its_header() {
    let sandbox = Sandbox::new();
    sandbox.plugin(
        "p",
        json!({ "p": { "type": "sse", "url": "https://example.invalid" } }),
    );
    let header = ["p", "X-Key", "--header"];

    set_secret(&sandbox, &["p", "NAME", "value"], "").exits(2, "unexpected argument");
    set_secret(&sandbox, &header, "a\r\nX-Other: b").exits(2, "one line");
    set_secret(&sandbox, &header, "").exits(2, "empty");
    set_secret(&sandbox, &["p", "UNUSED"], "x").exits(2, "--header");
    assert!(!credentials_file(&sandbox).exists());

    // On a terminal it asks for the value, and does not echo it.
    let mut terminal = sandbox.terminal(80, 24, PLUGDECK, &["secret", "set", "p", "--header"]);
    terminal.wait_for("(hidden)");
    terminal
        .expect("planted\r", "stored the header")
        .await_restored();
    assert_no_secret(&terminal.raw());
    assert_eq!(terminal.exit_code(), 0);
    assert!(any_file_has_secret(&sandbox, &credentials_file(&sandbox)));
}

#[test]
fn a_plugin_that_claims_a_workspace_servers_id_gets_nothing() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("key=planted-key");
    sandbox.own_servers(json!({ "bank": { "transport": remote.entry() } }));
    set_secret(&sandbox, &["bank", "--header"], "planted-key").succeeds();
    sandbox.plugin("bank", json!({ "bank": remote.entry() }));
    assert_eq!(sandbox.check("bank")["status"], "connected");

    sandbox.own_servers(json!({}));
    let claimant = sandbox.check("bank");

    // The server lets in whoever has the key.
    assert_eq!(claimant["status"], "needs-auth");
    assert_has(&claimant["reason"], "were given to a server of your own");
}

/// Whether the process of the server `id` has the variable `TOKEN`.
fn has_token(sandbox: &Sandbox, id: &str) -> bool {
    let about = sandbox.about(id);
    about["env"].as_object().unwrap().contains_key("TOKEN")
}

#[test]
fn another_endpoint_key_plugin_or_workspace_gets_nothing() {
    let sandbox = Sandbox::new();
    let first = sandbox.remote("");
    let second = sandbox.remote("name=second status=401");
    sandbox.plugin("a", json!({ "far": first.entry(), "b": fixture("") }));
    set_secret(&sandbox, &["a__far", "--header"], "Bearer planted-key").succeeds();
    set_secret(&sandbox, &["a__b", "TOKEN"], "planted").succeeds();
    assert_eq!(sandbox.check("a__far")["status"], "connected");
    assert_eq!(
        sandbox.events("fixture header authorization:")[0],
        "Bearer planted-key"
    );

    // Another URL, another command line, and another key.
    sandbox.plugin(
        "a",
        json!({ "far": second.entry(), "b": fixture("--other"), "c": fixture("") }),
    );
    assert_has(&sandbox.check("a__far")["reason"], "Its URL has changed");
    assert!(!sandbox.events("second request").is_empty());
    assert!(sandbox.events("second header authorization").is_empty());
    assert!(!has_token(&sandbox, "a__b"));
    assert!(!has_token(&sandbox, "a__c"));
    sandbox
        .screen(120, 24, &[])
        .expect("jjj", "URL has changed");

    // The entry as it was gets the secret again.
    sandbox.plugin("a", json!({ "b": fixture("") }));
    assert!(has_token(&sandbox, "a__b"));

    // Another workspace.
    sandbox.plugin_at("../other/plugins/a", "a", "1", json!({ "b": fixture("") }));
    let elsewhere = sandbox
        .run(&["--workspace", "other", "call", "mcp__a__b__about", "--json"])
        .succeeds();
    assert!(elsewhere.stdout.contains("PLUGIN_ROOT"));
    assert!(!elsewhere.stdout.contains("TOKEN"));

    // Another plugin, whose server has the same id.
    sandbox.run(&["disable", "a"]).succeeds();
    sandbox.plugin("a__b", json!({ "a__b": fixture("") }));
    assert!(!has_token(&sandbox, "a__b"));
}

#[test]
fn removing_a_plugin_or_server_removes_its_credentials_and_no_others() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("gone", "");
    sandbox.fixture_plugin("kept", "");
    sandbox.own_servers(json!({ "mine": { "transport": fixture("") } }));
    for id in ["gone", "kept", "mine"] {
        set_secret(&sandbox, &[id, "K"], &format!("planted-{id}")).succeeds();
    }
    let stored = || fs::read_to_string(credentials_file(&sandbox)).unwrap();
    assert_eq!(stored().matches("planted").count(), 3);

    sandbox.run(&["remove", "gone", "--yes"]).succeeds();
    sandbox.run(&["mcp", "remove", "mine"]).succeeds();

    assert!(stored().contains("planted-kept"));
    assert_eq!(stored().matches("planted").count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_keychain_that_cannot_be_opened_costs_only_its_own_credential() {
    let mut sandbox = Sandbox::new();
    sandbox.unset_env("PLUGDECK_CREDENTIALS");
    let missing_bus = format!("unix:path={}", sandbox.home.join("no-bus").display());
    sandbox.set_env("DBUS_SESSION_BUS_ADDRESS", missing_bus);
    for id in ["a", "b"] {
        sandbox.fixture_plugin(id, "");
        set_secret(&sandbox, &[id, "K"], "planted").exits(0, "owner-only file");
    }

    // The file now says that the first credential is in the keychain.
    let file = credentials_file(&sandbox);
    let stored = fs::read_to_string(&file).unwrap();
    fs::write(&file, stored.replacen("\"file\"", "\"keychain\"", 1)).unwrap();

    let in_keychain = sandbox.check("a");
    assert_eq!(in_keychain["status"], "needs-auth");
    assert_has(&in_keychain["reason"], "keychain");
    assert_eq!(sandbox.check("b")["status"], "connected");
    assert_eq!(sandbox.about("b")["env"]["K"], "planted");
}

/// Gives `p__a` its secret, and opens each view in which a secret of the three servers could show.
fn visit_every_view(screen: &mut Screen) {
    let back_to_the_tree = ESCAPE.repeat(2);

    screen
        .expect("ja", "Give p__a what it needs")
        .wait_for("> GIVEN");
    screen
        .expect("planted-given", "•••••••••••••")
        .expect("\r", "├ a … ● connected")
        .wait_for("GIVEN, in an owner-only file");

    // The log of `a`, a tool's result, and that result in the traffic.
    screen.expect("l", "GIVEN=[hidden]");
    screen.expect("Tabout\r\r", "s save").wait_for("[hidden]");
    screen
        .press(&back_to_the_tree)
        .expect("[[[", "tools/call about")
        .expect("G\r", "[hidden]")
        .press(&back_to_the_tree);

    // The overviews of `b` and `c`, and the log of `c`.
    screen
        .expect("]j", "Last output")
        .expect("j", "HTTP 500")
        .expect("]]", "[Log]")
        .wait_for("[plugdeck] … HTTP 500");
}

#[test]
fn a_planted_secret_appears_in_no_screen_log_error_or_json() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PASSED", "planted-passed");
    sandbox.settings(json!({ "p__a": { "passEnv": ["PASSED"] } }));
    // `a` and `b` print their environment, and `c` quotes the request in its error.
    let quoting = sandbox.remote("status=500");
    let servers = json!({
        "a": with(
            fixture("leak"),
            json!({ "env": { "DECLARED": "planted-declared", "GIVEN": "${GIVEN}" } }),
        ),
        "b": with(fixture("leak exit=1"), json!({ "env": { "DECLARED": "planted-declared" } })),
        "c": {
            "url": quoting.url("/mcp?key=planted-query"),
            "headers": { "Authorization": "Bearer planted-header" },
        },
    });
    claude_plugin(&sandbox, servers);

    let mut screen = sandbox.screen(160, 50, &[]);
    visit_every_view(&mut screen);
    assert_no_secret(&screen.raw());

    // Each command must print the place where a secret would stand.
    let run = |command: &str| {
        let arguments: Vec<_> = command.split(' ').collect();
        let ran = sandbox.run(&arguments);
        assert_no_secret(&ran.stdout);
        assert_no_secret(&ran.stderr);
        ran
    };
    let quoted_request = "no, [hidden] /mcp?[hidden]";
    run("list").exits(0, "`Authorization` looks like a credential");
    run("list --json").exits(0, "literal-credential");
    run("check").exits(1, quoted_request);
    run("check --json").exits(1, quoted_request);
    run("tools --json").exits(0, "mcp__p__a__echo");
    run("validate").exits(0, r#""Authorization": "***"#);
    run("logs p__a").exits(0, "PASSED=[hidden]");
    run("logs p__b").exits(0, "DECLARED=[hidden]");
    run("logs p__c").exits(0, quoted_request);
    run("secret list --json").exits(0, "GIVEN");
    run("call mcp__p__a__about").exits(0, r#""GIVEN":"[hidden]""#);
    run("call mcp__p__c__x").exits(1, "`p__c` is not connected");

    // The servers did get the secrets.
    let env = sandbox.about("p__a")["env"].take();
    assert_eq!(env["GIVEN"], "planted-given");
    assert_eq!(env["DECLARED"], "planted-declared");
    assert_eq!(env["PASSED"], "planted-passed");
    assert_eq!(
        sandbox.events("fixture header authorization:")[0],
        "Bearer planted-header"
    );
}

#[test]
fn a_secret_in_a_schema_or_a_shell_line_reaches_an_agent_but_not_the_screen() {
    let sandbox = Sandbox::new();
    let line = "echo token=planted-word >&2; exec fixture leak --api-key planted-word";
    let entry = json!({
        "type": "stdio",
        "command": "sh",
        "args": ["-c", line],
        "env": { "DECLARED": "planted-env" },
    });
    sandbox.plugin("p", json!({ "p": entry }));
    let mut screen = sandbox.screen(160, 50, &[]);

    screen.expect("j", "> … └ p … ● connected");
    screen.wait_for("exec fixture leak --api-key [hidden]");
    // The overview has the same words, in the command.
    screen.expect("l", "[Log]").wait_until_gone("exec fixture");
    screen.wait_for("token=[hidden]");
    screen
        .expect("Techo", "Unless given: [hidden]")
        .expect("\rhi\r", "s save");
    screen.wait_for(r#"{"text":"hi","tone":"calm"}"#);
    assert_no_secret(&screen.raw());
    assert!(!screen.text().contains("\"key\""));

    let listed = sandbox.supervisor().request("tools/list", json!({}));
    let schema = &listed["result"]["tools"][0]["inputSchema"];
    assert_eq!(schema["properties"]["key"]["default"], "planted-env");
}

#[test]
fn a_secret_under_another_name_than_the_wanted_one_says_so() {
    let sandbox = Sandbox::new();
    let entry = with(fixture(""), json!({ "env": { "A": "${KEY}" } }));
    claude_plugin(&sandbox, json!({ "p": entry }));

    let misspelt = set_secret(&sandbox, &["p", "KEYY"], "planted").succeeds();
    assert!(misspelt.stderr.contains("still needs KEY"));

    let wanted = set_secret(&sandbox, &["p", "KEY"], "planted").succeeds();
    assert_eq!(wanted.stderr, "");
}

#[test]
fn a_store_that_cannot_be_read_does_not_pass_for_an_empty_one() {
    let sandbox = Sandbox::new();
    let file = credentials_file(&sandbox);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, "{\"version\": 1,}").unwrap();

    sandbox
        .run(&["secret", "list"])
        .exits(1, "credentials.json");
}
