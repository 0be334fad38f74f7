//! Plugins' skills, commands and subagents in the folders of linked agents.

mod clashes;
mod following;
mod parts;
mod screen;
mod switches;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{Ran, Sandbox};

const CLAUDE_SKILLS: &str = "../.claude/skills";
const CODEX_SKILLS: &str = "../.codex/skills";
const GEMINI_SKILLS: &str = "../.gemini/skills";
const RECORD: &str = ".plugdeck/deliveries.json";
const NOTHING: [&str; 0] = [];

/// A project, and five agents that have nothing of their own.
fn machine() -> Sandbox {
    let sandbox = Sandbox::with_project();
    sandbox.write("../.claude.json", "{}\n");
    sandbox.write("../.codex/config.toml", "");
    sandbox.write("../.gemini/settings.json", "{}\n");
    sandbox.write("../.copilot/mcp-config.json", "{\"mcpServers\": {}}\n");
    sandbox.write("../.config/opencode/opencode.json", "{}\n");
    sandbox
}

#[track_caller]
fn link(sandbox: &Sandbox, agents_and_flags: &str) -> Ran {
    let line = format!("agent link --yes {agents_and_flags}");
    sandbox.in_project(&line).succeeds()
}

fn write_skill(sandbox: &Sandbox, folder: &str, name: &str) {
    let text = format!("---\nname: {name}\ndescription: About {name}.\n---\nFrom {folder}\n");
    sandbox.write(&format!("{folder}/SKILL.md"), text);
}

/// A plugin in Claude Code's format.
fn write_plugin(sandbox: &Sandbox, folder: &str, skills: &[&str]) {
    let name = folder.rsplit('/').next().unwrap();
    let manifest = format!("{folder}/.claude-plugin/plugin.json");
    sandbox.write_json(&manifest, json!({ "name": name }));

    for skill in skills {
        write_skill(sandbox, &format!("{folder}/skills/{skill}"), skill);
    }
}

/// The names in a folder, in order. One that is not there has none.
fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(folder)).into_iter().flatten();
    let to_name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();

    let mut names: Vec<String> = entries.flatten().map(to_name).collect();
    names.sort();
    names
}

/// The folder that [`write_skill`] put the skill in, which an agent finds at `path`.
fn origin(sandbox: &Sandbox, path: &str) -> String {
    let text = sandbox.read(&format!("{path}/SKILL.md"));
    let (_, folder) = text.split_once("From ").unwrap_or_default();
    folder.trim().to_owned()
}

/// All that is in a folder: a file's text, a link's target, or nothing for a folder.
fn contents(folder: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let content = match path.read_link() {
            Ok(target) => format!("-> {}", target.display()),
            Err(_) => {
                found.extend(contents(&path));
                fs::read_to_string(&path).unwrap_or_default()
            }
        };
        found.insert(path.display().to_string(), content);
    }
    found
}

#[track_caller]
fn assert_says(ran: &Ran, words: &str) {
    let said = format!("{}{}", ran.stdout, ran.stderr);
    assert!(said.contains(words), "no {words:?} in:\n{said}");
}
