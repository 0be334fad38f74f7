//! Secrets reach their own server, no other, and no output.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::screen::ESCAPE;
use crate::support::{PLUGDECK, Sandbox, assert_has, eventually, fixture, with};

const KEY: &str = "Bearer planted-key";

fn vault(sandbox: &Sandbox) -> std::path::PathBuf {
    let data = if cfg!(target_os = "macos") {
        "Library/Application Support"
    } else {
        ".local/share"
    };
    sandbox
        .home
        .join(data)
        .join("plugdeck/credentials/credentials.json")
}

#[test]
fn a_secret_is_stored_for_its_owner_only_and_the_server_reconnects() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("key=planted-key");
    sandbox.plugin("p", json!({ "far": remote.entry(), "near": fixture("") }));
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("p__far", "needs-auth");
    sandbox
        .run_with_input(
            &["secret", "set", "p__far", "Authorization", "--header"],
            "planted-key\r\n",
        )
        .exits(0, "owner-only file");
    sandbox.await_status("p__far", "connected");
    sandbox
        .run_with_input(&["secret", "set", "p__near", "TOKEN"], "planted")
        .succeeds();
    assert_eq!(sandbox.about("p__near")["env"]["TOKEN"], "planted");
    assert!(
        !sandbox
            .run(&["secret", "list"])
            .exits(0, "header authorization")
            .exits(0, "TOKEN")
            .stdout
            .contains("planted")
    );

    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        (
            mode(&vault(&sandbox)),
            mode(vault(&sandbox).parent().unwrap())
        ),
        (0o600, 0o700)
    );
    assert_eq!(
        sandbox
            .program("grep")
            .args(["-r", "planted", "agent"])
            .output()
            .unwrap()
            .status
            .code(),
        Some(1)
    );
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
    sandbox
        .run(&["secret", "set", "p", "NAME", "value"])
        .exits(2, "");
    sandbox
        .run_with_input(
            &["secret", "set", "p", "X-Key", "--header"],
            "a\r\nX-Other: b",
        )
        .exits(2, "one line");
    sandbox
        .run_with_input(&["secret", "set", "p", "X-Key", "--header"], "")
        .exits(2, "empty");
    sandbox
        .run_with_input(&["secret", "set", "p", "UNUSED"], "x")
        .exits(2, "--header");
    assert!(!vault(&sandbox).exists());
    let mut terminal = sandbox.terminal(80, 24, PLUGDECK, &["secret", "set", "p", "--header"]);
    terminal
        .expect("", "(hidden)")
        .expect("planted\r", "stored the header")
        .await_restored();
    assert!(!terminal.raw().contains("planted"));
}

#[test]
fn a_plugin_that_claims_a_workspace_servers_id_gets_nothing() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("key=planted-key");
    sandbox.own_servers(json!({ "bank": { "transport": remote.entry() } }));
    sandbox
        .run_with_input(&["secret", "set", "bank", "--header"], "planted-key")
        .succeeds();
    sandbox.plugin("bank", json!({ "bank": remote.entry() }));
    assert_eq!(sandbox.check("bank")["status"], "connected");
    sandbox.own_servers(json!({}));
    assert_has(
        &sandbox.check("bank")["reason"],
        "were given to a server of config.json",
    );
}

#[test]
fn another_endpoint_key_plugin_or_workspace_gets_nothing() {
    let sandbox = Sandbox::new();
    let (first, second) = (sandbox.remote(""), sandbox.remote("name=second status=401"));
    sandbox.plugin("a", json!({ "far": first.entry(), "b": fixture("") }));
    sandbox
        .run_with_input(&["secret", "set", "a__far", "--header"], KEY)
        .succeeds();
    sandbox
        .run_with_input(&["secret", "set", "a__b", "TOKEN"], "planted")
        .succeeds();
    let has_token = |id| sandbox.about(id)["env"]["TOKEN"].is_string();

    sandbox.plugin(
        "a",
        json!({ "far": second.entry(), "b": fixture("--other"), "c": fixture("") }),
    );
    assert_has(&sandbox.check("a__far")["reason"], "Its URL has changed");
    assert!(
        sandbox.events("second header authorization").is_empty()
            && !has_token("a__b")
            && !has_token("a__c")
    );
    sandbox
        .screen(120, 24, &[])
        .expect("jjj", "URL has changed");

    sandbox.plugin("a", json!({ "b": fixture("") }));
    assert!(has_token("a__b"));
    sandbox.plugin_at("../other/plugins/a", "a", "1", json!({ "b": fixture("") }));
    assert!(
        !sandbox
            .run(&["--workspace", "other", "call", "mcp__a__b__about", "--json"])
            .succeeds()
            .stdout
            .contains("TOKEN")
    );
    sandbox.run(&["disable", "a"]).succeeds();
    sandbox.fixture_plugin("a__b", "");
    sandbox.plugin("a__b", json!({ "a__b": fixture("") }));
    assert!(!has_token("a__b"));
}

