//! Each project's own set, and sharing it through `.plugdeck.json`.

mod consent;
mod export;
mod scope;
mod screen;
mod skills;
mod sync;

use serde_json::{Value, json};

use crate::support::agent::{Agent, Era};
use crate::support::{PLUGDECK, Process, Ran, Sandbox, each, fixture, wait_until};

const SHOP_FILE: &str = "../shop/.plugdeck.json";
const NOTHING: [&str; 0] = [];

/// Two git projects, `shop` and `blog`.
fn machine() -> Sandbox {
    let sandbox = Sandbox::with_project();
    sandbox.write("../blog/.git/HEAD", "ref: refs/heads/main\n");
    sandbox
}

/// Runs plugdeck in a folder of the home. The words of `line` are its arguments.
fn run_in(sandbox: &Sandbox, project: &str, line: &str) -> Ran {
    let mut command = sandbox.program(PLUGDECK);
    command.args(line.split_whitespace());
    command.current_dir(sandbox.home.join(project));
    Process::capture(&mut command).finish()
}

#[track_caller]
fn shop(sandbox: &Sandbox, line: &str) -> Ran {
    run_in(sandbox, "shop", line).succeeds()
}

/// The tools that an agent would get there, without their `mcp__`.
#[track_caller]
fn tools_in(sandbox: &Sandbox, project: &str) -> Vec<String> {
    let listed = run_in(sandbox, project, "tools --json").succeeds().json();
    let names = each(&listed["tools"], "name").into_iter();
    names.map(|name| name.replace("mcp__", "")).collect()
}

fn agent_in(sandbox: &Sandbox, project: &str) -> Agent {
    let mut command = sandbox.program(PLUGDECK);
    command.args(["serve", "--agent", "codex"]);
    command.current_dir(sandbox.home.join(project));
    Agent::connect(&mut command, Era::Legacy)
}

#[track_caller]
fn await_tools(agent: &mut Agent, expected: &[&str]) {
    wait_until(&format!("the agent has {expected:?}"), || {
        agent.tools() == expected
    });
}

fn write_skill(sandbox: &Sandbox, plugin_folder: &str, name: &str) {
    let text = format!("---\nname: {name}\ndescription: About {name}.\n---\nHello.\n");
    sandbox.write(&format!("{plugin_folder}/skills/{name}/SKILL.md"), text);
}

/// Commits a plugin with one server of its name, in a home that stands in for a git host.
fn publish(host: &Sandbox, name: &str, version: &str, tools: &str) -> String {
    host.release(name, version, &format!("tools={tools}"))
}

fn own_server(name: &str, tools: &str) -> Value {
    json!({ "transport": fixture(&format!("name={name} tools={tools}")), "defaultRiskLevel": "low" })
}
