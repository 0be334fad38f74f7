//! Running plugdeck's commands in a sandbox.

use std::io::Write;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use serde_json::Value;

use super::agent::Agent;
use super::{
    PLUGDECK, Process, Ran, Sandbox, each, eventually, find, is_alive, send_signal, try_find,
    wait_until,
};

impl Sandbox {
    /// Any program, set to run in the home folder with only the sandbox's environment.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(self.env.iter().cloned())
            .current_dir(&self.home)
            .stdin(Stdio::null());
        command
    }

    /// Starts plugdeck with its input and outputs piped.
    pub fn spawn(&self, arguments: &[&str]) -> Process {
        let mut command = self.program(PLUGDECK);
        command.args(arguments).stdin(Stdio::piped());
        Process::capture(&mut command)
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Ran {
        let mut process = self.spawn(arguments);

        // The write fails if the command has exited without reading.
        let mut stdin = process.0.stdin.take().unwrap();
        let _ = stdin.write_all(input.as_bytes());
        drop(stdin);

        process.finish()
    }

    /// Runs plugdeck after some shell commands, such as `ulimit`.
    pub fn run_after(&self, shell: &str, arguments: &[&str]) -> Ran {
        let script = format!("{shell}; exec \"$0\" \"$@\"");
        let mut command = self.program("sh");
        command.args(["-c", &script, PLUGDECK]).args(arguments);
        Process::capture(&mut command).finish()
    }

    #[track_caller]
    pub fn list(&self) -> Value {
        self.run(&["list", "--json"]).succeeds().json()
    }

    /// The process that runs the servers. There must be one.
    #[track_caller]
    pub fn supervisor_pid(&self) -> i32 {
        self.list()["supervisorPid"].as_i64().unwrap() as i32
    }

    /// Signals the supervisor, and then kills its only agent, which would start another.
    pub fn end_supervisor(&self, agent: Agent, signal: Signal) {
        let pid = self.supervisor_pid();

        agent.process.signal(Signal::STOP);
        send_signal(pid, signal);
        wait_until("the supervisor has ended", || !is_alive(pid));
    }

    /// Leaves the lock and the socket of a supervisor that was killed.
    pub fn kill_a_supervisor(&self) {
        self.end_supervisor(self.supervisor(), Signal::KILL);
    }

    /// The server's entry in `list --json`. It must be listed.
    #[track_caller]
    pub fn server(&self, id: &str) -> Value {
        find(&self.list()["servers"], "id", id)
    }

    /// Waits for the status, and returns the server's entry in `list --json`.
    #[track_caller]
    pub fn await_status(&self, id: &str, status: &str) -> Value {
        eventually(&format!("{id} is {status}"), || {
            let server = try_find(&self.list()["servers"], "id", id)?;
            (server["status"] == status).then_some(server)
        })
    }

    /// The server's entry in `check --json`, whose exit code must agree with the statuses.
    #[track_caller]
    pub fn check(&self, id: &str) -> Value {
        let ran = self.run(&["check", id, "--json"]);
        let servers = ran.json()["servers"].take();

        let statuses = each(&servers, "status");
        let all_connected = statuses.iter().all(|status| status == "connected");
        ran.exits(if all_connected { 0 } else { 1 }, "");

        find(&servers, "id", id)
    }

    /// What the fixture's `about` tool says of its process.
    #[track_caller]
    pub fn about(&self, id: &str) -> Value {
        let tool = format!("mcp__{id}__about");
        let ran = self.run(&["call", &tool, "--yes", "--json"]);
        let result = ran.succeeds().json();

        let text = result["content"][0]["text"].as_str().unwrap();
        serde_json::from_str(text).unwrap()
    }
}
