//! Adopting an agent's own servers: the change to its files, and what then runs.

mod files;
mod lending;
mod screen;

use std::process::Command;

use serde_json::{Value, json};

use crate::agents::PROJECT;
use crate::support::agent::{Agent, Era, success_text};
use crate::support::{Sandbox, fixture, with};

const CLAUDE_JSON: &str = "../.claude.json";
const CURSOR_JSON: &str = "../.cursor/mcp.json";
const CODEX_CONFIG: &str = "../.codex/config.toml";
const TOKEN: &str = "sesame-4711-open";

fn with_token(modes: &str, token: &str) -> Value {
    with(fixture(modes), json!({ "env": { "DECLARED": token } }))
}

/// Gives Claude Code these servers, and adopts them.
fn adopted(servers: Value) -> Sandbox {
    let sandbox = Sandbox::with_project();
    sandbox.write_json(CLAUDE_JSON, json!({ "mcpServers": servers }));
    sandbox.in_project("agent adopt claude --yes").succeeds();
    sandbox
}

/// What an agent would run in the project for an entry of this file.
fn entry_command(sandbox: &Sandbox, file: &str, name: &str) -> Command {
    let entry = &sandbox.read_json(file)["mcpServers"][name];
    let text = |value: &Value| value.as_str().unwrap().to_owned();

    let mut command = sandbox.program(&text(&entry["command"]));
    command.args(entry["args"].as_array().unwrap().iter().map(text));
    for (name, value) in entry["env"].as_object().into_iter().flatten() {
        command.env(name, text(value));
    }
    command.current_dir(sandbox.path(PROJECT));
    command
}

fn start(sandbox: &Sandbox, file: &str, name: &str) -> Agent {
    Agent::connect(&mut entry_command(sandbox, file, name), Era::Legacy)
}

/// What the fixture says of its process.
#[track_caller]
fn about(agent: &mut Agent) -> Value {
    serde_json::from_str(success_text(&agent.call("about", json!({})))).unwrap()
}
