//! The project: how it is found, and which servers get it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use url::Url;

use crate::host_entries::{CLAUDE, CODEX, COPILOT, CURSOR, declare, give};
use crate::support::agent::{Agent, Era, success_text};
use crate::support::{Sandbox, each, field, fixture, wait_until, with};

/// Makes a folder in the home folder.
fn folder(sandbox: &Sandbox, name: &str) -> PathBuf {
    let path = sandbox.home.join(name);
    fs::create_dir_all(&path).unwrap();
    path
}

#[track_caller]
fn project_from(sandbox: &Sandbox, current: &str, flags: &[&str]) -> Value {
    let arguments = [&["list", "--json"], flags].concat();
    let ran = sandbox.run_after(&format!("cd {current}"), &arguments);
    field(&ran.succeeds().json(), "project").clone()
}

fn parse_about(result: &Value) -> Value {
    serde_json::from_str(success_text(result)).unwrap()
}

/// What the server `id` says of its process, when it is called in the project `shop`.
#[track_caller]
fn about_in_shop(sandbox: &Sandbox, id: &str) -> Value {
    let tool = format!("mcp__{id}__about");
    let ran = sandbox.run(&["call", &tool, "--yes", "--json", "--project", "shop"]);
    parse_about(&ran.succeeds().json())
}

/// A workspace whose server `p` has the project as its last argument, and `other` has no use for it.
fn workspace_with_project_server() -> Sandbox {
    let sandbox = Sandbox::new();
    declare(&sandbox, CLAUDE, fixture("name=p ${CLAUDE_PROJECT_DIR}"));
    sandbox.fixture_plugin("other", "");
    sandbox
}

pub fn agent_with_roots(sandbox: &Sandbox, flags: &[&str]) -> Agent {
    let mut agent = sandbox.silent_agent("rooted", Era::Legacy, flags);
    let params = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": { "roots": { "listChanged": true } },
        "clientInfo": { "name": "rooted", "version": "1" },
    });
    agent.result("initialize", params);
    agent.send(json!({ "method": "notifications/initialized" }));
    agent
}

pub fn answer_roots(agent: &mut Agent, folders: &[&Path]) {
    let roots = folders
        .iter()
        .map(|folder| json!({ "uri": Url::from_file_path(folder).unwrap().as_str() }));
    let roots: Vec<Value> = roots.collect();

    let request = agent.await_method("roots/list");
    agent.send(json!({ "id": request["id"], "result": { "roots": roots } }));
}

#[track_caller]
fn project_of_server(agent: &mut Agent) -> Value {
    let about = parse_about(&agent.call("mcp__p__about", json!({})));
    about["args"][1].clone()
}

#[test]
fn the_project_is_the_flag_else_the_nearest_root_else_the_current_folder() {
    let sandbox = Sandbox::new();
    let plain = folder(&sandbox, "plain");
    folder(&sandbox, "shop/.git");
    folder(&sandbox, "shop/src/deep");
    folder(&sandbox, "shop/web/src");
    sandbox.write("../shop/web/.plugdeck.json", "{}");
    sandbox.write("../shop/module/.git", "gitdir: ../.git/modules/module");

    let in_home = |name| json!(sandbox.home.join(name));
    assert_eq!(project_from(&sandbox, "plain", &[]), json!(plain));
    assert_eq!(
        project_from(&sandbox, "shop/src/deep", &[]),
        in_home("shop")
    );
    assert_eq!(
        project_from(&sandbox, "shop/web/src", &[]),
        in_home("shop/web")
    );
    assert_eq!(
        project_from(&sandbox, "shop/module", &[]),
        in_home("shop/module")
    );
    assert_eq!(
        project_from(&sandbox, "shop", &["--project", "src"]),
        in_home("shop/src")
    );

    let checked = sandbox.run(&["--project", "plain", "check", "--json"]);
    assert_eq!(checked.succeeds().json()["project"], json!(plain));
    sandbox
        .run(&["list", "--project", "gone"])
        .exits(2, "the project gone is not a folder");
}

#[test]
fn plugdecks_data_folder_is_a_project_only_by_the_flag() {
    let sandbox = workspace_with_project_server();
    let data = folder(&sandbox, ".local/share/plugdeck");
    let inside = folder(&sandbox, ".local/share/plugdeck/credentials");
    let data = data.to_str().unwrap();

    assert_eq!(project_from(&sandbox, data, &[]), Value::Null);
    assert_eq!(
        project_from(&sandbox, inside.to_str().unwrap(), &[]),
        Value::Null
    );
    sandbox
        .run_after(&format!("cd {data}"), &["check", "p"])
        .exits(1, "it needs a project");
    assert!(sandbox.events("p start").is_empty());

    sandbox.run(&["check", "p", "--project", data]).succeeds();
    assert_eq!(sandbox.events("p start").len(), 1);
}

