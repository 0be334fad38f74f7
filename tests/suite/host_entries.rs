//! A host's entry means what it means in its host: its variables, its tools, timeouts and sign-in.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, each, fixture, with};

pub const CLAUDE: &str = ".claude-plugin/plugin.json";
pub const CODEX: &str = ".codex-plugin/plugin.json";
pub const CURSOR: &str = ".cursor-plugin/plugin.json";
pub const COPILOT: &str = ".plugin/plugin.json";

/// Writes the plugin `p`, whose manifest has `more` and declares the server `p`.
fn declare_with(sandbox: &Sandbox, manifest_path: &str, entry: Value, more: Value) {
    let manifest = json!({ "name": "p", "mcpServers": { "p": entry } });
    sandbox.write_json(&format!("plugins/p/{manifest_path}"), with(manifest, more));
}

pub fn declare(sandbox: &Sandbox, manifest_path: &str, entry: Value) {
    declare_with(sandbox, manifest_path, entry, json!({}));
}

#[track_caller]
pub fn give(sandbox: &Sandbox, id: &str, name: &str, value: &str) {
    sandbox
        .run_with_input(&["secret", "set", id, name], value)
        .succeeds();
}

#[test]
fn a_variable_that_every_server_inherits_is_filled_in_and_no_other() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("XDG_CACHE_HOME", "/cache");
    sandbox.set_env("MY_TOKEN", "ambient");
    let inherited = "${HOME}/notes ${userHome} ${env:TZ} ${XDG_CACHE_HOME:-x} ${XDG_UNSET:-y}";
    declare(&sandbox, CURSOR, fixture(inherited));

    assert_eq!(
        sandbox.about("p")["args"],
        json!([sandbox.path("../notes"), sandbox.home, "UTC", "/cache", "y"])
    );

    declare(
        &sandbox,
        CURSOR,
        fixture("${HOME} ${MY_TOKEN} ${XDG_UNSET}"),
    );
    let server = sandbox.check("p");
    assert_eq!(server["status"], "needs-auth");
    assert_has(&server["reason"], "It needs MY_TOKEN, XDG_UNSET,");
}

#[test]
fn a_plugins_own_setting_is_not_filled_from_a_variable_of_its_name() {
    let sandbox = Sandbox::new();
    let options = json!({ "userConfig": { "TZ": { "default": "Mars" } } });
    declare_with(
        &sandbox,
        CLAUDE,
        fixture("${user_config.TZ} ${TZ}"),
        options,
    );

    assert_eq!(sandbox.about("p")["args"], json!(["Mars", "UTC"]));
}

#[test]
fn a_remote_server_is_not_sent_the_address_of_a_proxy() {
    let mut sandbox = Sandbox::new();
    let remote = sandbox.remote("");
    sandbox.set_env("HTTPS_PROXY", remote.url("/proxy"));
    let headers = json!({ "X-Zone": "${TZ}", "X-Proxy": "${HTTPS_PROXY:-none}" });
    declare(
        &sandbox,
        CLAUDE,
        with(remote.entry(), json!({ "headers": headers })),
    );

    assert_eq!(sandbox.check("p")["status"], "connected");

    assert_eq!(sandbox.events("fixture header x-zone:")[0], "UTC");
    assert_eq!(sandbox.events("fixture header x-proxy:")[0], "none");
}

#[test]
fn a_default_may_hold_placeholders() {
    let sandbox = Sandbox::new();
    let nested = "${DB:-${CLAUDE_PLUGIN_DATA}/db} ${A:-${B:-${HOME}/x}} ${J:-{}}";
    declare(&sandbox, CLAUDE, fixture(nested));

    assert_eq!(
        sandbox.about("p")["args"],
        json!([sandbox.path("plugin-data/p/db"), sandbox.path("../x"), "{}"])
    );
    assert_eq!(sandbox.list()["diagnostics"], json!([]));

    give(&sandbox, "p", "DB", "mine");
    give(&sandbox, "p", "B", "${DB}");
    assert_eq!(sandbox.about("p")["args"], json!(["mine", "${DB}", "{}"]));
}

