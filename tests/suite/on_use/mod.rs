//! Servers that start on use, their instances, and the supervisor that outlives any one agent.

mod instances;
mod memory;
mod sleeping;
mod survival;

use std::fs;
use std::os::unix::process::CommandExt;

use serde_json::{Value, json};

use crate::support::agent::{Agent, Era, success_text};
use crate::support::{PLUGDECK, Sandbox};

impl Sandbox {
    /// A linked agent in that folder of the home, with a process group of its own.
    fn linked_agent(&self, project: &str, era: Era, variables: &[(&str, &str)]) -> Agent {
        let folder = self.home.join(project);
        fs::create_dir_all(&folder).unwrap();

        let mut command = self.program(PLUGDECK);
        command
            .args(["serve", "--agent", "codex"])
            .envs(variables.iter().copied())
            .current_dir(folder)
            .process_group(0);
        Agent::connect(&mut command, era)
    }

    fn shop_agent(&self) -> Agent {
        self.linked_agent("shop", Era::Legacy, &[])
    }

    /// Has every server run once for the project `shop`, and returns the tools that an agent got.
    fn run_once(&self) -> Vec<String> {
        let mut agent = self.shop_agent();
        let tools = agent.tools();
        assert_eq!(agent.leave(), 0);
        tools
    }

    fn starts(&self, name: &str) -> usize {
        self.events(&format!("{name} start")).len()
    }
}

/// What the server says of its process.
#[track_caller]
fn about(agent: &mut Agent, server: &str) -> Value {
    let result = agent.call(&format!("{server}__about"), json!({}));
    serde_json::from_str(success_text(&result)).unwrap()
}