#[test]
fn the_hosts_placeholders_are_the_project() {
    let sandbox = Sandbox::new();
    let shop = folder(&sandbox, "shop");
    let source = folder(&sandbox, "shop/src");
    let entry = fixture("${CLAUDE_PROJECT_DIR} ${workspaceFolder}/src ${workspaceFolderBasename}");
    declare(
        &sandbox,
        CLAUDE,
        with(entry, json!({ "cwd": "${workspaceFolder}/src" })),
    );

    let about = about_in_shop(&sandbox, "p");

    assert_eq!(about["args"], json!([shop, source, "shop"]));
    assert_eq!(about["cwd"], json!(source));
    assert_eq!(about["env"]["CLAUDE_PROJECT_DIR"], json!(shop));

    let escaping = json!({ "cwd": "${workspaceFolder}/../other" });
    declare(&sandbox, CLAUDE, with(fixture(""), escaping));
    assert_eq!(
        each(&sandbox.list()["diagnostics"], "code"),
        ["path-escapes"]
    );
}

#[test]
fn a_server_starts_where_its_host_starts_it() {
    let cases = [
        (CLAUDE, fixture(""), "../shop"),
        (CODEX, fixture(""), "../shop"),
        (CURSOR, fixture(""), "../shop"),
        (COPILOT, fixture(""), "plugins/p"),
        (CODEX, with(fixture(""), json!({ "cwd": "." })), "plugins/p"),
        (CLAUDE, fixture("./server.js"), "plugins/p"),
        (CLAUDE, fixture("./elsewhere.js"), "../shop"),
    ];

    for (manifest_path, entry, expected) in cases {
        let sandbox = Sandbox::new();
        folder(&sandbox, "shop");
        sandbox.write("plugins/p/server.js", "");
        declare(&sandbox, manifest_path, entry.clone());

        let cwd = &about_in_shop(&sandbox, "p")["cwd"];
        assert_eq!(
            *cwd,
            json!(sandbox.path(expected)),
            "{manifest_path} {entry}"
        );
    }
}

#[test]
fn project_dir_expands_only_in_ones_own_server() {
    let sandbox = Sandbox::new();
    let shop = folder(&sandbox, "shop");
    let more = json!({ "env": { "DB": "${PROJECT_DIR}/db" }, "cwd": "${PROJECT_DIR}" });
    let transport = with(fixture("root=${PROJECT_DIR}"), more);
    sandbox.own_servers(json!({ "own": { "transport": transport } }));
    assert_eq!(sandbox.list()["diagnostics"], json!([]));
    sandbox.plugin("standard", json!({ "standard": fixture("${PROJECT_DIR}") }));

    let about = about_in_shop(&sandbox, "own");

    assert_eq!(about["args"], json!([format!("root={}", shop.display())]));
    assert_eq!(about["env"]["DB"], json!(shop.join("db")));
    assert_eq!(about["cwd"], json!(shop));
    assert_eq!(
        about_in_shop(&sandbox, "standard")["args"],
        json!(["${PROJECT_DIR}"])
    );
}

#[test]
fn mcp_add_warns_that_a_bare_dot_is_the_workspace() {
    let sandbox = Sandbox::new();

    for (id, dot) in [("a", "."), ("b", "./"), ("c", "--root=.")] {
        let ran = sandbox.run(&["mcp", "add", id, "--", "fixture", dot]);
        ran.exits(0, "`.` means the workspace");
    }

    let ran = sandbox.run(&["mcp", "add", "d", "--", "fixture", "${PROJECT_DIR}"]);
    assert_eq!(ran.succeeds().stderr, "");
}

#[test]
fn a_credential_given_in_one_project_holds_in_another() {
    let sandbox = workspace_with_project_server();
    folder(&sandbox, "shop");

    give(&sandbox, "p", "KEY", "planted");

    assert_eq!(about_in_shop(&sandbox, "p")["env"]["KEY"], "planted");
}

