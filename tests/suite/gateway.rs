//! `serve`: the catalog as one MCP server.

use serde_json::{Value, json};

use crate::support::agent::{Agent, ERAS, Era, modern_meta};
use crate::support::{Sandbox, assert_has, each, http};

/// Each era of client against each era of backend.
fn in_every_pairing(test: impl Fn(&Sandbox, &mut Agent)) {
    for (era, backend) in ERAS
        .into_iter()
        .flat_map(|era| [(era, ""), (era, "modern")])
    {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", backend);
        test(&sandbox, &mut sandbox.agent("agent", era, &[]));
    }
}

#[test]
fn tools_and_results_pass_through_whole() {
    in_every_pairing(|_, agent| {
        let listed = agent.request("tools/list", json!({}))["result"].take();
        let echo = &listed["tools"][0];
        assert_eq!(
            (&echo["name"], &echo["x-vendor"], &echo["annotations"]),
            (
                &json!("mcp__p__echo"),
                &json!({ "kept": true }),
                &json!({ "readOnlyHint": true })
            )
        );
        assert_eq!(
            echo["inputSchema"]["properties"]["times"],
            json!({ "type": "integer", "minimum": 1 })
        );
        let result = agent.call("mcp__p__rich", json!({}));
        assert_eq!(
            (
                &result["x-vendor"],
                &result["content"][2]["depth"],
                &result["structuredContent"]["answer"]
            ),
            (&json!("kept"), &json!(3), &json!(42))
        );
        assert_eq!(
            [
                result["resultType"].is_string(),
                listed["ttlMs"].is_number()
            ],
            [agent.era == Era::Modern; 2]
        );
    });
}

#[test]
fn progress_and_cancellation_pass_both_ways() {
    in_every_pairing(|sandbox, agent| {
        let id = agent.begin("tools/call", json!({ "name": "mcp__p__wait" }));
        assert_eq!(
            agent.await_method("notifications/progress")["params"]["progressToken"],
            id
        );
        agent.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
        sandbox.await_event("p cancelled");
    });
}

/// Waits for the question of the call `id`, answers it, and returns the question and the result.
fn answer(agent: &mut Agent, id: u64, colour: &str) -> (Value, Value) {
    let answer = json!({ "action": "accept", "content": { "colour": colour } });
    if agent.era == Era::Legacy {
        let question = agent.await_method("elicitation/create");
        agent.send(json!({ "id": question["id"], "result": answer }));
        return (
            question["params"]["message"].clone(),
            agent.response(id)["result"]["content"][0]["text"].take(),
        );
    }
    let interim = agent.response(id)["result"].take();
    let (key, question) = interim["inputRequests"]
        .as_object()
        .unwrap()
        .iter()
        .next()
        .unwrap();
    let retry = json!({ "name": "mcp__p__ask", "requestState": interim["requestState"], "inputResponses": { key: answer } });
    (
        question["params"]["message"].clone(),
        agent.request("tools/call", retry)["result"]["content"][0]["text"].take(),
    )
}

#[test]
fn a_question_reaches_the_client_whose_call_it_is() {
    in_every_pairing(|sandbox, agent| {
        let mut other = sandbox.agent("other", Era::Legacy, &[]);
        let id = agent.begin(
            "tools/call",
            json!({ "name": "mcp__p__ask", "arguments": { "tag": "mine" } }),
        );
        let (question, result) = answer(agent, id, "plum");
        assert_eq!(question, "mine");
        assert_has(&result, "plum");

        // The other client's call is in flight when the question comes.
        let waiting = other.begin(
            "tools/call",
            json!({ "name": "mcp__p__wait", "arguments": { "tag": "theirs" } }),
        );
        assert_eq!(
            other.await_method("notifications/progress")["params"]["message"],
            "theirs"
        );
        let asked = sandbox.events("p tools/call ask").len();
        let id = agent.begin("tools/call", json!({ "name": "mcp__p__ask" }));
        crate::support::wait_until("it has asked", || {
            sandbox.events("p tools/call ask").len() > asked
        });
        sandbox.write("../release", "");
        other.response(waiting);
        assert_has(&answer(agent, id, "rust").1, "rust");
        assert!(other.unread.iter().chain(&agent.unread).all(|it| {
            it["method"]
                .as_str()
                .is_some_and(|method| method.ends_with("list_changed"))
        }));
    });
}

#[test]
fn a_change_in_the_catalog_is_announced() {
    in_every_pairing(|sandbox, agent| {
        agent.tools();
        if agent.era == Era::Modern {
            agent.begin(
                "subscriptions/listen",
                json!({ "notifications": { "toolsListChanged": true } }),
            );
            agent.await_method("notifications/subscriptions/acknowledged");
        }
        sandbox.write("plugins/p/.disabled", "");
        loop {
            agent.await_method("notifications/tools/list_changed");
            if agent.tools().is_empty() {
                break;
            }
        }
        assert_has(
            &agent.call("mcp__p__echo", json!({}))["content"][0]["text"],
            "Its plugin is disabled",
        );
    });
}

