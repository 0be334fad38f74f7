//! Mending, changing and scripting servers.

use serde_json::json;

use crate::support::agent::{Era, assert_tool_error};
use crate::support::{Sandbox, each, find, fixture, wait_until};

const TOKEN: &str = "ghp_1aB2cD3eF4gH5iJ6kL7mN8oP";

/// It starts only with its variable.
fn add_weather(sandbox: &Sandbox) {
    let script = "[ -n \"$WEATHER_API_KEY\" ] && exec fixture\n\
                  echo WEATHER_API_KEY environment variable is required >&2; exit 1";
    let entry = json!({ "type": "stdio", "command": "sh", "args": ["-c", script] });
    sandbox.plugin("weather", json!({ "weather": entry }));
}

#[test]
fn a_server_that_names_its_missing_variable_is_offered_it() {
    let sandbox = Sandbox::new();
    add_weather(&sandbox);
    sandbox
        .run(&["check"])
        .exits(1, "`plugdeck secret set weather WEATHER_API_KEY`");

    let mut screen = sandbox.screen(100, 30, &[]);
    screen.wait_for("a give WEATHER_API_KEY");
    screen
        .expect("a", "Give weather a variable")
        .expect("k-123456\r", "Stored");
    sandbox.await_status("weather", "connected");
}

#[test]
fn a_mistyped_command_is_mended_in_the_form_and_one_question_keeps_its_key() {
    let sandbox = Sandbox::new();
    let entry = json!({ "type": "stdio", "command": "fixtur" });
    sandbox.own_servers(json!({ "mine": { "transport": entry } }));
    sandbox
        .run_with_input(&["secret", "set", "mine", "KEY"], "k-123456")
        .succeeds();

    let mut screen = sandbox.screen(80, 24, &[]);
    screen
        .expect("G", "e edit")
        .expect("s", "Seconds to connect");
    screen.expect("e more\tMODE=read\r", "Give it the same secrets?");
    screen.expect("y", "has its secrets again");

    let about = sandbox.about("mine");
    assert_eq!(about["args"], json!(["more"]));
    assert_eq!(
        [&about["env"]["KEY"], &about["env"]["MODE"]],
        ["k-123456", "read"]
    );
}

#[test]
fn what_was_hidden_stays_as_it_is_written() {
    let sandbox = Sandbox::new();
    let entry = json!({
        "type": "stdio",
        "command": "fixture",
        "args": ["--token", TOKEN, "{\"a\":1}", "${secret:K}"],
        "env": { "KEPT": "1", "DROPPED": "2" },
    });
    sandbox.own_servers(json!({ "mine": { "transport": entry } }));

    let shown = sandbox
        .run(&["settings", "mine", "--json"])
        .succeeds()
        .json();
    assert!(!shown.to_string().contains(TOKEN));
    let command = find(&shown["settings"], "key", "command")["value"].take();
    let longer = format!("command={} more", command.as_str().unwrap());
    sandbox
        .run(&["settings", "mine", &longer, "env=KEPT NEW=3"])
        .succeeds();

    let before = sandbox.read_json("config.json");
    let entry = &before["mcp"]["servers"]["mine"]["transport"];
    assert_eq!(
        entry["args"],
        json!(["--token", TOKEN, "{\"a\":1}", "${secret:K}", "more"])
    );
    assert_eq!(entry["env"], json!({ "KEPT": "1", "NEW": "3" }));

    sandbox
        .run(&["settings", "mine", "command=fixture x[hidden]"])
        .exits(1, "type all of it");
    sandbox
        .run(&["settings", "mine", "env=API_TOKEN=abc"])
        .exits(1, "looks like a secret");
    assert_eq!(sandbox.read_json("config.json"), before);
}

#[test]
fn a_command_changes_settings_or_none_of_them() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");

    sandbox
        .run(&["settings", "p", "risk=high", "maxTools=many"])
        .exits(2, "whole number");
    sandbox
        .run(&["settings", "p", "maxTool=2"])
        .exits(2, "maxTools");
    assert!(!sandbox.exists("plugdeck.json"));

    sandbox
        .run(&["settings", "p", "risk=high", "maxTools=2"])
        .succeeds();
    let written = json!({ "servers": { "p": { "risk": "high", "maxTools": 2 } } });
    assert_eq!(sandbox.read_json("plugdeck.json"), written);
    sandbox
        .run(&["check"])
        .exits(0, "`plugdeck settings p maxTools=");
}

#[test]
fn a_read_only_gateway_goes_by_the_tools_marks_and_not_their_risk() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.own_servers(json!({ "mine": { "transport": fixture("") } }));

    let mut agent = sandbox.agent("a", Era::Legacy, &["--read-only"]);
    let mut tools = agent.tools();
    tools.sort();
    assert_eq!(tools, ["mcp__mine__echo", "mcp__p__echo"]);
    assert_tool_error(&agent.call("mcp__p__about", json!({})), "--read-only");
}