#[test]
fn the_agents_first_root_is_the_project_before_a_server_that_uses_it_starts() {
    let sandbox = workspace_with_project_server();
    let shop = folder(&sandbox, "my shop");
    let agent = sandbox.silent_agent("early", Era::Legacy, &[]);
    sandbox.await_status("other", "connected");
    assert_eq!(sandbox.server("p")["status"], "connecting");
    assert!(sandbox.events("p start").is_empty());
    assert_eq!(agent.leave(), 0);

    let mut agent = agent_with_roots(&sandbox, &[]);
    answer_roots(&mut agent, &[&shop, &sandbox.home]);

    assert_eq!(project_of_server(&mut agent), json!(shop));
    assert_eq!(sandbox.events("p start").len(), 1);
    assert_eq!(
        each(&sandbox.server("p")["instances"], "project"),
        [shop.to_str().unwrap()]
    );
}

#[test]
fn an_agent_that_does_not_answer_is_served_and_a_late_or_new_root_still_counts() {
    let sandbox = workspace_with_project_server();
    let mut agent = agent_with_roots(&sandbox, &[]);
    assert_eq!(project_of_server(&mut agent), json!(sandbox.home));

    for name in ["late", "new"] {
        let root = folder(&sandbox, name);
        answer_roots(&mut agent, &[&root]);

        wait_until("the root is the project", || {
            project_of_server(&mut agent) == json!(root)
        });
        wait_until("the other instance is gone", || {
            sandbox.alive("p").len() == 1
        });
        agent.send(json!({ "method": "notifications/roots/list_changed" }));
    }
    assert_eq!(sandbox.events("other start").len(), 1);
}

#[test]
fn without_a_usable_root_the_project_is_found_as_usual() {
    let sandbox = workspace_with_project_server();
    let gone = sandbox.home.join("gone");

    for roots in [&[][..], &[gone.as_path()]] {
        let mut agent = agent_with_roots(&sandbox, &[]);
        answer_roots(&mut agent, roots);
        assert_eq!(project_of_server(&mut agent), json!(sandbox.home));
        assert_eq!(agent.leave(), 0);
    }

    let mut agent = sandbox.agent("modern", Era::Modern, &[]);
    assert_eq!(project_of_server(&mut agent), json!(sandbox.home));
}

#[test]
fn the_flag_wins_over_the_agents_roots() {
    let sandbox = workspace_with_project_server();
    let shop = folder(&sandbox, "shop");

    let mut agent = agent_with_roots(&sandbox, &["--project", "shop"]);

    assert_eq!(project_of_server(&mut agent), json!(shop));
    assert!(
        agent
            .unread
            .iter()
            .all(|message| message["method"] != "roots/list")
    );
}

#[test]
fn an_agent_from_another_project_gets_instances_of_its_own() {
    let sandbox = workspace_with_project_server();
    let manifest = json!({ "mcpServers": { "there": fixture("") } });
    sandbox.write_json(&format!("plugins/there/{CODEX}"), manifest);
    let shop = folder(&sandbox, "shop");
    let blog = folder(&sandbox, "blog");
    let mut first = sandbox.agent("first", Era::Legacy, &["--project", "shop"]);
    assert_eq!(project_of_server(&mut first), json!(shop));

    let mut second = agent_with_roots(&sandbox, &[]);
    answer_roots(&mut second, &[&blog]);

    assert_eq!(project_of_server(&mut second), json!(blog));
    assert_eq!(project_of_server(&mut first), json!(shop));
    let there = second.call("mcp__there__about", json!({}));
    assert_eq!(parse_about(&there)["cwd"], json!(blog));
    assert_eq!(sandbox.events("p start").len(), 2);
    assert_eq!(sandbox.events("other start").len(), 1);
}

#[test]
fn the_screen_and_the_commands_name_their_own_project_and_work_in_it() {
    let sandbox = workspace_with_project_server();
    let shop = folder(&sandbox, "shop");
    let blog = folder(&sandbox, "blog");
    let owner = sandbox.screen(120, 24, &["--project", "shop"]);
    owner.wait_for(" ~/shop · workspace ~/agent   2 plugins");

    let guest = sandbox.screen(160, 24, &["--project", "blog", "--no-connect"]);
    guest.wait_for(" ~/blog ");
    guest.wait_for("● connected … in another project");

    let listed = sandbox.run(&["list", "--json", "--project", "blog"]);
    assert_eq!(listed.json()["project"], json!(blog));
    let called = sandbox.run(&["call", "mcp__p__about", "--json", "--project", "blog"]);
    assert_eq!(
        parse_about(&called.succeeds().json())["args"][1],
        json!(blog)
    );
    assert_eq!(about_in_shop(&sandbox, "p")["args"][1], json!(shop));
    guest.wait_for("2 instances");
}
