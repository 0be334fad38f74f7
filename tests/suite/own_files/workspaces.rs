//! `validate` on a workspace.

use serde_json::json;

use crate::support::{Sandbox, each, fixture};

#[test]
fn a_named_workspace_has_its_settings_and_every_plugin_checked() {
    let sandbox = Sandbox::new();
    sandbox.plugin_at("../.team/plugins/a", "a", "1.0.0", json!({}));
    sandbox.write_json(
        "../.team/config.json",
        json!({ "mcp": { "servers": { "x": {} } } }),
    );
    sandbox.write_json("../.team/plugdeck.json", json!({ "servers": 1 }));
    let calls: [&[&str]; 2] = [
        &["validate", "--json", ".team"],
        &[
            "validate",
            "--json",
            ".team/config.json",
            ".team/plugdeck.json",
        ],
    ];

    for call in calls {
        let report = sandbox.run(call).exits(1, "").json();

        assert_eq!(report["workspaces"], json!([sandbox.path("../.team")]));
        assert_eq!(each(&report["plugins"], "name"), ["a"]);
        assert_eq!(
            each(&report["diagnostics"], "code"),
            ["missing-field", "wrong-type"]
        );
    }
    sandbox
        .run(&["validate", ".team"])
        .exits(1, ".team: config.json, plugdeck.json, plugins/");
}

#[test]
fn a_config_json_makes_a_workspace_only_of_a_folder_that_is_nothing_else() {
    let sandbox = Sandbox::new();
    let config = json!({ "mcp": { "servers": { "x": { "transport": fixture("") } } } });

    sandbox.write_json("../folder/config.json", json!({ "port": 1 }));
    sandbox.run(&["validate", "folder"]).exits(1, "no-manifest");

    sandbox.write_json("../folder/config.json", config);
    sandbox
        .run(&["validate", "folder"])
        .exits(0, "0 plugins, 1 valid server,");

    sandbox.write_json("../folder/package.json", json!({ "name": "p" }));
    sandbox
        .run(&["validate", "folder"])
        .exits(0, "1 plugin, 0 valid servers,");
}

#[test]
fn without_a_manifest_here_it_says_which_workspace_it_checked() {
    let sandbox = Sandbox::new();
    sandbox.own_servers(json!({ "mine": { "transport": fixture("") } }));
    let root = sandbox.workspace.display();

    let ran = sandbox
        .run(&["validate"])
        .exits(0, "this folder has no plugin manifest");
    let counts = "0 plugins, 1 valid server, 0 errors, 0 warnings";
    assert_eq!(
        ran.stdout,
        format!("Checked the workspace {root}: config.json, plugins/\n{counts}\n")
    );

    let inside = sandbox.run_after("cd agent", &["validate"]).succeeds();
    assert_eq!(inside.stdout, ran.stdout);
    assert_eq!(inside.stderr, "");
}
