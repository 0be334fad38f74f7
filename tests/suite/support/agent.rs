//! An MCP client of `plugdeck serve`, on stdio.

use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc;

use serde_json::{Value, json};

use super::{PATIENCE, Process, Sandbox};

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Legacy,
    Modern,
}

pub const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];

pub struct Agent {
    pub process: Process,
    pub era: Era,
    name: String,
    inbox: mpsc::Receiver<Value>,
    /// Messages that nothing has waited for yet.
    pub unread: Vec<Value>,
    last_id: u64,
}

pub fn modern_meta(name: &str) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} },
        "io.modelcontextprotocol/clientInfo": { "name": name, "version": "1" },
    })
}

impl Sandbox {
    /// A `serve` that keeps the workspace's supervisor running.
    pub fn supervisor(&self) -> Agent {
        self.agent("keeper", Era::Legacy, &[])
    }

    pub fn agent(&self, name: &str, era: Era, flags: &[&str]) -> Agent {
        let mut agent = self.silent_agent(name, era, flags);
        if era == Era::Modern {
            assert_eq!(
                agent.request("server/discover", json!({}))["result"]["supportedVersions"][0],
                "2026-07-28"
            );
        } else {
            let hello = json!({
                "protocolVersion": "2025-11-25",
                "capabilities": { "elicitation": {} },
                "clientInfo": { "name": name, "version": "1" },
            });
            assert_eq!(
                agent.request("initialize", hello)["result"]["protocolVersion"],
                "2025-11-25"
            );
            agent.send(json!({ "method": "notifications/initialized" }));
        }
        agent
    }

    /// One that has said nothing yet.
    pub fn silent_agent(&self, name: &str, era: Era, flags: &[&str]) -> Agent {
        let mut process = self.spawn(&[&["serve"], flags].concat());
        let ((sender, inbox), output) = (
            mpsc::channel(),
            BufReader::new(process.0.stdout.take().unwrap()),
        );
        std::thread::spawn(move || {
            output
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        Agent {
            process,
            era,
            name: name.to_owned(),
            inbox,
            unread: Vec::new(),
            last_id: 0,
        }
    }
}

impl Agent {
    pub fn send_line(&mut self, line: &str) {
        self.process
            .0
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{line}\n").as_bytes())
            .unwrap();
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_line(&message.to_string());
    }

    /// Sends a request, with its id as the progress token, and returns that id.
    pub fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        if self.era == Era::Modern {
            params["_meta"] = modern_meta(&self.name);
        }
        params["_meta"]["progressToken"] = self.last_id.into();
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    #[track_caller]
    pub fn await_message(&mut self, matches: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.unread.iter().position(&matches) {
                return self.unread.remove(at);
            }
            let message = self
                .inbox
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|why| panic!("{why}; unread: {:?}", self.unread));
            self.unread.push(message);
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

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request(
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        )["result"]
            .take()
    }

    pub fn tools(&mut self) -> Vec<String> {
        super::each(
            &self.request("tools/list", json!({}))["result"]["tools"],
            "name",
        )
    }

    /// Closes its input, as an agent that exits does, and returns the exit code.
    pub fn leave(mut self) -> i32 {
        drop(self.process.0.stdin.take());
        self.process.finish().code
    }
}
