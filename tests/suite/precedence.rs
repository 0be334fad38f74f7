//! Which workspace is used, and who keeps an id.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, each, fixture, wait_until, with};

fn workspace_in_use(sandbox: &Sandbox) -> Value {
    sandbox.list()["workspace"].take()
}

/// Writes Vellum's list of assistants, in which `a` and `b` are local and `c` is in the cloud.
fn set_active_assistant(sandbox: &Sandbox, active: &str) {
    let assistants = [("a", "local"), ("b", "local"), ("c", "vellum")].map(|(id, cloud)| {
        json!({
            "assistantId": id,
            "cloud": cloud,
            "resources": { "instanceDir": sandbox.home.join(id) },
        })
    });
    sandbox.write_json(
        "../.vellum.lock.json",
        json!({ "activeAssistant": active, "assistants": assistants }),
    );
}

/// Two plugins, `a` and `a__b`, whose servers would both have the id `a__b`.
fn rivals() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a__b", "");
    sandbox.plugin("a", json!({ "b": fixture("") }));
    sandbox
}

fn set_install_time(sandbox: &Sandbox, plugin: &str, time: &str) {
    sandbox.write_json(
        &format!("plugins/{plugin}/install-meta.json"),
        json!({ "installedAt": time }),
    );
}

/// The plugin of each server that is listed.
fn id_holders(sandbox: &Sandbox) -> Vec<String> {
    each(&sandbox.list()["servers"], "plugin")
}

#[test]
fn the_first_place_that_applies_is_the_workspace() {
    let mut sandbox = Sandbox::new();
    sandbox.unset_env("PLUGDECK_WORKSPACE");

    // Each place below comes before all those above it.
    let own = workspace_in_use(&sandbox);
    assert_has(&own, "plugdeck");
    let own = PathBuf::from(own.as_str().unwrap());
    assert!(own.starts_with(&sandbox.home), "{own:?}");
    assert!(!own.exists(), "reading creates nothing");
    assert!(!sandbox.exists("../.local"), "reading creates nothing");
    assert!(!sandbox.exists("../run"), "reading creates nothing");
    sandbox
        .run(&["mcp", "add", "mine", "--", "fixture"])
        .succeeds();
    assert!(own.join("config.json").exists());

    sandbox.write("../.vellum/workspace/x", "");
    let vellums_default = json!(sandbox.path("../.vellum/workspace"));
    assert_eq!(workspace_in_use(&sandbox), vellums_default);

    set_active_assistant(&sandbox, "c");
    assert_eq!(workspace_in_use(&sandbox), vellums_default);

    set_active_assistant(&sandbox, "b");
    let assistants_own = json!(sandbox.path("../b/.vellum/workspace"));
    assert_eq!(workspace_in_use(&sandbox), assistants_own);

    for variable in ["VELLUM_WORKSPACE_DIR", "PLUGDECK_WORKSPACE"] {
        let folder = sandbox.home.join(variable);
        fs::create_dir(&folder).unwrap();
        sandbox.set_env(variable, &folder);
        assert_eq!(workspace_in_use(&sandbox), json!(folder));
    }

    let by_flag = sandbox.run(&["list", "--json", "--workspace", "agent"]);
    assert_eq!(
        by_flag.succeeds().json()["workspace"],
        json!(sandbox.workspace)
    );
    sandbox
        .run(&["--workspace", "nowhere", "list"])
        .exits(2, "nowhere does not exist");
}

#[test]
fn hidden_folders_and_files_are_passed_over_and_a_broken_link_is_a_row() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin(".hidden", "");
    sandbox.write("plugins/README.md", "");
    sandbox.link("plugins/gone", "nowhere");

    assert_eq!(each(&sandbox.list()["plugins"], "name"), ["gone"]);
}

#[test]
fn the_older_install_keeps_a_contested_id() {
    struct Case {
        rival_installed_at: &'static str,
        holder: &'static str,
        loser: &'static str,
    }

    let cases = [
        Case {
            rival_installed_at: "2022-01-01T00:00:00.000Z",
            holder: "a",
            loser: "a__b",
        },
        Case {
            rival_installed_at: "2020-01-01T00:00:00+02:00",
            holder: "a__b",
            loser: "a",
        },
    ];
    let sandbox = rivals();
    set_install_time(&sandbox, "a", "2021-01-01T00:00:00Z");

    for case in cases {
        set_install_time(&sandbox, "a__b", case.rival_installed_at);

        let list = sandbox.list();

        assert_eq!(each(&list["servers"], "plugin"), [case.holder]);
        assert_eq!(list["diagnostics"][0]["code"], "id-collision");
        assert_eq!(list["diagnostics"][0]["plugin"], case.loser);
    }

    sandbox.run(&["disable", "a__b"]).succeeds();
    let list = sandbox.list();
    assert_eq!(each(&list["servers"], "plugin"), ["a"]);
    assert_eq!(list["diagnostics"], json!([]));
}

