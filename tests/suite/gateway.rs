//! `serve`: the catalog as one MCP server.

use std::fs;

use serde_json::{Value, json};

use crate::support::agent::{Agent, ERAS, Era, assert_tool_error, modern_meta, success_text};
use crate::support::http::{self, Answer, HttpGateway};
use crate::support::{Sandbox, assert_has, each, field, wait_until};

/// Each era of client against each era of backend, which is the server `p`.
fn in_every_pairing(test: impl Fn(&Sandbox, &mut Agent)) {
    for client_era in ERAS {
        for backend_modes in ["", "modern"] {
            let sandbox = Sandbox::new();
            sandbox.fixture_plugin("p", backend_modes);
            let mut agent = sandbox.agent("agent", client_era, &[]);

            test(&sandbox, &mut agent);
        }
    }
}

#[test]
fn tools_and_results_pass_through_whole() {
    in_every_pairing(|_, agent| {
        let listed = agent.result("tools/list", json!({}));
        let result = agent.call("mcp__p__rich", json!({}));

        let echo = &listed["tools"][0];
        assert_eq!(echo["name"], "mcp__p__echo");
        assert_eq!(echo["x-vendor"], json!({ "kept": true }));
        assert_eq!(echo["annotations"], json!({ "readOnlyHint": true }));
        assert_eq!(
            echo["inputSchema"]["properties"]["times"],
            json!({ "type": "integer", "minimum": 1 })
        );

        assert_eq!(result["x-vendor"], "kept");
        assert_eq!(result["content"][2]["depth"], 3);
        assert_eq!(result["structuredContent"]["answer"], 42);

        if agent.era == Era::Modern {
            assert_eq!(result["resultType"], "complete");
            assert!(listed["ttlMs"].is_number());
        } else {
            assert_eq!(result.get("resultType"), None);
            assert_eq!(listed.get("ttlMs"), None);
        }
    });
}

#[test]
fn progress_and_cancellation_pass_both_ways() {
    in_every_pairing(|sandbox, agent| {
        let id = agent.begin("tools/call", json!({ "name": "mcp__p__wait" }));

        let progress = agent.await_method("notifications/progress");
        assert_eq!(progress["params"]["progressToken"], id);
        assert!(sandbox.events("p cancelled").is_empty());

        agent.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));

        sandbox.await_event("p cancelled");
    });
}

struct AnsweredCall {
    question: Value,
    result: Value,
}

/// Waits for the question of the call `id`, answers it, and waits for the call's result.
fn answer_question(agent: &mut Agent, id: u64, colour: &str) -> AnsweredCall {
    let answer = json!({ "action": "accept", "content": { "colour": colour } });

    if agent.era == Era::Legacy {
        let request = agent.await_method("elicitation/create");
        agent.send(json!({ "id": request["id"], "result": answer }));
        return AnsweredCall {
            question: request["params"]["message"].clone(),
            result: agent.await_result(id),
        };
    }

    let interim = agent.await_result(id);
    let requests = interim["inputRequests"].as_object().unwrap();
    let (key, request) = requests.iter().next().unwrap();
    let retry = json!({
        "name": "mcp__p__ask",
        "requestState": interim["requestState"],
        "inputResponses": { key: answer },
    });
    AnsweredCall {
        question: request["params"]["message"].clone(),
        result: agent.result("tools/call", retry),
    }
}

#[track_caller]
fn assert_only_list_changes_are_unread(agent: &mut Agent) {
    // A message counts as unread only once a wait has passed over it.
    agent.tools();

    for message in &agent.unread {
        let method = message["method"].as_str().unwrap_or_default();
        assert!(method.ends_with("list_changed"), "{message}");
    }
}

#[test]
fn a_question_reaches_the_client_whose_call_it_is() {
    in_every_pairing(|sandbox, agent| {
        let mut other = sandbox.agent("other", Era::Legacy, &[]);

        let ask = json!({ "name": "mcp__p__ask", "arguments": { "tag": "mine" } });
        let id = agent.begin("tools/call", ask);
        let answered = answer_question(agent, id, "plum");

        assert_eq!(answered.question, "mine");
        assert_has(&answered.result["content"][0]["text"], "plum");

        // The other client's call is in flight when the next question comes.
        let wait = json!({ "name": "mcp__p__wait", "arguments": { "tag": "theirs" } });
        let other_id = other.begin("tools/call", wait);
        let progress = other.await_method("notifications/progress");
        assert_eq!(progress["params"]["message"], "theirs");

        let asks_before = sandbox.events("p tools/call ask").len();
        let id = agent.begin("tools/call", json!({ "name": "mcp__p__ask" }));
        wait_until("it has asked", || {
            sandbox.events("p tools/call ask").len() > asks_before
        });
        sandbox.write("../release", "");
        let other_result = other.await_result(other_id);
        let answered = answer_question(agent, id, "rust");

        assert_eq!(success_text(&other_result), "released");
        assert_has(&answered.result["content"][0]["text"], "rust");
        assert_only_list_changes_are_unread(&mut other);
        assert_only_list_changes_are_unread(agent);
    });
}

