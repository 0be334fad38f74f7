//! A project's file on a colleague's machine.

use std::fs;

use serde_json::{Value, json};

use super::{NOTHING, SHOP_FILE, machine, publish, run_in, shop, tools_in};
use crate::support::{Sandbox, fixture};

fn commits(sandbox: &Sandbox) -> Vec<(String, Value)> {
    let records = sandbox.read_json("plugdeck-installs.json");
    let plugins = records["plugins"].as_object().unwrap().iter();
    plugins
        .map(|(name, record)| (name.clone(), record["commit"].clone()))
        .collect()
}

/// A second home, with a clone of the first one's `shop`.
fn colleague_of(author: &Sandbox) -> Sandbox {
    fs::remove_dir_all(author.path("../shop/.git")).unwrap();
    author.commit("shop");

    let colleague = Sandbox::new();
    colleague.git("", &["clone", "-q", &author.url("shop")]);
    colleague.write("../blog/.git/HEAD", "");
    colleague
}

/// A machine whose `shop` has `db` and `notes`, and the home that they were published in.
fn author() -> (Sandbox, Sandbox) {
    let (host, author) = (Sandbox::new(), machine());
    publish(&host, "db", "1.0.0", "query,drop");
    publish(&host, "notes", "1.0.0", "add");

    shop(
        &author,
        &format!("install {} --scope project --yes", host.url("db")),
    );
    shop(&author, &format!("install {} --yes", host.url("notes")));
    shop(&author, "enable notes --scope project");
    (author, host)
}

#[test]
fn a_clone_gets_the_same_commits_and_the_same_catalog() {
    let (author, host) = author();
    shop(&author, "disable --tool db:drop --scope project");
    shop(&author, "sync --check");
    assert!(
        !author
            .read(SHOP_FILE)
            .contains(author.home.to_str().unwrap())
    );

    let newer = publish(&host, "db", "2.0.0", "query,drop,vacuum");
    let colleague = colleague_of(&author);
    run_in(&colleague, "shop", "sync --check").exits(1, "`db` is not installed");
    run_in(&colleague, "shop", "sync").exits(2, "Install db 1.0.0");
    assert!(!colleague.exists("plugins/db"));

    let synced = shop(&colleague, "sync --yes").exits(0, "this machine matches");
    assert!(
        synced.stderr.contains("notes (2 of 2): Fetching"),
        "{}",
        synced.stderr
    );
    assert_eq!(commits(&colleague), commits(&author));
    assert_eq!(tools_in(&colleague, "shop"), ["db__query", "notes__add"]);
    assert_eq!(
        shop(&colleague, "tools --json").stdout,
        shop(&author, "tools --json").stdout
    );
    assert_eq!(tools_in(&colleague, "blog"), NOTHING);
    assert_eq!(colleague.git("shop", &["status", "--porcelain"]), "");
    shop(&colleague, "sync --check");

    // An update still follows the branch, and so drifts from the pin.
    shop(&colleague, "update db --yes").exits(0, "pins the earlier db");
    run_in(&colleague, "shop", "sync --check").exits(1, &format!("at {newer:.12}, and the file"));
    shop(&colleague, "sync --yes").exits(0, "replaced db");
    assert_eq!(commits(&colleague), commits(&author));

    shop(&colleague, "update --scope project --yes").exits(0, "pins db to");
    assert_eq!(
        colleague.read_json(SHOP_FILE)["plugins"]["db"]["commit"],
        newer
    );
    shop(&colleague, "sync --check");
}

#[test]
fn an_edit_is_a_drift_that_only_force_replaces() {
    let (author, _host) = author();
    author.plugin("db", json!({ "db": fixture("tools=mine") }));
    run_in(&author, "shop", "sync --check").exits(1, "`db` was edited here");

    run_in(&author, "shop", "sync --yes").exits(1, "--force replaces them");
    assert!(author.read("plugins/db/mcp.json").contains("mine"));

    shop(&author, "sync --yes --force");
    shop(&author, "sync --check");
}