#[test]
fn a_variable_in_a_default_is_needed_only_while_the_default_is() {
    let sandbox = Sandbox::new();
    declare(&sandbox, CLAUDE, fixture("${NEW:-${OLD}}"));
    assert_has(&sandbox.server("p")["reason"], "It needs OLD,");

    give(&sandbox, "p", "NEW", "new");

    assert_eq!(sandbox.about("p")["args"], json!(["new"]));
}

#[test]
fn a_long_default_that_is_used_too_often_is_an_error() {
    let sandbox = Sandbox::new();
    let options = json!({ "userConfig": { "a": { "default": "x".repeat(100_000) } } });
    let entry = fixture(&"${user_config.a}".repeat(20_000));
    declare_with(&sandbox, CLAUDE, entry, options);

    let list = sandbox.list();

    assert_eq!(each(&list["diagnostics"], "code"), ["file-too-large"]);
    assert_eq!(list["servers"], json!([]));
}

#[test]
fn codex_starts_a_server_without_its_env_vars_and_they_can_still_be_given() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("KEY", "ambient");
    let entry = with(fixture(""), json!({ "env_vars": [{ "name": "KEY" }] }));
    declare(&sandbox, CODEX, entry);
    assert_eq!(sandbox.about("p")["env"].get("KEY"), None);

    sandbox.settings(json!({ "p": { "passEnv": ["KEY"] } }));
    assert_eq!(sandbox.about("p")["env"]["KEY"], "ambient");

    sandbox
        .run_with_input(&["secret", "set", "p"], "given")
        .succeeds();
    assert_eq!(sandbox.about("p")["env"]["KEY"], "given");
}

#[test]
fn codex_leaves_out_a_header_whose_variable_has_no_value() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("");
    let headers = json!({ "env_http_headers": { "X-Team": "TEAM" } });
    declare(&sandbox, CODEX, with(remote.entry(), headers));

    assert_eq!(sandbox.check("p")["status"], "connected");
    assert!(sandbox.events("fixture header x-team:").is_empty());

    give(&sandbox, "p", "TEAM", "red");
    assert_eq!(sandbox.check("p")["status"], "connected");
    assert_eq!(sandbox.events("fixture header x-team:")[0], "red");
}

#[test]
fn the_screen_gives_an_optional_variable_to_a_connected_server() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("");
    let headers = json!({ "env_http_headers": { "X-Team": "TEAM" } });
    declare(&sandbox, CODEX, with(remote.entry(), headers));
    let mut screen = sandbox.screen(120, 30, &[]);
    screen.wait_for("● connected");

    // The name is filled in, so what is typed next is the value, and is never shown.
    screen.expect("ja", "Give p a variable").press("red\r");

    sandbox.await_event("fixture header x-team: red");
}

#[test]
fn an_option_that_is_not_required_is_blank_or_has_its_default() {
    let sandbox = Sandbox::new();
    let options = json!({ "userConfig": {
        "off": { "required": false },
        "silent": { "type": "string" },
        "folder": { "required": true, "default": "${HOME}/notes" },
        "tags": { "multiple": true, "default": ["a", "b"] },
        "token": { "required": true },
    } });
    let arguments = ["off", "silent", "folder", "tags", "token"];
    let arguments = arguments.map(|name| format!("${{user_config.{name}}}"));
    declare_with(&sandbox, CLAUDE, fixture(&arguments.join(" ")), options);
    assert_has(&sandbox.server("p")["reason"], "It needs token,");

    give(&sandbox, "p", "token", "t0ken");
    assert_eq!(
        sandbox.about("p")["args"],
        json!(["", "", sandbox.path("../notes"), "a,b", "t0ken"])
    );

    give(&sandbox, "p", "off", "on");
    assert_eq!(sandbox.about("p")["args"][0], "on");
}

#[test]
fn a_cursor_variable_is_needed_if_its_schema_requires_it() {
    let sandbox = Sandbox::new();
    let schema = json!({ "properties": { "A": {}, "B": {} }, "required": ["B"] });
    declare_with(
        &sandbox,
        CURSOR,
        fixture("${A} ${B}"),
        json!({ "variables": schema }),
    );

    assert_has(&sandbox.server("p")["reason"], "It needs B,");
}