#[test]
fn a_server_in_config_json_replaces_the_plugins_whole() {
    let sandbox = Sandbox::new();
    let theirs = sandbox.remote("name=theirs");
    sandbox.plugin("p", json!({ "s": theirs.entry() }));
    sandbox.own_servers(json!({ "p__s": { "transport": fixture("") } }));

    let server = sandbox.check("p__s");
    assert_eq!(server["source"], "workspace");
    assert_eq!(server["transport"], "stdio");
    assert_eq!(server["risk"], "high");
    assert_eq!(server["status"], "connected");

    let list = sandbox.list();
    assert_eq!(list["diagnostics"][0]["code"], "overridden");
    assert_eq!(list["diagnostics"][0]["server"], "s");

    // Switching the override off does not bring the plugin's server back.
    sandbox.own_servers(json!({
        "p__s": { "transport": fixture(""), "enabled": false },
        "bad": { "transport": {} },
    }));
    assert_eq!(each(&sandbox.list()["servers"], "status"), ["disabled"]);
    assert!(sandbox.events("theirs request").is_empty());

    // Deleting it does.
    sandbox.own_servers(json!({}));
    assert_eq!(sandbox.check("p__s")["status"], "connected");
    assert!(!sandbox.events("theirs request").is_empty());
}

#[test]
fn an_override_inherits_nothing_and_the_plugins_server_never_starts() {
    let sandbox = Sandbox::new();
    let theirs = with(fixture("name=theirs"), json!({ "env": { "THEIRS": "1" } }));
    sandbox.plugin("p", json!({ "p": theirs }));
    sandbox.own_servers(json!({ "p": { "transport": { "type": "stdio", "command": "fixture" } } }));

    let screen = sandbox.screen(100, 24, &[]);
    screen.wait_for("overridden");
    screen.wait_for("● connected");
    let about = sandbox.about("p");

    assert_eq!(about["args"], json!([]));
    let env = about["env"].as_object().unwrap();
    assert_eq!(env.get("THEIRS"), None);
    assert_eq!(env.get("PLUGIN_ROOT"), None);
    assert!(sandbox.events("theirs").is_empty());

    // Without the override, all of that shows.
    sandbox.own_servers(json!({}));
    sandbox.await_event("theirs tools/list");
    sandbox.await_status("p", "connected");
    let env = sandbox.about("p")["env"].take();
    assert_eq!(env["THEIRS"], "1");
    assert_eq!(env["PLUGIN_ROOT"], json!(sandbox.path("plugins/p")));
}

#[test]
fn without_install_meta_the_record_then_the_folder_tells_the_age() {
    let sandbox = Sandbox::new();
    let created = |folder: &str| sandbox.path(folder).metadata().unwrap().created().unwrap();
    let old_meta = r#"{"installedAt": "2000-01-01T00:00:00Z"}"#;

    // With no record, the older folder keeps the id.
    sandbox.fixture_plugin("a__b", "");
    wait_until("the disk's clock has moved", || {
        let _ = fs::remove_dir_all(sandbox.path("plugins/a"));
        sandbox.plugin("a", json!({ "b": fixture("") }));
        created("plugins/a") > created("plugins/a__b")
    });
    sandbox.write("../old.json", old_meta);
    sandbox.link("plugins/a/install-meta.json", sandbox.path("../old.json"));
    assert_eq!(
        id_holders(&sandbox),
        ["a__b"],
        "a file outside the plugin does not count"
    );
    sandbox
        .screen(100, 24, &["--no-connect"])
        .wait_for("└ b … skipped");

    // With records, the earlier install does.
    for name in ["a", "a__b"] {
        sandbox.run(&["remove", name, "--yes"]).succeeds();
    }
    sandbox.plugin_at("../a", "a", "1", json!({ "b": fixture("") }));
    sandbox.plugin_at("../a__b", "b", "1", json!({ "a__b": fixture("") }));
    sandbox.write("../a/install-meta.json", old_meta);
    for name in ["a__b", "a"] {
        sandbox
            .run(&["install", &format!("./{name}"), "--name", name, "--yes"])
            .succeeds();
    }
    assert_eq!(
        id_holders(&sandbox),
        ["a__b"],
        "a release cannot claim an age"
    );

    sandbox.write("../a__b/new", "");
    sandbox.run(&["update", "a__b", "--yes"]).succeeds();
    assert!(sandbox.exists("plugins/a__b/new"));
    assert_eq!(id_holders(&sandbox), ["a__b"], "an update keeps the age");
}

#[test]
fn of_two_as_old_the_first_by_name_keeps_the_id() {
    let sandbox = rivals();
    for name in ["a", "a__b"] {
        set_install_time(&sandbox, name, "2021-01-01T00:00:00Z");
    }

    assert_eq!(id_holders(&sandbox), ["a"]);
}
