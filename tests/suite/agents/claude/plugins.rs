use serde_json::{Map, Value, json};

use super::{LOCAL, SHARED, STATE, USER, items, problems, project_key, run};
use crate::support::{Sandbox, fixture, with};

const RECORD: &str = "../.claude/plugins/installed_plugins.json";

/// The marketplace `mk` in `~/market`, of the kind `directory` or `github`.
fn marketplace(sandbox: &Sandbox, kind: &str, entries: Value) {
    let folder = sandbox.path("../market");
    let known = json!({ "source": { "source": kind, "path": folder }, "installLocation": folder });
    sandbox.write_json(
        "../.claude/plugins/known_marketplaces.json",
        json!({ "mk": known }),
    );
    sandbox.write_json(
        "../market/.claude-plugin/marketplace.json",
        json!({ "name": "mk", "plugins": entries }),
    );
}

fn listed(names: &[&str]) -> Value {
    let entry = |name| json!({ "name": name, "source": format!("./{name}") });
    names.iter().map(entry).collect()
}

fn enabled(names: &[&str]) -> Value {
    let switches = names.iter().map(|name| (format!("{name}@mk"), json!(true)));
    json!({ "enabledPlugins": Map::from_iter(switches) })
}

fn plugin(sandbox: &Sandbox, folder: &str, manifest: Value, servers: Value) {
    sandbox.write_json(&format!("{folder}/.claude-plugin/plugin.json"), manifest);
    sandbox.write_json(&format!("{folder}/.mcp.json"), servers);
}

/// Writes a copy with the server `cached`, and returns its list for the record.
fn cached(sandbox: &Sandbox, name: &str, scope: &str, project: &str) -> Value {
    let folder = format!("../.claude/plugins/cache/mk/{name}/1.0.0");
    plugin(
        sandbox,
        &folder,
        json!({ "name": name }),
        json!({ "cached": fixture(name) }),
    );
    json!([{ "scope": scope, "projectPath": project, "installPath": sandbox.path(&folder) }])
}

#[test]
fn the_record_says_what_is_installed_here_and_the_settings_what_is_on() {
    let sandbox = Sandbox::with_project();
    let here = project_key(&sandbox);
    let names = ["mine", "keyless", "ours", "private", "foreign", "absent"];
    marketplace(&sandbox, "github", listed(&names));
    let plugins = json!({
        "mine@mk": cached(&sandbox, "mine", "user", ""),
        "keyless@mk": cached(&sandbox, "keyless", "user", ""),
        "delisted@mk": cached(&sandbox, "delisted", "user", ""),
        "ours@mk": cached(&sandbox, "ours", "project", &here),
        "private@mk": cached(&sandbox, "private", "local", &here),
        "foreign@mk": cached(&sandbox, "foreign", "project", "/elsewhere"),
    });
    sandbox.write_json(RECORD, json!({ "version": 2, "plugins": plugins }));
    sandbox.write_json(USER, enabled(&["mine", "delisted", "absent"]));
    sandbox.write_json(SHARED, enabled(&["ours"]));
    sandbox.write_json(LOCAL, enabled(&["private"]));

    assert_eq!(
        items(&sandbox, "plugins"),
        [
            "delisted@mk user off",
            "keyless@mk user off",
            "mine@mk user on",
            "ours@mk project on",
            "private@mk local on"
        ]
    );
    assert_eq!(
        problems(&sandbox),
        ["the plugin `absent@mk` is enabled, but not installed"]
    );

    // The team's file stays as it is.
    run(&sandbox, "disable ours@mk plugin:private:cached");
    assert_eq!(sandbox.read_json(SHARED), enabled(&["ours"]));
    assert_eq!(sandbox.read_json(LOCAL)["enabledPlugins"]["ours@mk"], false);
    run(&sandbox, "enable keyless@mk");
    assert_eq!(
        items(&sandbox, "servers"),
        [
            "plugin:delisted:cached user off",
            "plugin:keyless:cached user on",
            "plugin:mine:cached user on",
            "plugin:ours:cached project off",
            "plugin:private:cached local off"
        ]
    );
}

