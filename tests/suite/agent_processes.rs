//! The processes that agents run for their servers, and those that they leave behind.

#![cfg(target_os = "linux")]

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

const DESKTOP_FILE: &str = "../.config/Claude/claude_desktop_config.json";

/// Starts its arguments as agents do: on sockets like Node, or on pipes like Codex.
const AGENT: &str = r#"#!/usr/bin/env python3
import os, socket, subprocess, sys
os.setsid()
ours, theirs = socket.socketpair()
stream = {"socket": theirs, "pipe": subprocess.PIPE, "none": subprocess.DEVNULL}[sys.argv[1]]
server = subprocess.Popen(sys.argv[2:], stdin=stream, stdout=stream)
sys.stdin.read()
"#;

/// A sandbox in which Claude Desktop has the server `notes`.
struct Desk {
    sandbox: Sandbox,

    /// With an argument that no other test's server has.
    modes: String,
}

/// A make-believe agent, and the server that it started.
struct Started {
    agent: Process,
    server: i32,
}

impl Desk {
    fn new(modes: &str) -> Self {
        let sandbox = Sandbox::new();
        let home = sandbox.home.display();
        let modes = format!("name=notes ignore-eof {modes} home={home}");

        let servers = json!({ "mcpServers": { "notes": fixture(&modes) } });
        sandbox.write_json(DESKTOP_FILE, servers);
        Self { sandbox, modes }
    }

    fn start(&self, program: &str, stream: &str) -> Started {
        let script = format!("../bin/{program}");
        if !self.sandbox.exists(&script) {
            self.sandbox.write_script(&script, AGENT);
        }

        let earlier = self.sandbox.events("notes start").len();
        let path = self.sandbox.path(&script);
        let mut command = self.sandbox.program(path.to_str().unwrap());
        command.args([stream, "fixture"]).stdin(Stdio::piped());
        command.args(self.modes.split_whitespace());

        Started {
            agent: Process(command.spawn().unwrap()),
            server: self.await_start(earlier),
        }
    }

    /// The pid of the process that starts after `earlier` others.
    fn await_start(&self, earlier: usize) -> i32 {
        eventually("the server starts", || {
            self.sandbox
                .events("notes start")
                .get(earlier)?
                .parse()
                .ok()
        })
    }

    /// Starts a server, and kills its agent.
    fn leave(&self, stream: &str) -> i32 {
        let Started { agent, server } = self.start("claude-desktop", stream);
        drop(agent);
        server
    }

    fn ps(&self, flags: &[&str]) -> Ran {
        self.sandbox.run(&[&["agent", "ps"], flags].concat())
    }

    fn servers(&self) -> Value {
        self.ps(&["--json"]).succeeds().json()["servers"].take()
    }

    fn orphans(&self) -> Vec<i32> {
        let server = find(&self.servers(), "id", "claude-desktop/notes");
        let orphans = server["orphans"].as_array().unwrap();
        orphans.iter().map(pid_of).collect()
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        for pid in self.sandbox.alive("notes") {
            send_signal(pid, Signal::KILL);
        }
    }
}

#[test]
fn each_agent_has_only_the_copies_that_it_started() {
    let desk = Desk::new("");
    let servers = json!({ "mcpServers": { "same": fixture(&desk.modes) } });
    desk.sandbox.write_json("../.claude.json", servers);
    desk.ps(&[]).exits(0, "No process");

    let _running = [
        desk.start("claude-desktop", "socket"),
        desk.start("claude-desktop", "pipe"),
        desk.start("claude", "socket"),
        desk.start("claude", "none"),
        desk.start("no-agent", "pipe"),
    ];

    let servers = desk.servers();
    assert_eq!(
        each(&servers, "id"),
        ["claude/same", "claude-desktop/notes"]
    );
    assert_eq!(servers[0]["copies"], 1);
    assert_eq!(servers[1]["copies"], 2);
    assert_eq!(servers[1]["orphans"], json!([]));
    assert!(servers[1]["memoryMiB"].as_u64().unwrap() >= 2);

    let table = desk.ps(&["--agent", "claude"]).succeeds().stdout;
    assert!(table.contains("claude/same  1 "), "{table}");
    assert!(!table.contains("notes"), "{table}");
}