#[test]
fn removing_a_plugin_or_server_removes_its_credentials_and_no_others() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("gone", "");
    sandbox.fixture_plugin("kept", "");
    sandbox.own_servers(json!({ "mine": { "transport": fixture("") } }));
    ["gone", "kept", "mine"].into_iter().for_each(|id| {
        _ = sandbox
            .run_with_input(&["secret", "set", id, "K"], &format!("planted-{id}"))
            .succeeds()
    });
    sandbox.run(&["remove", "gone", "--yes"]).succeeds();
    sandbox.run(&["mcp", "remove", "mine"]).succeeds();
    let stored = std::fs::read_to_string(vault(&sandbox)).unwrap();
    assert!(stored.contains("planted-kept") && stored.matches("planted").count() == 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_keychain_that_cannot_be_opened_costs_only_its_own_credential() {
    let mut sandbox = Sandbox::new();
    sandbox.unset_env("PLUGDECK_CREDENTIALS");
    sandbox.set_env(
        "DBUS_SESSION_BUS_ADDRESS",
        format!("unix:path={}", sandbox.home.join("no-bus").display()),
    );
    for id in ["a", "b"] {
        sandbox.fixture_plugin(id, "");
        sandbox
            .run_with_input(&["secret", "set", id, "K"], "planted")
            .exits(0, "owner-only file");
    }
    let stored = std::fs::read_to_string(vault(&sandbox)).unwrap();
    std::fs::write(
        vault(&sandbox),
        stored.replacen("\"file\"", "\"keychain\"", 1),
    )
    .unwrap();
    let (first, second) = (sandbox.check("a"), sandbox.check("b"));
    assert_eq!(
        [&first["status"], &second["status"]],
        ["needs-auth", "connected"]
    );
    assert_has(&first["reason"], "keychain");
}

#[test]
fn a_planted_secret_appears_in_no_screen_log_error_or_json() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PASSED", "planted-passed");
    let quoting = sandbox.remote("status=500");
    let env = json!({ "env": { "DECLARED": "planted-declared", "GIVEN": "${GIVEN}" } });
    let servers = json!({
        "a": with(fixture("leak"), env.clone()),
        "b": with(fixture("leak exit=1"), json!({ "env": { "DECLARED": "planted-declared" } })),
        "c": { "url": quoting.url("/mcp?key=planted-query"), "headers": { "Authorization": "Bearer planted-header" } },
    });
    sandbox.write_json(
        "plugins/p/.claude-plugin/plugin.json",
        json!({ "name": "p", "mcpServers": servers }),
    );
    sandbox.settings(json!({ "p__a": { "passEnv": ["PASSED"] } }));
    let mut screen = sandbox.screen(160, 50, &[]);
    screen
        .expect("ja", "GIVEN")
        .expect("planted-given", "•••••••••••••")
        .expect("\r", "├ a … ● connected")
        .expect("", "GIVEN, in an owner-only file");
    screen
        .expect("l", "GIVEN=[hidden]")
        .expect("Tabout\r\r", "s save")
        .expect("", "[hidden]")
        .press(ESCAPE)
        .press(ESCAPE)
        .expect("[[[", "tools/call about")
        .expect("G\r", "[hidden]");
    screen
        .press(ESCAPE)
        .press(ESCAPE)
        .expect("]j", "Last output")
        .expect("j", "HTTP 500")
        .expect("]]", "HTTP 500");

    let mut shown = screen.raw();
    let commands = [
        "list",
        "list --json",
        "check",
        "check --json",
        "tools --json",
        "validate",
        "logs p__a",
        "logs p__b",
        "logs p__c",
        "secret list --json",
        "call mcp__p__a__about",
        "call mcp__p__c__x",
    ];
    for command in commands {
        let ran = sandbox.run(&command.split(' ').collect::<Vec<_>>());
        shown += &(ran.stdout + &ran.stderr);
    }
    assert_eq!(
        shown
            .find("planted")
            .map(|at| &shown[shown.floor_char_boundary(at - 80)..at + 12]),
        None
    );
    assert_eq!(
        eventually("it runs", || Some(sandbox.about("p__a")))["env"]["GIVEN"],
        "planted-given"
    );
}

#[test]
fn a_secret_in_a_schema_or_a_shell_line_reaches_an_agent_but_not_the_screen() {
    let sandbox = Sandbox::new();
    let line = "echo token=planted-word >&2; exec fixture leak --api-key planted-word";
    let entry = json!({ "type": "stdio", "command": "sh", "args": ["-c", line], "env": { "DECLARED": "planted-env" } });
    sandbox.plugin("p", json!({ "p": entry }));
    let mut screen = sandbox.screen(160, 50, &[]);
    screen
        .expect("j", "● connected")
        .expect("", "exec fixture leak --api-key [hidden]")
        .expect("l", "token=[hidden]");
    screen
        .expect("Techo", "Unless given: [hidden]")
        .expect("\rhi\r", "s save");
    assert!(!screen.raw().contains("planted") && !screen.text().contains("\"key\""));
    let listed = sandbox.supervisor().request("tools/list", json!({}));
    assert_eq!(
        listed["result"]["tools"][0]["inputSchema"]["properties"]["key"]["default"],
        "planted-env"
    );
}

#[test]
fn a_secret_under_another_name_than_the_wanted_one_says_so() {
    let sandbox = Sandbox::new();
    let servers = json!({ "p": with(fixture(""), json!({ "env": { "A": "${KEY}" } })) });
    sandbox.write_json(
        "plugins/p/.claude-plugin/plugin.json",
        json!({ "name": "p", "mcpServers": servers }),
    );
    sandbox
        .run_with_input(&["secret", "set", "p", "KEYY"], "planted")
        .exits(0, "still needs KEY");
    assert_eq!(
        sandbox
            .run_with_input(&["secret", "set", "p", "KEY"], "planted")
            .succeeds()
            .stderr,
        ""
    );
}

#[test]
fn a_store_that_cannot_be_read_does_not_pass_for_an_empty_one() {
    let sandbox = Sandbox::new();
    let file = vault(&sandbox);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, "{\"version\": 1,}").unwrap();
    sandbox
        .run(&["secret", "list"])
        .exits(1, "credentials.json");
}
