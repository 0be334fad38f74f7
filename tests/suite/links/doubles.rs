//! Plugins that an agent has itself: installing from it, and having one twice.

use super::*;

const ADVICE: &str = "`plugdeck disable --agent claude notes@shop` keeps the workspace's";

#[test]
fn the_preview_names_a_plugin_that_would_be_doubled() {
    let sandbox = machine();
    install_in_claude(&sandbox, "notes");
    sandbox.in_project("agent link claude").exits(2, ADVICE);

    sandbox
        .in_project("disable --agent claude notes")
        .succeeds();
    let ran = link(&sandbox, "claude");
    assert!(!ran.succeeds().stdout.contains("twice"));
}

#[test]
fn the_commands_that_show_an_agent_say_what_is_doubled() {
    let sandbox = machine();
    install_in_claude(&sandbox, "notes");
    let codes = || each(&sandbox.agent_listing("claude")["diagnostics"], "code");
    assert_eq!(codes(), [""; 0]);

    link(&sandbox, "claude").succeeds();

    assert_eq!(codes(), ["doubled-plugin"]);
    sandbox.in_project("agent list").exits(0, " doubled ");
    sandbox.in_project("check --agent claude").exits(0, ADVICE);
}

#[test]
fn an_install_takes_the_files_that_the_agent_runs_and_warns_if_that_is_linked() {
    let sandbox = machine();
    install_in_claude(&sandbox, "notes");
    let reinstall = || {
        sandbox.run(&["remove", "notes", "--yes"]).succeeds();
        sandbox.run(&["install", "notes@claude", "--yes"])
    };

    assert!(!reinstall().succeeds().stderr.contains("twice"));
    let manifest = sandbox.read_json("plugins/notes/.claude-plugin/plugin.json");
    assert_eq!(manifest["version"], "2");

    link(&sandbox, "claude").succeeds();
    reinstall().exits(0, ADVICE);
}

#[test]
fn copilots_plugin_from_a_folder_can_be_installed() {
    let sandbox = machine();
    install_in_claude(&sandbox, "maps");
    let source = json!({ "source": "directory", "path": sandbox.path("../market") });
    sandbox.write_json(
        "../.copilot/settings.json",
        json!({
            "extraKnownMarketplaces": { "shop": { "source": source } },
            "enabledPlugins": { "maps@shop": true },
        }),
    );

    sandbox
        .run(&["install", "maps@copilot", "--yes"])
        .succeeds();

    assert!(sandbox.exists("plugins/maps/.claude-plugin/plugin.json"));
}
