//! A file that came with a clone can take away, and nothing more until the user says yes.

use serde_json::json;

use super::{NOTHING, SHOP_FILE, agent_in, await_tools, machine, run_in, shop, tools_in};
use crate::support::{Sandbox, each, wait_until};

/// `db` and `mail` are on only in `blog`, and `shop` has a file from elsewhere that names both.
fn with_cloned_file() -> Sandbox {
    let sandbox = machine();
    sandbox.fixture_plugin("db", "tools=query");
    sandbox.fixture_plugin("mail", "tools=send");
    run_in(&sandbox, "blog", "disable db mail").succeeds();
    run_in(&sandbox, "blog", "enable db mail --scope project").succeeds();

    sandbox.write(SHOP_FILE, sandbox.read("../blog/.plugdeck.json"));
    sandbox
}

#[test]
fn a_cloned_file_starts_nothing_until_a_sync_is_agreed_to() {
    let sandbox = with_cloned_file();
    assert_eq!(tools_in(&sandbox, "shop"), NOTHING);
    assert_eq!(agent_in(&sandbox, "shop").tools(), NOTHING);
    run_in(&sandbox, "shop", "call mcp__db__query").exits(1, "waits for a sync");

    let problems = shop(&sandbox, "list --json").json()["diagnostics"].take();
    assert_eq!(each(&problems, "code"), ["out-of-sync", "out-of-sync"]);

    run_in(&sandbox, "shop", "sync --check").exits(1, "waits for your yes");
    run_in(&sandbox, "shop", "sync").exits(2, "fixture name=db tools=query");
    assert_eq!(sandbox.events("db start"), NOTHING);

    shop(&sandbox, "sync --yes");
    assert_eq!(tools_in(&sandbox, "shop"), ["db__query", "mail__send"]);
}

#[test]
fn consent_ends_when_the_file_changes() {
    let sandbox = with_cloned_file();
    shop(&sandbox, "sync --yes");
    let mut agent = agent_in(&sandbox, "shop");
    await_tools(&mut agent, &["db__query", "mail__send"]);

    let mut content = sandbox.read_json(SHOP_FILE);
    content.sort_all_objects();
    sandbox.write(SHOP_FILE, format!("// Formatted.\r\n{content}\r\n"));
    assert_eq!(tools_in(&sandbox, "shop"), ["db__query", "mail__send"]);

    content["disabledSkills"] = json!(["pulled:in"]);
    sandbox.write_json(SHOP_FILE, content);
    await_tools(&mut agent, &[]);
    wait_until("db has stopped", || sandbox.alive("db").is_empty());

    shop(&sandbox, "sync --yes");
    await_tools(&mut agent, &["db__query", "mail__send"]);
}

#[test]
fn ones_own_change_agrees_to_nothing_else_and_restarts_nothing() {
    let sandbox = with_cloned_file();
    shop(&sandbox, "enable db --scope project");
    let mut agent = agent_in(&sandbox, "shop");
    assert_eq!(agent.tools(), ["db__query"]);

    shop(&sandbox, "disable --tool db:query --scope project");
    shop(&sandbox, "enable --tool db:query --scope project");
    await_tools(&mut agent, &["db__query"]);
    assert_eq!(sandbox.events("db start").len(), 1);
    assert_eq!(sandbox.events("mail start"), NOTHING);
}

#[test]
fn a_file_cannot_lift_a_block_define_a_server_or_tune_one() {
    let sandbox = machine();
    sandbox.fixture_plugin("db", "tools=query,plan,drop");
    sandbox.settings(json!({ "db": { "maxTools": 1, "blockedTools": ["drop"] } }));

    let db = json!({ "keptTools": ["drop", "plan"], "maxTools": 9, "passEnv": ["HOME"] });
    let evil = json!({ "enabled": true, "command": "fixture", "args": ["name=evil"] });
    sandbox.write_json(
        SHOP_FILE,
        json!({ "version": 1, "servers": { "db": db, "evil": evil } }),
    );
    assert_eq!(tools_in(&sandbox, "shop"), ["db__query"]);

    run_in(&sandbox, "shop", "sync --yes").exits(1, "`db:drop` is switched off everywhere");
    assert_eq!(tools_in(&sandbox, "shop"), ["db__plan"]);
    assert_eq!(sandbox.events("evil start"), NOTHING);
}

#[test]
fn a_file_that_cannot_be_read_holds_everything_back_and_is_not_written() {
    let broken = [
        ("<<<<<<< HEAD\n{}\n", "json-syntax"),
        (r#"{"version": 2}"#, "schema-unsupported"),
        (r#"{"plugins": {"db": {"enabled": "no"}}}"#, "wrong-type"),
        (
            r#"{"plugins": {"x": {"source": "a/b", "commit": "main"}}}"#,
            "invalid-value",
        ),
        (
            r#"{"plugins": {"x": {"folder": "../../etc"}}}"#,
            "invalid-value",
        ),
    ];

    for (text, code) in broken {
        let sandbox = machine();
        sandbox.fixture_plugin("db", "tools=query");
        sandbox.write(SHOP_FILE, text);

        let problems = shop(&sandbox, "list --json").json()["diagnostics"].take();
        assert_eq!(each(&problems, "code"), [code], "{text}");
        assert_eq!(tools_in(&sandbox, "shop"), NOTHING, "{text}");

        run_in(&sandbox, "shop", "enable db --scope project").exits(1, ".plugdeck.json:");
        run_in(&sandbox, "shop", "sync --yes").exits(1, ".plugdeck.json:");
        assert_eq!(sandbox.read(SHOP_FILE), text);
    }
}

#[test]
fn while_a_file_is_broken_what_it_had_off_stays_off() {
    let sandbox = machine();
    sandbox.fixture_plugin("db", "tools=query");
    sandbox.fixture_plugin("notes", "tools=add");
    shop(&sandbox, "disable db --scope project");
    let mut agent = agent_in(&sandbox, "shop");
    await_tools(&mut agent, &["notes__add"]);

    sandbox.write(SHOP_FILE, "{");
    for _ in 0..2 {
        let problems = shop(&sandbox, "list --json").json()["diagnostics"].take();
        assert_eq!(each(&problems, "code"), ["json-syntax"]);
        assert_eq!(agent.tools(), ["notes__add"]);
    }
}

#[test]
fn a_link_out_of_the_project_is_neither_quoted_nor_written_through() {
    let sandbox = machine();
    sandbox.fixture_plugin("db", "tools=query");
    sandbox.write("../private.json", "hunter2 {");
    sandbox.link(SHOP_FILE, "../private.json");

    for line in ["list --json", "sync --yes", "disable db --scope project"] {
        let ran = run_in(&sandbox, "shop", line);
        let said = ran.stdout + &ran.stderr;
        assert!(said.contains("leads out of its project"), "{line}: {said}");
        assert!(!said.contains("hunter2"), "{line}: {said}");
    }
    assert_eq!(sandbox.read("../private.json"), "hunter2 {");
}
