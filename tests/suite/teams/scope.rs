//! Switching plugins, servers and tools for one project.

use serde_json::json;

use super::{
    NOTHING, SHOP_FILE, agent_in, await_tools, machine, own_server, run_in, shop, tools_in,
};
use crate::project::{agent_with_roots, answer_roots};
use crate::support::agent::{Era, assert_tool_error, success_text};
use crate::support::{Sandbox, each, find, fixture, wait_until};

fn with_plugins() -> Sandbox {
    let sandbox = machine();
    sandbox.fixture_plugin("db", "tools=query,drop");
    sandbox.fixture_plugin("notes", "tools=add");
    sandbox
}

#[test]
fn a_plugin_is_off_in_one_project_and_on_in_the_others() {
    let sandbox = with_plugins();
    shop(&sandbox, "disable db --scope project").exits(0, "db is disabled for this project");

    let expected = json!({ "version": 1, "plugins": { "db": { "enabled": false } } });
    assert_eq!(sandbox.read_json(SHOP_FILE), expected);
    assert!(!sandbox.exists("plugins/db/.disabled"));

    assert_eq!(tools_in(&sandbox, "shop"), ["notes__add"]);
    assert_eq!(sandbox.events("db start"), NOTHING);
    assert_eq!(tools_in(&sandbox, "blog").len(), 3);

    let listed = find(
        &shop(&sandbox, "list --json").json()["plugins"],
        "name",
        "db",
    );
    assert_eq!(listed["state"], "disabled");
    assert_eq!(listed["scope"], "off-here");
    run_in(&sandbox, "shop", "call mcp__db__query").exits(1, "switched off for this project");

    shop(&sandbox, "enable db").exits(0, "here the plugin `db` stays off");
    shop(&sandbox, "enable db --scope project").exits(0, "names no source for db");
    assert_eq!(tools_in(&sandbox, "shop").len(), 3);
}

#[test]
fn what_is_off_everywhere_becomes_on_only_where_it_is_named() {
    let sandbox = with_plugins();
    sandbox.own_servers(json!({ "mine": own_server("mine", "own") }));
    shop(&sandbox, "disable db mine");
    shop(&sandbox, "disable --tool notes:add");
    assert_eq!(tools_in(&sandbox, "shop"), NOTHING);

    shop(&sandbox, "enable db mine --scope project");
    shop(&sandbox, "enable --tool notes:add --scope project");
    let all = ["mine__own", "db__query", "db__drop", "notes__add"];
    assert_eq!(tools_in(&sandbox, "shop"), all);
    assert_eq!(tools_in(&sandbox, "blog"), NOTHING);
    assert_eq!(tools_in(&sandbox, ""), NOTHING);

    shop(&sandbox, "enable db mine").exits(0, "db is enabled in every project");
    shop(&sandbox, "enable --tool notes:add --scope user");
    assert_eq!(tools_in(&sandbox, "blog"), all);
    assert!(!sandbox.read("plugdeck.json").contains("projectOnly"));
}

#[test]
fn the_sentinel_wins_over_a_project_and_leaves_the_scope_as_it_was() {
    let sandbox = with_plugins();
    shop(&sandbox, "disable db notes");
    shop(&sandbox, "enable db --scope project");

    shop(&sandbox, "disable db");
    assert_eq!(tools_in(&sandbox, "shop"), NOTHING);
    run_in(&sandbox, "shop", "sync --yes").exits(1, "is switched off everywhere");
    assert!(sandbox.exists("plugins/db/.disabled"));

    shop(&sandbox, "enable db");
    assert_eq!(tools_in(&sandbox, "shop"), ["db__query", "db__drop"]);
    assert_eq!(tools_in(&sandbox, "blog"), NOTHING);
}

#[test]
fn one_server_of_a_plugin_and_one_tool_are_switched_for_a_project() {
    let sandbox = machine();
    let servers = json!({ "read": fixture("tools=query,plan"), "admin": fixture("tools=drop") });
    sandbox.plugin("db", servers);

    shop(&sandbox, "disable db__admin --scope project");
    shop(&sandbox, "disable --tool db__read:plan --scope project");
    assert_eq!(tools_in(&sandbox, "shop"), ["db__read__query"]);
    assert_eq!(tools_in(&sandbox, "blog").len(), 3);
    run_in(
        &sandbox,
        "shop",
        "disable --tool db__read:plam --scope project",
    )
    .exits(2, "`plan`");

    shop(&sandbox, "enable db__admin --scope project");
    shop(
        &sandbox,
        "enable --tool mcp__db__read__plan --scope project",
    );
    assert_eq!(sandbox.read_json(SHOP_FILE), json!({ "version": 1 }));
}

