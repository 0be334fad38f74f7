//! Claude Desktop, by its documentation.

use std::path::Path;

use serde_json::json;

use crate::support::{Sandbox, fixture, with};

const FILE: &str = "../.config/Claude/claude_desktop_config.json";

#[test]
fn it_has_only_local_servers_and_no_switch() {
    let sandbox = Sandbox::with_project();
    let servers = json!({ "far": { "url": "http://127.0.0.1:1/" }, "near": fixture("") });
    sandbox.write_json(FILE, json!({ "mcpServers": servers }));
    let before = sandbox.read(FILE);

    let items = sandbox.agent_items("claude-desktop", "servers");
    assert_eq!(items, ["far user off", "near user on"]);

    let ran = sandbox.in_project("disable near --agent claude-desktop");
    ran.exits(1, "use its own settings");
    assert_eq!(sandbox.read(FILE), before);
}

#[test]
fn a_copy_gets_few_variables_no_placeholders_and_no_project() {
    let mut sandbox = Sandbox::with_project();
    sandbox.set_env("SHELLS", "shell");
    let spy = with(
        sandbox.spy(&["${HOME}"]),
        json!({ "env": { "OWN": "entry" } }),
    );
    sandbox.write_json(FILE, json!({ "mcpServers": { "spy": spy } }));

    let seen = sandbox.start_spy("claude-desktop");
    assert_eq!(seen.args, ["${HOME}"]);
    assert_eq!(seen.cwd, Path::new("/"));
    assert_eq!(seen.env["OWN"], "entry");
    assert_eq!(seen.env.get("SHELLS"), None);
}

#[test]
fn the_first_server_makes_its_file() {
    let sandbox = Sandbox::with_project();
    sandbox.write("../.config/Claude/config.json", "{}");

    sandbox
        .in_project("mcp add a --agent claude-desktop -- fixture x")
        .succeeds();
    let entry = json!({ "command": "fixture", "args": ["x"] });
    assert_eq!(
        sandbox.read_json(FILE),
        json!({ "mcpServers": { "a": entry } })
    );
}
