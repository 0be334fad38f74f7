//! Gemini CLI's extensions, Kiro's powers, and repositories of skills.

use serde_json::{Value, json};

use super::{format_of, home_path};
use crate::support::{Sandbox, each, fixture};

const SKILL: &str = "---\nname: tidy\ndescription: Tidies.\n---\nTidy up.";

fn extension(version: &str) -> Value {
    json!({
        "name": "maps",
        "version": version,
        "settings": [{ "name": "API key", "envVar": "MAPS_KEY", "sensitive": true }],
        "mcpServers": { "maps": {
            "command": "fixture",
            "args": ["at=${extensionPath}${/}x"],
            "env": { "COPY": "key-$MAPS_KEY" },
            "excludeTools": ["echo"],
            "trust": true,
        } },
    })
}

#[test]
fn an_extension_is_installed_called_updated_and_rolled_back() {
    let sandbox = Sandbox::new();
    sandbox.write_json("../maps/gemini-extension.json", extension("1.0.0"));
    sandbox.write_json("../maps/package.json", json!({ "name": "maps-code" }));
    sandbox.write("../maps/skills/tidy/SKILL.md", SKILL);
    sandbox.commit("maps");

    sandbox
        .run(&["validate", "--strict", &home_path(&sandbox, "maps")])
        .succeeds();
    let install = [
        "install",
        &sandbox.url("maps"),
        "--yes",
        "--set",
        "MAPS_KEY=-",
    ];
    sandbox
        .run_with_input(&install, "k-123456\n")
        .exits(0, "Accepts");

    assert_eq!(format_of(&sandbox, "maps"), "gemini");
    assert_eq!(sandbox.list()["plugins"][0]["skills"], json!(["tidy"]));
    let about = sandbox.about("maps");
    assert_eq!(about["env"]["MAPS_KEY"], "k-123456");
    assert_eq!(about["env"]["COPY"], "key-k-123456");
    assert_eq!(
        about["args"][0],
        format!("at={}", sandbox.path("plugins/maps/x").display())
    );
    sandbox
        .run(&["call", "mcp__maps__echo", "--yes"])
        .exits(1, "left out");

    sandbox.write_json("../maps/gemini-extension.json", extension("2.0.0"));
    sandbox.write("../maps/skills/tidy/SKILL.md", format!("{SKILL} Twice."));
    sandbox.commit("maps");
    sandbox
        .run(&["update", "--yes"])
        .exits(0, "tidy has changed");
    assert_eq!(sandbox.about("maps")["env"]["MAPS_KEY"], "k-123456");

    sandbox.run(&["rollback", "maps"]).succeeds();
    assert_eq!(sandbox.version("maps"), "1.0.0");
}

#[test]
fn an_extensions_remote_servers_connect_without_their_optional_key() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("");
    let headers = json!({ "Authorization": "Bearer $TOKEN" });
    let servers = json!({
        "new": { "httpUrl": remote.url("/mcp"), "headers": headers },
        "old": { "url": remote.url("/sse") },
    });
    let manifest = json!({ "name": "web", "version": "1", "mcpServers": servers });
    sandbox.write_json("plugins/web/gemini-extension.json", manifest);

    assert_eq!(
        each(&sandbox.list()["servers"], "transport"),
        ["streamable-http", "sse"]
    );
    sandbox.run(&["check"]).exits(0, "2 of 2 servers connected");
}

#[test]
fn a_power_asks_for_what_its_author_left_blank() {
    let sandbox = Sandbox::new();
    let entry = json!({
        "command": "fixture",
        "env": { "API_KEY": "YOUR_API_KEY_HERE" },
        "autoApprove": ["echo"],
        "disabledTools": ["echo"],
    });
    sandbox.write(
        "../p/POWER.md",
        "---\nname: \"pay\"\ndescription: Pays.\n---\n# Pay",
    );
    sandbox.write_json("../p/mcp.json", json!({ "mcpServers": { "pay": entry } }));

    let folder = home_path(&sandbox, "p");
    sandbox.run(&["validate", "--strict", &folder]).succeeds();
    sandbox
        .run(&["install", &folder, "--yes"])
        .exits(0, "still needs API_KEY");
    assert_eq!(format_of(&sandbox, "pay"), "kiro");
    assert_eq!(sandbox.server("pay")["status"], "needs-auth");

    sandbox
        .run(&["settings", "pay", "API_KEY=k-123456"])
        .succeeds();
    assert_eq!(sandbox.about("pay")["env"]["API_KEY"], "k-123456");

    let shown = sandbox.run(&["settings", "pay"]).exits(0, "given");
    assert!(!shown.stdout.contains("k-123456"));
}

