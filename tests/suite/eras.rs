//! What one protocol era has and the other lacks, between an agent and a server.

use serde_json::{Value, json};

use crate::support::agent::{Agent, ERAS, Era, assert_tool_error, success_text};
use crate::support::{Sandbox, assert_has, field, wait_until, with};

const ADDRESS: &str = "https://example.invalid/connect";
const END_OF_VISIT: &str = "notifications/elicitation/complete";

fn visits() -> Value {
    json!({ "elicitation": { "url": {} } })
}

fn visit() -> Value {
    json!({ "mode": "url", "message": "Connect.", "url": ADDRESS })
}

fn visit_with_id() -> Value {
    with(visit(), json!({ "elicitationId": "v1" }))
}

/// The arguments with which the fixture refuses a call until a visit is made.
fn demand() -> Value {
    let data = json!({ "elicitations": [visit_with_id()] });
    json!({ "answer": { "error": { "code": -32042, "message": "Visit first", "data": data } } })
}

fn begin_call(agent: &mut Agent, tool: &str, arguments: Value) -> u64 {
    agent.begin(
        "tools/call",
        json!({ "name": format!("mcp__p__{tool}"), "arguments": arguments }),
    )
}

fn scripted(modes: &str, script: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_json("../p.json", script);
    sandbox.fixture_plugin("p", &format!("script=p.json {modes}"));
    sandbox
}

#[test]
fn plain_serve_passes_the_servers_instructions_on() {
    let sandbox = scripted("", json!({}));
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("p", "connected");

    let mut agent = sandbox.silent_agent("a", Era::Modern, &[]);
    let greeting = agent.result("server/discover", json!({}));
    assert_eq!(greeting["instructions"], "### p\nUse echo first.");
}

#[test]
fn a_modern_servers_visit_gets_an_id_for_a_legacy_agent() {
    let sandbox = scripted("modern", json!({ "tools/call ask": { "ask": visit() } }));
    let mut agent = sandbox.agent_with(visits(), Era::Legacy);

    let call = begin_call(&mut agent, "ask", json!({}));
    let question = agent.await_method("elicitation/create");
    assert_eq!(question["params"]["url"], ADDRESS);
    assert_has(&question["params"]["elicitationId"], "plugdeck-");

    agent.send(json!({ "id": question["id"], "result": { "action": "accept" } }));
    assert!(success_text(&agent.await_result(call)).contains("accept"));
}

#[test]
fn an_agent_gets_only_the_kind_of_question_that_it_takes() {
    let form = json!({ "message": "Who?", "requestedSchema": { "type": "object" } });
    let cases = [
        (visit_with_id(), json!({ "elicitation": {} })),
        (form, visits()),
    ];

    for (question, capabilities) in cases {
        let sandbox = scripted("", json!({ "tools/call ask": { "ask": question } }));
        for era in ERAS {
            let mut agent = sandbox.agent_with(capabilities.clone(), era);
            let result = agent.call("mcp__p__ask", json!({}));
            assert!(success_text(&result).contains("did not answer"));
        }
    }
}

#[test]
fn the_end_of_a_visit_reaches_the_agent_that_was_asked_after_its_call() {
    let end = json!({ "method": END_OF_VISIT, "params": { "elicitationId": "v1" } });
    let script = json!({ "tools/call about": { "notify": end, "then": { "content": [] } } });
    let sandbox = scripted("", script);
    let mut asked = sandbox.agent_with(visits(), Era::Legacy);
    let mut other = sandbox.agent_with(visits(), Era::Legacy);

    let call = begin_call(&mut asked, "echo", demand());
    assert_eq!(asked.response(call)["error"], demand()["answer"]["error"]);

    other.call("mcp__p__about", json!({}));
    assert_eq!(asked.await_method(END_OF_VISIT)["params"], end["params"]);

    other.tools();
    assert!(other.unread.iter().all(|it| it["method"] != END_OF_VISIT));
}

