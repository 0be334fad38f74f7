//! Marketplaces, and the plugins that other agents have installed.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, each, find, with};

/// A repository `~/shop`, also known as `acme/shop`, whose marketplace `file` offers `p`.
fn shop(file: &str, source: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.plugin_at("../shop/plugins/p", "p", "1", json!({}));
    let marketplace = json!({
        "name": "shop",
        "metadata": { "pluginRoot": "plugins" },
        "plugins": [{ "name": "p", "description": "Finds things", "source": source }],
    });
    sandbox.write_json(&format!("../shop/{file}"), marketplace);
    sandbox.commit("shop");

    let url = sandbox.url("shop");
    sandbox.write(
        "../.gitconfig",
        format!("[url \"{url}\"]\ninsteadOf = https://github.com/acme/shop.git\n"),
    );
    sandbox
}

fn marketplaces(sandbox: &Sandbox) -> Value {
    let listed = sandbox.run(&["marketplace", "list", "--json"]);
    listed.succeeds().json()["marketplaces"].take()
}

fn offered_plugins(sandbox: &Sandbox) -> Value {
    sandbox.run(&["search", "--json"]).succeeds().json()["plugins"].take()
}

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
        let sandbox = shop(file, source);

        for origin in ["./shop", &format!("./shop/{file}"), "acme/shop"] {
            sandbox
                .run(&["marketplace", "add", origin])
                .exits(0, "1 plugin");
            assert_eq!(each(&marketplaces(&sandbox), "name"), ["shop"]);
            sandbox.run(&["search", "FINDS"]).exits(0, "p@shop");

            sandbox.run(&["install", "p@shop", "--yes"]).succeeds();
            assert_eq!(sandbox.version("p"), "1");

            sandbox.run(&["remove", "p", "--yes"]).succeeds();
            sandbox.run(&["marketplace", "remove", "shop"]).succeeds();
        }

        assert_eq!(marketplaces(&sandbox), json!([]));
    }
}

/// Commits a marketplace that pins `p` to `commit`, beside three entries that cannot be installed.
fn publish_pinned(sandbox: &Sandbox, commit: &str) {
    let pinned = json!({ "source": "url", "url": sandbox.url("p"), "ref": "main", "sha": commit });
    let entries = json!([
        { "name": "p", "source": pinned },
        { "name": "packaged", "source": { "source": "npm", "package": "x" } },
        { "name": "climber", "source": "../p" },
        7,
    ]);
    sandbox.write_json(
        "../shop/marketplace.json",
        json!({ "name": "shop", "plugins": entries }),
    );
    sandbox.commit("shop");
}

#[test]
fn a_pin_is_honoured_and_an_odd_entry_costs_only_itself() {
    let sandbox = Sandbox::new();
    let commits = ["1", "2", "3"].map(|version| sandbox.release("p", version, ""));
    publish_pinned(&sandbox, &commits[0]);
    sandbox
        .run(&["marketplace", "add", &sandbox.url("shop")])
        .exits(0, "4 plugins");

    let packaged = find(&offered_plugins(&sandbox), "name", "packaged");
    assert_has(&packaged["unsupported"], "`npm`");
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

    publish_pinned(&sandbox, &commits[1]);
    sandbox.run(&["update", "--yes"]).succeeds();
    assert_eq!(sandbox.version("p"), "2");
}

#[test]
fn other_agents_plugins_are_offered_and_copied() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("CODEX_HOME", sandbox.home.join("codex"));
    let claude_folder = "../.claude/plugins/cache/m/a/1";
    let codex_folder = "../codex/plugins/cache/m/b/1.10.0";
    let current = [
        (claude_folder, "a"),
        (codex_folder, "b"),
        ("../.copilot/installed-plugins/m/c", "c"),
        ("../.cursor/plugins/local/d", "d"),
        ("../.cursor/plugins/cache/m/123/abcdef", "e"),
    ];
    for (folder, name) in current {
        sandbox.plugin_at(folder, name, "1", json!({}));
    }
    sandbox.plugin_at("../.claude/plugins/cache/m/a/0", "a", "stale", json!({}));
    sandbox.plugin_at("../codex/plugins/cache/m/b/1.9.0", "b", "stale", json!({}));

    // Claude records one install for each plugin in version 1 of its file, and a list in version 2.
    let install = json!({ "installPath": sandbox.path(claude_folder) });
    let records = [
        json!({ "version": 1, "plugins": { "a@m": install } }),
        json!({ "version": 2, "plugins": { "a@m": [install] } }),
    ];
    for record in records {
        sandbox.write_json("../.claude/plugins/installed_plugins.json", record);

        let offered = offered_plugins(&sandbox);

        assert_eq!(
            each(&offered, "marketplace"),
            ["claude", "codex", "copilot", "cursor", "cursor"]
        );
        assert_eq!(each(&offered, "version"), ["1"; 5]);
    }

    let mut screen = sandbox.screen(80, 24, &[]);
    screen.wait_for("empty; i installs a plugin");
    screen
        .expect("i", "a@claude")
        .expect("codex", ">b@codex")
        .expect("\r", "Install it?")
        .expect("y", "[x] b 1")
        .expect(" ", "[ ] b 1");

    assert!(sandbox.exists("plugins/b/.disabled"));
    assert!(!sandbox.path("plugins/b").is_symlink());
    assert!(sandbox.exists(&format!("{codex_folder}/plugin.json")));
    assert!(!sandbox.exists(&format!("{codex_folder}/.disabled")));
}

