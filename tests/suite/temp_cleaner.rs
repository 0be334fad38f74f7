//! A temp cleaner deletes the runtime folder, or part of it, under a running supervisor.

use std::fs;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::json;

use crate::support::agent::{Agent, Era, success_text};
use crate::support::{Sandbox, pid_of, send_signal, wait_until};

/// A supervisor with one connected server, `p`.
struct Running {
    sandbox: Sandbox,
    agent: Agent,
    owner_pid: i32,
    server_pid: i32,
}

impl Running {
    fn start(modes: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", modes);
        let agent = sandbox.supervisor();
        let server_pid = pid_of(&sandbox.await_status("p", "connected"));

        Self {
            owner_pid: sandbox.supervisor_pid(),
            sandbox,
            agent,
            server_pid,
        }
    }

    fn signal_owner(&self, signal: Signal) {
        send_signal(self.owner_pid, signal);
    }

    fn delete_folder(&self) {
        fs::remove_dir_all(self.sandbox.path("../run")).unwrap();
    }

    fn delete_file(&self, extension: &str) {
        let files = runtime_files(&self.sandbox);
        let has_extension = |path: &&PathBuf| path.extension().unwrap() == extension;
        fs::remove_file(files.iter().find(has_extension).unwrap()).unwrap();
    }

    /// An agent and a command that come right now both reach the server that was running.
    #[track_caller]
    fn assert_still_shared(self) {
        let mut newcomer = self.sandbox.silent_agent("new", Era::Modern, &[]);

        let server = self.sandbox.server("p");
        assert_eq!(server["status"], "connected");
        assert_eq!(pid_of(&server), self.server_pid);

        assert_echoes(&mut newcomer);
        assert_eq!(self.sandbox.events("p start").len(), 1);

        assert_eq!(newcomer.leave(), 0);
        assert_eq!(runtime_files(&self.sandbox).len(), 2);
        assert_eq!(self.agent.leave(), 0);
        assert_eq!(runtime_files(&self.sandbox).len(), 0);
    }
}

fn runtime_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = sandbox.path("../run").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[track_caller]
fn assert_echoes(agent: &mut Agent) {
    let result = agent.call("mcp__p__echo", json!({ "n": 1 }));
    assert_eq!(success_text(&result), r#"{"n":1}"#);
}

#[test]
fn a_deleted_folder_is_made_again_each_time() {
    let running = Running::start("");
    running.delete_folder();
    assert_eq!(running.sandbox.server("p")["status"], "connected");

    running.delete_folder();

    running.assert_still_shared();
}

#[test]
fn a_deleted_socket_is_made_again() {
    let running = Running::start("");

    running.delete_file("sock");

    running.assert_still_shared();
}

#[test]
fn a_deleted_lock_is_taken_again() {
    let running = Running::start("");

    running.delete_file("lock");

    running.assert_still_shared();
}

#[test]
fn an_owner_that_cannot_make_it_again_is_not_taken_for_gone() {
    let running = Running::start("");
    running.signal_owner(Signal::STOP);
    running.delete_folder();

    let serve = running.sandbox.spawn(&["serve"]);
    let list = running.sandbox.run(&["list"]);

    list.exits(0, "not live").exits(0, "has lost its socket");
    serve.finish().exits(1, "does not answer");

    running.signal_owner(Signal::CONT);

    running.assert_still_shared();
}

#[test]
fn a_guest_takes_over_only_once_the_old_servers_are_gone() {
    let running = Running::start("ignore-eof child=same-group");
    let sandbox = &running.sandbox;
    let mut guest = sandbox.agent("guest", Era::Legacy, &[]);
    let old_processes = sandbox.alive("p");
    assert_eq!(old_processes.len(), 2);
    running.delete_folder();
    assert_echoes(&mut guest);

    running.signal_owner(Signal::KILL);

    wait_until("it starts again", || sandbox.events("p start").len() > 2);
    let alive = sandbox.alive("p");
    assert!(!old_processes.iter().any(|pid| alive.contains(pid)));
    sandbox.await_status("p", "connected");
    assert_eq!(guest.leave(), 0);
}

#[test]
fn a_state_folder_that_cannot_be_made_does_not_stop_the_sharing() {
    let sandbox = Sandbox::new();
    sandbox.write("../.local", "a file");
    sandbox.write("../Library", "a file");
    sandbox.fixture_plugin("p", "");
    let _owner = sandbox.supervisor();
    sandbox.await_status("p", "connected");

    fs::remove_dir_all(sandbox.path("../run")).unwrap();

    sandbox.await_status("p", "connected");
    assert_eq!(sandbox.events("p start").len(), 1);
}