#[test]
fn an_option_that_is_the_whole_url_or_command_is_asked_for() {
    for field in ["url", "command"] {
        let sandbox = Sandbox::new();
        let options = json!({ "userConfig": { "where": { "required": false } } });
        declare_with(
            &sandbox,
            CLAUDE,
            json!({ field: "${user_config.where}" }),
            options,
        );

        assert_has(&sandbox.server("p")["reason"], "It needs where,");
    }
}

#[test]
fn a_plugins_lists_of_tools_hold_until_the_user_says_otherwise() {
    let sandbox = Sandbox::new();
    let lists = json!({ "enabled_tools": ["a", "b", "c"], "disabled_tools": ["b"] });
    declare(&sandbox, CODEX, with(fixture("tools=a,b,c,d"), lists));
    assert_eq!(sandbox.list()["diagnostics"], json!([]));
    assert_eq!(
        sandbox.check("p")["tools"],
        json!(["mcp__p__a", "mcp__p__c"])
    );
    sandbox
        .run(&["call", "mcp__p__b"])
        .exits(1, "left out by its plugin");

    sandbox.settings(json!({ "p": { "blockedTools": ["a"] } }));
    assert_eq!(sandbox.check("p")["tools"], json!(["mcp__p__c"]));

    sandbox.settings(json!({ "p": { "blockedTools": ["a", "d"], "enabledTools": ["b", "d"] } }));
    assert_eq!(
        sandbox.check("p")["tools"],
        json!(["mcp__p__b", "mcp__p__c"])
    );
}

#[test]
fn copilots_lists_of_tools_hold() {
    let cases = [
        (
            json!({ "tools": ["*"], "excludeTools": ["a"] }),
            "mcp__p__b",
        ),
        (json!({ "tools": ["a"] }), "mcp__p__a"),
    ];

    for (lists, offered) in cases {
        let sandbox = Sandbox::new();
        declare(&sandbox, COPILOT, with(fixture("tools=a,b"), lists));
        assert_eq!(sandbox.check("p")["tools"], json!([offered]));
    }
}

#[test]
fn a_list_of_tools_that_cannot_be_read_offers_none() {
    let sandbox = Sandbox::new();
    declare(
        &sandbox,
        CODEX,
        with(fixture(""), json!({ "disabled_tools": "exit" })),
    );

    let list = sandbox.list();

    assert_eq!(each(&list["diagnostics"], "code"), ["wrong-type"]);
    assert_eq!(list["servers"], json!([]));
}

#[test]
fn a_plugins_startup_timeout_holds_until_the_user_sets_one() {
    for timeout in [
        json!({ "startup_timeout_sec": 0.2 }),
        json!({ "startup_timeout_ms": 200 }),
    ] {
        let sandbox = Sandbox::new();
        let silent = json!({ "command": "sh", "args": ["-c", "cat >/dev/null"] });
        declare(&sandbox, CODEX, with(silent, timeout));
        assert_has(&sandbox.check("p")["reason"], "timed out after 200ms");

        sandbox.settings(json!({ "p": { "connectTimeoutSeconds": 0.1 } }));
        assert_has(&sandbox.check("p")["reason"], "timed out after 100ms");
    }
}

#[test]
fn a_plugins_call_timeout_holds_until_the_user_sets_one() {
    let cases = [
        (CODEX, json!({ "tool_timeout_sec": 0.2 }), "200ms"),
        (CLAUDE, json!({ "timeout": 1000 }), " 1s"),
    ];

    for (manifest_path, timeout, words) in cases {
        let sandbox = Sandbox::new();
        declare(&sandbox, manifest_path, with(fixture(""), timeout));
        sandbox.run(&["call", "mcp__p__wait"]).exits(1, words);

        sandbox.settings(json!({ "p": { "callTimeoutSeconds": 0.1 } }));
        sandbox.run(&["call", "mcp__p__wait"]).exits(1, "100ms");
    }
}

