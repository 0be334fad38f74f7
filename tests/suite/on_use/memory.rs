//! What is remembered of a server, and when it is forgotten.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::about;
use crate::support::agent::{Agent, ERAS, Era};
use crate::support::{Sandbox, assert_has, each, fixture, wait_until, with};

fn remembered_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let folders = sandbox
        .path("../.local/state/plugdeck/remembered")
        .read_dir()
        .unwrap();
    let files = folders.flat_map(|folder| folder.unwrap().path().read_dir().into_iter().flatten());
    files.map(|file| file.unwrap().path()).collect()
}

#[test]
fn an_agent_gets_tools_prompts_resources_and_instructions_with_no_server_running() {
    for (era, modes) in ERAS.into_iter().zip(["modern", ""]) {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", modes);
        let first_tools = sandbox.run_once();
        assert_eq!(first_tools.len(), 10);

        let mut agent = sandbox.linked_agent("blog", era, &[]);

        assert_eq!(agent.tools(), first_tools);
        assert_eq!(
            each(&agent.result("prompts/list", json!({}))["prompts"], "name"),
            ["p__greet"]
        );
        assert_eq!(
            each(
                &agent.result("resources/list", json!({}))["resources"],
                "uri"
            ),
            ["fixture://name"]
        );
        if era == Era::Modern {
            assert_has(
                &agent.result("server/discover", json!({}))["instructions"],
                "Use echo first.",
            );
        }

        let listed = sandbox.server("p");
        assert_eq!(
            (&listed["status"], &listed["remembered"]),
            (&json!("declared"), &json!(true))
        );
        assert_eq!(sandbox.starts("p"), 1);

        let read = agent.result("resources/read", json!({ "uri": "fixture://name" }));
        assert_has(&read["contents"][0]["text"], "p read");
        assert_eq!(sandbox.server("p")["status"], "connected");
    }
}

#[test]
fn one_server_is_served_from_memory_too() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.run(&["check"]).succeeds();

    let mut agent = sandbox.agent("only", Era::Legacy, &["--only", "p"]);
    assert_eq!(agent.tools().len(), 10);
    assert_eq!(sandbox.starts("p"), 1);

    agent.call("about", json!({}));
    assert_eq!(sandbox.starts("p"), 2);
}

#[test]
fn the_era_is_remembered_so_that_a_probe_costs_no_second_start() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "exit-on-probe");
    sandbox.run_once();
    assert_eq!(sandbox.starts("p"), 2);

    about(&mut sandbox.shop_agent(), "p");

    assert_eq!(sandbox.starts("p"), 3);
    assert_eq!(sandbox.events("p server/discover").len(), 1);
}

#[test]
fn another_definition_secret_or_passed_value_is_not_served_from_memory() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=old");
    assert_eq!(sandbox.run_once(), ["p__old"]);

    sandbox.fixture_plugin("p", "tools=new");
    assert_eq!(sandbox.run_once(), ["p__new"]);

    sandbox
        .run_with_input(&["secret", "set", "p", "KEY"], "planted")
        .succeeds();
    sandbox.run_once();
    assert_eq!(sandbox.starts("p"), 3);

    sandbox.settings(json!({ "p": { "passEnv": ["TOKEN"] } }));
    for (token, starts) in [("first-token", 4), ("first-token", 4), ("second-token", 5)] {
        let mut agent = sandbox.linked_agent("shop", Era::Legacy, &[("TOKEN", token)]);
        assert_eq!(agent.tools(), ["p__new"]);
        assert_eq!(agent.leave(), 0);
        assert_eq!(sandbox.starts("p"), starts, "{token}");
    }
}

#[test]
fn it_is_checked_at_each_start() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let has_grown = |agent: &mut Agent| agent.tools().contains(&"p__grown0".to_owned());

    let mut first = sandbox.shop_agent();
    first.call("p__grow", json!({}));
    wait_until("the tool has come", || has_grown(&mut first));
    assert_eq!(first.leave(), 0);

    // A new process does not have that tool.
    let mut second = sandbox.shop_agent();
    assert!(has_grown(&mut second));
    about(&mut second, "p");

    second.await_method("notifications/tools/list_changed");
    assert!(!has_grown(&mut second));
}

#[test]
fn a_damaged_file_is_only_a_slower_start() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let tools = sandbox.run_once();
    let damages: [fn(String) -> String; 4] = [
        |_| String::new(),
        |text| text[..text.len() / 2].to_owned(),
        |text| text.replace("about", "abort"),
        |text| text.replace("\"version\":1,", "\"version\":2,"),
    ];

    for (round, damage) in damages.into_iter().enumerate() {
        let [file] = &remembered_files(&sandbox)[..] else {
            panic!("there is not just one file");
        };
        fs::write(file, damage(fs::read_to_string(file).unwrap())).unwrap();

        assert_eq!(sandbox.run_once(), tools);
        assert_eq!(sandbox.starts("p"), round + 2);
    }
}

#[test]
fn a_list_with_a_secret_in_it_is_not_written() {
    let sandbox = Sandbox::new();
    let secret = json!({ "env": { "DECLARED": "planted-value" } });
    sandbox.plugin("p", json!({ "p": with(fixture("name=p leak"), secret) }));
    sandbox.fixture_plugin("q", "");

    assert_eq!(sandbox.run_once().len(), 20);

    let [file] = &remembered_files(&sandbox)[..] else {
        panic!("there is not just one file");
    };
    assert!(!fs::read_to_string(file).unwrap().contains("planted-value"));
}

#[test]
fn a_screen_that_attaches_shows_and_searches_them_and_starts_nothing() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.run_once();
    let mut agent = sandbox.shop_agent();

    let mut screen = sandbox.screen(130, 30, &[]);
    screen
        .expect("j", "○ declared … 10 … remembered")
        .expect("", "It starts when a call needs it.")
        .expect("Tsays", "Remembered from the server's last run.");
    assert_eq!(sandbox.starts("p"), 1);

    let pid = &about(&mut agent, "p")["pid"];
    screen.wait_until_gone("Remembered from");
    drop(screen);

    let mut screen = sandbox.screen(160, 40, &[]);
    screen.expect(
        "j",
        &format!("every project, pid {pid} … MiB, used by client"),
    );
}
