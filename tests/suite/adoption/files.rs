//! What `agent adopt` writes, what it leaves, and handing back.

use serde_json::json;

use super::{CLAUDE_JSON, CODEX_CONFIG, TOKEN, adopted, with_token};
use crate::agents::PROJECT;
use crate::support::{PLUGDECK, Sandbox, assert_has, each, find, fixture};

const JSON_SERVERS: &str = r#"{
	"mcpServers": {
		"spread": {
			"command": "fixture",
			"args": [
				"serve",
				"--"
			]
		},
		"tight": {"command":"fixture","args":["name=tight"],"env":{"KEY":"x"}},
		"empty": { "command": "fixture", "args": [] },
		"bare": {
			"command": "fixture"
		}
	}
}"#;

const CODEX_SERVERS: &str = r#"# Mine.
[mcp_servers.spread]
command = 'fixture'  # In single quotes.
args = [
  # Why.
  "serve",
  '--',
]

[mcp_servers.tight]
command="fixture"
args=["name=tight"]
env_vars = ["KEY"]

[mcp_servers.empty]
command = "fixture"
args = []

[mcp_servers.bare]
command = 'fixture'
"#;

const OPENCODE_SERVERS: &str = r#"{
  // Mine.
  "mcp": {
    "spread": {
      "type": "local",
      "command": [
        "fixture", // The program.
        "serve",
      ],
    },
    "tight": {"type":"local","command":["fixture","name=tight"],"environment":{"KEY":"x"}},
    "empty": { "type": "local", "command": ["fixture", ""] },
    "bare": { "type": "local", "command": ["fixture"] }
  }
}
"#;

fn listed_server(sandbox: &Sandbox, agent: &str, name: &str) -> serde_json::Value {
    find(&sandbox.agent_listing(agent)["servers"], "name", name)
}

#[test]
fn handing_back_and_undo_restore_every_byte_of_each_agents_file() {
    let vscode_servers = JSON_SERVERS.replace("mcpServers", "servers");
    let with_crlf = JSON_SERVERS.replace('\n', "\r\n");
    let files = [
        ("claude", CLAUDE_JSON, JSON_SERVERS),
        ("codex", CODEX_CONFIG, CODEX_SERVERS),
        ("gemini", "../.gemini/settings.json", &with_crlf),
        ("copilot", "../.copilot/mcp-config.json", JSON_SERVERS),
        (
            "opencode",
            "../.config/opencode/opencode.json",
            OPENCODE_SERVERS,
        ),
        ("cursor", "../.cursor/mcp.json", JSON_SERVERS),
        ("vscode", "../.config/Code/User/mcp.json", &vscode_servers),
        (
            "claude-desktop",
            "../.config/Claude/claude_desktop_config.json",
            JSON_SERVERS,
        ),
    ];

    for (agent, file, text) in files {
        let sandbox = Sandbox::with_project();
        sandbox.write(file, text);
        let adopt = format!("agent adopt {agent} --yes");

        let preview = sandbox.in_project(&adopt).exits(0, "Adopted");
        assert!(
            preview.stdout.contains("--declared KEY --\n"),
            "{}",
            preview.stdout
        );
        for name in ["spread", "tight", "empty", "bare"] {
            assert_eq!(
                listed_server(&sandbox, agent, name)["adopted"],
                true,
                "{agent} {name}"
            );
        }

        let adopted_text = sandbox.read(file);
        sandbox.in_project(&adopt).exits(0, "nothing to adopt");
        assert_eq!(sandbox.read(file), adopted_text);

        sandbox
            .in_project(&format!("agent adopt {agent} --hand-back"))
            .succeeds();
        assert_eq!(sandbox.read(file), text, "{agent}");

        sandbox.in_project("undo").succeeds();
        assert_eq!(sandbox.read(file), adopted_text);
        sandbox.in_project("undo").succeeds();
        assert_eq!(sandbox.read(file), text, "{agent}");
    }
}

