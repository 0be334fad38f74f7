//! Names, caps, risk, `tools` and `call`.

use serde_json::{Value, json};

use crate::support::{PLUGDECK, Sandbox, assert_has, each, find, fixture};

/// The output of `tools --json`.
#[track_caller]
fn read_catalog(sandbox: &Sandbox) -> Value {
    sandbox.run(&["tools", "--json"]).succeeds().json()
}

#[track_caller]
fn assert_hidden(catalog: &Value, tool: &str, reason: &str) {
    let hidden = find(&catalog["hidden"], "tool", tool);
    assert_has(&hidden["reason"], reason);
}

#[test]
fn a_name_that_providers_refuse_is_renamed_as_vellum_does() {
    let sandbox = Sandbox::new();
    let kept_part = "a".repeat(41);
    let too_long = format!("{kept_part}_{}", "b".repeat(30));
    sandbox.fixture_plugin("p", &format!("tools=ok-1,get.the..thing!,{too_long}"));

    let catalog = read_catalog(&sandbox);

    // The digests are those of `sha256sum` over each full name.
    let cleaned = "mcp__p__get_the_thing__4279037a348e";
    let shortened = format!("mcp__p__{kept_part}__78682015f1fe");
    assert_eq!(
        each(&catalog["tools"], "name"),
        ["mcp__p__ok-1", cleaned, &shortened]
    );
    sandbox
        .run(&["call", cleaned])
        .exits(0, "get.the..thing! of p");
}

#[test]
fn two_tools_never_share_a_name() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a", "tools=b__c");
    sandbox.fixture_plugin("a__b", "tools=c");

    let names = each(&read_catalog(&sandbox)["tools"], "name");

    // Whole outputs, since "b__c of a__b" would contain both.
    let output_of = |name| sandbox.run(&["call", name]).succeeds().stdout;
    assert_eq!(names.len(), 2);
    assert_eq!(output_of(&names[0]), "b__c of a\n");
    assert_eq!(output_of(&names[1]), "c of a__b\n");
}

#[test]
fn lists_apply_before_the_caps() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=25");
    sandbox.settings(json!({ "p": { "blockedTools": ["tool0"] } }));

    let catalog = read_catalog(&sandbox);

    let next_twenty: Vec<_> = (1..=20).map(|number| format!("tool{number}")).collect();
    assert_eq!(each(&catalog["tools"], "tool"), next_twenty);
    assert_hidden(&catalog, "tool0", "blocked");
    assert_hidden(&catalog, "tool21", "cap of 20");
    sandbox.run(&["call", "mcp__p__tool0"]).exits(1, "blocked");

    let mine = json!({
        "transport": fixture("tools=a,b,c,d,e"),
        "allowedTools": ["b", "c", "d", "e"],
        "blockedTools": ["b"],
        "maxTools": 2,
    });
    let config = json!({ "mcp": { "globalMaxTools": 3, "servers": { "mine": mine } } });
    sandbox.write_json("config.json", config);

    let catalog = read_catalog(&sandbox);

    assert_eq!(each(&catalog["tools"], "tool"), ["c", "d", "tool1"]);
    assert_hidden(&catalog, "tool2", "globalMaxTools");
}

#[test]
fn a_read_only_hint_lowers_medium_and_never_high() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");

    // The first tool, `echo`, has the hint, and the second has none.
    for (server_risk, echo_risk) in [("low", "low"), ("medium", "low"), ("high", "high")] {
        sandbox.settings(json!({ "p": { "risk": server_risk } }));

        let risks = each(&read_catalog(&sandbox)["tools"], "risk");

        assert_eq!(risks[..2], [echo_risk, server_risk]);
    }

    sandbox.run(&["call", "mcp__p__rich"]).exits(2, "--yes");
    assert!(sandbox.events("p tools/call").is_empty());

    let confirmed = sandbox.run(&["call", "mcp__p__rich", "--yes"]);
    confirmed.exits(0, "a picture\n[image/png, 4 bytes]\n[hologram content");
    assert_eq!(sandbox.events("p tools/call"), ["rich"]);
}