#[test]
fn two_agents_get_different_catalogs_from_one_supervisor() {
    let sandbox = with_plugins();
    shop(&sandbox, "disable db");
    shop(&sandbox, "enable db --scope project");
    shop(&sandbox, "disable --tool db:drop --scope project");
    run_in(&sandbox, "blog", "disable notes --scope project").succeeds();
    sandbox.fixture_plugin("time", "tools=now");

    let mut in_shop = agent_in(&sandbox, "shop");
    let mut in_blog = agent_in(&sandbox, "blog");
    assert_eq!(in_shop.tools(), ["db__query", "notes__add", "time__now"]);
    assert_eq!(in_blog.tools(), ["time__now"]);

    for agent in [&mut in_shop, &mut in_blog] {
        assert_eq!(
            success_text(&agent.call("time__now", json!({}))),
            "now of time"
        );
    }
    assert_eq!(sandbox.events("time start").len(), 1);

    let refused = in_blog.call("db__query", json!({}));
    assert_tool_error(&refused, "only in the projects that name it");
    let refused = in_shop.call("db__drop", json!({}));
    assert_tool_error(&refused, "switched off for this project");
}

#[test]
fn an_edit_of_the_file_narrows_a_running_agent_at_once_and_stops_what_nobody_may_use() {
    let sandbox = with_plugins();
    let mut in_shop = agent_in(&sandbox, "shop");
    let mut in_blog = agent_in(&sandbox, "blog");
    await_tools(&mut in_shop, &["db__query", "db__drop", "notes__add"]);
    let pid = sandbox.alive("db");

    let narrowing = json!({ "version": 1, "plugins": { "db": { "enabled": false } } });
    sandbox.write_json(SHOP_FILE, narrowing.clone());
    in_shop.await_method("notifications/tools/list_changed");
    await_tools(&mut in_shop, &["notes__add"]);

    success_text(&in_blog.call("db__query", json!({})));
    assert_eq!(sandbox.alive("db"), pid);

    sandbox.write_json("../blog/.plugdeck.json", narrowing);
    wait_until("db has stopped", || sandbox.alive("db").is_empty());
}

#[test]
fn an_agent_is_held_to_the_file_of_the_root_that_it_names() {
    let sandbox = with_plugins();
    shop(&sandbox, "disable db --scope project");
    sandbox.write("../shop/src/main.c", "");

    let mut agent = agent_with_roots(&sandbox, &[]);
    let list = agent.begin("tools/list", json!({}));
    answer_roots(&mut agent, &[&sandbox.home.join("shop/src")]);

    let tools = each(&agent.await_result(list)["tools"], "name");
    assert_eq!(tools, ["mcp__notes__add"]);
}

#[test]
fn a_change_keeps_the_comments_and_layout_of_the_file() {
    let sandbox = with_plugins();
    let text = "\u{feff}{\r\n\t// ours\r\n\t\"version\": 1,\r\n}\r\n";
    sandbox.write(SHOP_FILE, text);

    shop(&sandbox, "disable --tool db:drop --scope project");
    assert_eq!(tools_in(&sandbox, "shop"), ["db__query", "notes__add"]);
    shop(&sandbox, "enable --tool db:drop --scope project");
    assert_eq!(sandbox.read(SHOP_FILE), text);
}

#[test]
fn an_empty_file_only_marks_the_project() {
    let sandbox = with_plugins();
    sandbox.write(SHOP_FILE, "");
    assert_eq!(
        shop(&sandbox, "list --json").json()["diagnostics"],
        json!([])
    );

    shop(&sandbox, "disable db --scope project");
    assert_eq!(tools_in(&sandbox, "shop"), ["notes__add"]);
}

#[test]
fn the_home_folder_is_no_project() {
    let sandbox = with_plugins();
    run_in(&sandbox, "", "disable db --scope project").exits(2, "home folder is not a project");
    run_in(&sandbox, "shop", "disable db --scope local").exits(2, "needs --agent");
    assert!(!sandbox.exists("../.plugdeck.json") && !sandbox.exists(SHOP_FILE));
}

#[test]
fn a_plugin_that_is_installed_again_does_not_inherit_the_scope() {
    let sandbox = machine();
    sandbox.release("db", "1.0.0", "tools=query");

    shop(&sandbox, "install ../db --scope project --yes");
    assert_eq!(tools_in(&sandbox, "blog"), NOTHING);

    shop(&sandbox, "remove db --yes");
    shop(&sandbox, "install ../db --yes");
    assert_eq!(tools_in(&sandbox, "blog"), ["db__query"]);
}

#[test]
fn a_new_file_at_the_root_reaches_an_agent_in_a_subfolder() {
    let sandbox = machine();
    sandbox.fixture_plugin("db", "tools=query");
    sandbox.write("../shop/web/app/page", "");
    let flags = ["--agent", "codex", "--project", "shop/web/app"];
    let mut agent = sandbox.agent("deep", Era::Legacy, &flags);
    await_tools(&mut agent, &["db__query"]);

    sandbox.write_json(
        SHOP_FILE,
        json!({ "plugins": { "db": { "enabled": false } } }),
    );
    await_tools(&mut agent, &[]);
}

#[test]
fn a_misspelt_name_that_would_switch_off_is_pointed_out() {
    let sandbox = machine();
    sandbox.fixture_plugin("notes", "");
    let off = json!({ "enabled": false });
    sandbox.write_json(
        SHOP_FILE,
        json!({ "plugins": { "Notes": off, "weather": off } }),
    );

    let listed = shop(&sandbox, "list --json").json();
    assert_eq!(
        each(&listed["diagnostics"], "help"),
        ["did you mean `notes`?"]
    );
}