#[test]
fn a_switch_counts_here_though_a_stronger_layer_said_otherwise() {
    let sandbox = Sandbox::with_project();
    marketplace(&sandbox, "directory", listed(&["a"]));
    plugin(&sandbox, "../market/a", json!({ "name": "a" }), json!({}));
    let on = "{ \"enabledPlugins\" : { \"a@mk\" : true } }\n";
    sandbox.write(USER, on);
    sandbox.write(SHARED, on);

    run(&sandbox, "disable a@mk");
    assert_eq!(items(&sandbox, "plugins"), ["a@mk user off"]);
    assert_eq!(sandbox.read(USER), on.replace("true", "false"));
    assert_eq!(sandbox.read(SHARED), on);

    run(&sandbox, "enable a@mk");
    assert_eq!(items(&sandbox, "plugins"), ["a@mk user on"]);
    assert_eq!(sandbox.read(USER), on);
}

#[test]
fn a_local_marketplaces_plugin_runs_in_place_with_what_its_entry_declares() {
    let sandbox = Sandbox::with_project();
    let parts = json!({ "mcpServers": { "listed": fixture("listed") }, "skills": ["./more/x"] });
    let entry = |name: &str, is_strict: bool| {
        let entry = json!({ "name": name, "source": format!("./{name}"), "strict": is_strict });
        with(entry, parts.clone())
    };
    let root = json!({ "name": "root", "source": "./", "skills": ["./skills/y"] });
    let entries = json!([
        entry("bare", false),
        entry("both", true),
        entry("clash", false),
        root
    ]);
    marketplace(&sandbox, "directory", entries);

    plugin(
        &sandbox,
        "../market/both",
        json!({ "name": "inner" }),
        json!({ "own": fixture("") }),
    );
    plugin(
        &sandbox,
        "../market/clash",
        json!({ "name": "clash" }),
        json!({}),
    );
    for folder in [
        "bare/more/x",
        "both/more/x",
        "clash/more/x",
        "skills/y",
        "skills/z",
    ] {
        sandbox.skill_at(&format!("../market/{folder}"));
    }
    let stale = cached(&sandbox, "both", "user", "");
    sandbox.write_json(
        RECORD,
        json!({ "version": 2, "plugins": { "both@mk": stale } }),
    );
    sandbox.write_json(USER, enabled(&["bare", "both", "clash", "root"]));

    assert_eq!(
        items(&sandbox, "servers"),
        ["plugin:bare:listed user on", "plugin:inner:own user on"]
    );
    assert_eq!(
        items(&sandbox, "skills"),
        [
            "bare:x user on",
            "clash:x user off",
            "inner:x user on",
            "root:y user on"
        ]
    );
}

#[test]
fn a_plugin_among_the_skills_is_on_by_default_and_a_projects_needs_trust() {
    let sandbox = Sandbox::with_project();
    let quiet = json!({ "name": "quiet", "defaultEnabled": false });
    plugin(
        &sandbox,
        "../.claude/skills/a",
        json!({ "name": "mine" }),
        json!({}),
    );
    plugin(&sandbox, "../.claude/skills/b", quiet, json!({}));
    plugin(
        &sandbox,
        "../shop/.claude/skills/c",
        json!({ "name": "ours" }),
        json!({}),
    );
    sandbox.skill_at("../.claude/skills/a");

    assert_eq!(items(&sandbox, "skills"), ["a user on"]);
    assert_eq!(
        items(&sandbox, "plugins"),
        [
            "mine@skills-dir user on",
            "ours@skills-dir project off",
            "quiet@skills-dir user off"
        ]
    );

    let projects = json!({ project_key(&sandbox): { "hasTrustDialogAccepted": true } });
    sandbox.write_json(STATE, json!({ "projects": projects }));
    run(&sandbox, "disable mine@skills-dir");
    assert_eq!(items(&sandbox, "skills"), ["a user off"]);
    assert_eq!(
        items(&sandbox, "plugins"),
        [
            "mine@skills-dir user off",
            "ours@skills-dir project on",
            "quiet@skills-dir user off"
        ]
    );
}

