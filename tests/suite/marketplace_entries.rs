//! What a marketplace's entry adds to its plugin, and what the plugin adds to its entry.

use serde_json::{Value, json};

use crate::support::{PLUGIN_SCHEMA, Ran, Sandbox, each, fixture, with};

const CLAUDE: &str = ".claude-plugin/marketplace.json";
const CODEX: &str = ".agents/plugins/marketplace.json";
const CURSOR: &str = ".cursor-plugin/marketplace.json";
const EMPTY: &str = "gives an agent nothing";

/// Commits the repository `~/shop`, whose marketplace `file` offers `p` with these fields.
fn publish(sandbox: &Sandbox, file: &str, fields: Value) {
    let entry = with(json!({ "name": "p", "source": "./p" }), fields);
    let marketplace = json!({ "name": "shop", "plugins": [entry] });
    sandbox.write_json(&format!("../shop/{file}"), marketplace);
    sandbox.commit("shop");
}

fn install(sandbox: &Sandbox) -> Ran {
    let url = sandbox.url("shop");
    sandbox.run(&["marketplace", "add", &url]).succeeds();
    sandbox.run(&["install", "p@shop", "--yes"])
}

fn write_skills(sandbox: &Sandbox, folders: &[&str]) {
    for folder in folders {
        sandbox.write(&format!("../shop/{folder}/SKILL.md"), "A skill.");
    }
}

fn server_keys(sandbox: &Sandbox) -> Vec<String> {
    each(&sandbox.list()["servers"], "key")
}

fn entry_with_server(key: &str) -> Value {
    json!({ "mcpServers": { key: fixture("") } })
}

#[test]
fn an_entry_is_the_manifest_of_a_folder_that_has_none() {
    let cases = [
        (CLAUDE, json!({ "strict": false }), "claude"),
        (CLAUDE, json!({}), "claude"),
        (CODEX, json!({}), "codex"),
        (CURSOR, json!({}), "cursor"),
    ];

    for (file, fields, format) in cases {
        let sandbox = Sandbox::new();
        write_skills(&sandbox, &["p/skills/a"]);
        publish(&sandbox, file, with(fields, json!({ "version": "2" })));

        let installed = install(&sandbox).succeeds();

        let list = sandbox.list();
        assert_eq!(list["plugins"][0]["format"], format);
        assert_eq!(list["plugins"][0]["version"], "2");
        assert_eq!(list["plugins"][0]["skills"], json!(["a"]));
        assert_eq!(list["diagnostics"], json!([]));
        assert!(!(installed.stdout + &installed.stderr).contains(EMPTY));
    }
}

#[test]
fn an_install_that_gives_nothing_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("../shop/p/README.md", "");
    publish(
        &sandbox,
        CLAUDE,
        json!({ "strict": false, "lspServers": {} }),
    );
    install(&sandbox).exits(0, EMPTY).exits(0, "LSP servers");

    sandbox.write_json("../package/package.json", json!({ "name": "q" }));
    sandbox
        .run(&["install", "./package", "--yes"])
        .exits(0, EMPTY);
}

#[test]
fn entries_that_share_the_root_load_only_the_skills_that_they_list() {
    let cases = [
        ("./", "./skills/a", json!(["a"])),
        ("./", "./gone", json!(["a", "b"])),
        ("./p", "./more/d", json!(["c", "d"])),
    ];

    for (source, listed, skills) in cases {
        let sandbox = Sandbox::new();
        write_skills(
            &sandbox,
            &["skills/a", "skills/b", "p/skills/c", "p/more/d"],
        );
        publish(
            &sandbox,
            CLAUDE,
            json!({ "source": source, "skills": [listed] }),
        );

        install(&sandbox).succeeds();

        assert_eq!(sandbox.list()["plugins"][0]["skills"], skills);
    }
}

#[test]
fn an_entrys_servers_follow_update_and_rollback_and_outlast_the_marketplace() {
    let sandbox = Sandbox::new();
    sandbox.write_json("../shop/p/package.json", json!({ "name": "p" }));
    publish(&sandbox, CLAUDE, entry_with_server("one"));

    install(&sandbox).exits(0, "fixture  (one)");
    assert_eq!(each(&sandbox.list()["plugins"], "format"), ["claude"]);
    assert_eq!(sandbox.check("p__one")["status"], "connected");
    sandbox.run(&["update", "--yes"]).exits(0, "up to date");

    publish(&sandbox, CLAUDE, entry_with_server("two"));
    sandbox.run(&["update", "--yes"]).succeeds();
    assert_eq!(server_keys(&sandbox), ["two"]);

    sandbox.run(&["rollback", "p", "--yes"]).succeeds();
    assert_eq!(server_keys(&sandbox), ["one"]);

    sandbox.run(&["marketplace", "remove", "shop"]).succeeds();
    sandbox.run(&["update", "--yes"]).exits(0, "up to date");
    sandbox.write("../shop/p/new", "new");
    sandbox.commit("shop");
    sandbox.run(&["update", "--yes"]).succeeds();
    assert_eq!(sandbox.read("plugins/p/new"), "new");
    assert_eq!(server_keys(&sandbox), ["one"]);
}

