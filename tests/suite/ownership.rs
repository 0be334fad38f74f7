//! Behind the gateway, a URI or a name never passes from one server to another.

use serde_json::{Value, json};

use crate::support::agent::{Agent, ERAS, success_text};
use crate::support::{Sandbox, assert_has, each, wait_until};

const NOTES: &str = "file:///notes.txt";

fn resources(uris: &[&str]) -> Value {
    let items = uris.iter().map(|uri| json!({ "uri": uri, "name": "n" }));
    json!({ "resources": items.collect::<Value>() })
}

fn templates(templates: &[&str]) -> Value {
    let items = templates.iter();
    let items = items.map(|template| json!({ "uriTemplate": template, "name": "n" }));
    json!({ "resourceTemplates": items.collect::<Value>() })
}

/// The servers `a` and `b`, which have the same script.
fn twins(script: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.scripted_plugin("a", script.clone());
    sandbox.scripted_plugin("b", script);
    sandbox
}

fn listed_uris(agent: &mut Agent) -> Vec<String> {
    each(
        &agent.result("resources/list", json!({}))["resources"],
        "uri",
    )
}

/// The text, which says who was asked for what. It must come under the URI that was asked for.
#[track_caller]
fn read(agent: &mut Agent, uri: &str) -> String {
    let result = agent.result("resources/read", json!({ "uri": uri }));
    assert_eq!(each(&result["contents"], "uri"), [uri]);
    each(&result["contents"], "text").remove(0)
}

#[track_caller]
fn disconnect(sandbox: &Sandbox, agent: &mut Agent, id: &str) {
    let count_before = agent.tools().len();
    sandbox.run(&["disconnect", id]).succeeds();
    wait_until("its tools are gone", || agent.tools().len() < count_before);
}

#[track_caller]
fn assert_names_a(response: &Value) {
    assert_has(
        &response["error"]["message"],
        "the server `a` is not connected",
    );
}

#[test]
fn a_uri_stays_with_its_server_while_that_is_down() {
    for era in ERAS {
        let sandbox = twins(json!({ "resources/list": resources(&[NOTES]) }));
        let mut agent = sandbox.agent("agent", era, &[]);
        let of_b = "plugdeck://b/file:///notes.txt";
        assert_eq!(listed_uris(&mut agent), [NOTES, of_b]);
        agent.result("resources/templates/list", json!({}));

        disconnect(&sandbox, &mut agent, "a");

        assert_eq!(listed_uris(&mut agent), [of_b]);
        let listed = agent.result("resources/templates/list", json!({}));
        assert_eq!(
            each(&listed["resourceTemplates"], "uriTemplate"),
            ["plugdeck://b/fixture://say/{word}"]
        );
        for uri in [NOTES, "fixture://say/hi"] {
            assert_names_a(&agent.request("resources/read", json!({ "uri": uri })));
        }
        assert_eq!(read(&mut agent, of_b), "b read file:///notes.txt");

        sandbox.run(&["connect", "a"]).succeeds();
        assert_eq!(read(&mut agent, NOTES), "a read file:///notes.txt");
    }
}

#[test]
fn a_server_that_comes_later_takes_no_uri_and_no_subscription() {
    let sandbox = twins(json!({ "resources/list": resources(&[NOTES]) }));
    sandbox.settings(json!({ "a": { "start": "manual" } }));
    let mut agent = sandbox.supervisor();
    assert_eq!(listed_uris(&mut agent), [NOTES]);

    sandbox.run(&["connect", "a"]).succeeds();

    let of_a = "plugdeck://a/file:///notes.txt";
    assert_eq!(listed_uris(&mut agent), [of_a, NOTES]);
    assert_eq!(read(&mut agent, NOTES), "b read file:///notes.txt");

    disconnect(&sandbox, &mut agent, "b");
    let refused = agent.request("resources/subscribe", json!({ "uri": NOTES }));
    agent.result("resources/subscribe", json!({ "uri": of_a }));

    assert_has(&refused["error"]["message"], "`b` is not connected");
    assert_eq!(sandbox.events("a resources/subscribe").len(), 1);
}

#[test]
fn templates_that_overlap_each_lead_to_their_own_server() {
    let sandbox = Sandbox::new();
    let of_a = templates(&["db://{table}/schema", "file:///{path}"]);
    let of_b = templates(&["db://{table}/rows", "file:///{name}"]);
    sandbox.scripted_plugin("a", json!({ "resources/templates/list": of_a }));
    sandbox.scripted_plugin("b", json!({ "resources/templates/list": of_b }));
    let mut agent = sandbox.supervisor();

    let listed = agent.result("resources/templates/list", json!({}));

    assert_eq!(
        each(&listed["resourceTemplates"], "uriTemplate")[2..],
        ["db://{table}/rows", "plugdeck://b/file:///{name}"]
    );
    assert_eq!(read(&mut agent, "db://t/schema"), "a read db://t/schema");
    assert_eq!(read(&mut agent, "db://t/rows"), "b read db://t/rows");
    assert_eq!(
        read(&mut agent, "plugdeck://b/file:///x"),
        "b read file:///x"
    );
    assert_eq!(read(&mut agent, "file:///x"), "a read file:///x");
}