#[test]
fn a_demand_for_a_visit_is_a_question_to_a_modern_agent() {
    let sandbox = scripted("", json!({}));
    let mut agent = sandbox.agent_with(visits(), Era::Modern);

    let result = agent.call("mcp__p__echo", demand());
    assert_eq!(result["resultType"], "input_required");
    assert_eq!(result["inputRequests"]["visit-0"]["params"], visit());

    let mut repeat = |action| {
        let params = json!({
            "name": "mcp__p__echo",
            "arguments": { "text": "hi" },
            "requestState": result["requestState"],
            "inputResponses": { "visit-0": { "action": action } },
        });
        agent.result("tools/call", params)
    };
    assert_tool_error(&repeat("decline"), "declined");
    assert!(success_text(&repeat("accept")).contains("hi"));
    assert_eq!(
        sandbox.events("p got tools/call"),
        [r#"{"name":"echo","arguments":{"text":"hi"}}"#]
    );
}

#[test]
fn whoever_cannot_be_asked_to_visit_is_told_the_address() {
    let sandbox = scripted("", json!({}));
    for era in ERAS {
        let mut agent = sandbox.agent("forms only", era, &[]);
        assert_tool_error(&agent.call("mcp__p__echo", demand()), ADDRESS);
    }

    let arguments = demand().to_string();
    sandbox
        .run(&["call", "mcp__p__echo", &arguments, "--unchecked"])
        .exits(1, ADDRESS);
}

#[test]
fn a_legacy_server_may_ask_the_model_of_an_agent_that_offers_it() {
    let params = json!({ "messages": [], "maxTokens": 5 });
    let sandbox = scripted("", json!({ "tools/call ask": { "sample": params } }));
    sandbox.settings(json!({ "p": { "offerSampling": true } }));
    let sampling = json!({ "sampling": {} });

    let mut agent = sandbox.agent_with(sampling.clone(), Era::Legacy);
    let call = begin_call(&mut agent, "ask", json!({}));
    let question = agent.await_method("sampling/createMessage");
    assert_eq!(question["params"], params);
    agent.send(json!({ "id": question["id"], "result": { "model": "mock" } }));
    assert!(success_text(&agent.await_result(call)).contains("mock"));
    assert!(sandbox.events("p got initialize")[0].contains("\"sampling\""));

    let result = sandbox
        .agent_with(sampling, Era::Modern)
        .call("mcp__p__ask", json!({}));
    assert_eq!(result["inputRequests"]["question"]["params"], params);

    let result = sandbox.supervisor().call("mcp__p__ask", json!({}));
    assert!(success_text(&result).contains("did not answer"));
}

fn with_task_tool() -> Sandbox {
    let execution = json!({ "taskSupport": "required" });
    let tool =
        json!({ "name": "dig", "inputSchema": { "type": "object" }, "execution": execution });
    let result = json!({ "content": [{ "type": "text", "text": "gold" }] });

    let script = json!({
        "tools/list": { "tools": [tool] },
        "tools/call": { "task": { "taskId": "t1", "status": "working" } },
        "tasks/result": { "gate": "dug", "then": result },
    });
    scripted("", script)
}

#[test]
fn a_tool_that_runs_only_as_a_task_is_called_like_any_other() {
    let sandbox = with_task_tool();
    sandbox.write("../dug", "");

    for era in ERAS {
        let mut agent = sandbox.agent("a", era, &[]);
        let listed = agent.result("tools/list", json!({}));
        assert_eq!(field(&listed, "tools")[0].get("execution"), None);
        assert_eq!(success_text(&agent.call("mcp__p__dig", json!({}))), "gold");
    }
    sandbox.run(&["call", "mcp__p__dig"]).exits(0, "gold");

    let calls = sandbox.events("p got tools/call");
    assert!(calls.len() == 3 && calls.iter().all(|call| call.contains(r#""task":{}"#)));
}

#[test]
fn a_cancelled_call_cancels_its_task() {
    let sandbox = with_task_tool();
    let mut agent = sandbox.supervisor();

    let call = begin_call(&mut agent, "dig", json!({}));
    sandbox.await_event("p got tasks/result");
    agent.send(json!({ "method": "notifications/cancelled", "params": { "requestId": call } }));
    sandbox.await_event(r#"p got tasks/cancel {"taskId":"t1"}"#);
}

#[test]
fn tools_stay_current_when_a_subscription_is_cancelled_or_leaves_them_out() {
    for mode in ["cancel-listen", "listen-without-tools"] {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", &format!("modern {mode}"));
        sandbox.settings(json!({ "p": { "livenessSeconds": 0.5 } }));

        let mut agent = sandbox.supervisor();
        agent.call("mcp__p__grow", json!({}));
        wait_until(mode, || {
            agent.tools().contains(&"mcp__p__grown0".to_owned())
        });
    }
}