#[test]
fn only_the_start_of_the_command_changes_and_only_after_a_yes() {
    let sandbox = Sandbox::with_project();
    let before = json!({ "mcpServers": { "notes": with_token("name=notes", TOKEN) } });
    sandbox.write_json(CLAUDE_JSON, before.clone());

    sandbox
        .in_project("agent adopt claude")
        .exits(2, "pass --yes");
    sandbox
        .in_project("agent adopt claude nots --yes")
        .exits(2, "notes");
    assert_eq!(sandbox.read_json(CLAUDE_JSON), before);

    sandbox
        .in_project("agent adopt claude notes --yes")
        .succeeds();
    let arguments = json!([
        "serve",
        "--only",
        "claude/notes",
        "--workspace",
        sandbox.workspace,
        "--declared",
        "DECLARED",
        "--",
        "fixture",
        "name=notes",
    ]);
    assert_eq!(
        sandbox.read_json(CLAUDE_JSON)["mcpServers"]["notes"],
        json!({ "type": "stdio", "command": PLUGDECK, "args": arguments, "env": { "DECLARED": TOKEN } })
    );
}

#[test]
fn undo_takes_the_prefix_from_a_file_that_the_agent_has_rewritten() {
    let servers = json!({ "notes": fixture("serve -- fixture") });
    let sandbox = adopted(servers.clone());

    let mut rewritten = sandbox.read_json(CLAUDE_JSON);
    rewritten["numStartups"] = 7.into();
    sandbox.write(CLAUDE_JSON, rewritten.to_string());

    sandbox.in_project("undo").succeeds();
    assert_eq!(
        sandbox.read_json(CLAUDE_JSON),
        json!({ "mcpServers": servers, "numStartups": 7 })
    );
}

#[test]
fn it_says_what_it_leaves_and_why() {
    let sandbox = Sandbox::with_project();
    let servers = json!({
        "far": { "type": "http", "url": "http://127.0.0.1:9/mcp" },
        "plugdeck": { "command": PLUGDECK, "args": ["serve", "--agent", "claude"] },
        "twin": fixture("name=twin"),
        "mine": fixture("name=mine"),
    });
    sandbox.write_json(CLAUDE_JSON, json!({ "mcpServers": servers }));
    sandbox.write_json(
        "../shop/.mcp.json",
        json!({ "mcpServers": { "team": fixture("") } }),
    );

    let folder = "../.claude/plugins/cache/official/kit/1";
    let of_plugin = json!({ "mcpServers": { "twin": fixture("name=twin") } });
    sandbox.write_json(
        &format!("{folder}/.claude-plugin/plugin.json"),
        json!({ "name": "kit" }),
    );
    sandbox.write_json(&format!("{folder}/.mcp.json"), of_plugin);
    let install = json!({ "scope": "user", "installPath": sandbox.path(folder) });
    sandbox.write_json(
        "../.claude/plugins/installed_plugins.json",
        json!({ "version": 2, "plugins": { "kit@official": [install] } }),
    );
    sandbox.write_json(
        "../.claude/settings.json",
        json!({ "enabledPlugins": { "kit@official": true } }),
    );

    sandbox
        .in_project("agent adopt claude --yes")
        .exits(0, "Adopted mine in")
        .exits(0, "far: it is remote")
        .exits(0, "plugdeck: it is the link")
        .exits(0, "team: ~/shop/.mcp.json is a shared file")
        .exits(0, "plugin:kit:twin: it comes with the plugin")
        .exits(0, "twin: the agent would then load `plugin:kit:twin` too");
    sandbox
        .in_project("agent adopt claude far --yes")
        .exits(1, "it is remote");
}

#[test]
fn a_codex_server_whose_arguments_a_project_replaces_is_left() {
    let sandbox = Sandbox::with_project();
    let other = sandbox.path("../other");
    let trust = format!(
        "[projects.\"{}\"]\ntrust_level = \"trusted\"\n",
        other.display()
    );
    sandbox.write(CODEX_CONFIG, format!("{CODEX_SERVERS}\n{trust}"));
    sandbox.write(
        "../other/.codex/config.toml",
        "[mcp_servers.tight]\nargs = [\"name=other\"]\n",
    );

    sandbox
        .in_project("agent adopt codex --yes")
        .exits(0, "Adopted bare, empty, spread in")
        .exits(0, "tight: ~/other/.codex/config.toml replaces a part");
}

#[test]
fn handing_back_reaches_the_private_servers_of_other_projects() {
    let sandbox = Sandbox::with_project();
    let project = sandbox.path(PROJECT).display().to_string();
    let before = json!({
        "mcpServers": { "notes": fixture("name=notes") },
        "projects": { &project: { "mcpServers": { "private": fixture("name=private") } } },
    });
    sandbox.write_json(CLAUDE_JSON, before.clone());
    sandbox
        .in_project("agent adopt claude --yes")
        .exits(0, "Adopted notes, private");

    sandbox
        .in_project("agent adopt claude notes --hand-back")
        .exits(0, "Handed back notes in");
    assert_eq!(
        listed_server(&sandbox, "claude", "private")["adopted"],
        true
    );

    sandbox
        .run(&["agent", "adopt", "claude", "--hand-back"])
        .exits(0, "Handed back private in");
    assert_eq!(sandbox.read_json(CLAUDE_JSON), before);
}

