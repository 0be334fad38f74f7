//! A whole workspace on another machine.

use serde_json::json;

use super::{machine, own_server, publish, run_in, shop, tools_in, write_skill};
use crate::support::Sandbox;

#[test]
fn an_export_makes_another_workspace_the_same() {
    let (host, first) = (Sandbox::new(), machine());
    write_skill(&host, "../db", "tune");
    for (name, tools) in [("db", "query,drop"), ("mail", "send"), ("old", "x")] {
        publish(&host, name, "1.0.0", tools);
        shop(&first, &format!("install {} --yes", host.url(name)));
    }
    shop(&first, "disable old mail");
    shop(&first, "enable mail --scope project");
    shop(&first, "disable --tool db:drop");
    shop(&first, "disable --skill db:tune");

    let exported = shop(&first, "export").stdout;
    let second = machine();
    second.write("../all.json", &exported);
    run_in(&second, "", "sync all.json --check").exits(1, "`old` is not installed");

    run_in(&second, "", "sync all.json --yes").succeeds();
    assert_eq!(shop(&second, "export").stdout, exported);
    assert_eq!(tools_in(&second, "blog"), ["db__query"]);
    run_in(&second, "", "sync all.json --check").succeeds();

    shop(&second, "disable db");
    shop(&second, "enable old mail");
    shop(&second, "enable --tool db:drop");
    run_in(&second, "", "sync all.json --check").exits(1, "`db` is to be switched on");
    run_in(&second, "", "sync all.json --yes").succeeds();
    assert_eq!(shop(&second, "export").stdout, exported);
}

#[test]
fn an_export_has_no_path_or_entry_of_this_machine_and_says_what_it_lacks() {
    let sandbox = machine();
    sandbox.fixture_plugin("local", "");
    sandbox.own_servers(json!({ "mine": own_server("hunter2", "own") }));

    let ran = shop(&sandbox, "export").exits(0, "your server mine is only named");
    assert!(ran.stderr.contains("local is only named"), "{}", ran.stderr);

    let on = json!({ "enabled": true });
    let expected = json!({ "version": 1, "plugins": { "local": on }, "servers": { "mine": on } });
    assert_eq!(ran.json(), expected);

    sandbox.write("plugdeck.json", "{");
    run_in(&sandbox, "shop", "export").exits(1, "plugdeck.json:");
}

#[test]
fn a_block_that_the_preview_did_not_show_is_not_lifted() {
    let (host, first, second) = (Sandbox::new(), machine(), machine());
    publish(&host, "db", "1.0.0", "query,drop");
    shop(&first, &format!("install {} --yes", host.url("db")));
    first.settings(json!({ "db": { "keptTools": ["drop"] } }));

    second.write("../all.json", shop(&first, "export").stdout);
    second.settings(json!({ "db": { "blockedTools": ["drop"] } }));
    run_in(&second, "", "sync all.json --yes").exits(1, "`db:drop` is to be switched on");
    assert_eq!(tools_in(&second, "blog"), ["db__query"]);
}

#[test]
fn an_empty_export_is_refused() {
    let sandbox = machine();
    sandbox.write("../all.json", "");
    run_in(&sandbox, "", "sync all.json --check").exits(1, "is empty");
}
