//! Which workspace is used, and who keeps an id.

use serde_json::json;

use crate::support::{Sandbox, assert_has, each, fixture, wait_until, with};

#[test]
fn the_first_place_that_applies_is_the_workspace() {
    let mut sandbox = Sandbox::new();
    sandbox.unset_env("PLUGDECK_WORKSPACE");
    let found = |sandbox: &Sandbox| sandbox.list()["workspace"].take();
    assert_has(&found(&sandbox), "plugdeck");
    assert!(
        !sandbox.exists("../.local") && !sandbox.exists("../run"),
        "reading creates nothing"
    );

    sandbox.write("../.vellum/workspace/x", "");
    assert_eq!(found(&sandbox), json!(sandbox.path("../.vellum/workspace")));
    let assistant = |id: &str, cloud| {
        json!({
            "assistantId": id,
            "cloud": cloud,
            "resources": { "instanceDir": sandbox.home.join(id) },
        })
    };
    let assistants = json!([
        assistant("a", "local"),
        assistant("b", "local"),
        assistant("c", "vellum")
    ]);
    sandbox.write_json(
        "../.vellum.lock.json",
        json!({ "activeAssistant": "c", "assistants": assistants }),
    );
    assert_eq!(found(&sandbox), json!(sandbox.path("../.vellum/workspace")));
    sandbox.write_json(
        "../.vellum.lock.json",
        json!({ "activeAssistant": "b", "assistants": assistants }),
    );
    assert_eq!(
        found(&sandbox),
        json!(sandbox.path("../b/.vellum/workspace"))
    );
    for variable in ["VELLUM_WORKSPACE_DIR", "PLUGDECK_WORKSPACE"] {
        sandbox.write(&format!("../{variable}/x"), "");
        sandbox.set_env(variable, sandbox.home.join(variable));
        assert_eq!(found(&sandbox), json!(sandbox.home.join(variable)));
    }
    assert_eq!(
        sandbox
            .run(&["list", "--json", "--workspace", "agent"])
            .json()["workspace"],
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
    let sandbox = Sandbox::new();
    sandbox.plugin("a", json!({ "b": fixture("") }));
    sandbox.fixture_plugin("a__b", "");
    sandbox.write_json(
        "plugins/a/install-meta.json",
        json!({ "installedAt": "2021-01-01T00:00:00Z" }),
    );
    for (installed, holder, loser) in [
        ("2022-01-01T00:00:00.000Z", "a", "a__b"),
        ("2020-01-01T00:00:00+02:00", "a__b", "a"),
    ] {
        sandbox.write_json(
            "plugins/a__b/install-meta.json",
            json!({ "installedAt": installed }),
        );
        let list = sandbox.list();
        assert_eq!(each(&list["servers"], "plugin"), [holder]);
        assert_eq!(
            (
                &list["diagnostics"][0]["code"],
                &list["diagnostics"][0]["plugin"]
            ),
            (&json!("id-collision"), &json!(loser))
        );
    }
    sandbox.run(&["disable", "a__b"]).succeeds();
    let list = sandbox.list();
    assert_eq!(
        (each(&list["servers"], "plugin"), &list["diagnostics"]),
        (vec!["a".to_owned()], &json!([]))
    );
}

#[test]
fn a_server_in_config_json_replaces_the_plugins_whole() {
    let sandbox = Sandbox::new();
    sandbox.plugin(
        "p",
        json!({ "s": { "type": "streamable-http", "url": "https://example.invalid" } }),
    );
    sandbox.own_servers(json!({ "p__s": { "transport": fixture("") } }));
    let (server, list) = (sandbox.check("p__s"), sandbox.list());
    assert_eq!(
        [
            &server["source"],
            &server["transport"],
            &server["risk"],
            &server["status"]
        ],
        ["workspace", "stdio", "high", "connected"]
    );
    assert_eq!(
        (
            &list["diagnostics"][0]["code"],
            &list["diagnostics"][0]["server"]
        ),
        (&json!("overridden"), &json!("s"))
    );

    sandbox.own_servers(json!({ "p__s": { "transport": fixture(""), "enabled": false }, "bad": { "transport": {} } }));
    assert_eq!(each(&sandbox.list()["servers"], "status"), ["disabled"]);
}

#[test]
fn an_override_inherits_nothing_and_the_plugins_server_never_starts() {
    let sandbox = Sandbox::new();
    sandbox.plugin(
        "p",
        json!({ "p": with(fixture("name=theirs"), json!({ "env": { "THEIRS": "1" } })) }),
    );
    sandbox.own_servers(json!({ "p": { "transport": { "type": "stdio", "command": "fixture" } } }));
    let mut screen = sandbox.screen(100, 24, &[]);
    screen.expect("", "overridden").wait_for("● connected");
    let about = sandbox.about("p");
    assert_eq!(about["args"], json!([]));
    assert!(
        about["env"]
            .get("THEIRS")
            .or(about["env"].get("PLUGIN_ROOT"))
            .is_none()
    );
    assert!(sandbox.events("theirs").is_empty());
}

#[test]
fn without_install_meta_the_record_then_the_folder_tells_the_age() {
    let sandbox = Sandbox::new();
    let holder = || each(&sandbox.list()["servers"], "plugin");
    let made = |name: &str| sandbox.path(name).metadata().unwrap().created().unwrap();
    sandbox.fixture_plugin("a__b", "");
    wait_until("the disk's clock has moved", || {
        let _ = std::fs::remove_dir_all(sandbox.path("plugins/a"));
        sandbox.plugin("a", json!({ "b": fixture("") }));
        made("plugins/a") > made("plugins/a__b")
    });
    sandbox.write_json(
        "../old.json",
        json!({ "installedAt": "2000-01-01T00:00:00Z" }),
    );
    sandbox.link("plugins/a/install-meta.json", sandbox.path("../old.json"));
    assert_eq!(
        holder(),
        ["a__b"],
        "a file outside the plugin does not count"
    );
    sandbox
        .screen(100, 24, &["--no-connect"])
        .wait_for("└ b … skipped");

    for name in ["a", "a__b"] {
        sandbox.run(&["remove", name, "--yes"]).succeeds();
    }
    sandbox.plugin_at("../a", "a", "1", json!({ "b": fixture("") }));
    sandbox.plugin_at("../a__b", "b", "1", json!({ "a__b": fixture("") }));
    sandbox.write("../a/install-meta.json", sandbox.read("../old.json"));
    for name in ["a__b", "a"] {
        sandbox
            .run(&["install", &format!("./{name}"), "--name", name, "--yes"])
            .succeeds();
    }
    assert_eq!(holder(), ["a__b"], "a release cannot claim an age");
    sandbox.write("../a__b/new", "");
    sandbox.run(&["update", "a__b", "--yes"]).succeeds();
    assert!(sandbox.exists("plugins/a__b/new"));
    assert_eq!(holder(), ["a__b"], "an update keeps the age");
}

#[test]
fn of_two_as_old_the_first_by_name_keeps_the_id() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a__b", "");
    sandbox.plugin("a", json!({ "b": fixture("") }));
    for name in ["a", "a__b"] {
        sandbox.write(
            &format!("plugins/{name}/install-meta.json"),
            r#"{"installedAt": "2021-01-01T00:00:00Z"}"#,
        );
    }
    assert_eq!(each(&sandbox.list()["servers"], "plugin"), ["a"]);
}