#[test]
fn a_change_in_the_catalog_is_announced() {
    in_every_pairing(|sandbox, agent| {
        sandbox.await_status("p", "connected");
        assert_eq!(agent.tools().len(), 10);
        if agent.era == Era::Modern {
            let wanted = json!({ "notifications": { "toolsListChanged": true } });
            agent.begin("subscriptions/listen", wanted);
            agent.await_method("notifications/subscriptions/acknowledged");
        }
        // The server's start was announced too, and must not pass for the change.
        agent.unread.clear();

        sandbox.write("plugins/p/.disabled", "");

        loop {
            agent.await_method("notifications/tools/list_changed");
            if agent.tools().is_empty() {
                break;
            }
        }
        let result = agent.call("mcp__p__echo", json!({}));
        assert_tool_error(&result, "Its plugin is disabled");
    });
}

#[test]
fn prompts_and_resources_come_from_the_right_server() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a", "");
    sandbox.fixture_plugin("b", "modern");
    sandbox.fixture_plugin("slow", "slow-lists");
    let mut agent = sandbox.supervisor();

    let listed = agent.result("prompts/list", json!({}));
    assert_eq!(
        each(&listed["prompts"], "name"),
        ["mcp__a__greet", "mcp__b__greet"]
    );

    let greet = json!({ "name": "mcp__b__greet", "arguments": { "who": "Ada" } });
    let prompt = agent.result("prompts/get", greet);
    assert_has(&prompt["messages"][0]["content"]["text"], "Ada");
    assert_eq!(sandbox.events("b prompts/get"), ["greet"]);

    for (uri, text) in [
        ("fixture://name", "a read fixture://name"),
        ("plugdeck://b/fixture://name", "b read fixture://name"),
        ("plugdeck://b/fixture://say/hi", "b read fixture://say/hi"),
    ] {
        let resource = agent.result("resources/read", json!({ "uri": uri }));
        assert_eq!(resource["contents"][0]["text"], text);
    }

    let unknown = agent.request("resources/read", json!({ "uri": "other://x" }));
    assert_eq!(unknown["error"]["code"], -32002);

    for (uri, updating_tool) in [
        ("fixture://name", "mcp__a__grow"),
        ("plugdeck://b/fixture://name", "mcp__b__grow"),
    ] {
        agent.result("resources/subscribe", json!({ "uri": uri }));
        agent.call(updating_tool, json!({}));

        let update = agent.await_method("notifications/resources/updated");
        assert_eq!(update["params"]["uri"], uri);
    }
}

#[test]
fn one_slow_or_dead_server_blocks_nothing_and_limits_apply() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("fine", "slow-start=0.3 tools=a,b,c");
    sandbox.fixture_plugin("hung", "hang");
    sandbox.fixture_plugin("risky", "");
    let missing = json!({ "type": "stdio", "command": "no-such-program" });
    sandbox.plugin("dead", json!({ "dead": missing }));
    sandbox.settings(json!({
        "fine": { "blockedTools": ["a"], "maxTools": 1 },
        "risky": { "risk": "medium" },
    }));

    let mut agent = sandbox.agent("agent", Era::Legacy, &["--max-risk", "low"]);

    assert_eq!(agent.tools(), ["mcp__fine__b", "mcp__risky__echo"]);
    assert_eq!(sandbox.server("hung")["status"], "connecting");

    for (tool, reason) in [
        ("mcp__dead__x", "not found on the search path"),
        ("mcp__fine__a", "blocked"),
        ("mcp__fine__c", "cap"),
        ("mcp__risky__exit", "--max-risk"),
    ] {
        assert_tool_error(&agent.call(tool, json!({})), reason);
    }
    assert!(sandbox.events("fine tools/call").is_empty());
    assert!(sandbox.events("risky tools/call").is_empty());

    // The tools within the limits do reach their servers.
    agent.call("mcp__fine__b", json!({}));
    agent.call("mcp__risky__echo", json!({}));

    assert_eq!(sandbox.events("fine tools/call"), ["b"]);
    assert_eq!(sandbox.events("risky tools/call"), ["echo"]);
}