#[test]
fn codexs_oauth_resource_is_asked_for_at_sign_in_and_at_renewal() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("oauth lifetime=0 resource=api://notes");
    declare(&sandbox, CODEX, remote.entry());
    sandbox.run(&["login", "p"]).exits(1, "invalid_target");

    let resource = json!({ "oauth_resource": "api://notes" });
    declare(&sandbox, CODEX, with(remote.entry(), resource));
    sandbox.run(&["login", "p"]).exits(0, "signed in");

    assert_eq!(sandbox.check("p")["status"], "connected");
    assert_eq!(sandbox.events("fixture token refresh_token").len(), 1);
}

#[test]
fn each_hosts_scopes_replace_those_that_the_server_suggests() {
    let spellings = [
        (CODEX, json!({ "scopes": ["a", "b"] })),
        (CLAUDE, json!({ "oauth": { "scopes": "a b" } })),
        (CURSOR, json!({ "auth": { "scopes": ["a", "b"] } })),
    ];

    for (manifest_path, scopes) in spellings {
        let sandbox = Sandbox::new();
        let remote = sandbox.remote("oauth");
        declare(&sandbox, manifest_path, with(remote.entry(), scopes));

        sandbox.run(&["login", "p"]).succeeds();

        assert_eq!(sandbox.events("fixture authorize a b at").len(), 1);
    }
}

fn cursor_client(id: &str, secret: &str) -> Value {
    json!({ "auth": { "CLIENT_ID": id, "CLIENT_SECRET": secret } })
}

#[test]
fn cursors_client_signs_in_as_it_is_written() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("oauth client=theirs:planted");
    declare(
        &sandbox,
        CURSOR,
        with(remote.entry(), cursor_client("theirs", "planted")),
    );

    sandbox.run(&["login", "p"]).exits(0, "signed in");

    assert_eq!(sandbox.check("p")["status"], "connected");
}

#[test]
fn cursors_client_asks_for_its_variables() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("oauth client=mine:planted");
    let client = cursor_client("${CLIENT_ID}", "${env:CLIENT_SECRET}");
    declare(&sandbox, CURSOR, with(remote.entry(), client));
    assert_has(
        &sandbox.server("p")["reason"],
        "It needs CLIENT_ID, CLIENT_SECRET,",
    );

    give(&sandbox, "p", "CLIENT_ID", "mine");
    give(&sandbox, "p", "CLIENT_SECRET", "planted");
    sandbox.run(&["login", "p"]).exits(0, "signed in");

    assert_eq!(sandbox.check("p")["status"], "connected");
}

#[test]
fn the_users_client_wins_over_the_plugins() {
    for client in [
        cursor_client("theirs", "other"),
        cursor_client("${ID}", "${SECRET}"),
    ] {
        let sandbox = Sandbox::new();
        let remote = sandbox.remote("oauth client=mine:planted");
        declare(&sandbox, CURSOR, with(remote.entry(), client));
        sandbox.settings(json!({ "p": { "oauthClientId": "mine" } }));
        give(&sandbox, "p", "--client-secret", "planted");

        sandbox.run(&["login", "p"]).exits(0, "signed in");

        // The sign-in outlasts the setting.
        sandbox.settings(json!({}));
        assert_eq!(sandbox.check("p")["status"], "connected");
    }
}

#[test]
fn a_leading_tilde_is_the_home_folder_only_in_ones_own_server() {
    let sandbox = Sandbox::new();
    sandbox.write_script("../bin/run", "#!/bin/sh\nexec fixture \"$@\"\n");
    let transport = json!({
        "type": "stdio",
        "command": "~/bin/run",
        "args": ["~/notes", "~", "~other", "a/~/b"],
        "env": { "NOTES": "~/notes" },
        "cwd": "~/bin",
    });
    sandbox.own_servers(json!({ "own": { "transport": transport } }));
    declare(&sandbox, CLAUDE, fixture("~/notes"));

    let about = sandbox.about("own");

    let notes = sandbox.path("../notes");
    assert_eq!(
        about["args"],
        json!([notes, sandbox.home, "~other", "a/~/b"])
    );
    assert_eq!(about["env"]["NOTES"], json!(notes));
    assert_eq!(about["cwd"], json!(sandbox.path("../bin")));
    assert_eq!(sandbox.about("p")["args"], json!(["~/notes"]));
}