#[test]
fn a_plugins_server_yields_to_the_same_one_that_is_on() {
    let sandbox = Sandbox::with_project();
    marketplace(&sandbox, "directory", listed(&["a", "b", "c"]));
    let a = json!({ "x": fixture("x"), "y": fixture("y") });
    plugin(&sandbox, "../market/a", json!({ "name": "a" }), a);
    plugin(
        &sandbox,
        "../market/b",
        json!({ "name": "b" }),
        json!({ "y": fixture("y") }),
    );
    sandbox.write_json("../market/c/mcp.json", json!({ "unread": fixture("") }));
    sandbox.write(
        USER,
        r#"{"enabledPlugins": {"b@mk": true, "a@mk": true, "c@mk": true}}"#,
    );
    sandbox.write_json(STATE, json!({ "mcpServers": { "x": fixture("x") } }));
    assert_eq!(
        items(&sandbox, "servers"),
        [
            "plugin:a:x user off",
            "plugin:a:y user off",
            "plugin:b:y user on",
            "x user on"
        ]
    );

    run(&sandbox, "disable x b@mk");
    assert_eq!(
        items(&sandbox, "servers"),
        [
            "plugin:a:x user on",
            "plugin:a:y user on",
            "plugin:b:y user off",
            "x user off"
        ]
    );
}

#[test]
fn a_copy_of_a_plugins_server_gets_its_folders_and_the_users_options() {
    let sandbox = Sandbox::with_project();
    marketplace(&sandbox, "directory", listed(&["a"]));
    let options = json!({
        "set": { "default": "unused" },
        "usual": { "default": 8 },
        "blank": {},
        "needed": { "required": true },
    });
    let spy = sandbox.spy(&[
        "${user_config.set},${user_config.usual},${user_config.blank}",
        "${CLAUDE_PLUGIN_ROOT}/x",
        "${CLAUDE_PROJECT_DIR}",
    ]);
    let servers = json!({ "spy": spy, "unset": fixture("${user_config.needed}") });
    plugin(
        &sandbox,
        "../market/a",
        json!({ "name": "a", "userConfig": options }),
        servers,
    );

    let configs = |options| json!({ "pluginConfigs": { "a@mk": { "options": options } } });
    sandbox.write_json(
        USER,
        with(enabled(&["a"]), configs(json!({ "set": "mine" }))),
    );
    sandbox.write_json(SHARED, configs(json!({ "blank": "theirs" })));
    assert_eq!(
        items(&sandbox, "servers"),
        ["plugin:a:spy user on", "plugin:a:unset user off"]
    );

    sandbox.write_json("../market/a/.mcp.json", json!({ "spy": spy }));
    let seen = sandbox.start_spy("claude");
    let home = sandbox.home.display();
    assert_eq!(
        seen.args,
        [
            "mine,8,".to_owned(),
            format!("{home}/market/a/x"),
            project_key(&sandbox)
        ]
    );
    assert_eq!(seen.cwd, sandbox.path("../shop"));
    assert_eq!(
        seen.env["CLAUDE_PLUGIN_DATA"],
        format!("{home}/.claude/plugins/data/a-mk")
    );

    // The same folder, once it is a project's file that points to it.
    let source = json!({ "source": "directory", "path": sandbox.path("../market") });
    sandbox.write_json(
        SHARED,
        json!({ "extraKnownMarketplaces": { "mk": { "source": source } } }),
    );
    sandbox.assert_spy_waits("claude");
}