#[test]
fn a_failed_sync_leaves_each_plugin_whole_and_says_what_is_left() {
    let (author, host) = author();
    let colleague = colleague_of(&author);
    fs::rename(host.path("../db"), host.path("../away")).unwrap();

    let failed = run_in(&colleague, "shop", "sync --yes").exits(1, "installed notes");
    let (_, left) = failed.stdout.split_once("left to do").unwrap();
    assert!(
        left.contains("`db` is not installed: ") && !left.contains("notes"),
        "{left}"
    );
    assert!(!colleague.exists("plugins/db"));
    assert_eq!(tools_in(&colleague, "shop"), ["notes__add"]);

    fs::rename(host.path("../away"), host.path("../db")).unwrap();
    shop(&colleague, "sync --yes").exits(0, "installed db");
    assert_eq!(tools_in(&colleague, "shop"), tools_in(&author, "shop"));
}

#[test]
fn a_sync_that_is_killed_at_any_step_widens_nothing_and_can_be_finished() {
    let (author, _host) = author();

    for step in 0.. {
        let mut colleague = colleague_of(&author);
        colleague.set_env("PLUGDECK_DIE_AT_STEP", step.to_string());
        let ran = run_in(&colleague, "shop", "sync --yes");
        colleague.unset_env("PLUGDECK_DIE_AT_STEP");
        assert_eq!(tools_in(&colleague, "blog"), NOTHING, "step {step}");

        shop(&colleague, "sync --yes");
        assert_eq!(commits(&colleague), commits(&author), "step {step}");
        if ran.code == 0 && step > 0 {
            assert!(step > 1, "no step was fatal");
            return;
        }
    }
}

#[test]
fn a_plugin_of_ones_own_is_not_replaced_or_switched_on_by_its_name() {
    let (author, _host) = author();
    let colleague = colleague_of(&author);
    colleague.fixture_plugin("db", "tools=private");
    colleague.write_json(
        "plugdeck.json",
        json!({ "projectOnly": { "plugins": ["db"] } }),
    );

    run_in(&colleague, "shop", "sync --yes").exits(1, "your own db has that name");
    assert_eq!(tools_in(&colleague, "shop"), ["notes__add"]);
}

#[test]
fn the_secrets_that_are_still_to_give_are_listed_and_never_written() {
    let (host, author) = (Sandbox::new(), machine());
    let entry = json!({ "command": "fixture", "env": { "KEY": "${MAIL_KEY}" } });
    host.write_json(
        "../mail/.claude-plugin/plugin.json",
        json!({ "name": "mail" }),
    );
    host.write_json(
        "../mail/.mcp.json",
        json!({ "mcpServers": { "mail": entry } }),
    );
    host.commit("mail");

    shop(
        &author,
        &format!("install {} --scope project --yes", host.url("mail")),
    );
    let secret = ["secret", "set", "mail", "MAIL_KEY"];
    author.run_with_input(&secret, "hunter2-hunter2").succeeds();
    assert!(!(author.read(SHOP_FILE) + &shop(&author, "export").stdout).contains("hunter2"));

    let colleague = colleague_of(&author);
    shop(&colleague, "sync --yes").exits(0, "plugdeck secret set mail MAIL_KEY");
}

#[test]
fn a_plugin_that_only_its_marketplace_defines_needs_no_marketplace_on_the_clone() {
    let (author, _host) = author_of_entry(fixture("tools=level"));

    let colleague = colleague_of(&author);
    shop(&colleague, "sync --yes");
    assert_eq!(tools_in(&colleague, "shop"), ["tide__level"]);
    shop(&colleague, "update tide").exits(0, "up to date");
}

#[test]
fn a_folder_of_the_project_travels_and_one_of_the_home_is_only_named() {
    let author = machine();
    let servers = json!({ "lint": fixture("tools=run") });
    author.plugin_at("../shop/tools/lint", "lint", "1.0.0", servers);
    author.release("db", "1.0.0", "tools=query");

    shop(&author, "install ./tools/lint --scope project --yes");
    let from_home = format!("install {} --scope project --yes", author.url("db"));
    shop(&author, &from_home).exits(0, "which nobody else can reach");

    let lint = json!({ "enabled": true, "folder": "tools/lint" });
    let expected = json!({ "lint": lint, "db": { "enabled": true } });
    assert_eq!(author.read_json(SHOP_FILE)["plugins"], expected);

    let colleague = colleague_of(&author);
    run_in(&colleague, "shop", "sync --yes").exits(1, "does not say where to get it");
    assert_eq!(tools_in(&colleague, "shop"), ["lint__run"]);
}

