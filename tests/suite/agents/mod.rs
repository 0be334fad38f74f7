//! The agents' own things, through the commands, on small files of the shape that each one writes.

mod claude;
mod claude_desktop;
mod clones;
mod codex;
mod commands;
mod copilot;
mod editors;
mod gemini;
mod kills;
mod opencode;
mod spy;

use serde_json::Value;

use crate::support::{PLUGDECK, Process, Ran, Sandbox, find};

/// The project, as `Sandbox::path` spells it. `../` is the home folder.
pub const PROJECT: &str = "../shop";

impl Sandbox {
    /// One with a git project at [`PROJECT`].
    pub fn with_project() -> Self {
        let sandbox = Self::new();
        sandbox.write("../shop/.git/HEAD", "ref: refs/heads/main\n");
        sandbox
    }

    /// Runs plugdeck in the project. The words of `line` are its arguments.
    pub fn in_project(&self, line: &str) -> Ran {
        let mut command = self.program(PLUGDECK);
        command.args(line.split_whitespace());
        command.current_dir(self.path(PROJECT));
        Process::capture(&mut command).finish()
    }

    /// The agent's entry in `agent list --json`. It must be listed.
    #[track_caller]
    pub fn agent_listing(&self, name: &str) -> Value {
        let listing = self.in_project("agent list --json").succeeds().json();
        find(&listing["agents"], "name", name)
    }

    /// Its `plugins`, `servers` or `skills`, each as "NAME SCOPE on" or "NAME SCOPE off".
    #[track_caller]
    pub fn agent_items(&self, name: &str, kind: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for item in self.agent_listing(name)[kind].as_array().unwrap() {
            let name = item["name"].as_str().unwrap();
            let scope = item["scope"].as_str().unwrap();
            let is_on = item["enabled"].as_bool().unwrap();
            lines.push(format!(
                "{name} {scope} {}",
                if is_on { "on" } else { "off" }
            ));
        }
        lines
    }

    /// Writes a skill's `SKILL.md` in `folder`, with the folder's name as its own.
    pub fn skill_at(&self, folder: &str) {
        let name = folder.rsplit('/').next().unwrap();
        let text = format!("---\nname: {name}\ndescription: About {name}.\n---\nDo it well.\n");
        self.write(&format!("{folder}/SKILL.md"), text);
    }
}
