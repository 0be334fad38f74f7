//! Cursor and VS Code, by their documentation.

use serde_json::json;

use crate::support::{Sandbox, each, fixture, with};

const CURSOR_FILE: &str = "../.cursor/mcp.json";
const CODE_FILE: &str = "../.config/Code/User/mcp.json";
const CODE_SETTINGS: &str = "../.config/Code/User/settings.json";

#[test]
fn cursor_lists_its_things_and_switches_none() {
    let sandbox = Sandbox::with_project();
    let entry = fixture("");
    sandbox.write_json(
        CURSOR_FILE,
        json!({ "mcpServers": { "a": entry, "b": entry } }),
    );
    sandbox.write_json(
        "../shop/.cursor/mcp.json",
        json!({ "mcpServers": { "b": entry } }),
    );
    let manifest = json!({ "name": "kit", "mcpServers": { "a": entry } });
    sandbox.write_json(
        "../.cursor/plugins/local/kit/.cursor-plugin/plugin.json",
        manifest,
    );
    sandbox.skill_at("../.claude/skills/mine");
    sandbox.skill_at("../shop/.cursor/skills/group/ours");

    let items = |kind| sandbox.agent_items("cursor", kind);
    assert_eq!(items("plugins"), ["kit user on"]);
    assert_eq!(
        items("servers"),
        ["kit:a user on", "a user on", "b project on"]
    );
    assert_eq!(items("skills"), ["mine user on", "ours project on"]);

    let before = sandbox.read(CURSOR_FILE);
    sandbox
        .in_project("disable a --agent cursor")
        .exits(1, "Switch it in Cursor");
    assert_eq!(sandbox.read(CURSOR_FILE), before);
}

#[test]
fn a_copy_gets_the_editors_placeholders_and_its_env_file() {
    for (agent, file, key) in [
        ("cursor", CURSOR_FILE, "mcpServers"),
        ("vscode", CODE_FILE, "servers"),
    ] {
        let mut sandbox = Sandbox::with_project();
        sandbox.set_env("SHELLS", "shell");
        let spy = sandbox.spy(&[
            "${env:SHELLS}${/}${workspaceFolderBasename}",
            "${workspaceFolder}",
        ]);
        let declare = |env_file: &str| {
            let more = json!({ "envFile": env_file, "env": { "PORT": 80, "GONE": null } });
            sandbox.write_json(file, json!({ key: { "spy": with(spy.clone(), more) } }));
        };

        declare("${userHome}/.env");
        let problems = each(&sandbox.agent_listing(agent)["diagnostics"], "code");
        assert_eq!(problems, ["file-unreadable"]);

        let variables =
            "\u{feff}A=one # why\r\n# B=no\r\nexport B = \"t # ${env:SHELLS}\"\r\nPORT=1";
        sandbox.write("../.env", variables);
        let seen = sandbox.start_spy(agent);
        let project = sandbox.path("../shop");
        assert_eq!(seen.args, ["shell/shop", project.to_str().unwrap()]);
        assert_eq!(seen.cwd, project);
        let values = ["A", "B", "PORT"].map(|name| seen.env[name].as_str());
        assert_eq!(values, ["one", "t # ${env:SHELLS}", "80"]);

        sandbox.write("../shop/.env", variables);
        declare("${workspaceFolder}/.env");
        sandbox.assert_spy_waits(agent);
    }
}

#[test]
fn vs_code_reads_both_formats_and_keeps_comments() {
    let sandbox = Sandbox::with_project();
    let portable = |name: &str| json!({ "mcpServers": { name: fixture("") } });
    let own =
        "{\n\t// Mine.\n\t\"servers\": {\n\t\t\"a\": { \"command\": \"fixture\" },\n\t},\n}\n";
    sandbox.write(CODE_FILE, own);
    sandbox.write(CODE_SETTINGS, "");
    sandbox.write_json("../.copilot/mcp-config.json", portable("b"));
    sandbox.write_json("../shop/.mcp.json", portable("c"));
    sandbox.skill_at("../shop/.github/skills/ours");

    sandbox
        .in_project("mcp add d --agent vscode --scope project -- fixture")
        .succeeds();
    let added = sandbox.read_json("../shop/.vscode/mcp.json");
    assert_eq!(added, json!({ "servers": { "d": fixture("") } }));
    assert_eq!(
        sandbox.agent_items("vscode", "servers"),
        ["a user on", "b user on", "c project on", "d project on"]
    );
    assert_eq!(sandbox.agent_items("vscode", "skills"), ["ours project on"]);
    assert_eq!(sandbox.agent_listing("vscode")["diagnostics"], json!([]));

    sandbox
        .in_project("mcp add e --agent vscode -- fixture")
        .succeeds();
    sandbox.in_project("mcp remove e --agent vscode").succeeds();
    assert_eq!(sandbox.read(CODE_FILE), own);
}

#[test]
fn vs_code_switches_a_plugin_that_its_settings_register() {
    let sandbox = Sandbox::with_project();
    sandbox.plugin_at("../kit", "kit", "1.0.0", json!({ "a": fixture("") }));
    sandbox.plugin_at(
        "../.copilot/installed-plugins/mk/cli",
        "cli",
        "1.0.0",
        json!({}),
    );
    let settings = "{\n  \"chat.pluginLocations\": { \"~/kit\": true }, // Mine.\n}";
    sandbox.write(CODE_SETTINGS, settings);
    assert_eq!(
        sandbox.agent_items("vscode", "plugins"),
        ["cli@mk user on", "kit user on"]
    );

    sandbox.in_project("disable kit --agent vscode").succeeds();
    assert_eq!(
        sandbox.read(CODE_SETTINGS),
        settings.replace("true", "false")
    );
    assert_eq!(sandbox.agent_items("vscode", "servers"), ["kit:a user off"]);

    sandbox.in_project("enable kit --agent vscode").succeeds();
    assert_eq!(sandbox.read(CODE_SETTINGS), settings);
}