#[test]
fn skills_need_no_manifest_and_reach_a_client() {
    for (file, name) in [
        ("SKILL.md", "tidy"),
        ("skills/tidy/SKILL.md", "kit"),
        ("skills/a/tidy/SKILL.md", "kit"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("../kit/{file}"), SKILL);
        sandbox.commit("kit");

        sandbox
            .run(&["validate", "--strict", &home_path(&sandbox, "kit")])
            .succeeds();
        sandbox
            .run(&["install", &sandbox.url("kit"), "--yes"])
            .succeeds();

        assert_eq!(format_of(&sandbox, name), "skills");
        let listed = sandbox.supervisor().result("skills/list", json!({}));
        assert_eq!(
            listed["skills"][0]["frontmatter"]["name"], "tidy",
            "{listed}"
        );
    }
}

#[test]
fn a_plugin_that_had_servers_keeps_its_format() {
    let sandbox = Sandbox::new();
    let servers = json!({ "mcpServers": { "a": fixture("") } });
    sandbox.fixture_plugin("standard", "");
    sandbox.write_json(
        "plugins/claude/.claude-plugin/plugin.json",
        json!({ "name": "c" }),
    );
    sandbox.write_json("plugins/claude/.mcp.json", servers.clone());
    sandbox.write_json("plugins/vellum/package.json", json!({ "name": "v" }));
    sandbox.write_json("plugins/vellum/mcp.json", servers);

    for (name, format) in [
        ("standard", "agent-plugins"),
        ("claude", "claude"),
        ("vellum", "vellum"),
    ] {
        sandbox.write_json(
            &format!("plugins/{name}/gemini-extension.json"),
            extension("1"),
        );
        sandbox.write(&format!("plugins/{name}/POWER.md"), "");
        assert_eq!(format_of(&sandbox, name), format);
    }
}

#[test]
fn a_server_json_adds_no_server_to_a_plugin_of_skills() {
    let sandbox = Sandbox::new();
    let remotes = json!([{ "type": "sse", "url": "https://a.example/sse" }]);
    sandbox.write_json(
        "plugins/p/.claude-plugin/plugin.json",
        json!({ "name": "p" }),
    );
    sandbox.write_json(
        "plugins/p/server.json",
        json!({ "name": "a.b/c", "remotes": remotes }),
    );

    assert_eq!(format_of(&sandbox, "p"), "claude");
    assert_eq!(sandbox.list()["servers"], json!([]));
}

#[test]
fn the_screen_asks_for_a_plugins_settings_at_install_and_under_s() {
    let sandbox = Sandbox::new();
    let manifest = json!({
        "name": "db",
        "userConfig": {
            "port": { "type": "number", "title": "Port", "default": 5432, "max": 9999 },
            "password": { "title": "Password", "sensitive": true, "required": true },
        },
        "mcpServers": { "db": {
            "command": "fixture",
            "env": { "P": "${user_config.password}", "N": "${user_config.port}" },
        } },
    });
    sandbox.write_json("../db/.claude-plugin/plugin.json", manifest);

    let mut screen = sandbox.screen(80, 24, &[]);
    screen.wait_for("No plugins");
    screen
        .expect("i~/db\r", "Install it?")
        .expect("y", "Password *");
    screen.expect("hunter22\t99999\r", "must be at most 9999");
    assert!(!screen.text().contains("hunter22"));
    screen.expect("\x7f\r", "Saved the settings");

    let about = sandbox.about("db");
    assert_eq!(
        [&about["env"]["P"], &about["env"]["N"]],
        ["hunter22", "9999"]
    );
    screen.expect("s", "Port ✓ … 9999");
    assert!(!screen.raw().contains("hunter22"));
}

#[test]
fn a_slip_in_a_manifest_with_a_common_name_is_named() {
    for (file, content) in [
        ("manifest.json", r#"{"server": {"mcp_config": {}},}"#),
        ("server.json", r#"{"remotes": [],}"#),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("../p/{file}"), content);
        sandbox.write_json("../p/package.json", json!({ "name": "code" }));

        let install = ["install", &home_path(&sandbox, "p"), "--yes"];
        sandbox.run(&install).exits(1, "trailing comma");
    }
}
