//! Claude Code. What is expected here is what the real program does with such files.

mod plugins;
mod servers;
mod skills;

use crate::support::{Sandbox, each};

const STATE: &str = "../.claude.json";
const USER: &str = "../.claude/settings.json";
const SHARED: &str = "../shop/.claude/settings.json";
const LOCAL: &str = "../shop/.claude/settings.local.json";

fn items(sandbox: &Sandbox, kind: &str) -> Vec<String> {
    sandbox.agent_items("claude", kind)
}

fn problems(sandbox: &Sandbox) -> Vec<String> {
    each(&sandbox.agent_listing("claude")["diagnostics"], "message")
}

#[track_caller]
fn run(sandbox: &Sandbox, line: &str) {
    sandbox
        .in_project(&format!("{line} --agent claude"))
        .succeeds();
}

fn project_key(sandbox: &Sandbox) -> String {
    sandbox.path(super::PROJECT).display().to_string()
}
