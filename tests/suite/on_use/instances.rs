//! Each project's own instance, its roots, and whose variables it gets.

use serde_json::{Value, json};
use url::Url;

use super::about;
use crate::host_entries::{CLAUDE, declare};
use crate::support::agent::{Agent, ERAS, Era, assert_tool_error, success_text};
use crate::support::{Sandbox, assert_has, each, fixture};

fn uri(sandbox: &Sandbox, project: &str) -> Value {
    json!(Url::from_file_path(sandbox.home.join(project)).unwrap())
}

#[track_caller]
fn root(agent: &mut Agent) -> Value {
    let result = agent.call("p__roots", json!({}));
    let answer: Value = serde_json::from_str(success_text(&result)).unwrap();
    answer["roots"][0]["uri"].clone()
}

#[test]
fn roots_are_the_callers_project_in_every_pair_of_eras() {
    for modes in ["", "modern"] {
        for era in ERAS {
            let sandbox = Sandbox::new();
            sandbox.fixture_plugin("p", &format!("tools=roots {modes}"));
            let mut shop = sandbox.linked_agent("shop", era, &[]);
            let mut blog = sandbox.linked_agent("blog", era, &[]);
            assert_eq!(sandbox.starts("p"), 1);

            // It was started for the shop, and first asks in a call from the blog.
            assert_eq!(root(&mut blog), uri(&sandbox, "blog"));
            assert_eq!(root(&mut shop), uri(&sandbox, "shop"));
            assert_eq!(root(&mut blog), uri(&sandbox, "blog"));
            assert_eq!(sandbox.alive("p").len(), 2);
        }
    }
}

#[test]
fn that_a_server_asks_for_roots_is_remembered() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "roots-at-start");
    sandbox.run_once();

    let mut shop = sandbox.shop_agent();
    assert_eq!(shop.tools().len(), 10);
    assert_eq!(sandbox.starts("p"), 1);

    let mut blog = sandbox.linked_agent("blog", Era::Modern, &[]);
    assert_ne!(about(&mut blog, "p")["pid"], about(&mut shop, "p")["pid"]);

    let roots = ["shop", "blog", "shop"].map(|name| uri(&sandbox, name).to_string());
    assert_eq!(sandbox.events("p roots"), roots);
}

#[test]
fn a_server_that_is_given_a_folder_is_offered_no_roots_in_its_place() {
    let sandbox = Sandbox::new();
    let home = sandbox.home.display();
    sandbox.fixture_plugin("plain", "note-roots .");
    let ways = [
        format!("{home}"),
        format!("--dir={home}"),
        format!("{home}:/in"),
        "~/shop".into(),
        "${PLUGIN_DATA}".into(),
    ];
    for (number, way) in ways.iter().enumerate() {
        let entry = fixture(&format!("name=given note-roots {way}"));
        sandbox.plugin(&format!("given{number}"), json!({ "files": entry }));
    }
    sandbox.fixture_plugin("told", &format!("note-roots {home}"));
    sandbox.fixture_plugin("shared", "note-roots");
    sandbox.settings(json!({ "told": { "share": "project" }, "shared": { "share": "all" } }));

    sandbox.run_once();

    let offers = ["plain", "given", "told", "shared"]
        .map(|name| sandbox.events(&format!("{name} roots offered")).len());
    assert_eq!(offers, [1, 0, 1, 0]);
    assert_eq!(sandbox.starts("given"), ways.len());
}

#[test]
fn share_overrides_what_the_entry_says() {
    let sandbox = Sandbox::new();
    declare(&sandbox, CLAUDE, fixture("name=p"));
    sandbox.fixture_plugin("q", "");
    let mut shop = sandbox.shop_agent();
    let mut blog = sandbox.linked_agent("blog", Era::Modern, &[]);
    let mut is_shared = |id| about(&mut shop, id)["pid"] == about(&mut blog, id)["pid"];
    assert_eq!([is_shared("p"), is_shared("q")], [false, true]);

    sandbox.settings(json!({ "p": { "share": "all" }, "q": { "share": "project" } }));
    sandbox.list();

    assert_eq!([is_shared("p"), is_shared("q")], [true, false]);
}

