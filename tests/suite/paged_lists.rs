//! Lists of resources and prompts that come in pages, or late.

use serde_json::{Value, json};

use crate::support::agent::Agent;
use crate::support::{Sandbox, each, wait_until};

fn page(uris: &[&str], next: Option<&str>) -> Value {
    let resources = Vec::from_iter(uris.iter().map(|uri| json!({ "uri": uri, "name": uri })));
    json!({ "resources": resources, "nextCursor": next })
}

fn listed(agent: &mut Agent) -> Vec<String> {
    each(
        &agent.result("resources/list", json!({}))["resources"],
        "uri",
    )
}

fn with_slow_list() -> Sandbox {
    let sandbox = Sandbox::new();
    let slow = json!({ "gate": "ready", "then": page(&["slow://a"], None) });
    sandbox.scripted_plugin("slow", json!({ "resources/list": slow }));
    sandbox.fixture_plugin("quick", "");
    sandbox
}

#[test]
fn an_empty_page_does_not_end_a_list_and_a_circle_does() {
    let sandbox = Sandbox::new();
    let script = json!({
        "resources/list": page(&["x://a"], Some("2")),
        "resources/list 2": page(&[], Some("3")),
        "resources/list 3": page(&["x://b"], Some("2")),
    });
    sandbox.scripted_plugin("p", script);

    assert_eq!(listed(&mut sandbox.supervisor()), ["x://a", "x://b"]);
}

#[test]
fn a_slow_list_follows_as_a_change_and_then_stays() {
    let sandbox = with_slow_list();
    let mut agent = sandbox.supervisor();
    sandbox.await_status("slow", "connected");
    assert_eq!(listed(&mut agent), ["fixture://name"]);

    agent.unread.clear();
    sandbox.write("../ready", "");
    agent.await_method("notifications/resources/list_changed");

    std::fs::remove_file(sandbox.path("../ready")).unwrap();
    assert_eq!(listed(&mut agent), ["fixture://name", "slow://a"]);
}

#[test]
fn reading_waits_for_the_list_that_has_the_resource() {
    let sandbox = with_slow_list();
    let mut agent = sandbox.supervisor();
    sandbox.await_status("slow", "connected");

    let read = agent.begin("resources/read", json!({ "uri": "slow://a" }));
    wait_until("the list is late", || {
        let log = sandbox.read("../.local/state/plugdeck/plugdeck.log");
        log.contains("left a slow server out")
    });
    sandbox.write("../ready", "");

    assert_eq!(
        agent.await_result(read)["contents"][0]["text"],
        "slow read slow://a"
    );
}
