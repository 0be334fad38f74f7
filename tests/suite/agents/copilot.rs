//! Copilot CLI's servers, plugins and skills.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::PROJECT;
use crate::support::{Ran, Sandbox, each, find, fixture};

const SERVERS: &str = "../.copilot/mcp-config.json";
const SETTINGS: &str = "../.copilot/settings.json";
const STATE: &str = "../.copilot/config.json";
const SHARED: &str = "../shop/.github/copilot/settings.json";
const PRIVATE: &str = "../shop/.github/copilot/settings.local.json";

fn run(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.in_project(&format!("{line} --agent copilot"))
}

fn items(sandbox: &Sandbox, kind: &str) -> Vec<String> {
    sandbox.agent_items("copilot", kind)
}

fn write_plugin(sandbox: &Sandbox, folder: &str, name: &str, servers: Value) {
    sandbox.write_json(&format!("{folder}/plugin.json"), json!({ "name": name }));
    sandbox.write_json(
        &format!("{folder}/.mcp.json"),
        json!({ "mcpServers": servers }),
    );
}

/// Installs `direct`, which has these servers, and `copied@hub`. Returns the text of the record.
fn install_two(sandbox: &Sandbox, servers: Value) -> String {
    let direct = "../.copilot/installed-plugins/_direct/folder";
    let copied = "../.copilot/installed-plugins/hub/copied";
    write_plugin(sandbox, direct, "direct", servers);
    write_plugin(sandbox, copied, "copied", json!({}));

    let record = |name: &str, marketplace: &str, folder| {
        let path = sandbox.path(folder);
        json!({ "name": name, "marketplace": marketplace, "enabled": true, "cache_path": path })
    };
    let records = [
        record("direct", "", direct),
        record("copied", "hub", copied),
    ];
    let state = json!({ "installedPlugins": records, "trustedFolders": [sandbox.home] });

    let text = format!("// One line.\n// Another.\n{state:#}\n");
    sandbox.write(STATE, &text);
    text
}

/// Offers `one` and `two` in a folder. Returns the value of `extraKnownMarketplaces`.
fn local_marketplace(sandbox: &Sandbox) -> Value {
    let mut entries = Vec::new();
    for name in ["one", "two"] {
        let server = format!("{name}-server");
        let servers = json!({ server: fixture(&format!("name={name}")) });
        write_plugin(sandbox, &format!("../near/{name}"), name, servers);
        sandbox.skill_at(&format!("../near/{name}/skills/knit"));
        entries.push(json!({ "name": name, "source": format!("./{name}") }));
    }

    let file = json!({ "name": "near", "plugins": entries });
    sandbox.write_json("../near/.claude-plugin/marketplace.json", file);
    json!({ "near": { "source": { "source": "directory", "path": sandbox.path("../near") } } })
}

#[test]
fn a_plugin_beats_the_project_which_beats_the_user() {
    let sandbox = Sandbox::with_project();
    let entry = fixture("");
    install_two(&sandbox, json!({ "a": entry }));
    sandbox.write_json(
        SERVERS,
        json!({ "mcpServers": { "a": entry, "b": entry, "c": entry } }),
    );
    sandbox.write_json(
        "../shop/.github/mcp.json",
        json!({ "mcpServers": { "c": entry } }),
    );
    assert_eq!(
        items(&sandbox, "servers"),
        ["a user on", "b user on", "c project on"]
    );

    sandbox.write_json("../shop/.mcp.json", json!({ "a": entry, "b": entry }));
    assert_eq!(
        items(&sandbox, "servers"),
        ["a user on", "b project on", "c user on"]
    );
    let listing = sandbox.agent_listing("copilot");
    assert_eq!(find(&listing["servers"], "name", "a")["plugin"], "direct");
    assert_eq!(listing["diagnostics"], json!([]));

    run(&sandbox, "disable direct").succeeds();
    assert_eq!(
        items(&sandbox, "servers"),
        ["a project on", "b project on", "c user on"]
    );
}