#[test]
fn an_entrys_servers_load_where_another_formats_manifest_has_none() {
    let manifests = [
        (
            "plugin.json",
            json!({ "$schema": PLUGIN_SCHEMA, "name": "p" }),
        ),
        ("package.json", json!({ "name": "p", "vellum": {} })),
        (".codex-plugin/plugin.json", json!({})),
    ];

    for (path, manifest) in manifests {
        let sandbox = Sandbox::new();
        sandbox.write_json(&format!("../shop/p/{path}"), manifest);
        publish(&sandbox, CLAUDE, entry_with_server("listed"));

        install(&sandbox).succeeds();

        assert_eq!(server_keys(&sandbox), ["listed"], "{path}");
    }
}

#[test]
fn a_package_keeps_its_format_if_it_has_servers_or_is_vellums() {
    let sandbox = Sandbox::new();
    sandbox.write_json("../shop/p/package.json", json!({ "name": "p" }));
    sandbox.write_json("../shop/p/mcp.json", entry_with_server("own"));
    publish(&sandbox, CLAUDE, entry_with_server("listed"));

    install(&sandbox).exits(0, "the `mcpServers` of its marketplace entry");
    assert_eq!(each(&sandbox.list()["plugins"], "format"), ["vellum"]);
    assert_eq!(server_keys(&sandbox), ["own"]);

    let sandbox = Sandbox::new();
    sandbox.write_json("../shop/p/package.json", json!({ "name": "p" }));
    write_skills(&sandbox, &["p/skills/a"]);
    publish(&sandbox, "plugins/marketplace.json", json!({}));

    install(&sandbox).succeeds();
    assert_eq!(each(&sandbox.list()["plugins"], "format"), ["vellum"]);
}

#[test]
fn beside_a_manifest_an_entry_adds_what_its_host_lets_it() {
    let cases = [
        (CLAUDE, ".claude-plugin", json!(["a", "b"]), vec![]),
        (CODEX, ".codex-plugin", json!(["a"]), vec![]),
        (CURSOR, ".cursor-plugin", json!(["b"]), vec!["listed"]),
    ];

    for (file, folder, skills, servers) in cases {
        let sandbox = Sandbox::new();
        sandbox.write_json(
            &format!("../shop/p/{folder}/plugin.json"),
            json!({ "name": "p" }),
        );
        write_skills(&sandbox, &["p/skills/a", "p/more/b"]);
        let fields = with(entry_with_server("listed"), json!({ "skills": "./more" }));
        publish(&sandbox, file, fields);

        install(&sandbox).succeeds();

        assert_eq!(sandbox.list()["plugins"][0]["skills"], skills, "{file}");
        assert_eq!(server_keys(&sandbox), servers, "{file}");
    }
}

#[test]
fn a_plugin_that_is_defined_twice_is_refused_as_claude_code_does() {
    let sandbox = Sandbox::new();
    sandbox.write_json(
        "../shop/p/.claude-plugin/plugin.json",
        json!({ "name": "p" }),
    );
    write_skills(&sandbox, &["p/skills/a"]);

    publish(
        &sandbox,
        CLAUDE,
        json!({ "strict": false, "skills": "./skills" }),
    );
    install(&sandbox).exits(1, "defines it too");

    publish(&sandbox, CLAUDE, json!({ "strict": false }));
    install(&sandbox).succeeds();
    assert!(!sandbox.exists("plugins/p/.plugdeck-entry.json"));
}

#[test]
fn an_entry_without_a_description_has_its_plugins() {
    let short = json!({ "interface": { "shortDescription": "Short" } });
    let cases = [
        (json!({}), json!({ "description": "Long" }), "Long"),
        (json!({}), short, "Short"),
        (
            json!({ "description": "Own" }),
            json!({ "description": "Long" }),
            "Own",
        ),
    ];

    for (fields, manifest, description) in cases {
        let sandbox = Sandbox::new();
        sandbox.write_json("../shop/p/.codex-plugin/plugin.json", manifest);
        publish(&sandbox, CODEX, fields);

        for origin in ["./shop", &sandbox.url("shop")] {
            sandbox.run(&["marketplace", "add", origin]).succeeds();
            let found = sandbox
                .run(&["search", description, "--json"])
                .succeeds()
                .json();
            assert_eq!(each(&found["plugins"], "description"), [description]);
            sandbox.run(&["marketplace", "remove", "shop"]).succeeds();
        }
    }
}
