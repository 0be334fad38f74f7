//! A secret is hidden on the screen only: its server gets back what it listed.

use serde_json::{Value, json};

use crate::support::screen::{ESCAPE, RIGHT, Screen};
use crate::support::{Sandbox, fixture, with};

const BACKSPACE: &str = "\x7f";

/// The server `p`, for which `orders` and `archive` count as secrets.
fn connected_screen(sandbox: &Sandbox, script: Value) -> Screen {
    let env = json!({ "env": { "PGDATABASE": "orders", "OTHER": "archive" } });
    sandbox.write_json("../script.json", script);
    sandbox.plugin(
        "p",
        json!({ "p": with(fixture("name=p script=script.json"), env) }),
    );

    let screen = sandbox.screen(140, 30, &[]);
    screen.wait_for("● connected");
    screen
}

fn received(sandbox: &Sandbox, event: &str) -> Value {
    let events = sandbox.events(event);
    let parse = |text: &String| serde_json::from_str::<Value>(text).unwrap();
    events.iter().map(parse).collect()
}

#[track_caller]
fn assert_no_secret(shown: &str) {
    assert!(shown.contains("[hidden"), "{shown}");
    assert!(
        !shown.contains("orders") && !shown.contains("archive"),
        "{shown}"
    );
}

#[test]
fn browse_asks_for_what_the_server_listed() {
    let sandbox = Sandbox::new();
    let mut screen = connected_screen(
        &sandbox,
        json!({
            "resources/list": {
                "resources": [{ "uri": "pg://host/orders/schema", "name": "n" }],
                "nextCursor": "after-orders",
            },
            "resources/list after-orders": { "resources": [{ "uri": "pg://host/archive/schema", "name": "n" }] },
            "resources/templates/list": { "resourceTemplates": [{ "uriTemplate": "pg://orders/{t}", "name": "n" }] },
            "prompts/list": { "prompts": [
                { "name": "sum_orders", "arguments": [{ "name": "archive_id" }] },
                { "name": "bad_orders", "arguments": 7 },
            ] },
        }),
    );

    screen.expect("\t[[", "pg://host/[hidden 2]/schema");
    screen.wait_for("bad_[hidden] is left out");
    for keys in ["j\r", "j\r"] {
        screen.expect(keys, "p read pg://host/[hidden]/schema");
        screen.press(ESCAPE).wait_until_gone("p read");
    }
    screen
        .expect("j\r", "uri … pg://[hidden]/{t}")
        .press(&BACKSPACE.repeat(3))
        .expect("users\r", "p read pg://[hidden]/users")
        .press(ESCAPE);
    screen.expect("j\r", "[hidden 2]_id").expect("7\r", "Greet");

    assert_eq!(
        received(&sandbox, "p got resources/read"),
        json!([
            { "uri": "pg://host/orders/schema" },
            { "uri": "pg://host/archive/schema" },
            { "uri": "pg://orders/users" },
        ])
    );
    assert_eq!(
        received(&sandbox, "p got prompts/get"),
        json!([{ "name": "sum_orders", "arguments": { "archive_id": "7" } }])
    );
    assert_no_secret(&screen.raw());
}

#[test]
fn a_form_sends_the_real_choice_and_default_but_typed_text_as_it_is() {
    let schema = json!({
        "type": "object",
        "required": ["database", "path", "note"],
        "properties": {
            "database": { "type": "string", "enum": ["orders", "archive"], "default": "orders" },
            "path": { "type": "string", "default": "/orders/", "pattern": "^[a-z/]+$" },
            "note": { "type": "string", "title": "About orders" },
        },
    });
    let sandbox = Sandbox::new();
    let mut screen = connected_screen(
        &sandbox,
        json!({
            "tools/list": { "tools": [{ "name": "query", "inputSchema": schema }] },
            "tools/call": { "ask": { "message": "Which orders?", "requestedSchema": schema } },
        }),
    );

    screen
        .expect("Tquery\r", "‹ [hidden] ›")
        .expect(RIGHT, "‹ [hidden 2] ›")
        .expect("\tx\tit said [hidden]\r", "Which [hidden]?")
        .expect("\t\tno\r", "s save");

    let arguments =
        json!({ "database": "archive", "path": "/orders/x", "note": "it said [hidden]" });
    assert_eq!(
        received(&sandbox, "p got tools/call"),
        json!([{ "name": "query", "arguments": arguments }])
    );
    assert_eq!(
        received(&sandbox, "p answered")[0]["content"],
        json!({ "database": "orders", "path": "/orders/", "note": "no" })
    );
    assert_no_secret(&screen.raw());

    let refused = sandbox.run(&["call", "mcp__p__query", r#"{"database":"x"}"#]);
    assert_no_secret(&refused.exits(2, "`database`").stderr);
}
