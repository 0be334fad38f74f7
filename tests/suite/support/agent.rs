//! An MCP client of `plugdeck serve`, on stdio.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::thread;

use serde_json::{Value, json};

use super::{Process, Sandbox, WAIT_TIMEOUT, assert_has, each, field};

const LEGACY_VERSION: &str = "2025-11-25";
const MODERN_VERSION: &str = "2026-07-28";

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    /// Opens with `initialize`.
    Legacy,

    /// Describes itself in each request's `_meta`.
    Modern,
}

pub const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];

pub struct Agent {
    pub process: Process,
    pub era: Era,
    name: String,
    capabilities: Value,
    inbox: mpsc::Receiver<Value>,

    /// Messages that nothing has waited for yet.
    pub unread: Vec<Value>,
    last_id: u64,
}

pub fn modern_meta(name: &str) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": MODERN_VERSION,
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} },
        "io.modelcontextprotocol/clientInfo": { "name": name, "version": "1" },
    })
}

/// The first text of a tool's result, which must not report a failure.
#[track_caller]
pub fn success_text(result: &Value) -> &str {
    assert_ne!(result["isError"], true, "{result}");
    let Some(text) = result["content"][0]["text"].as_str() else {
        panic!("no text in {result}");
    };
    text
}

/// Checks that a tool's result reports a failure, with `words` in its first text.
#[track_caller]
pub fn assert_tool_error(result: &Value, words: &str) {
    assert_eq!(result["isError"], true, "{result}");
    assert_has(&result["content"][0]["text"], words);
}

impl Sandbox {
    /// A `serve` that keeps the workspace's supervisor running.
    pub fn supervisor(&self) -> Agent {
        self.agent("keeper", Era::Legacy, &[])
    }

    /// An agent that has completed the handshake of its era.
    pub fn agent(&self, name: &str, era: Era, flags: &[&str]) -> Agent {
        let mut agent = self.silent_agent(name, era, flags);
        match era {
            Era::Legacy => agent.initialize(),
            Era::Modern => agent.discover(),
        }
        agent
    }

    /// The same, of plain `serve`, with other capabilities than forms.
    pub fn agent_with(&self, capabilities: Value, era: Era) -> Agent {
        let mut agent = self.silent_agent("able", era, &[]);
        agent.capabilities = capabilities;
        match era {
            Era::Legacy => agent.initialize(),
            Era::Modern => agent.discover(),
        }
        agent
    }

    /// An agent that has sent nothing yet.
    pub fn silent_agent(&self, name: &str, era: Era, flags: &[&str]) -> Agent {
        Agent::of(self.spawn(&[&["serve"], flags].concat()), name, era)
    }
}

impl Agent {
    /// The client of any server, once it has completed the handshake of its era.
    pub fn connect(command: &mut Command, era: Era) -> Self {
        let mut agent = Self::unopened(command);
        agent.era = era;
        match era {
            Era::Legacy => agent.initialize(),
            Era::Modern => agent.discover(),
        }
        agent
    }

    /// A legacy client of any server, which has sent nothing yet.
    pub fn unopened(command: &mut Command) -> Self {
        let process = Process::capture(command.stdin(Stdio::piped()));
        Self::of(process, "client", Era::Legacy)
    }

    fn of(mut process: Process, name: &str, era: Era) -> Self {
        let stdout = process.0.stdout.take().unwrap();
        let (sender, inbox) = mpsc::channel();
        thread::spawn(move || read_messages(stdout, &sender));

        Self {
            process,
            era,
            name: name.to_owned(),
            capabilities: json!({ "elicitation": {} }),
            inbox,
            unread: Vec::new(),
            last_id: 0,
        }
    }
}

fn read_messages(stdout: ChildStdout, sender: &mpsc::Sender<Value>) {
    for line in BufReader::new(stdout).lines().map_while(Result::ok) {
        let message = serde_json::from_str(&line).unwrap();
        if sender.send(message).is_err() {
            return;
        }
    }
}

impl Agent {
    fn initialize(&mut self) {
        let params = json!({
            "protocolVersion": LEGACY_VERSION,
            "capabilities": self.capabilities,
            "clientInfo": { "name": self.name, "version": "1" },
        });
        let result = self.result("initialize", params);
        assert_eq!(result["protocolVersion"], LEGACY_VERSION);

        self.send(json!({ "method": "notifications/initialized" }));
    }

    fn discover(&mut self) {
        let result = self.result("server/discover", json!({}));
        assert_eq!(result["supportedVersions"][0], MODERN_VERSION);
    }

    pub fn send_line(&mut self, line: &str) {
        let stdin = self.process.0.stdin.as_mut().unwrap();
        stdin.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_line(&message.to_string());
    }

    /// Sends a request, with its id as the progress token, and returns that id.
    pub fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        let id = self.last_id;

        if self.era == Era::Modern {
            params["_meta"] = modern_meta(&self.name);
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.capabilities.clone();
        }
        params["_meta"]["progressToken"] = id.into();

        self.send(json!({ "id": id, "method": method, "params": params }));
        id
    }

    /// Takes the first message that matches, which may have arrived already.
    #[track_caller]
    pub fn await_message(&mut self, matches: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.unread.iter().position(&matches) {
                return self.unread.remove(index);
            }
            match self.inbox.recv_timeout(WAIT_TIMEOUT) {
                Ok(message) => self.unread.push(message),
                Err(error) => panic!("{error}; unread: {:?}", self.unread),
            }
        }
    }

    #[track_caller]
    pub fn await_method(&mut self, method: &str) -> Value {
        self.await_message(|message| message["method"] == method)
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.await_message(|message| message["id"] == id && message.get("method").is_none())
    }

    /// Sends a request, and returns the whole response.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id)
    }

    /// Waits for the response to a request, and returns its result. An error fails the test.
    #[track_caller]
    pub fn await_result(&mut self, id: u64) -> Value {
        field(&self.response(id), "result").clone()
    }

    /// Sends a request, and returns its result. An error fails the test.
    #[track_caller]
    pub fn result(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.await_result(id)
    }

    /// Calls a tool, and returns its result.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let params = json!({ "name": tool, "arguments": arguments });
        self.result("tools/call", params)
    }

    /// The names of the tools on offer.
    #[track_caller]
    pub fn tools(&mut self) -> Vec<String> {
        let result = self.result("tools/list", json!({}));
        each(&result["tools"], "name")
    }

    /// Closes its input, as an agent that exits does, and returns the exit code.
    pub fn leave(mut self) -> i32 {
        drop(self.process.0.stdin.take());
        self.process.finish().code
    }
}