#[test]
fn a_log_outlasts_its_plugdeck_without_its_secrets() {
    let sandbox = Sandbox::new();
    let script = "seq 500 >&2; echo \"died with $KEY\" >&2; exit 3";
    let entry = json!({ "type": "stdio", "command": "sh", "args": ["-c", script] });
    sandbox.plugin("p", json!({ "p": entry }));
    sandbox
        .run_with_input(&["secret", "set", "p", "KEY"], TOKEN)
        .succeeds();
    sandbox.run(&["check"]).exits(1, "");

    let log = sandbox
        .run(&["logs", "p"])
        .exits(1, "died with [hidden]")
        .stdout;
    assert_eq!(log.lines().count(), 200);
    let last = sandbox
        .run(&["logs", "p", "-n", "1"])
        .exits(1, "code 3")
        .stdout;
    assert_eq!(last.lines().count(), 1);

    sandbox.settings(json!({ "p": { "start": "manual" } }));
    let _agent = sandbox.supervisor();
    let live = sandbox
        .run(&["logs", "p", "-n", "3"])
        .exits(0, "from an earlier run")
        .stdout;
    assert!(
        live.contains("died with") && live.lines().count() == 3,
        "{live}"
    );
}

#[test]
fn update_reports_in_json_and_of_records_without_plugins() {
    let sandbox = Sandbox::new();
    for name in ["new", "same"] {
        sandbox.release(name, "1", "");
        sandbox
            .run(&["install", &sandbox.url(name), "--yes"])
            .succeeds();
    }
    sandbox.release("new", "2", "more");

    let report = sandbox
        .run(&["update", "--check", "--json"])
        .succeeds()
        .json();
    let [new, same] = ["new", "same"].map(|it| find(&report["plugins"], "name", it));
    assert_eq!([&new["available"], &same["available"]], [true, false]);
    assert_eq!([&new["version"], &new["newVersion"]], ["1", "2"]);
    assert_eq!(each(&new["changes"], "kind"), ["note", "removed", "added"]);
    assert_eq!(sandbox.version("new"), "1");

    let copy = Sandbox::new();
    copy.write(
        "plugdeck-installs.json",
        sandbox.read("plugdeck-installs.json"),
    );
    copy.run(&["update"]).exits(0, "has records of new, same");
}

#[test]
fn a_shell_completes_tools_and_marketplace_entries() {
    let mut sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.supervisor().tools();
    sandbox.plugin_at(
        "../shop/notes",
        "notes",
        "1",
        json!({ "notes": fixture("") }),
    );
    let shop = json!({ "name": "shop", "plugins": [{ "name": "notes", "source": "./notes" }] });
    sandbox.write_json("../shop/.claude-plugin/marketplace.json", shop);
    sandbox.run(&["marketplace", "add", "~/shop"]).succeeds();

    let found = sandbox.run(&["search", "--json"]).json();
    assert_eq!(found["plugins"][0]["contents"], json!(["1 server"]));

    sandbox.set_env("PLUGDECK_COMPLETE", "fish");
    let offered = |words: &[&str]| sandbox.run(&[&["--", "plugdeck"], words].concat()).stdout;
    assert_eq!(offered(&["install", "not"]).trim(), "notes@shop");
    wait_until("the tools are known", || {
        offered(&["call", "mcp__p__ec"]).trim() == "mcp__p__echo"
    });
    assert_eq!(
        offered(&["disable", "--tool", "mcp__p__ec"]).trim(),
        "mcp__p__echo"
    );
}

#[test]
fn dropping_one_hidden_argument_keeps_the_other_and_a_command_keeps_the_key() {
    let sandbox = Sandbox::new();
    sandbox.own_servers(json!({ "mine": { "transport": fixture("--token AAA --password BBB") } }));
    sandbox
        .run_with_input(&["secret", "set", "mine", "KEY"], TOKEN)
        .succeeds();

    sandbox
        .run(&["settings", "mine", "command=fixture [hidden]"])
        .exits(1, "type all of it");
    let shorter = ["settings", "mine", "command=fixture --password [hidden]"];
    sandbox.run(&shorter).exits(0, "plugdeck secret keep mine");
    assert_eq!(sandbox.about("mine")["env"].get("KEY"), None);

    sandbox.run(&["secret", "keep", "mine"]).succeeds();
    let about = sandbox.about("mine");
    assert_eq!(about["args"], json!(["--password", "BBB"]));
    assert_eq!(about["env"]["KEY"], TOKEN);
}
