//! Marketplaces, and the plugins that other agents have installed.

use serde_json::json;

use crate::support::{Sandbox, assert_has, each, find};

#[test]
fn each_hosts_shape_is_read() {
    let shapes = [
        (".claude-plugin/marketplace.json", json!("./plugins/p")),
        (
            ".agents/plugins/marketplace.json",
            json!({ "source": "local", "path": "./plugins/p" }),
        ),
        (".github/plugin/marketplace.json", json!("./plugins/p/")),
        (".cursor-plugin/marketplace.json", json!("p")),
        (
            "plugins/marketplace.json",
            json!({ "source": "github", "repo": "acme/shop", "path": "plugins/p", "ref": "main" }),
        ),
    ];
    for (file, source) in shapes {
        let sandbox = Sandbox::new();
        sandbox.plugin_at("../shop/plugins/p", "p", "1", json!({}));
        let entries = json!([{ "name": "p", "description": "Finds things", "source": source }]);
        sandbox.write_json(
            &format!("../shop/{file}"),
            json!({ "name": "shop", "metadata": { "pluginRoot": "plugins" }, "plugins": entries }),
        );
        sandbox.commit("shop");
        sandbox.write(
            "../.gitconfig",
            format!(
                "[url \"{}\"]\ninsteadOf = https://github.com/acme/shop.git\n",
                sandbox.url("shop")
            ),
        );
        for origin in ["./shop", &format!("./shop/{file}"), "acme/shop"] {
            sandbox
                .run(&["marketplace", "add", origin])
                .exits(0, "1 plugin");
            sandbox.run(&["search", "FINDS"]).exits(0, "p@shop");
            sandbox.run(&["install", "p@shop", "--yes"]).succeeds();
            sandbox.run(&["remove", "p", "--yes"]).succeeds();
            sandbox.run(&["marketplace", "remove", "shop"]).succeeds();
        }
        assert_eq!(
            sandbox.run(&["marketplace", "list", "--json"]).json()["marketplaces"],
            json!([])
        );
    }
}

#[test]
fn a_pin_is_honoured_and_an_odd_entry_costs_only_itself() {
    let sandbox = Sandbox::new();
    let commits = ["1", "2", "3"].map(|version| sandbox.release("p", version, ""));
    let publish = |commit: &str| {
        let entries = json!([
            { "name": "p", "source": { "source": "url", "url": sandbox.url("p"), "ref": "main", "sha": commit } },
            { "name": "packaged", "source": { "source": "npm", "package": "x" } },
            { "name": "climber", "source": "../p" },
            7,
        ]);
        sandbox.write_json(
            "../shop/marketplace.json",
            json!({ "name": "shop", "plugins": entries }),
        );
        sandbox.commit("shop");
    };
    publish(&commits[0]);
    sandbox
        .run(&["marketplace", "add", &sandbox.url("shop")])
        .exits(0, "4 plugins");
    assert_has(
        &find(
            &sandbox.run(&["search", "--json"]).json()["plugins"],
            "name",
            "packaged",
        )["unsupported"],
        "`npm`",
    );
    sandbox
        .run(&["install", "packaged@shop", "--yes"])
        .exits(1, "unsupported");
    sandbox
        .run(&["install", "climber@shop", "--yes"])
        .exits(1, "climbs out");
    sandbox
        .run(&["install", "p@shpo", "--yes"])
        .exits(1, "did you mean `p@shop`?");
    sandbox.run(&["install", "p@shop", "--yes"]).succeeds();
    sandbox.run(&["update", "--yes"]).exits(0, "up to date");
    assert_eq!(sandbox.version("p"), "1");
    publish(&commits[1]);
    sandbox.run(&["update", "--yes"]).succeeds();
    assert_eq!(sandbox.version("p"), "2");
}

#[test]
fn other_agents_plugins_are_offered_and_copied() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("CODEX_HOME", sandbox.home.join("codex"));
    let folders = [
        (".claude/plugins/cache/m/a/1", "a", "1"),
        (".claude/plugins/cache/m/a/0", "a", "stale"),
        ("codex/plugins/cache/m/b/1.10.0", "b", "1"),
        ("codex/plugins/cache/m/b/1.9.0", "b", "stale"),
        (".copilot/installed-plugins/m/c", "c", "1"),
        (".cursor/plugins/local/d", "d", "1"),
        (".cursor/plugins/cache/m/123/abcdef", "e", "1"),
    ];
    folders.iter().for_each(|(folder, name, version)| {
        sandbox.plugin_at(&format!("../{folder}"), name, version, json!({}))
    });
    let install = json!({ "installPath": sandbox.home.join(folders[0].0) });
    for (version, recorded) in [(1, install.clone()), (2, json!([install]))] {
        sandbox.write_json(
            "../.claude/plugins/installed_plugins.json",
            json!({ "version": version, "plugins": { "a@m": recorded } }),
        );
        let found = sandbox.run(&["search", "--json"]).json()["plugins"].take();
        assert_eq!(
            (
                each(&found, "marketplace").join(" "),
                each(&found, "version").concat()
            ),
            (
                "claude codex copilot cursor cursor".to_owned(),
                "11111".to_owned()
            )
        );
    }
    let mut screen = sandbox.screen(80, 24, &[]);
    screen
        .expect("", "a@claude")
        .expect("i", "Install a plugin")
        .expect("codex", "1 choice")
        .expect("\r", "Install it?")
        .expect("y", "[x] b 1");
    screen.expect(" ", "- disabled");
    assert!(
        !sandbox.path("plugins/b").is_symlink()
            && !sandbox.exists(&format!("../{}/.disabled", folders[2].0))
    );
}
