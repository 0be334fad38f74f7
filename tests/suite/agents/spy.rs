//! A server that writes down how it was started, to see what a copy gets.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

const SCRIPT: &str = r#"#!/bin/sh
printf '%s\n' "$@" > "$HOME/seen-args"
pwd -P > "$HOME/seen-cwd"
env > "$HOME/seen-env"
exec fixture
"#;

pub struct SeenStart {
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl SeenStart {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str)
    }
}

impl Sandbox {
    pub fn spy_command(&self) -> PathBuf {
        self.write_script("../spy", SCRIPT);
        self.path("../spy")
    }

    /// An entry that runs the spy.
    pub fn spy(&self, args: &[&str]) -> Value {
        json!({ "command": self.spy_command(), "args": args })
    }

    /// Checks the agent, which must have the spy among its servers. A server's name may follow.
    #[track_caller]
    pub fn start_spy(&self, agent: &str) -> SeenStart {
        self.in_project(&format!("check --agent {agent}"))
            .succeeds();

        let variables = self.read("../seen-env");
        let pairs = variables.lines().filter_map(|line| line.split_once('='));
        SeenStart {
            args: self.read("../seen-args").lines().map(Into::into).collect(),
            cwd: self.read("../seen-cwd").trim_end().into(),
            env: pairs
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        }
    }

    /// Checks the agent, whose only server is the spy, and waits for a yes.
    #[track_caller]
    pub fn assert_spy_waits(&self, agent: &str) {
        self.write("../seen-cwd", "");
        let report = self
            .in_project(&format!("check --agent {agent} --json"))
            .json();

        assert_has(&report["servers"][0]["reason"], "needs your yes");
        assert_eq!(self.read("../seen-cwd"), "");
    }
}