#[test]
fn a_bad_message_gets_an_error_and_the_conversation_goes_on() {
    let sandbox = Sandbox::new();
    let mut agent = sandbox.supervisor();

    for (line, code) in [
        ("not json", -32700),
        ("7", -32600),
        (r#"{"id":"x","method":"tools/call","params":[]}"#, -32600),
        (r#"{"id":"x","method":"nope"}"#, -32601),
        (r#"{"id":"x","method":"tools/call"}"#, -32602),
    ] {
        agent.send_line(line);

        let response = agent.await_message(|message| message.get("error").is_some());
        assert_eq!(response["error"]["code"], code, "{line}");
        let sent_id = line.contains("\"id\"").then_some("x");
        assert_eq!(field(&response, "id"), &json!(sent_id), "{line}");
    }

    let response = agent.request("tools/call", json!({ "name": "x", "_meta": { "a": 1 } }));
    assert_eq!(response["error"]["code"], -32602);
    assert_eq!(agent.result("ping", json!({})), json!({}));
    assert_eq!(agent.leave(), 0);
}

/// The value of the `Authorization` header that the gateway accepts.
fn bearer(gateway: &HttpGateway) -> String {
    let token = fs::read_to_string(&gateway.token_file).unwrap();
    format!("Bearer {token}")
}

fn post(gateway: &HttpGateway, headers: &[(&str, &str)], method: &str, params: Value) -> Answer {
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    http::request(gateway.port, "POST", "/mcp", headers, &request.to_string())
}

#[test]
fn http_is_for_this_machine_and_the_tokens_holder() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");

    sandbox
        .run(&["serve", "--http", "0.0.0.0:1"])
        .exits(2, "loopback only");

    let gateway = sandbox.http_gateway();
    let bearer = bearer(&gateway);
    let authorized = ("Authorization", bearer.as_str());
    let status_with = |headers: &[_]| post(&gateway, headers, "initialize", json!({})).status;

    assert_eq!(status_with(&[authorized]), 200);
    assert_eq!(status_with(&[]), 401);
    assert_eq!(status_with(&[("Authorization", "Bearer wrong")]), 401);
    assert_eq!(status_with(&[authorized, ("Host", "example.invalid")]), 403);
    assert_eq!(
        status_with(&[authorized, ("Origin", "https://example.invalid")]),
        403
    );
    assert_eq!(status_with(&[authorized, ("Origin", "null")]), 403);
}

#[test]
fn a_legacy_client_over_http_has_a_session_until_it_deletes_it() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let gateway = sandbox.http_gateway();
    let bearer = bearer(&gateway);
    let authorized = ("Authorization", bearer.as_str());

    let params = json!({ "protocolVersion": "2025-06-18", "clientInfo": { "name": "web" } });
    let opened = post(&gateway, &[authorized], "initialize", params);
    let in_session = [
        authorized,
        ("Mcp-Session-Id", opened.header("mcp-session-id")),
    ];
    let called = post(
        &gateway,
        &in_session,
        "tools/call",
        json!({ "name": "mcp__p__rich" }),
    );

    assert!(opened.body.contains(r#""protocolVersion":"2025-06-18""#));
    assert!(called.body.contains("hologram"));
    wait_until("it shows as attached", || {
        sandbox.list()["agents"] == json!(["web"])
    });

    let deleted = http::request(gateway.port, "DELETE", "/mcp", &in_session, "");
    let afterwards = post(&gateway, &in_session, "tools/list", json!({}));

    assert_eq!(deleted.status, 204);
    assert_eq!(afterwards.status, 404);
}

#[test]
fn a_modern_call_over_http_streams_progress_and_must_match_its_headers() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.write("../release", "");
    let gateway = sandbox.http_gateway();
    let bearer = bearer(&gateway);
    let headers_naming = |tool| {
        [
            ("Authorization", bearer.as_str()),
            ("MCP-Protocol-Version", "2026-07-28"),
            ("Mcp-Method", "tools/call"),
            ("Mcp-Name", tool),
        ]
    };
    let mut call = json!({ "name": "mcp__p__wait", "_meta": modern_meta("web") });
    call["_meta"]["progressToken"] = "t".into();

    let streamed = post(
        &gateway,
        &headers_naming("mcp__p__wait"),
        "tools/call",
        call.clone(),
    )
    .body;
    let mismatched = post(&gateway, &headers_naming("another"), "tools/call", call);

    assert!(streamed.contains(r#""progressToken":"t""#), "{streamed}");
    assert!(streamed.contains("released"), "{streamed}");
    assert_eq!(mismatched.status, 400);
    assert_eq!(sandbox.events("p tools/call"), ["wait"]);
}
