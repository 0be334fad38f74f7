//! Where the hosts differ in which of a plugin's servers and skills they load.

use serde_json::{Value, json};

use crate::support::{MCP_SCHEMA, PLUGIN_SCHEMA, Sandbox, each, fixture, with};

const CLAUDE: &str = ".claude-plugin/plugin.json";
const CODEX: &str = ".codex-plugin/plugin.json";
const CURSOR: &str = ".cursor-plugin/plugin.json";
const COPILOT: &str = ".github/plugin/plugin.json";

/// A plugin `p` with this manifest, and the server `dot` in its `.mcp.json`.
fn plugin(manifest_path: &str, fields: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let manifest = with(json!({ "name": "p" }), fields);
    sandbox.write_json(&format!("plugins/p/{manifest_path}"), manifest);
    sandbox.write_json(
        "plugins/p/.mcp.json",
        json!({ "dot": fixture("from-file") }),
    );
    sandbox
}

fn write_skill(sandbox: &Sandbox, folder: &str, name: &str) {
    let text = format!("---\nname: {name}\ndescription: x\n---\n");
    sandbox.write(&format!("plugins/p/{folder}/SKILL.md"), text);
}

#[test]
fn a_root_manifest_that_only_names_the_plugin_hides_no_hosts() {
    let root = json!({ "name": "p" });
    let standard_root = json!({ "$schema": PLUGIN_SCHEMA, "name": "p" });
    let standard_servers = json!({ "$schema": MCP_SCHEMA, "mcpServers": { "std": fixture("") } });
    let cases = [
        (&root, None, "claude", "dot"),
        (&standard_root, None, "claude", "dot"),
        (&root, Some(&standard_servers), "claude", "dot"),
        (
            &standard_root,
            Some(&standard_servers),
            "agent-plugins",
            "std",
        ),
    ];

    for (root, servers, format, key) in cases {
        let sandbox = plugin(CLAUDE, json!({}));
        sandbox.write_json("plugins/p/plugin.json", root.clone());
        if let Some(servers) = servers {
            sandbox.write_json("plugins/p/mcp.json", servers.clone());
        }

        let list = sandbox.list();

        assert_eq!(each(&list["plugins"], "format"), [format]);
        assert_eq!(each(&list["servers"], "key"), [key]);
    }

    let sandbox = plugin(CLAUDE, json!({}));
    sandbox.write_json("plugins/p/plugin.json", json!({ "$schema": PLUGIN_SCHEMA }));
    assert_eq!(each(&sandbox.list()["plugins"], "state"), ["invalid"]);
}

#[test]
fn each_host_weighs_its_manifest_against_the_default_file() {
    let cases = [
        (CLAUDE, vec!["dot", "own"], vec![]),
        (CODEX, vec!["own"], vec!["dot"]),
        (CURSOR, vec!["own"], vec!["dot"]),
        (COPILOT, vec!["dot"], vec!["own"]),
    ];

    for (path, loaded, warned_of) in cases {
        for declared in [json!({ "own": fixture("") }), json!("./own.json")] {
            let sandbox = plugin(path, json!({ "mcpServers": declared }));
            sandbox.write_json("plugins/p/own.json", json!({ "own": fixture("") }));

            let list = sandbox.list();

            let mut keys = each(&list["servers"], "key");
            keys.sort();
            assert_eq!(keys, loaded, "{path}");
            assert_eq!(each(&list["diagnostics"], "server"), warned_of, "{path}");
        }
    }
}

#[test]
fn of_two_servers_with_one_name_the_hosts_choice_runs() {
    for (path, argument) in [(CLAUDE, "from-manifest"), (COPILOT, "from-file")] {
        let sandbox = plugin(
            path,
            json!({ "mcpServers": { "dot": fixture("from-manifest") } }),
        );

        assert_eq!(sandbox.about("p__dot")["args"], json!([argument]));
        assert_eq!(sandbox.list()["diagnostics"], json!([]));
    }
}

#[test]
fn a_missing_path_leaves_the_defaults_only_where_the_host_does() {
    let cases = [
        (CLAUDE, vec!["dot"], json!(["a"])),
        (CODEX, vec![], json!([])),
        (COPILOT, vec!["dot"], json!([])),
    ];

    for (path, servers, skills) in cases {
        let sandbox = plugin(
            path,
            json!({ "mcpServers": "./gone.json", "skills": "./gone" }),
        );
        write_skill(&sandbox, "skills/a", "a");

        let list = sandbox.list();

        assert_eq!(each(&list["servers"], "key"), servers, "{path}");
        assert_eq!(list["plugins"][0]["skills"], skills, "{path}");
        assert_eq!(each(&list["diagnostics"], "code"), ["path-missing"; 2]);
    }
}

#[test]
fn a_manifest_that_declares_servers_keeps_its_format_beside_one_that_falls_back() {
    let sandbox = plugin(CLAUDE, json!({ "mcpServers": "./gone.json" }));
    sandbox.write_json(&format!("plugins/p/{CODEX}"), json!({}));

    assert_eq!(each(&sandbox.list()["plugins"], "format"), ["codex"]);
}

#[test]
fn skills_are_found_as_deep_as_the_host_looks() {
    let cases = [
        (CLAUDE, json!(["chat"])),
        (CODEX, json!(["chat", "chat-web", "video-web"])),
        (COPILOT, json!(["chat", "video-web"])),
    ];

    for (path, skills) in cases {
        let sandbox = plugin(path, json!({}));
        write_skill(&sandbox, "skills/chat", "chat");
        write_skill(&sandbox, "skills/chat/web", "chat-web");
        write_skill(&sandbox, "skills/video/web", "video-web");

        assert_eq!(sandbox.list()["plugins"][0]["skills"], skills, "{path}");
    }
}

#[test]
fn a_plugin_may_be_one_skill() {
    for (path, skills) in [(CLAUDE, json!(["lone"])), (CODEX, json!([]))] {
        let sandbox = plugin(path, json!({}));
        write_skill(&sandbox, ".", "lone");

        assert_eq!(sandbox.list()["plugins"][0]["skills"], skills, "{path}");
    }
}
