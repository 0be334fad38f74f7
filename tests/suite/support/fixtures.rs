//! Declaring and starting the fixture server, and reading the events that it records.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{Process, Sandbox, is_alive, wait_until};

/// The fixture, serving HTTP on loopback.
pub struct Remote {
    pub port: u16,
    pub process: Process,
}

/// An `mcpServers` entry that runs the fixture on stdio.
pub fn fixture(modes: &str) -> Value {
    let arguments: Vec<_> = modes.split_whitespace().collect();
    json!({ "type": "stdio", "command": "fixture", "args": arguments })
}

impl Sandbox {
    /// Writes a plugin whose one server, of the same name, is the fixture.
    pub fn fixture_plugin(&self, name: &str, modes: &str) {
        let entry = fixture(&format!("name={name} {modes}"));
        self.plugin(name, json!({ name: entry }));
    }

    /// The same, with the results in `script` in place of the usual ones.
    pub fn scripted_plugin(&self, name: &str, script: Value) {
        self.write_json(&format!("../{name}.json"), script);
        self.fixture_plugin(name, &format!("script={name}.json"));
    }

    pub fn remote(&self, modes: &str) -> Remote {
        let mut command = self.program("fixture");
        command
            .arg("http")
            .args(modes.split_whitespace())
            .stdout(Stdio::piped());
        let mut process = Process(command.spawn().unwrap());

        let stdout = BufReader::new(process.0.stdout.take().unwrap());
        let first_line = stdout.lines().next().unwrap().unwrap();
        Remote {
            port: first_line.parse().unwrap(),
            process,
        }
    }

    /// The rest of each of the fixtures' events that starts with `prefix`.
    ///
    /// A misspelt prefix finds none, so a test that expects none should also cause one.
    pub fn events(&self, prefix: &str) -> Vec<String> {
        self.read("../events")
            .lines()
            .filter_map(|line| line.strip_prefix(prefix))
            .map(|rest| rest.trim().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn await_event(&self, prefix: &str) {
        wait_until(prefix, || !self.events(prefix).is_empty());
    }

    /// The fixture processes of this name, and their children, that still run.
    ///
    /// It is also empty if none ever started, which `assert_all_exited` rules out.
    pub fn alive(&self, name: &str) -> Vec<i32> {
        self.events(&format!("{name} start"))
            .iter()
            .map(|pid| pid.parse().unwrap())
            .filter(|pid| is_alive(*pid))
            .collect()
    }

    /// Checks that a fixture of this name has run, and that none of its processes is left.
    #[track_caller]
    pub fn assert_all_exited(&self, name: &str) {
        let starts = self.events(&format!("{name} start"));
        assert!(!starts.is_empty(), "{name} never started");

        let alive = self.alive(name);
        assert!(alive.is_empty(), "{name} still runs as {alive:?}");
    }
}

impl Remote {
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// An `mcpServers` entry for streamable HTTP.
    pub fn entry(&self) -> Value {
        json!({ "type": "streamable-http", "url": self.url("/mcp") })
    }

    /// An `mcpServers` entry for HTTP+SSE.
    pub fn sse_entry(&self) -> Value {
        json!({ "type": "sse", "url": self.url("/sse") })
    }
}
