//! Names, caps, risk, `tools` and `call`.

use serde_json::json;

use crate::support::{Sandbox, assert_has, each, find, fixture};

#[test]
fn a_name_that_providers_refuse_is_renamed_as_vellum_does() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin(
        "p",
        &format!(
            "tools=ok-1,get.the..thing!,{}_{}",
            "a".repeat(41),
            "b".repeat(30)
        ),
    );
    // The digests are those of `sha256sum` over each full name.
    let expected = [
        "mcp__p__ok-1".to_owned(),
        "mcp__p__get_the_thing__4279037a348e".to_owned(),
        format!("mcp__p__{}__78682015f1fe", "a".repeat(41)),
    ];
    assert_eq!(
        each(&sandbox.run(&["tools", "--json"]).json()["tools"], "name"),
        expected
    );
    sandbox
        .run(&["call", &expected[1]])
        .exits(0, "get.the..thing! of p");
}

#[test]
fn two_tools_never_share_a_name() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a", "tools=b__c");
    sandbox.fixture_plugin("a__b", "tools=c");
    let names = each(&sandbox.run(&["tools", "--json"]).json()["tools"], "name");
    sandbox.run(&["call", &names[0]]).exits(0, "b__c of a");
    sandbox.run(&["call", &names[1]]).exits(0, "c of a__b");
}

#[test]
fn lists_apply_before_the_caps() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=25");
    sandbox.settings(json!({ "p": { "blockedTools": ["tool0"] } }));
    let catalog = sandbox.run(&["tools", "--json"]).json();
    assert_eq!(
        each(&catalog["tools"], "tool"),
        (1..=20)
            .map(|number| format!("tool{number}"))
            .collect::<Vec<_>>()
    );
    assert_has(
        &find(&catalog["hidden"], "tool", "tool0")["reason"],
        "blocked",
    );
    assert_has(
        &find(&catalog["hidden"], "tool", "tool21")["reason"],
        "cap of 20",
    );
    sandbox.run(&["call", "mcp__p__tool0"]).exits(1, "blocked");

    let mine = json!({
        "transport": fixture("tools=a,b,c,d,e"),
        "allowedTools": ["b", "c", "d", "e"],
        "blockedTools": ["b"],
        "maxTools": 2,
    });
    sandbox.write_json(
        "config.json",
        json!({ "mcp": { "globalMaxTools": 3, "servers": { "mine": mine } } }),
    );
    let catalog = sandbox.run(&["tools", "--json"]).json();
    assert_eq!(each(&catalog["tools"], "tool"), ["c", "d", "tool1"]);
    assert_has(
        &find(&catalog["hidden"], "tool", "tool2")["reason"],
        "globalMaxTools",
    );
}

#[test]
fn a_read_only_hint_lowers_medium_and_never_high() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    for (risk, of_echo) in [("low", "low"), ("medium", "low"), ("high", "high")] {
        sandbox.settings(json!({ "p": { "risk": risk } }));
        assert_eq!(
            each(&sandbox.run(&["tools", "--json"]).json()["tools"], "risk")[..2],
            [of_echo, risk]
        );
    }
    sandbox.run(&["call", "mcp__p__rich"]).exits(2, "--yes");
    assert!(sandbox.events("p tools/call").is_empty());
    sandbox
        .run(&["call", "mcp__p__rich", "--yes"])
        .exits(0, "a picture\n[image/png, 4 bytes]\n[hologram content");
}

#[test]
fn call_starts_only_its_server_and_prints_the_result_as_it_came() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.fixture_plugin("other", "");
    sandbox.settings(json!({ "p": { "start": "manual" } }));
    let result = sandbox
        .run(&["call", "mcp__p__rich", "--json"])
        .succeeds()
        .json();
    assert_eq!(
        (&result["x-vendor"], &result["content"][2]),
        (&json!("kept"), &json!({ "type": "hologram", "depth": 3 }))
    );
    sandbox
        .run_with_input(
            &["call", "mcp__p__echo", "-"],
            "\u{feff}{\"text\": \"piped\"}\r\n",
        )
        .exits(0, "piped");
    assert!(sandbox.events("other").is_empty() && sandbox.alive("p").is_empty());
    assert_eq!(
        find(
            &sandbox
                .run(&["tools", "--json"])
                .exits(0, "only when asked")
                .json()["tools"],
            "server",
            "p"
        ),
        json!(null)
    );
}

#[test]
fn wrong_arguments_are_refused_by_name_before_anything_is_sent() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let cases = [
        ("{}", "`text` is required"),
        (r#"{"text":"a","times":0}"#, "`times`"),
        (r#"{"text":"a","tags":[1]}"#, "`tags.0`"),
        ("[]", "object"),
        ("{'text':1}", "quotes"),
    ];
    for (arguments, cause) in cases {
        sandbox
            .run(&["call", "mcp__p__echo", arguments])
            .exits(2, cause);
    }
    sandbox
        .run(&["call", "mcp__p__ehco"])
        .exits(2, "did you mean `mcp__p__echo`?");
    assert!(sandbox.events("p tools/call").is_empty());
    sandbox
        .run(&["call", "mcp__p__echo", "{}", "--unchecked"])
        .succeeds();
}

#[test]
fn a_call_that_fails_exits_1_with_the_cause_and_is_not_repeated() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.settings(json!({ "p": { "callTimeoutSeconds": 1 } }));
    sandbox
        .run(&["call", "mcp__p__fail"])
        .exits(1, "the disk is on fire");
    sandbox
        .run(&["call", "mcp__p__wait"])
        .exits(1, "callTimeoutSeconds")
        .exits(1, "1 of 4");
    sandbox
        .run(&["call", "mcp__p__exit"])
        .exits(1, "exited with code 3");
    assert_eq!(sandbox.events("p tools/call"), ["fail", "wait", "exit"]);
}

#[test]
fn a_question_is_asked_on_the_terminal_and_declined_without_one() {
    for era in ["", "modern"] {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", era);
        sandbox
            .run(&["call", "mcp__p__ask"])
            .exits(0, "decline")
            .exits(0, "--yes");
        sandbox
            .run(&["call", "mcp__p__ask", "--yes"])
            .exits(0, "teal");
        let mut terminal =
            sandbox.terminal(80, 24, crate::support::PLUGDECK, &["call", "mcp__p__ask"]);
        terminal
            .expect("", "colour (string) [teal]:")
            .expect("plum\r", "\"colour\":\"plum\"");
    }
}

#[test]
fn a_server_of_config_json_is_high_risk_unless_it_says_otherwise_and_has_the_same_cap() {
    let sandbox = Sandbox::new();
    sandbox.own_servers(json!({
        "a": { "transport": fixture("tools=21") },
        "b": { "transport": fixture("tools=1"), "defaultRiskLevel": "medium" },
    }));
    let risks = each(&sandbox.run(&["tools", "--json"]).json()["tools"], "risk");
    assert_eq!(risks, [&["high"; 20][..], &["medium"]].concat());
}
