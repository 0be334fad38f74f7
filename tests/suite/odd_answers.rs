//! An answer that breaks the rules ends the call that it is for, and no other.

use serde_json::{Value, json};

use crate::support::agent::{assert_tool_error, success_text};
use crate::support::{Sandbox, fixture};

fn unaddressed_error() -> Value {
    json!({ "id": null, "error": { "code": -32603, "message": "the tool blew up" } })
}

#[test]
fn a_call_fails_at_once_with_what_was_said() {
    let sandbox = Sandbox::new();
    let streaming = sandbox.remote("");
    let plain = sandbox.remote("json");
    let modern = sandbox.remote("modern");
    let answers = [
        (unaddressed_error(), "the tool blew up"),
        (json!({ "result": null }), "null in place of a result"),
        (json!({ "result": null, "error": null }), "null in place of"),
        (json!({ "id": null, "result": null }), "null in place of"),
        (json!({ "result": "done" }), "\"done\" in place of a result"),
        (json!({}), "null in place of a result"),
    ];

    for entry in [
        fixture(""),
        streaming.entry(),
        streaming.sse_entry(),
        plain.entry(),
        modern.entry(),
    ] {
        sandbox.plugin("p", json!({ "p": entry }));
        let mut agent = sandbox.supervisor();

        for (answer, words) in &answers {
            let response = agent.request(
                "tools/call",
                json!({ "name": "mcp__p__echo", "arguments": { "answer": answer } }),
            );

            let said = match response["error"]["message"].as_str() {
                Some(message) => message,
                None => response["result"]["content"][0]["text"].as_str().unwrap(),
            };
            assert!(said.contains(words), "{entry} {answer}: {response}");
        }
        assert_eq!(agent.leave(), 0);
    }
}

#[test]
fn a_response_with_the_wrong_id_fails_its_call() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("json");
    sandbox.plugin("p", json!({ "p": remote.entry() }));
    let answer = json!({ "id": 9000, "result": {} });

    let result = sandbox
        .supervisor()
        .call("mcp__p__echo", json!({ "answer": answer }));

    assert_tool_error(&result, "holds no answer to the request");
}

#[test]
fn an_error_without_an_id_waits_until_it_can_be_for_only_one_call() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let mut agent = sandbox.supervisor();
    let innocent = agent.begin("tools/call", json!({ "name": "mcp__p__wait" }));
    sandbox.await_event("p tools/call wait");

    let arguments = json!({ "answer": unaddressed_error() });
    let failing = agent.begin(
        "tools/call",
        json!({ "name": "mcp__p__echo", "arguments": arguments }),
    );
    sandbox.await_event("p answered oddly");
    sandbox.write("../release", "");

    assert_eq!(success_text(&agent.await_result(innocent)), "released");
    let response = agent.response(failing).to_string();
    assert!(response.contains("the tool blew up"), "{response}");
}

#[test]
fn an_error_for_a_notification_fails_no_request() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "refuse-notifications");

    assert_eq!(sandbox.check("p")["status"], "connected");
}
