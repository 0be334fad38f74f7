//! A call waits for a server that is restarting or wants a new session, and never runs twice.

use serde_json::json;

use crate::support::agent::{assert_tool_error, success_text};
use crate::support::{Sandbox, fixture, wait_until};

#[test]
fn a_request_during_a_restart_waits_for_the_server() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "slow-start=0.5");
    let mut agent = sandbox.supervisor();
    sandbox.await_status("p", "connected");
    agent.result("prompts/list", json!({}));

    let restart = sandbox.spawn(&["restart", "p"]);
    wait_until("it restarts", || sandbox.events("p start").len() == 2);
    let call = agent.begin(
        "tools/call",
        json!({ "name": "mcp__p__echo", "arguments": {} }),
    );
    let greeting = json!({ "name": "mcp__p__greet", "arguments": { "who": "Ada" } });
    let prompt = agent.result("prompts/get", greeting);

    assert_eq!(prompt["messages"][0]["content"]["text"], "Greet Ada");
    assert_eq!(success_text(&agent.await_result(call)), "{}");
    restart.finish().succeeds();
}

#[test]
fn a_call_right_after_a_crash_waits_and_the_one_that_crashed_it_is_not_repeated() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let mut agent = sandbox.supervisor();

    assert_tool_error(&agent.call("mcp__p__exit", json!({})), "exited with code 3");
    let next = agent.call("mcp__p__echo", json!({}));

    assert_eq!(success_text(&next), "{}");
    assert_eq!(sandbox.events("p tools/call"), ["exit", "echo"]);
}

#[test]
fn a_call_stops_waiting_when_the_restart_fails() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let mut agent = sandbox.supervisor();
    sandbox.await_status("p", "connected");

    sandbox.plugin(
        "p",
        json!({ "p": fixture("name=broken slow-start=0.5 exit=7") }),
    );
    sandbox.await_event("broken start");

    assert_tool_error(&agent.call("mcp__p__echo", json!({})), "exited with code 7");
}

#[test]
fn calls_that_were_refused_for_their_session_run_once_in_the_new_one() {
    for modes in [
        "",
        "json",
        "unknown-session=400",
        "unknown-session=400-with-id",
        "sse",
    ] {
        let sandbox = Sandbox::new();
        let remote = sandbox.remote(modes);
        let entry = if modes == "sse" {
            remote.sse_entry()
        } else {
            remote.entry()
        };
        sandbox.plugin("p", json!({ "p": entry }));
        let mut agent = sandbox.supervisor();
        sandbox.await_status("p", "connected");

        for generation in 1..=3 {
            sandbox.write("../generation", generation.to_string());
            let params = json!({ "name": "mcp__p__echo", "arguments": { "n": generation } });
            let calls = [(); 4].map(|()| agent.begin("tools/call", params.clone()));

            for call in calls {
                let result = agent.await_result(call);
                assert_eq!(success_text(&result), params["arguments"].to_string());
            }
        }

        assert_eq!(sandbox.events("fixture tools/call").len(), 12, "{modes}");
        assert_eq!(sandbox.events("fixture initialize").len(), 4, "{modes}");
    }
}

#[test]
fn a_call_that_the_server_has_read_is_not_sent_to_the_new_session() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("");
    sandbox.plugin("p", json!({ "p": remote.entry() }));
    let mut agent = sandbox.supervisor();
    let running = agent.begin("tools/call", json!({ "name": "mcp__p__wait" }));
    sandbox.await_event("fixture tools/call wait");

    sandbox.write("../generation", "1");
    let refused = agent.call("mcp__p__echo", json!({}));

    assert_eq!(success_text(&refused), "{}");
    assert_tool_error(&agent.await_result(running), "no longer knows this session");
    assert_eq!(sandbox.events("fixture tools/call"), ["wait", "echo"]);
}

#[test]
fn a_call_that_every_session_refuses_fails_and_one_that_met_an_error_is_not_repeated() {
    for (status, sendings) in [(404, 3), (400, 1), (500, 1)] {
        let sandbox = Sandbox::new();
        let remote = sandbox.remote(&format!("refuse=tools/call:{status}"));
        sandbox.plugin("p", json!({ "p": remote.entry() }));

        let call = sandbox.run(&["call", "mcp__p__about"]);

        call.exits(1, &format!("HTTP {status}"));
        assert_eq!(sandbox.events("fixture refused tools/call").len(), sendings);
    }
}

/// How often a call is sent to a server that always answers it with this status and body.
fn sendings_of_a_call(status: u16, body: &str) -> usize {
    let sandbox = Sandbox::new();
    sandbox.write("../refusal", body);
    let remote = sandbox.remote(&format!("refuse=tools/call:{status}"));
    sandbox.plugin("p", json!({ "p": remote.entry() }));

    sandbox.run(&["call", "mcp__p__about"]).exits(1, "");

    sandbox.events("fixture refused tools/call").len()
}

fn error_body(id: &str, message: &str) -> String {
    let error = json!({ "code": -32000, "message": message });
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#)
}

#[test]
fn a_call_whose_error_speaks_of_some_other_session_is_not_repeated() {
    let without_version = r#"{"id":$ID,"error":{"message":"browser session 7 not found"}}"#;
    let in_data = r#"{"jsonrpc":"2.0","id":$ID,"error":{"code":1,"message":"failed","data":"Session not found"}}"#;

    for (status, body) in [
        (404, error_body("$ID", "browser session 7 not found")),
        (404, error_body("$ID", "Browser: Session not found")),
        (404, without_version.to_owned()),
        (404, in_data.to_owned()),
        (400, error_body("$ID", "the cart has no valid session id")),
        (400, error_body("null", "checkout session expired")),
        (400, "checkout session expired".to_owned()),
        (400, "the repository is not initialized".to_owned()),
    ] {
        assert_eq!(sendings_of_a_call(status, &body), 1, "{status} {body}");
    }
}

#[test]
fn a_call_that_is_refused_in_the_words_of_an_sdk_is_sent_again() {
    let not_initialized = "Bad Request: Server not initialized";

    for (status, body) in [
        (404, String::new()),
        (404, error_body("$ID", "Session not found")),
        (400, error_body("null", not_initialized)),
        (400, "Invalid or missing session ID\n".to_owned()),
        (400, "No transport found for sessionId".to_owned()),
    ] {
        assert_eq!(sendings_of_a_call(status, &body), 3, "{status} {body}");
    }
}

#[test]
fn a_probe_notices_a_forgotten_session_before_any_call_does() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("");
    sandbox.plugin("p", json!({ "p": remote.entry() }));
    sandbox.settings(json!({ "p": { "livenessSeconds": 1 } }));
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("p", "connected");

    sandbox.write("../generation", "1");

    wait_until("it has a new session", || {
        sandbox.events("fixture initialize").len() == 2
    });
    sandbox
        .run(&["logs", "p"])
        .exits(0, "no longer knows this session");
}