#[test]
fn call_starts_only_its_server_and_prints_the_result_as_it_came() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.fixture_plugin("other", "");
    sandbox.settings(json!({ "p": { "start": "manual" } }));

    let rich = sandbox.run(&["call", "mcp__p__rich", "--json"]);
    let windows_input = "\u{feff}{\"text\": \"piped\"}\r\n";
    let echo = sandbox.run_with_input(&["call", "mcp__p__echo", "-"], windows_input);

    let result = rich.succeeds().json();
    assert_eq!(result["x-vendor"], "kept");
    assert_eq!(
        result["content"][2],
        json!({ "type": "hologram", "depth": 3 })
    );
    echo.exits(0, "piped");
    assert!(sandbox.events("other").is_empty());
    sandbox.assert_all_exited("p");

    // `tools` starts the other server, and not the manual one.
    let tools = sandbox.run(&["tools", "--json"]);

    let catalog = tools.exits(0, "only when asked").json();
    assert_eq!(each(&catalog["tools"], "server"), ["other"; 10]);
    assert_eq!(sandbox.events("other start").len(), 1);
}

#[test]
fn wrong_arguments_are_refused_by_name_before_anything_is_sent() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");

    for (arguments, cause) in [
        ("{}", "`text` is required"),
        (r#"{"text":"a","times":0}"#, "`times`"),
        (r#"{"text":"a","tags":[1]}"#, "`tags.0`"),
        ("[]", "object"),
        ("{'text':1}", "quotes"),
    ] {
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
    assert_eq!(sandbox.events("p tools/call"), ["echo"]);
}

#[test]
fn a_call_that_fails_exits_1_with_the_cause_and_is_not_repeated() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.settings(json!({ "p": { "callTimeoutSeconds": 1 } }));

    let failed = sandbox.run(&["call", "mcp__p__fail"]);
    let timed_out = sandbox.run(&["call", "mcp__p__wait"]);
    let crashed = sandbox.run(&["call", "mcp__p__exit"]);

    failed.exits(1, "the disk is on fire");
    timed_out.exits(1, "callTimeoutSeconds").exits(1, "1 of 4");
    crashed.exits(1, "exited with code 3");
    assert_eq!(sandbox.events("p tools/call"), ["fail", "wait", "exit"]);
}

#[test]
fn a_question_is_asked_on_the_terminal_and_declined_without_one() {
    for modes in ["", "modern"] {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", modes);

        // The tool returns the answer that it got, so standard output shows what was sent.
        let declined = sandbox.run(&["call", "mcp__p__ask"]);
        assert_eq!(declined.json()["action"], "decline");
        declined.exits(0, "decline").exits(0, "--yes");

        let defaulted = sandbox.run(&["call", "mcp__p__ask", "--yes"]);
        assert_eq!(defaulted.json()["content"]["colour"], "teal");
        defaulted.exits(0, "teal");

        let mut terminal = sandbox.terminal(80, 24, PLUGDECK, &["call", "mcp__p__ask"]);
        terminal.wait_for("colour (string) [teal]:");
        terminal.expect("plum\r", "\"colour\":\"plum\"");
        assert_eq!(terminal.exit_code(), 0);
    }
}

#[test]
fn a_server_of_config_json_is_high_risk_unless_it_says_otherwise_and_has_the_same_cap() {
    let sandbox = Sandbox::new();
    sandbox.own_servers(json!({
        "a": { "transport": fixture("tools=21") },
        "b": { "transport": fixture("tools=1"), "defaultRiskLevel": "medium" },
    }));

    let risks = each(&read_catalog(&sandbox)["tools"], "risk");

    let mut expected = vec!["high"; 20];
    expected.push("medium");
    assert_eq!(risks, expected);
}
