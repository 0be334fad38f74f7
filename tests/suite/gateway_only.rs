//! `serve --only`: one server, as that server shows itself.

use serde_json::json;

use crate::gateway_agent::{handshake, initialize_params};
use crate::support::agent::{ERAS, Era, assert_tool_error, success_text};
use crate::support::{Sandbox, assert_has, each};

const ONLY_P: &[&str] = &["--only", "p"];

#[test]
fn it_has_the_servers_own_names_description_and_errors() {
    for era in ERAS {
        for modes in ["", "modern"] {
            let sandbox = Sandbox::new();
            sandbox.fixture_plugin("p", &format!("tools=a.b,c {modes}"));
            sandbox.fixture_plugin("other", "");
            let _keeper = sandbox.supervisor();
            sandbox.await_status("other", "connected");
            let mut agent = sandbox.silent_agent("agent", era, ONLY_P);

            let greeting = &handshake(&mut agent)["result"];
            let identity = match era {
                Era::Legacy => &greeting["serverInfo"],
                Era::Modern => &greeting["_meta"]["io.modelcontextprotocol/serverInfo"],
            };
            assert_eq!(*identity, json!({ "name": "fixture", "version": "1" }));
            assert_eq!(greeting["instructions"], "Use echo first.");
            assert_eq!(
                greeting["capabilities"],
                json!({
                    "tools": { "listChanged": true },
                    "prompts": {},
                    "resources": { "subscribe": true },
                    "completions": {},
                })
            );

            assert_eq!(agent.tools(), ["a.b", "c"]);
            assert_eq!(success_text(&agent.call("a.b", json!({}))), "a.b of p");
            let prompts = agent.result("prompts/list", json!({}));
            assert_eq!(each(&prompts["prompts"], "name"), ["greet"]);
            let resources = agent.result("resources/list", json!({}));
            assert_eq!(each(&resources["resources"], "uri"), ["fixture://name"]);

            // Not even the gateway's own form of URI leads to another server.
            let uri = "plugdeck://other/fixture://name";
            let read = agent.result("resources/read", json!({ "uri": uri }));
            assert_eq!(
                read["contents"],
                json!([{ "uri": uri, "text": format!("p read {uri}") }])
            );

            let params = json!({ "ref": { "type": "ref/prompt", "name": "greet" } });
            assert_eq!(
                agent.request("completion/complete", params)["error"],
                json!({ "code": -32601, "message": "method not found" })
            );
            assert_eq!(
                success_text(&agent.call("unlisted", json!({}))),
                "unlisted of p"
            );
            assert_eq!(sandbox.events("p start").len(), 1);
        }
    }
}

#[test]
fn it_starts_that_server_alone_even_a_manual_one_and_shares_it() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=25");
    sandbox.fixture_plugin("other", "tools=one");
    sandbox.settings(json!({ "p": { "start": "manual" } }));

    let mut first = sandbox.agent("first", Era::Legacy, ONLY_P);
    let mut second = sandbox.agent("second", Era::Modern, ONLY_P);

    assert_eq!(first.tools().len(), 25);
    assert_eq!(
        success_text(&second.call("tool24", json!({}))),
        "tool24 of p"
    );
    assert_eq!(sandbox.server("other")["status"], "declared");
    assert_eq!(sandbox.events("p start").len(), 1);

    assert_eq!(first.leave(), 0);
    sandbox.await_status("p", "connected");
    assert_eq!(second.tools().len(), 25);
    assert_eq!(second.leave(), 0);
    sandbox.assert_all_exited("p");
    assert_eq!(sandbox.events("other start"), [""; 0]);
}

#[test]
fn a_blocked_tool_stays_blocked_by_any_spelling() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=keep,drop");
    sandbox.settings(json!({ "p": { "blockedTools": ["drop"] } }));
    let mut agent = sandbox.agent("agent", Era::Legacy, ONLY_P);

    assert_eq!(agent.tools(), ["keep"]);
    assert_tool_error(&agent.call("drop", json!({})), "blocked in plugdeck.json");
    let respelt = agent.request("tools/call", json!({ "name": "DROP" }));
    assert_eq!(respelt["error"]["code"], -32602);

    agent.call("keep", json!({}));
    assert_eq!(sandbox.events("p tools/call"), ["keep"]);
}

#[test]
fn a_request_may_follow_the_handshake_unanswered() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=one slow-start=0.5");
    let mut agent = sandbox.silent_agent("script", Era::Legacy, ONLY_P);

    agent.begin("initialize", initialize_params(json!({})));

    assert_eq!(agent.tools(), ["one"]);
}

#[test]
fn a_server_that_does_not_connect_fails_the_handshake_with_its_reason() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "exit=3");

    let response = handshake(&mut sandbox.silent_agent("agent", Era::Legacy, ONLY_P));

    assert_has(&response["error"]["message"], "exited with code 3");
    assert_has(&response["error"]["message"], "`plugdeck logs p`");
}

#[test]
fn an_unknown_id_is_a_wrong_call() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("notes", "");

    sandbox
        .run(&["serve", "--only", "note"])
        .exits(2, "did you mean `notes`?");
    sandbox
        .run(&["serve", "--only", "notes", "--agent", "codex"])
        .exits(2, "cannot be used with");
}