/// A marketplace `shop` in the home's folder of that name.
fn write_shop(sandbox: &Sandbox, content: Value) {
    let content = with(json!({ "name": "shop" }), content);
    sandbox.write_json("../shop/.claude-plugin/marketplace.json", content);
}

#[test]
fn a_plugin_starts_switched_off_if_its_entry_or_else_its_manifest_says_so() {
    let sandbox = Sandbox::new();
    let cases = [
        ("a", None, false),
        ("b", Some(false), true),
        ("c", Some(true), false),
    ];

    let mut entries = Vec::new();
    for (name, in_entry, in_manifest) in cases {
        let manifest = json!({ "name": name, "defaultEnabled": in_manifest });
        sandbox.write_json(
            &format!("../shop/{name}/.claude-plugin/plugin.json"),
            manifest,
        );
        entries.push(
            json!({ "name": name, "source": format!("./{name}"), "defaultEnabled": in_entry }),
        );
    }
    write_shop(&sandbox, json!({ "plugins": entries }));
    sandbox.run(&["marketplace", "add", "./shop"]).succeeds();

    sandbox
        .run(&["install", "a@shop", "--yes"])
        .exits(0, "as its author asks");
    sandbox.run(&["install", "b@shop", "--yes"]).succeeds();
    sandbox.run(&["install", "c@shop", "--yes"]).succeeds();
    assert_eq!(
        each(&sandbox.list()["plugins"], "state"),
        ["disabled", "disabled", "enabled"]
    );
}

#[test]
fn an_update_follows_renames_and_says_when_a_plugin_was_removed() {
    let sandbox = Sandbox::new();
    let entry = |name| json!([{ "name": name, "source": "./p" }]);
    sandbox.plugin_at("../shop/p", "p", "1.0.0", json!({}));
    write_shop(&sandbox, json!({ "plugins": entry("old") }));
    sandbox.run(&["marketplace", "add", "./shop"]).succeeds();
    sandbox.run(&["install", "old@shop", "--yes"]).succeeds();

    sandbox.plugin_at("../shop/p", "p", "2.0.0", json!({}));
    write_shop(
        &sandbox,
        json!({ "plugins": entry("new"), "renames": { "old": "mid", "mid": "new" } }),
    );
    sandbox
        .run(&["update", "old", "--yes"])
        .exits(0, "new@shop");
    assert_eq!(sandbox.version("old"), "2.0.0");

    write_shop(
        &sandbox,
        json!({ "plugins": [], "renames": { "new": null } }),
    );
    sandbox
        .run(&["update", "old", "--yes"])
        .exits(1, "has removed new");
}

#[test]
fn a_marketplace_may_be_the_url_of_its_file_and_then_names_nothing_on_this_machine() {
    let sandbox = Sandbox::new();
    sandbox.release("private", "1.0.0", "");
    let plugins = json!([
        { "name": "far", "source": { "source": "github", "repo": "acme/far" } },
        { "name": "beside", "source": "./beside" },
        { "name": "private", "source": sandbox.url("private") },
    ]);
    sandbox.write_json(
        "../public/shop.json",
        json!({ "name": "shop", "plugins": plugins }),
    );
    let remote = sandbox.remote("");

    let add = |path| sandbox.run(&["marketplace", "add", &remote.url(path)]);
    add("/public/none.json").exits(1, "404");
    add("/public/shop.json").exits(0, "3 plugins");
    drop(remote);

    sandbox.run(&["search", "far"]).exits(0, "far@shop");
    sandbox
        .run(&["install", "beside@shop"])
        .exits(1, "has no folders");
    sandbox
        .run(&["install", "private@shop"])
        .exits(1, "is on this machine");
}