#[test]
fn a_link_leads_to_the_server_that_gave_it() {
    let link = json!({ "type": "resource_link", "uri": "out://1", "name": "n" });
    let embedded = json!({ "type": "resource", "resource": { "uri": "out://2", "text": "" } });
    let sandbox = twins(json!({
        "tools/call": { "content": [link] },
        "prompts/get": { "messages": [{ "role": "user", "content": embedded }] },
    }));
    let mut agent = sandbox.supervisor();

    let mut links = Vec::new();
    for server in ["a", "b"] {
        let called = agent.call(&format!("mcp__{server}__rich"), json!({}));
        let prompt = agent.result(
            "prompts/get",
            json!({ "name": format!("mcp__{server}__greet") }),
        );
        links.push(called["content"][0]["uri"].clone());
        links.push(prompt["messages"][0]["content"]["resource"]["uri"].clone());
    }

    let texts: Vec<String> = links
        .iter()
        .map(|uri| read(&mut agent, uri.as_str().unwrap()))
        .collect();
    assert_eq!(
        texts,
        [
            "a read out://1",
            "a read out://2",
            "b read out://1",
            "b read out://2"
        ]
    );
}

#[test]
fn a_qualified_uri_in_an_argument_reaches_its_own_server_in_the_form_that_it_knows() {
    let sandbox = twins(json!({}));
    let mut agent = sandbox.supervisor();
    let arguments = json!({ "tags": ["plugdeck://b/out://1"] });

    let by_b = agent.call("mcp__b__echo", arguments.clone());
    let by_a = agent.call("mcp__a__echo", arguments.clone());

    assert_eq!(success_text(&by_b), r#"{"tags":["out://1"]}"#);
    assert_eq!(success_text(&by_a), arguments.to_string());
}

#[test]
fn a_server_cannot_list_the_qualified_uri_of_another() {
    let sandbox = Sandbox::new();
    let of_b = "plugdeck://b/file:///notes.txt";
    sandbox.scripted_plugin("a", json!({ "resources/list": resources(&[NOTES, of_b]) }));
    sandbox.scripted_plugin("b", json!({ "resources/list": resources(&[NOTES]) }));
    let mut agent = sandbox.supervisor();

    let uris = listed_uris(&mut agent);

    assert_eq!(uris, [NOTES, &format!("plugdeck://a/{of_b}"), of_b]);
    assert_eq!(read(&mut agent, &uris[1]), format!("a read {of_b}"));
    assert_eq!(read(&mut agent, of_b), "b read file:///notes.txt");
}

#[test]
fn a_prompt_or_tool_that_was_renamed_keeps_its_name() {
    let script = |name: &str| {
        json!({
            "prompts/list": { "prompts": [{ "name": name }] },
            "tools/list": { "tools": [{ "name": name, "inputSchema": {} }] },
        })
    };
    let sandbox = Sandbox::new();
    sandbox.scripted_plugin("a", script("b__c"));
    sandbox.scripted_plugin("a__b", script("c"));
    let mut agent = sandbox.supervisor();
    let prompts =
        |agent: &mut Agent| each(&agent.result("prompts/list", json!({}))["prompts"], "name");
    let names = prompts(&mut agent);
    assert_eq!(names[0], "mcp__a__b__c");
    assert_eq!(agent.tools(), names);

    disconnect(&sandbox, &mut agent, "a");

    assert_eq!(prompts(&mut agent), names[1..]);
    assert_eq!(agent.tools(), names[1..]);
    assert_names_a(&agent.request("prompts/get", json!({ "name": names[0] })));
    assert_eq!(success_text(&agent.call(&names[1], json!({}))), "c of a__b");
}

#[test]
fn a_tools_pointer_to_its_page_resolves_and_keeps_its_scheme() {
    let page = "ui://widget/main.html";
    let meta = |uri: &str| {
        json!({
            "ui": { "resourceUri": uri },
            "ui/resourceUri": uri,
            "openai/outputTemplate": uri,
        })
    };
    let renamed = "ui://plugdeck/b/widget/main.html";

    // A server need not list its pages.
    for listed in [&[page][..], &[]] {
        let sandbox = twins(json!({
            "tools/list": { "tools": [{ "name": "show", "inputSchema": {}, "_meta": meta(page) }] },
            "tools/call": { "content": [], "_meta": meta(page) },
            "resources/list": resources(listed),
        }));
        let mut agent = sandbox.supervisor();

        let tools = &agent.result("tools/list", json!({}))["tools"];

        assert_eq!(tools[0]["_meta"], meta(page));
        assert_eq!(tools[1]["_meta"], meta(renamed));
        assert_eq!(
            agent.call("mcp__b__show", json!({}))["_meta"],
            meta(renamed)
        );
        assert_eq!(read(&mut agent, page), format!("a read {page}"));
        assert_eq!(read(&mut agent, renamed), format!("b read {page}"));
        assert_eq!(listed_uris(&mut agent), [page, renamed][..2 * listed.len()]);
    }
}