#[test]
fn the_screen_and_list_show_each_instance_with_its_project_and_users() {
    let sandbox = Sandbox::new();
    declare(&sandbox, CLAUDE, fixture("name=p"));
    let mut shop = sandbox.shop_agent();
    let mut blog = sandbox.linked_agent("blog", Era::Modern, &[]);
    let in_shop = about(&mut shop, "p");
    assert_eq!(in_shop["cwd"], json!(sandbox.home.join("shop")));
    blog.tools();

    let instances = &sandbox.server("p")["instances"];
    let projects = ["shop", "blog"].map(|name| sandbox.home.join(name).display().to_string());
    assert_eq!(each(instances, "project"), projects);
    assert_eq!(instances[0]["pid"], in_shop["pid"]);
    assert_eq!(
        (&instances[0]["users"], &instances[1]["users"]),
        (&json!(["client"]), &json!([]))
    );

    let mut screen = sandbox.screen(170, 40, &[]);
    screen
        .expect("j", "● connected … 2 instances")
        .expect("", "~/shop, pid … MiB, used by client")
        .expect("", "~/blog, pid … MiB");
    assert_eq!(sandbox.starts("p"), 2);

    screen.expect("x", "○ declared");
    sandbox.run(&["disconnect", "p"]).succeeds();
    sandbox.assert_all_exited("p");
}

#[test]
fn a_passed_variable_comes_from_the_agent_whose_call_starts_the_server() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.settings(json!({ "p": { "passEnv": ["TOKEN"], "idleSeconds": 0.1 } }));
    let mut agents = ["first", "second"].map(|value| {
        let variables = [("TOKEN", value), ("LANGUAGE", value)];
        (value, sandbox.linked_agent("shop", Era::Legacy, &variables))
    });

    for (value, agent) in agents.iter_mut().rev() {
        sandbox.await_status("p", "declared");
        let variables = &about(agent, "p")["env"];
        assert_eq!([&variables["TOKEN"], &variables["LANGUAGE"]], [*value; 2]);
    }
}

#[test]
fn one_that_is_missing_is_a_problem_until_an_agent_that_has_it_calls() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.settings(json!({ "p": { "passEnv": ["TOKEN"] } }));
    let mut bare = sandbox.shop_agent();
    let mut rich = sandbox.linked_agent("blog", Era::Modern, &[("TOKEN", "planted")]);

    let result = bare.call("p__about", json!({}));
    assert_has(&result["content"][1]["text"], "was started without TOKEN");
    assert_eq!(
        each(&sandbox.list()["diagnostics"], "code"),
        ["variable-not-passed"]
    );
    sandbox.screen(120, 24, &[]).wait_for("1 needs attention");

    assert_eq!(about(&mut rich, "p")["env"]["TOKEN"], "planted");
    assert_eq!(sandbox.list()["diagnostics"], json!([]));
}

#[test]
fn a_server_that_the_first_agent_cannot_start_is_tried_for_the_next() {
    let sandbox = Sandbox::new();
    declare(&sandbox, CLAUDE, fixture("name=p ${TOKEN}"));
    sandbox.fixture_plugin("q", "");
    sandbox.settings(json!({ "p": { "passEnv": ["TOKEN"] } }));

    let mut bare = sandbox.linked_agent("shop", Era::Legacy, &[("PATH", "/nowhere")]);
    assert_tool_error(&bare.call("p__about", json!({})), "It needs TOKEN");
    assert_tool_error(
        &bare.call("q__about", json!({})),
        "not found on the search path",
    );

    let mut rich = sandbox.linked_agent("blog", Era::Modern, &[("TOKEN", "planted")]);
    assert_eq!(about(&mut rich, "p")["args"][1], "planted");
    assert_eq!(about(&mut rich, "q")["pid"], about(&mut bare, "q")["pid"]);
}

#[test]
fn a_start_that_fails_for_one_agent_takes_the_server_from_no_other() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.run_once();
    let mut able = sandbox.shop_agent();
    let mut unable = sandbox.linked_agent("shop", Era::Legacy, &[("PATH", "/nowhere")]);

    assert_tool_error(&unable.call("p__about", json!({})), "not found");

    assert_eq!(able.tools().len(), 10);
    about(&mut able, "p");
    about(&mut unable, "p");
}

#[test]
fn an_agent_that_only_arrives_lends_its_values_to_no_call() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.settings(json!({ "p": { "passEnv": ["TOKEN"] } }));
    let with_token = |token| sandbox.linked_agent("shop", Era::Legacy, &[("TOKEN", token)]);
    assert_eq!(with_token("work").leave(), 0);
    let mut work = with_token("work");

    assert_eq!(sandbox.shop_agent().tools().len(), 10);
    assert_eq!(sandbox.starts("p"), 1);
    let mut home = with_token("home");

    assert_eq!(about(&mut work, "p")["env"]["TOKEN"], "work");
    assert_eq!(about(&mut home, "p")["env"]["TOKEN"], "work");
}