#[test]
fn without_a_file_there_is_nothing_to_sync() {
    let sandbox = machine();
    run_in(&sandbox, "shop", "sync --check").exits(2, "there is no ~/shop/.plugdeck.json");
}

#[test]
fn a_change_in_the_projects_own_folder_is_a_drift() {
    let author = machine();
    let write = |tools| {
        let servers = json!({ "lint": fixture(tools) });
        author.plugin_at("../shop/tools/lint", "lint", "1.0.0", servers);
    };
    write("tools=run");
    shop(&author, "install ./tools/lint --scope project --yes");
    shop(&author, "sync --check");

    write("tools=mend");
    run_in(&author, "shop", "sync --check").exits(1, "has changed the plugin `lint`");
    shop(&author, "sync --yes").exits(0, "replaced lint");
    assert_eq!(tools_in(&author, "shop"), ["lint__mend"]);
}

/// A machine that has installed `tide`, which only its marketplace defines, for `shop`.
fn author_of_entry(server: Value) -> (Sandbox, Sandbox) {
    let (host, author) = (Sandbox::new(), machine());
    let servers = json!({ "tide": server });
    let entry =
        json!({ "name": "tide", "source": "./tide", "strict": false, "mcpServers": servers });
    let marketplace = json!({ "name": "bazaar", "plugins": [entry] });
    host.write_json("../bazaar/.claude-plugin/marketplace.json", marketplace);
    host.write("../bazaar/tide/README.md", "Tides.\n");
    host.commit("bazaar");

    shop(&author, &format!("marketplace add {}", host.url("bazaar")));
    shop(&author, "install tide@bazaar --scope project --yes");
    (author, host)
}

#[test]
fn a_change_in_a_pinned_entry_is_a_drift() {
    let (author, _host) = author_of_entry(fixture("tools=level"));
    shop(&author, "sync --check");

    author.write(SHOP_FILE, author.read(SHOP_FILE).replace("level", "depth"));
    shop(&author, "sync --yes").exits(0, "replaced tide");
    assert_eq!(tools_in(&author, "shop"), ["tide__depth"]);
}

#[test]
fn an_entry_with_a_credential_is_not_shared() {
    let server = json!({ "command": "fixture", "env": { "API_KEY": "hunter2-hunter2" } });
    let (author, _host) = author_of_entry(server);

    let exported = shop(&author, "export").exits(0, "has a credential");
    assert!(!(author.read(SHOP_FILE) + &exported.stdout).contains("hunter2"));
}

#[test]
fn a_sync_that_showed_nothing_has_agreed_to_nothing() {
    let (host, sandbox) = (Sandbox::new(), machine());
    publish(&host, "db", "1.0.0", "query");
    sandbox.write_json(SHOP_FILE, json!({ "plugins": { "db": {} } }));
    run_in(&sandbox, "shop", "sync").exits(1, "does not say where");

    let install = format!("install {} --scope project --yes", host.url("db"));
    run_in(&sandbox, "blog", &install).succeeds();
    assert_eq!(tools_in(&sandbox, "shop"), NOTHING);
}

#[test]
fn a_yes_does_not_outlive_its_plugin() {
    let (author, _host) = author();
    shop(&author, "remove db --yes");

    let stranger = Sandbox::new();
    publish(&stranger, "db", "9.0.0", "other");
    let install = format!("install {} --scope project --yes", stranger.url("db"));
    run_in(&author, "blog", &install).succeeds();
    assert_eq!(tools_in(&author, "shop"), ["notes__add"]);
}

#[test]
fn a_block_under_the_name_that_agents_see_is_a_block() {
    let (author, _host) = author();
    author.write_json(
        "plugdeck.json",
        json!({ "servers": { "notes": { "blockedTools": ["mcp__notes__add"] } } }),
    );

    shop(&author, "enable --tool notes:add --scope project");
    assert!(tools_in(&author, "shop").contains(&"notes__add".to_owned()));
}