#[test]
fn prompts_and_resources_come_from_the_right_server() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a", "");
    sandbox.fixture_plugin("b", "modern");
    sandbox.fixture_plugin("slow", "slow-lists");
    let mut agent = sandbox.supervisor();
    assert_eq!(
        each(
            &agent.request("prompts/list", json!({}))["result"]["prompts"],
            "name"
        ),
        ["mcp__a__greet", "mcp__b__greet"]
    );
    assert_has(
        &agent.request(
            "prompts/get",
            json!({
                "name": "mcp__b__greet",
                "arguments": { "who": "Ada" },
            }),
        )["result"]["messages"][0]["content"]["text"],
        "Ada",
    );
    let cases = [
        ("fixture://name", "a read"),
        ("plugdeck://b/fixture://name", "b read fixture://name"),
        ("plugdeck://b/fixture://say/hi", "b read fixture://say/hi"),
    ];
    for (uri, content) in cases {
        assert_has(
            &agent.request("resources/read", json!({ "uri": uri }))["result"]["contents"][0]["text"],
            content,
        );
    }
    assert_eq!(
        agent.request("resources/read", json!({ "uri": "other://x" }))["error"]["code"],
        -32002
    );
    for (uri, tool) in [
        ("fixture://name", "mcp__a__grow"),
        ("plugdeck://b/fixture://name", "mcp__b__grow"),
    ] {
        agent.request("resources/subscribe", json!({ "uri": uri }));
        agent.call(tool, json!({}));
        assert_eq!(
            agent.await_method("notifications/resources/updated")["params"]["uri"],
            uri
        );
    }
}

#[test]
fn one_slow_or_dead_server_blocks_nothing_and_limits_apply() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("fine", "slow-start=0.3 tools=a,b,c");
    sandbox.fixture_plugin("hung", "hang");
    sandbox.fixture_plugin("risky", "");
    sandbox.plugin(
        "dead",
        json!({ "dead": { "type": "stdio", "command": "no-such-program" } }),
    );
    sandbox.settings(
        json!({ "fine": { "blockedTools": ["a"], "maxTools": 1 }, "risky": { "risk": "medium" } }),
    );
    let mut agent = sandbox.agent("agent", Era::Legacy, &["--max-risk", "low"]);
    assert_eq!(agent.tools(), ["mcp__fine__b", "mcp__risky__echo"]);
    assert_eq!(sandbox.server("hung")["status"], "connecting");
    for (tool, reason) in [
        ("mcp__dead__x", "not found on the search path"),
        ("mcp__fine__a", "blocked"),
        ("mcp__fine__c", "cap"),
        ("mcp__risky__exit", "--max-risk"),
    ] {
        let result = agent.call(tool, json!({}));
        assert_eq!(result["isError"], true);
        assert_has(&result["content"][0]["text"], reason);
    }
    assert!(
        sandbox.events("fine tools/call").is_empty()
            && sandbox.events("risky tools/call").is_empty()
    );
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
        assert_eq!(
            agent.await_message(|message| message.get("error").is_some())["error"]["code"],
            code,
            "{line}"
        );
    }
    assert_eq!(
        agent.request("tools/call", json!({ "name": "x", "_meta": { "a": 1 } }))["error"]["code"],
        -32602
    );
    assert_eq!(agent.leave(), 0);
}

#[test]
fn http_is_for_this_machine_and_the_tokens_holder() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox
        .run(&["serve", "--http", "0.0.0.0:1"])
        .exits(2, "loopback only");
    let gateway = sandbox.http_gateway();
    let port = gateway.port;
    let token = std::fs::read_to_string(&gateway.token_file).unwrap();
    let bearer = format!("Bearer {token}");
    let post = |headers: &[(&str, &str)], method: &str, params: Value| {
        http::request(
            port,
            "POST",
            "/mcp",
            headers,
            &json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string(),
        )
    };
    let authorized = ("Authorization", bearer.as_str());
    let refused: [(&[_], u16); 5] = [
        (&[], 401),
        (&[("Authorization", "Bearer wrong")], 401),
        (&[authorized, ("Host", "example.invalid")], 403),
        (&[authorized, ("Origin", "https://example.invalid")], 403),
        (&[authorized, ("Origin", "null")], 403),
    ];
    refused.into_iter().for_each(|(headers, status)| {
        assert_eq!(
            post(headers, "initialize", json!({})).status,
            status,
            "{headers:?}"
        )
    });

    let opened = post(
        &[authorized],
        "initialize",
        json!({ "protocolVersion": "2025-06-18", "clientInfo": { "name": "web" } }),
    );
    let in_session = [
        authorized,
        ("Mcp-Session-Id", opened.header("mcp-session-id")),
    ];
    assert!(
        opened.body.contains("2025-06-18")
            && post(&in_session, "tools/call", json!({ "name": "mcp__p__rich" }))
                .body
                .contains("hologram")
    );
    crate::support::wait_until("it shows as attached", || {
        sandbox.list()["agents"] == json!(["web"])
    });
    assert_eq!(
        http::request(port, "DELETE", "/mcp", &in_session, "").status,
        204
    );
    assert_eq!(post(&in_session, "tools/list", json!({})).status, 404);

    sandbox.write("../release", "");
    let modern = |name| {
        [
            authorized,
            ("MCP-Protocol-Version", "2026-07-28"),
            ("Mcp-Method", "tools/call"),
            ("Mcp-Name", name),
        ]
    };
    let mut call = json!({ "name": "mcp__p__wait", "_meta": modern_meta("web") });
    call["_meta"]["progressToken"] = "t".into();
    let streamed = post(&modern("mcp__p__wait"), "tools/call", call.clone()).body;
    assert!(
        streamed.contains("\"progressToken\":\"t\"") && streamed.contains("released"),
        "{streamed}"
    );
    assert_eq!(post(&modern("another"), "tools/call", call).status, 400);
}
