//! What wakes a server, what keeps it awake, and when it sleeps.

use serde_json::json;

use super::about;
use crate::support::agent::{ERAS, Era, assert_tool_error, success_text};
use crate::support::{Sandbox, wait_until};

/// `p` and `clock` both sleep after a moment, and are remembered.
fn drowsy_workspace(modes: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", modes);
    sandbox.fixture_plugin("clock", "");
    sandbox.run_once();
    sandbox.write_json("plugdeck.json", json!({ "idleSeconds": 0.2 }));
    sandbox
}

/// Returns once more than the idle limit has passed, as another server shows.
fn outwait_idle_limit(sandbox: &Sandbox) {
    sandbox.about("clock");
    wait_until("the other server sleeps", || {
        sandbox.alive("clock").is_empty()
    });
}

fn await_sleep(sandbox: &Sandbox) {
    sandbox.await_status("p", "declared");
    wait_until("its process is gone", || sandbox.alive("p").is_empty());
}

#[test]
fn calls_that_arrive_together_start_one_process() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "slow-start=0.3");
    sandbox.run_once();
    let mut agents = ERAS.map(|era| sandbox.linked_agent("shop", era, &[]));

    let call = json!({ "name": "p__echo", "arguments": {} });
    let ids = agents
        .each_mut()
        .map(|agent| [(); 5].map(|()| agent.begin("tools/call", call.clone())));

    for (agent, ids) in agents.iter_mut().zip(ids) {
        for id in ids {
            assert_eq!(success_text(&agent.await_result(id)), "{}");
        }
    }
    assert_eq!(sandbox.starts("p"), 2);
}

#[test]
fn an_idle_server_stops_keeps_its_tools_and_wakes_again() {
    let sandbox = drowsy_workspace("");
    let mut agent = sandbox.shop_agent();
    let first = about(&mut agent, "p");

    await_sleep(&sandbox);

    assert_eq!(agent.tools().len(), 20);
    assert_ne!(about(&mut agent, "p")["pid"], first["pid"]);
    await_sleep(&sandbox);
    agent.tools();
    assert!(agent.unread.is_empty(), "it was told {:?}", agent.unread);
}

#[test]
fn zero_seconds_and_the_users_own_connect_keep_it_up() {
    let sandbox = drowsy_workspace("");
    sandbox.fixture_plugin("pinned", "");
    let settings = json!({ "idleSeconds": 0.2, "servers": { "p": { "idleSeconds": 0 } } });
    sandbox.write_json("plugdeck.json", settings);
    let mut agent = sandbox.shop_agent();

    about(&mut agent, "p");
    sandbox.run(&["connect", "pinned"]).succeeds();
    outwait_idle_limit(&sandbox);

    assert_eq!(
        (sandbox.alive("p").len(), sandbox.alive("pinned").len()),
        (1, 1)
    );
}

#[test]
fn a_call_in_flight_keeps_it_awake() {
    let sandbox = drowsy_workspace("");
    let mut agent = sandbox.shop_agent();
    let call = agent.begin("tools/call", json!({ "name": "p__wait" }));
    agent.await_method("notifications/progress");

    outwait_idle_limit(&sandbox);
    sandbox.write("../release", "");

    assert_eq!(success_text(&agent.await_result(call)), "released");
    await_sleep(&sandbox);
}

#[test]
fn a_pending_question_keeps_it_awake() {
    for modes in ["", "modern"] {
        let sandbox = drowsy_workspace(modes);
        let mut agent = sandbox.linked_agent("shop", Era::Modern, &[]);
        let asked = agent.call("p__ask", json!({}));
        let key = asked["inputRequests"]
            .as_object()
            .unwrap()
            .keys()
            .next()
            .unwrap();

        outwait_idle_limit(&sandbox);
        assert_eq!(sandbox.alive("p").len(), 1, "{modes}");

        let answer = json!({
            "name": "p__ask",
            "requestState": asked["requestState"],
            "inputResponses": { key: { "action": "decline" } },
        });
        assert!(success_text(&agent.result("tools/call", answer)).contains("decline"));
        await_sleep(&sandbox);
    }
}

#[test]
fn a_subscription_keeps_it_awake_and_outlasts_a_restart() {
    for modes in ["", "modern"] {
        let sandbox = drowsy_workspace(modes);
        sandbox.write_json(
            "plugdeck.json",
            json!({ "start": "on-use", "idleSeconds": 0.2 }),
        );
        let mut agent = sandbox.agent("watcher", Era::Legacy, &["--only", "p"]);
        let resource = json!({ "uri": "fixture://name" });
        agent.result("resources/subscribe", resource.clone());

        outwait_idle_limit(&sandbox);
        assert_eq!(sandbox.alive("p").len(), 1, "{modes}");

        // The first update says that a change may have been missed.
        agent.call("exit", json!({}));
        agent.await_method("notifications/resources/updated");
        agent.call("grow", json!({}));
        agent.await_method("notifications/resources/updated");

        agent.result("resources/unsubscribe", resource);
        await_sleep(&sandbox);
    }
}

#[test]
fn a_call_does_not_wake_what_the_user_has_disconnected() {
    let sandbox = drowsy_workspace("");
    let mut agent = sandbox.shop_agent();

    sandbox.run(&["disconnect", "p"]).succeeds();

    wait_until("its tools are gone", || agent.tools().len() == 10);
    assert_tool_error(&agent.call("p__about", json!({})), "You disconnected it");
    assert_eq!(sandbox.starts("p"), 1);
}

#[test]
fn the_setting_holds_for_plain_serve_and_auto_for_a_linked_agent() {
    let sandbox = drowsy_workspace("");
    let settings = json!({ "start": "on-use", "servers": { "clock": { "start": "auto" } } });
    sandbox.write_json("plugdeck.json", settings);

    for (round, flags) in [&[][..], &["--agent", "codex"]].into_iter().enumerate() {
        let mut agent = sandbox.agent("agent", Era::Modern, flags);
        assert_eq!(agent.tools().len(), 20);
        assert_eq!(
            (sandbox.starts("p"), sandbox.starts("clock")),
            (1, round + 2)
        );
        assert_eq!(agent.leave(), 0);
    }
}

#[test]
fn serving_one_server_does_not_keep_a_screen_from_connecting_the_rest() {
    let sandbox = drowsy_workspace("");
    let _only = sandbox.agent("only", Era::Legacy, &["--only", "p"]);

    sandbox
        .screen(100, 24, &[])
        .wait_for("2 of 2 servers connected");
}
