//! Which workspace is used, and who keeps an id.

use serde_json::json;

use crate::support::{Sandbox, assert_has, each, fixture};

#[test]
fn the_first_place_that_applies_is_the_workspace() {
    let mut sandbox = Sandbox::new();
    sandbox.unset_env("PLUGDECK_WORKSPACE");
    let found = |sandbox: &Sandbox| sandbox.list()["workspace"].take();
    assert_has(&found(&sandbox), "plugdeck");
    assert!(!sandbox.exists("../.local") && !sandbox.exists("../run"), "reading creates nothing");

    sandbox.write("../.vellum/workspace/x", "");
    assert_eq!(found(&sandbox), json!(sandbox.path("../.vellum/workspace")));
    let assistant = |id: &str, cloud| json!({ "assistantId": id, "cloud": cloud, "resources": { "instanceDir": sandbox.home.join(id) } });
    let assistants = json!([assistant("a", "local"), assistant("b", "local"), assistant("c", "vellum")]);
    sandbox.write_json("../.vellum.lock.json", json!({ "activeAssistant": "c", "assistants": assistants }));
    assert_eq!(found(&sandbox), json!(sandbox.path("../.vellum/workspace")));
    sandbox.write_json("../.vellum.lock.json", json!({ "activeAssistant": "b", "assistants": assistants }));
    assert_eq!(found(&sandbox), json!(sandbox.path("../b/.vellum/workspace")));
    for variable in ["VELLUM_WORKSPACE_DIR", "PLUGDECK_WORKSPACE"] {
        sandbox.write(&format!("../{variable}/x"), "");
        sandbox.set_env(variable, sandbox.home.join(variable));
        assert_eq!(found(&sandbox), json!(sandbox.home.join(variable)));
    }
    assert_eq!(sandbox.run(&["list", "--json", "--workspace", "agent"]).json()["workspace"], json!(sandbox.workspace));
    sandbox.run(&["--workspace", "nowhere", "list"]).exits(2, "nowhere does not exist");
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
    sandbox.write_json("plugins/a/install-meta.json", json!({ "installedAt": "2021-01-01T00:00:00Z" }));
    for (installed, holder, loser) in
        [("2022-01-01T00:00:00.000Z", "a", "a__b"), ("2020-01-01T00:00:00+02:00", "a__b", "a")]
    {
        sandbox.write_json("plugins/a__b/install-meta.json", json!({ "installedAt": installed }));
        let list = sandbox.list();
        assert_eq!(each(&list["servers"], "plugin"), [holder]);
        assert_eq!(
            (&list["diagnostics"][0]["code"], &list["diagnostics"][0]["plugin"]),
            (&json!("id-collision"), &json!(loser))
        );
    }
    sandbox.run(&["disable", "a__b"]).succeeds();
    let list = sandbox.list();
    assert_eq!((each(&list["servers"], "plugin"), &list["diagnostics"]), (vec!["a".to_owned()], &json!([])));
}

#[test]
fn a_server_in_config_json_replaces_the_plugins_whole() {
    let sandbox = Sandbox::new();
    sandbox.plugin("p", json!({ "s": { "type": "streamable-http", "url": "https://example.invalid" } }));
    sandbox.own_servers(json!({ "p__s": { "transport": fixture("") } }));
    let (server, list) = (sandbox.check("p__s"), sandbox.list());
    assert_eq!(
        [&server["source"], &server["transport"], &server["risk"], &server["status"]],
        ["workspace", "stdio", "high", "connected"]
    );
    assert_eq!(
        (&list["diagnostics"][0]["code"], &list["diagnostics"][0]["server"]),
        (&json!("overridden"), &json!("s"))
    );

    sandbox.own_servers(json!({ "p__s": { "transport": fixture(""), "enabled": false }, "bad": { "transport": {} } }));
    assert_eq!(each(&sandbox.list()["servers"], "status"), ["disabled"]);
}