#[test]
fn only_what_was_left_behind_is_ended_and_only_after_a_yes() {
    let desk = Desk::new("");
    let in_use = desk.start("claude-desktop", "pipe");
    let job = desk.leave("none");
    desk.ps(&["--end-orphans"]).exits(0, "Nothing was found");

    let left = [desk.leave("socket"), desk.leave("pipe")];
    assert_eq!(desk.orphans(), left);

    desk.ps(&["--yes"]).exits(2, "--end-orphans");
    desk.ps(&["--end-orphans"])
        .exits(2, &format!("notes: pid {}, ", left[0]))
        .exits(2, "pass --yes");
    assert_eq!(desk.orphans(), left);

    desk.ps(&["--end-orphans", "--yes"])
        .exits(0, "Ended 2 copies.");
    assert_eq!(desk.sandbox.alive("notes"), [in_use.server, job]);
}

#[test]
fn a_pipeline_that_is_still_fed_is_no_orphan() {
    let desk = Desk::new("");

    let mut command = desk.sandbox.program("python3");
    command.args([
        "-c",
        "import os, sys; os.setsid(); os.fork() or os.execvp('fixture', sys.argv[1:])",
    ]);
    command.arg("fixture").args(desk.modes.split_whitespace());
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut starter = Process(command.spawn().unwrap());

    let input = starter.0.stdin.take();
    assert!(starter.0.wait().unwrap().success());
    let server = desk.await_start(0);
    assert_eq!(desk.servers(), json!([]));

    drop(input);
    wait_until("it is an orphan", || desk.servers() != json!([]));
    assert_eq!(desk.orphans(), [server]);
}

#[test]
fn a_descendant_that_ignores_the_request_to_end_is_killed() {
    let desk = Desk::new("child=own-group");
    let server = desk.leave("pipe");
    let child = desk.await_start(1);
    wait_until("the child ignores SIGTERM", || {
        std::fs::read_to_string(format!("/proc/{child}/comm")).unwrap() == "sleep\n"
    });
    assert_eq!(desk.orphans(), [server]);

    desk.ps(&["--end-orphans", "--yes"])
        .exits(0, "Ended 1 copy.");
    desk.sandbox.assert_all_exited("notes");
}

#[test]
fn a_yes_covers_only_the_orphans_that_were_shown() {
    let desk = Desk::new("");
    let shown = [desk.leave("pipe"), desk.leave("pipe")];

    let arguments = ["agent", "ps", "--end-orphans"];
    let mut terminal = desk.sandbox.terminal(100, 20, PLUGDECK, &arguments);
    terminal.wait_for("End 2 copies, with descendants? [y/N]");

    send_signal(shown[0], Signal::KILL);
    wait_until("the first has gone", || !is_alive(shown[0]));
    let later = desk.leave("pipe");

    terminal.expect("y\n", "Ended 1 copy; 1 no longer left behind.");
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(desk.sandbox.alive("notes"), [later]);
}

#[test]
fn the_screen_shows_copies_and_ends_orphans_after_a_question() {
    let desk = Desk::new("");
    let first = desk.start("claude-desktop", "socket");
    let second = desk.start("claude-desktop", "socket");

    let mut screen = desk.sandbox.screen(160, 30, &[]);
    screen.wait_for("notes … declared … 2 running");
    screen.expect("G", "Claude Desktop runs 2 copies, … MiB.");
    screen.expect("X", "Nothing was found left behind here.");
    assert!(!screen.frame().contains("needs attention"));

    // plugdeck's own copy is not the agent's.
    screen.expect("c", "notes … connected");
    let own = desk.await_start(2);

    drop(first.agent);
    screen.expect("R", "notes … 1 left behind");
    screen.wait_for("Claude Desktop runs 1 copy, ");
    screen.wait_for("1 needs attention");
    screen.wait_for("X end");

    screen.expect("X", &format!("notes: pid {}, ", first.server));
    screen.press("n").wait_until_gone("y / n");
    assert!(is_alive(first.server));

    screen.expect("X", "End 1 copy, with descendants?");
    screen.expect("y", "Ended 1 copy.");
    screen.wait_for("notes … 1 running");
    assert_eq!(desk.sandbox.alive("notes"), [second.server, own]);
}
