//! A mistake in `plugdeck.json` or `config.json` is named, and never loosens a server.

use serde_json::json;

use crate::support::agent::Era;
use crate::support::{Sandbox, each, fixture};

#[test]
fn while_its_blocks_cannot_be_read_a_server_offers_no_tool() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let cases = [
        (
            r#"{"servers": {"p": {"blockedTools": ["rich"]}}"#,
            "ends before",
        ),
        (
            r#"{"servers": {"p": {"blockedTools": "rich"}}}"#,
            "must be a list",
        ),
        (
            r#"{"servers": {"p": {"blockedTools": [["rich"]]}}}"#,
            "must be a string",
        ),
        (r#"{"servers": {"p": ["rich"]}}"#, "must be an object"),
        (r#"{"servers": []}"#, "must be an object"),
    ];

    for (content, cause) in cases {
        sandbox.write("plugdeck.json", content);

        sandbox
            .run(&["call", "mcp__p__rich"])
            .exits(1, "held back")
            .exits(1, cause);
        let catalog = sandbox.run(&["tools", "--json"]).exits(0, cause).json();
        assert_eq!(catalog["tools"], json!([]));
        assert_eq!(each(&catalog["hidden"], "server"), ["p"; 10]);
    }

    let mut agent = sandbox.supervisor();
    sandbox.await_status("p", "connected");
    assert!(agent.tools().is_empty());
    assert!(sandbox.events("p tools/call").is_empty());

    sandbox.settings(json!({}));
    agent.await_method("notifications/tools/list_changed");
    assert_eq!(agent.tools().len(), 10);
    sandbox.run(&["call", "mcp__p__rich"]).succeeds();
    assert_eq!(sandbox.events("p tools/call"), ["rich"]);
}

#[test]
fn a_risk_that_cannot_be_read_is_high_and_costs_no_other_server() {
    let sandbox = Sandbox::new();
    sandbox.plugin(
        "p",
        json!({ "a": fixture("tools=x"), "b": fixture("tools=x") }),
    );
    sandbox.settings(json!({ "p__a": { "risk": "High" } }));

    let mut careful = sandbox.agent("careful", Era::Legacy, &["--max-risk", "medium"]);

    assert_eq!(careful.tools(), ["mcp__p__b__x"]);

    // Its risk is all that keeps the other tool back.
    assert_eq!(sandbox.server("p__a")["risk"], "high");
    assert_eq!(
        sandbox.supervisor().tools(),
        ["mcp__p__a__x", "mcp__p__b__x"]
    );
}

#[test]
fn a_tool_can_be_blocked_by_the_name_that_agents_see() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=x,y");
    sandbox.settings(json!({ "p": { "blockedTools": ["mcp__p__x"] } }));

    let catalog = sandbox.run(&["tools", "--json"]).succeeds().json();
    assert_eq!(each(&catalog["tools"], "tool"), ["y"]);

    sandbox
        .screen(120, 24, &[])
        .expect("j", "> … └ p … ● connected")
        .expect("t", "[ ] x")
        .expect(" ", "[x] x");
}

#[test]
fn settings_under_a_near_id_are_named_and_those_of_a_removed_plugin_are_not() {
    let sandbox = Sandbox::new();
    sandbox.plugin(
        "notes",
        json!({ "notes": fixture(""), "vault": fixture("") }),
    );
    let cases = [
        ("notes__notes", "notes"),
        ("vault", "notes__vault"),
        ("notes_vault", "notes__vault"),
    ];

    for (written, meant) in cases {
        sandbox.settings(json!({ written: { "risk": "high" }, "github": { "risk": "high" } }));

        let help = each(&sandbox.list()["diagnostics"], "help");

        assert_eq!(help, [format!("did you mean `{meant}`?")]);
    }
}

#[test]
fn the_shapes_of_other_hosts_in_config_json_are_pointed_to_ours() {
    let sandbox = Sandbox::new();

    sandbox.write_json("config.json", json!({ "mcpServers": { "a": fixture("") } }));
    sandbox
        .run(&["list"])
        .exits(0, "mcp.servers.<id>.transport");

    sandbox.own_servers(json!({ "a": { "transport": fixture(""), "disabled": true } }));
    sandbox.run(&["list"]).exits(0, r#"write "enabled": false"#);

    sandbox.write("config.json", "{");
    sandbox.run(&["validate"]).exits(1, "config.json");
    sandbox.run(&["check"]).exits(1, "0 of 0");
}
