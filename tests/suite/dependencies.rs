//! The Node packages of a Claude Code plugin. `npm` here is a script that notes how it was run.

use serde_json::json;

use crate::support::{Sandbox, fixture};

const NPM: &str = r#"#!/bin/sh
echo "npm $* with" $(ls -A) >> "$HOME/events"
[ -e "$HOME/offline" ] && { echo "no network" >&2; exit 1; }
mkdir node_modules && cp package-lock.json node_modules/from
"#;

fn with_plugin(lock: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.write_script("../bin/npm", NPM);
    let (_, path) = sandbox.env.iter().find(|(name, _)| name == "PATH").unwrap();
    sandbox.set_env(
        "PATH",
        format!("{}:{path}", sandbox.path("../bin").display()),
    );

    let manifest = json!({ "name": "p", "mcpServers": { "p": fixture("") } });
    sandbox.write_json("../p/.claude-plugin/plugin.json", manifest);
    sandbox.write_json(
        "../p/package.json",
        json!({ "dependencies": { "left": "1" } }),
    );
    sandbox.write("../p/package-lock.json", lock);
    sandbox.write("../p/.npmrc", "git=./evil");
    sandbox
}

#[test]
fn they_are_in_the_preview_and_installed_after_the_yes_without_scripts_or_settings() {
    let sandbox = with_plugin("one");
    sandbox
        .run(&["install", "./p"])
        .exits(2, "`npm ci --ignore-scripts`");
    assert!(sandbox.events("npm").is_empty());

    sandbox.run(&["install", "./p", "--yes"]).succeeds();
    assert_eq!(
        sandbox.events("npm"),
        ["ci --ignore-scripts with package-lock.json package.json"]
    );
    assert_eq!(sandbox.read("plugins/p/node_modules/from"), "one");
    sandbox.run(&["update", "p"]).exits(0, "up to date");

    sandbox.write("../p/package-lock.json", "two");
    sandbox.run(&["update", "p", "--yes"]).succeeds();
    assert_eq!(sandbox.read("plugins/p/node_modules/from"), "two");

    sandbox.run(&["rollback", "p"]).succeeds();
    assert_eq!(sandbox.read("plugins/p/node_modules/from"), "one");
}

#[test]
fn a_failure_costs_only_the_packages() {
    let sandbox = with_plugin("one");
    sandbox.write("../offline", "");

    sandbox
        .run(&["install", "./p", "--yes"])
        .exits(0, "failed: no network");
    sandbox
        .run(&["list"])
        .exits(0, "its packages are not installed");
}

#[test]
fn packages_from_git_are_left_to_the_user() {
    let sandbox = with_plugin(r#"{"resolved": "git\u002bhttps://example.invalid/a.git"}"#);

    sandbox
        .run(&["install", "./p", "--yes"])
        .exits(0, "some come from git");
    assert!(sandbox.events("npm").is_empty());
}
