//! One server's sloppy definition must not cost an agent the whole list.

use serde_json::{Value, json};

use crate::support::agent::{ERAS, Era};
use crate::support::{Sandbox, each, find, with};

fn tool(name: &str, schema: Value) -> Value {
    json!({ "name": name, "inputSchema": schema })
}

fn sandbox_with(script: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.scripted_plugin("p", script);
    sandbox
}

#[test]
fn a_tool_is_repaired_where_its_meaning_is_plain_and_else_left_out_with_a_reason() {
    let object = json!({ "type": "object" });
    let nulls = json!({
        "description": null, "title": 7, "outputSchema": null, "_meta": [], "icons": null,
        "annotations": { "readOnlyHint": "true", "destructiveHint": true },
    });
    let sandbox = sandbox_with(json!({ "tools/list": { "tools": [
        with(tool("go", json!({ "type": "object", "properties": null, "required": null })), nulls),
        tool("php", json!({ "properties": [] })),
        tool("terse", json!({
            "type": ["object", "null"],
            "properties": { "a": "string", "b": [] },
            "required": "a",
        })),
        tool("list", json!({ "type": "array" })),
        tool("names", json!({ "properties": ["a"] })),
        tool("numbers", json!({ "required": [1] })),
    ] } }));

    for era in ERAS {
        let listed = sandbox.agent("a", era, &[]).result("tools/list", json!({}));

        let hints = json!({ "annotations": { "destructiveHint": true } });
        let expected = json!([
            with(tool("mcp__p__go", object.clone()), hints),
            tool("mcp__p__php", json!({ "type": "object", "properties": {} })),
            tool(
                "mcp__p__terse",
                json!({
                    "type": "object",
                    "properties": { "a": { "type": "string" }, "b": {} },
                    "required": ["a"],
                })
            ),
        ]);
        assert_eq!(listed["tools"], expected);
    }

    let hidden = &sandbox.run(&["tools", "--json"]).succeeds().json()["hidden"];
    assert_eq!(each(hidden, "tool"), ["list", "names", "numbers"]);
    assert_eq!(
        each(hidden, "reason"),
        [
            "malformed: its `inputSchema` has a `type` other than `object`",
            "malformed: the `properties` of its `inputSchema` is not an object",
            "malformed: the `required` of its `inputSchema` is not a list of names",
        ]
    );
}

#[test]
fn a_legacy_client_gets_only_schemas_that_it_can_take() {
    let returning = |name, property: Value| {
        let output = json!({ "type": "object", "properties": { "a": property } });
        with(tool(name, json!({})), json!({ "outputSchema": output }))
    };
    let sandbox = sandbox_with(json!({ "tools/list": { "tools": [
        returning("any", json!(true)),
        returning("dangling", json!({ "$ref": "#/$defs/gone" })),
        returning("python", json!({ "pattern": "(?P<year>\\d+)" })),
        returning("typo", json!({ "type": "int" })),
    ] } }));
    let output_properties = |era| -> Vec<Value> {
        let listed = sandbox.agent("a", era, &[]).result("tools/list", json!({}));
        let tools = listed["tools"].as_array().unwrap().iter();
        tools
            .map(|tool| tool["outputSchema"]["properties"].clone())
            .collect()
    };

    assert_eq!(
        json!(output_properties(Era::Legacy)),
        json!([{ "a": {} }, null, null, null])
    );
    assert_eq!(
        output_properties(Era::Modern)[..2],
        [
            json!({ "a": true }),
            json!({ "a": { "$ref": "#/$defs/gone" } })
        ]
    );
}

#[test]
fn prompts_and_resources_are_repaired_too_and_browse_says_what_is_left_out() {
    let annotations =
        json!({ "audience": "user", "priority": 5, "lastModified": "2025-01-02T03:04:05" });
    let sandbox = sandbox_with(json!({
        "prompts/list": { "prompts": [
            { "name": "bare", "description": null, "arguments": null },
            { "name": "terse", "arguments": ["a", { "name": "b", "required": "true", "description": null }] },
            { "name": "nameless", "arguments": [{ "required": true }] },
        ] },
        "resources/list": { "resources": [
            { "uri": "x://a", "mimeType": null, "size": "3", "annotations": annotations },
            { "name": "nowhere" },
        ] },
        "resources/templates/list": { "resourceTemplates": [{ "uriTemplate": "x://{b}", "name": null }] },
    }));
    let mut agent = sandbox.supervisor();

    assert_eq!(
        agent.result("prompts/list", json!({}))["prompts"],
        json!([
            { "name": "mcp__p__bare" },
            { "name": "mcp__p__terse", "arguments": [{ "name": "a" }, { "name": "b", "required": true }] },
        ])
    );
    assert_eq!(
        agent.result("resources/list", json!({}))["resources"],
        json!([{ "uri": "x://a", "name": "x://a", "annotations": { "audience": ["user"] } }])
    );
    assert_eq!(
        agent.result("resources/templates/list", json!({}))["resourceTemplates"],
        json!([{ "uriTemplate": "x://{b}", "name": "x://{b}" }])
    );

    let mut screen = sandbox.screen(160, 30, &[]);
    screen.wait_for("● connected");
    screen.expect(
        "\t[[",
        "The prompt nameless is left out: one of its arguments has no name.",
    );
    screen.wait_for(r#"The resource {"name":"nowhere"} is left out: it has no `uri`."#);
}

#[test]
fn alternatives_at_the_top_of_a_schema_are_flagged_and_passed_on() {
    let alternatives = json!([{ "required": ["a"] }, { "required": ["b"] }]);
    let schema_with = |keyword: &str| json!({ "type": "object", keyword: alternatives });
    let sandbox = sandbox_with(json!({ "tools/list": { "tools": [
        tool("one", schema_with("oneOf")),
        tool("any", schema_with("anyOf")),
        tool("all", schema_with("allOf")),
        tool("blocked", schema_with("allOf")),
        tool("nested", json!({ "properties": { "oneOf": schema_with("oneOf") } })),
    ] } }));
    sandbox.settings(json!({ "p": { "blockedTools": ["blocked"] } }));
    let mut agent = sandbox.supervisor();

    let listed = agent.result("tools/list", json!({}));
    let one = find(&listed["tools"], "name", "mcp__p__one");
    assert_eq!(one["inputSchema"], schema_with("oneOf"));

    let warnings = sandbox.run(&["tools"]).succeeds().stderr;
    assert_eq!(
        warnings.matches("at the top of its input schema").count(),
        3
    );

    let mut screen = sandbox.screen(160, 30, &[]);
    screen.wait_for("● connected");
    screen.expect("\t[[[", "mcp__p__one has `oneOf` at the top");
    screen.wait_for("mcp__p__any has `anyOf` at the top");
    screen.wait_for("mcp__p__all has `allOf` at the top");
}