#[test]
fn a_server_is_switched_in_the_settings_and_enabled_wherever_it_is_off() {
    let sandbox = Sandbox::with_project();
    let declared = r#"{"mcpServers": {"a": {"command": "x", "disabled": true}, /* b */}}"#;
    sandbox.write(SERVERS, declared);
    sandbox.write_json(
        "../shop/.mcp.json",
        json!({ "mcpServers": { "b": fixture("") } }),
    );
    sandbox.write(SETTINGS, "// Mine.\n{\"disabledMcpServers\": [\"z\"]}");
    sandbox.write(SHARED, r#"{"disabledMcpServers": ["a"]}"#);
    assert_eq!(items(&sandbox, "servers"), ["a user off", "b project on"]);

    run(&sandbox, "enable a").succeeds();
    assert_eq!(sandbox.read(SERVERS), declared.replace("true", "false"));
    assert_eq!(sandbox.read(SHARED), r#"{"disabledMcpServers": []}"#);

    run(&sandbox, "disable a b").succeeds();
    assert_eq!(items(&sandbox, "servers"), ["a user off", "b project off"]);
    assert_eq!(
        sandbox.read(SETTINGS),
        "// Mine.\n{\"disabledMcpServers\": [\"z\", \"a\"]}"
    );
    assert_eq!(
        sandbox.read_json(PRIVATE),
        json!({ "disabledMcpServers": ["b"] })
    );
}

#[test]
fn a_record_is_the_switch_until_the_settings_name_any_plugin() {
    let sandbox = Sandbox::with_project();
    let state = install_two(&sandbox, json!({}));

    run(&sandbox, "disable direct copied@hub").succeeds();
    assert_eq!(
        items(&sandbox, "plugins"),
        ["copied@hub user off", "direct user off"]
    );
    assert_eq!(sandbox.read(STATE), state.replace("true", "false"));
    assert!(!sandbox.exists(SETTINGS));

    run(&sandbox, "enable direct copied@hub").succeeds();
    assert_eq!(sandbox.read(STATE), state);

    sandbox.write(SETTINGS, r#"{"enabledPlugins": {"x@y": true}}"#);
    assert_eq!(
        items(&sandbox, "plugins"),
        ["copied@hub user off", "direct user on"]
    );
    run(&sandbox, "enable copied@hub").succeeds();
    assert_eq!(
        sandbox.read(SETTINGS),
        r#"{"enabledPlugins": {"x@y": true, "copied@hub": true}}"#
    );

    run(&sandbox, "disable direct --scope project").exits(1, "only for every project");
}

#[test]
fn no_first_key_is_written_while_a_plugin_leans_on_its_record() {
    let sandbox = Sandbox::with_project();
    install_two(&sandbox, json!({}));
    let settings = json!({ "extraKnownMarketplaces": local_marketplace(&sandbox) });
    sandbox.write_json(SETTINGS, settings.clone());

    run(&sandbox, "enable one@near").exits(1, "would switch off");
    assert_eq!(sandbox.read_json(SETTINGS), settings);
}

#[test]
fn a_local_folders_plugin_is_switched_without_touching_claudes_file() {
    let sandbox = Sandbox::with_project();
    let known = local_marketplace(&sandbox);
    let enabled = json!({ "one@near": true, "two@near": true });
    sandbox.write_json(
        SETTINGS,
        json!({ "extraKnownMarketplaces": known, "enabledPlugins": enabled }),
    );
    assert_eq!(
        items(&sandbox, "skills"),
        ["one:knit user on", "two:knit user on"]
    );

    let claudes = r#"{"enabledPlugins": {"two@near": false}}"#;
    sandbox.write("../shop/.claude/settings.json", claudes);
    assert_eq!(
        items(&sandbox, "servers"),
        ["one-server user on", "two-server user off"]
    );
    assert_eq!(items(&sandbox, "skills"), ["knit user on"]);

    run(&sandbox, "enable two@near").succeeds();
    run(&sandbox, "disable one@near --scope project").succeeds();
    assert_eq!(
        items(&sandbox, "plugins"),
        ["one@near user off", "two@near user on"]
    );
    assert_eq!(sandbox.read("../shop/.claude/settings.json"), claudes);
    assert_eq!(
        sandbox.read_json(PRIVATE),
        json!({ "enabledPlugins": { "two@near": true } })
    );
    assert_eq!(
        sandbox.read_json(SHARED),
        json!({ "enabledPlugins": { "one@near": false } })
    );
}

#[test]
fn a_plugin_that_the_project_points_to_needs_a_yes() {
    let sandbox = Sandbox::with_project();
    let known = local_marketplace(&sandbox);
    let settings =
        json!({ "extraKnownMarketplaces": known, "enabledPlugins": { "one@near": true } });
    sandbox.write(SETTINGS, "{}");
    sandbox.write_json(SHARED, settings.clone());

    run(&sandbox, "check");
    assert_eq!(sandbox.events("one start").len(), 0);

    sandbox.write(SHARED, "{}");
    sandbox.write_json(SETTINGS, settings);
    run(&sandbox, "check").succeeds();
    assert_eq!(sandbox.events("one start").len(), 1);
}

#[test]
fn only_the_users_list_switches_a_skill() {
    let sandbox = Sandbox::with_project();
    sandbox.skill_at("../.copilot/skills/group/deep");
    sandbox.skill_at("../.copilot/skills/group/deep/inside");
    sandbox.skill_at("../.agents/skills/both");
    sandbox.skill_at("../shop/.claude/skills/both");
    sandbox.skill_at("../.claude/skills/unseen");
    sandbox.write(SHARED, r#"{"disabledSkills": ["both"]}"#);
    sandbox.write(SETTINGS, r#"{"disabledSkills": ["deep"]}"#);
    assert_eq!(
        items(&sandbox, "skills"),
        ["both project on", "deep user off"]
    );

    run(&sandbox, "disable both --scope project").exits(1, "only for every project");
    run(&sandbox, "disable both").succeeds();
    run(&sandbox, "enable deep").succeeds();
    assert_eq!(
        items(&sandbox, "skills"),
        ["both project off", "deep user on"]
    );
    assert_eq!(sandbox.read(SETTINGS), r#"{"disabledSkills": ["both"]}"#);
}

#[test]
fn a_copy_gets_the_placeholders_and_variables_that_copilot_gives() {
    let mut sandbox = Sandbox::with_project();
    sandbox.set_env("MY_TOKEN", "mine");
    sandbox.set_env("GITHUB_TOKEN", "hush");
    let entry = json!({
        "command": sandbox.spy_command(),
        "args": ["${CLAUDE_PLUGIN_ROOT}", "${PLUGIN_DATA}", "$MY_TOKEN", "${NONE:-d}"],
        "env": { "NAMED": "MY_TOKEN", "WORD": "NONE" },
    });
    install_two(&sandbox, json!({ "a": entry }));
    sandbox.write_json(SERVERS, json!({ "mcpServers": { "b": entry } }));

    let start = sandbox.start_spy("copilot a");
    let root = sandbox.path("../.copilot/installed-plugins/_direct/folder");
    let root = root.to_str().unwrap();
    assert_eq!(start.cwd.to_str().unwrap(), root);
    assert_eq!(start.args, [root, "${PLUGIN_DATA}", "mine", "d"]);

    let passed = ["PLUGIN_ROOT", "MY_TOKEN", "NAMED", "WORD"].map(|name| start.variable(name));
    assert_eq!(passed, [root, "mine", "mine", "NONE"].map(Some));
    assert_eq!(start.variable("GITHUB_TOKEN"), None);

    let start = sandbox.start_spy("copilot b");
    assert_eq!(
        start.cwd.to_str().unwrap(),
        sandbox.path(PROJECT).to_str().unwrap()
    );
    assert_eq!(start.args[0], "${CLAUDE_PLUGIN_ROOT}");
}

#[test]
fn a_projects_file_with_a_comment_is_ignored() {
    let sandbox = Sandbox::with_project();
    sandbox.write(
        SERVERS,
        "// Fine here.\n{\"mcpServers\": {\"a\": {\"command\": \"x\"}}}",
    );
    sandbox.write(
        "../shop/.mcp.json",
        "// Not here.\n{\"b\": {\"command\": \"x\"}}",
    );

    assert_eq!(items(&sandbox, "servers"), ["a user on"]);
    assert_eq!(
        each(&sandbox.agent_listing("copilot")["diagnostics"], "message"),
        ["JSON does not allow a comment, so Copilot CLI ignores the file"]
    );
}

#[test]
fn a_server_is_added_in_the_moved_folder_under_a_private_lock() {
    let mut sandbox = Sandbox::with_project();
    sandbox.skill_at("../.agents/skills/shared");
    sandbox.skill_at("../moved/skills/own");
    sandbox.set_env("COPILOT_HOME", sandbox.path("../moved"));
    assert_eq!(items(&sandbox, "skills"), ["own user on"]);

    run(&sandbox, "mcp add far --url http://127.0.0.1:1/").succeeds();
    let entry = json!({ "type": "http", "url": "http://127.0.0.1:1/" });
    let file = "../moved/mcp-config.json";
    assert_eq!(
        sandbox.read_json(file),
        json!({ "mcpServers": { "far": entry } })
    );

    // With any other mode, Copilot refuses every prompt.
    let lock = sandbox
        .path("../moved/.mcp-writer.lock")
        .metadata()
        .unwrap();
    assert_eq!(lock.permissions().mode() & 0o777, 0o600);

    run(&sandbox, "mcp remove far").succeeds();
    assert_eq!(sandbox.read_json(file), json!({ "mcpServers": {} }));
}