#[test]
fn an_adopted_server_is_still_the_same_server_and_can_be_checked() {
    let sandbox = adopted(json!({ "notes": fixture("name=notes tools=a,b") }));
    sandbox.write(
        CODEX_CONFIG,
        "[mcp_servers.jotter]\ncommand = \"fixture\"\nargs = [\"name=notes\", \"tools=a,b\"]\n",
    );
    assert_eq!(
        listed_server(&sandbox, "claude", "notes")["alsoIn"],
        json!(["codex"])
    );

    let checked = sandbox
        .in_project("check --agent claude --json")
        .succeeds()
        .json();
    assert_eq!(each(&checked["servers"], "status"), ["connected"]);
    sandbox.assert_all_exited("notes");
}

#[test]
fn adopt_mends_an_entry_whose_plugdeck_is_gone_or_that_has_gained_a_variable() {
    let sandbox = adopted(json!({ "notes": fixture("name=notes") }));
    let codes = || each(&sandbox.agent_listing("claude")["diagnostics"], "code");
    assert_eq!(codes(), [""; 0]);

    let sound = sandbox.read(CLAUDE_JSON);
    sandbox.write(CLAUDE_JSON, sound.replace(PLUGDECK, "/gone/plugdeck"));
    assert_eq!(codes(), ["adoption-stale"]);
    assert_has(
        &listed_server(&sandbox, "claude", "notes")["reason"],
        "/gone/plugdeck, is gone",
    );
    sandbox
        .in_project("check --agent claude")
        .exits(1, "agent adopt claude");

    sandbox
        .in_project("agent adopt claude --yes")
        .exits(0, "Mends");
    assert_eq!(sandbox.read(CLAUDE_JSON), sound);

    let mut file = sandbox.read_json(CLAUDE_JSON);
    file["mcpServers"]["notes"]["env"] = json!({ "DECLARED": TOKEN });
    sandbox.write_json(CLAUDE_JSON, file);
    assert_eq!(codes(), ["adoption-stale"]);

    sandbox
        .in_project("agent adopt claude --yes")
        .exits(0, "Mends");
    assert_eq!(codes(), [""; 0]);
    sandbox
        .in_project("agent adopt claude --hand-back")
        .succeeds();
    assert_eq!(
        sandbox.read_json(CLAUDE_JSON)["mcpServers"]["notes"],
        with_token("name=notes", TOKEN)
    );
}

#[test]
fn the_prefix_names_the_link_on_the_path_which_outlasts_an_upgrade() {
    let mut sandbox = Sandbox::with_project();
    let servers = json!({ "notes": fixture("name=notes") });
    sandbox.write_json(CLAUDE_JSON, json!({ "mcpServers": servers }));
    sandbox.link("../bin/plugdeck", PLUGDECK);
    sandbox.set_env("PATH", sandbox.path("../bin"));

    sandbox.in_project("agent adopt claude --yes").succeeds();
    let program = sandbox.read_json(CLAUDE_JSON)["mcpServers"]["notes"]["command"].take();
    assert_eq!(program, json!(sandbox.path("../bin/plugdeck")));

    sandbox.set_env("PATH", sandbox.path("../elsewhere"));
    sandbox
        .in_project("agent adopt claude --yes")
        .exits(0, "nothing to adopt");
}

#[test]
fn adopt_mends_an_entry_whose_workspace_has_moved() {
    let mut sandbox = adopted(json!({ "notes": fixture("name=notes") }));
    let moved = sandbox.path("../moved");
    std::fs::rename(&sandbox.workspace, &moved).unwrap();
    sandbox.set_env("PLUGDECK_WORKSPACE", moved);

    let problems = || sandbox.agent_listing("claude")["diagnostics"].take();
    assert_eq!(each(&problems(), "code"), ["adoption-stale"]);
    assert_has(&problems()[0]["message"], "another workspace, ~/agent");

    sandbox
        .in_project("agent adopt claude --yes")
        .exits(0, "Mends");
    assert_eq!(problems(), json!([]));
}
