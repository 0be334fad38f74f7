//! A long random run that must end with every status right and nothing leaked.
//!
//! `docs/development.md` has the command.

#![cfg(target_os = "linux")]

use std::fs::{self, DirEntry};
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Sandbox, assert_has, send_signal, wait_until};

const SERVERS: usize = 50;
const MIN_ROUNDS: usize = 10;
const MAX_ROUNDS: usize = 40;
const STEPS_PER_ROUND: usize = 200;

/// Memory is level once it has grown by no more than a hundredth over so many rounds.
const LEVEL_ROUNDS: usize = 5;

#[derive(Clone, Copy, Debug)]
struct ResourceUsage {
    descriptors: usize,
    resident_kib: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FixtureProcess {
    name: String,

    /// `edit=N`, which tells the version of the declaration that it runs.
    last_argument: String,
    pid: i32,
}

/// The workspace under test. Its servers are known by their index.
struct Soak {
    sandbox: Sandbox,
    random: fastrand::Rng,

    /// How often each server's declaration has been edited.
    edits: [usize; SERVERS],
    kills: usize,
}

#[test]
#[ignore = "takes minutes"]
fn toggles_kills_and_edits_until_memory_is_level() {
    let mut soak = Soak::new();
    let supervisor = soak.sandbox.supervisor();
    let supervisor_pid = soak.sandbox.supervisor_pid() as u32;

    let mut usages = Vec::new();
    while usages.len() < MIN_ROUNDS || !is_level(&usages) {
        assert!(usages.len() < MAX_ROUNDS, "it keeps growing: {usages:?}");
        soak.run_round();

        let usage = resource_usage(supervisor_pid);
        println!(
            "after {} steps: {usage:?}",
            (usages.len() + 1) * STEPS_PER_ROUND
        );
        usages.push(usage);
    }

    assert!(soak.kills > 0, "no step found a process to kill");
    let first = usages[0];
    let last = usages[usages.len() - 1];
    assert!(last.descriptors <= first.descriptors + 2, "{usages:?}");

    assert_eq!(supervisor.leave(), 0);
    wait_until("no process is left", || soak.processes().is_empty());
}

fn is_level(usages: &[ResourceUsage]) -> bool {
    let recent = &usages[usages.len() - LEVEL_ROUNDS - 1..];
    let limit = recent[0].resident_kib * 101 / 100;
    recent.iter().all(|usage| usage.resident_kib <= limit)
}

impl Soak {
    fn new() -> Self {
        let soak = Self {
            sandbox: Sandbox::new(),
            random: fastrand::Rng::with_seed(1),
            edits: [0; SERVERS],
            kills: 0,
        };
        for server in 0..SERVERS {
            soak.declare(server);
        }
        soak
    }

    fn declare(&self, server: usize) {
        let era = ["", "modern"][server % 2];

        // A log grows until it is full, which silent servers would take hours to reach.
        let modes = format!("quiet chatty {era} edit={}", self.edits[server]);
        self.sandbox.fixture_plugin(&server_name(server), &modes);
    }

    /// The file that disables the server's plugin.
    fn sentinel(&self, server: usize) -> PathBuf {
        let name = server_name(server);
        self.sandbox.path(&format!("plugins/{name}/.disabled"))
    }

    fn run_round(&mut self) {
        for step in 0..STEPS_PER_ROUND {
            self.take_random_step();

            // A command makes the supervisor act on the steps so far, not on all of them at once.
            if step % 2 == 0 {
                self.sandbox.list();
            }
        }
        self.settle();

        for server in 0..SERVERS {
            let _ = fs::remove_file(self.sentinel(server));
        }
        self.settle();
        assert_eq!(self.processes().len(), SERVERS);

        self.forget_dead_processes();
    }

    fn take_random_step(&mut self) {
        let server = self.random.usize(..SERVERS);
        match self.random.u8(..3) {
            0 => self.toggle(server),
            1 => self.kill(server),
            _ => self.edit(server),
        }
    }

    fn toggle(&self, server: usize) {
        let sentinel = self.sentinel(server);
        if sentinel.exists() {
            fs::remove_file(sentinel).unwrap();
        } else {
            fs::write(sentinel, "").unwrap();
        }
    }

    fn kill(&mut self, server: usize) {
        for pid in self.sandbox.alive(&server_name(server)) {
            send_signal(pid, Signal::KILL);
            self.kills += 1;
        }
    }

    fn edit(&mut self, server: usize) {
        self.edits[server] += 1;
        self.declare(server);
    }

    /// Waits until the listed servers, their declarations and the running processes all agree.
    fn settle(&self) {
        wait_until("every status is right", || {
            let list = self.sandbox.list();
            let listed = list["servers"].as_array().unwrap();
            self.restart_failed(listed);

            self.expected_processes(listed)
                .is_some_and(|expected| expected == self.processes())
        });
    }

    /// Five kills in a row are rightly taken for a crash loop.
    fn restart_failed(&self, listed: &[Value]) {
        for server in listed {
            if server["status"] == "failed" {
                assert_has(&server["reason"], "Gave up after 5 attempts");
                let id = server["id"].as_str().unwrap();
                self.sandbox.run(&["restart", id]).succeeds();
            }
        }
    }

    /// `None` until each enabled server, and no other, is listed with a process.
    fn expected_processes(&self, listed: &[Value]) -> Option<Vec<FixtureProcess>> {
        let enabled: Vec<_> = (0..SERVERS)
            .filter(|server| !self.sentinel(*server).exists())
            .collect();
        if listed.len() != enabled.len() {
            return None;
        }

        let mut expected = Vec::new();
        for (server, entry) in enabled.into_iter().zip(listed) {
            if entry["status"] != "connected" {
                return None;
            }
            expected.push(FixtureProcess {
                name: server_name(server),
                last_argument: format!("edit={}", self.edits[server]),
                pid: entry["pid"].as_i64()? as i32,
            });
        }
        Some(expected)
    }

    /// The fixture processes that the sandbox's HOME marks as its own, in order of name.
    fn processes(&self) -> Vec<FixtureProcess> {
        let home_variable = format!("HOME={}\0", self.sandbox.home.display());
        let mut processes: Vec<_> = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| fixture_process(&entry, &home_variable))
            .collect();
        processes.sort();
        processes
    }

    /// The id of a dead process may come to be another's, which a later step would kill.
    fn forget_dead_processes(&self) {
        let starts: String = self
            .processes()
            .iter()
            .map(|process| format!("{} start {}\n", process.name, process.pid))
            .collect();
        self.sandbox.write("../events", starts);
    }
}

fn server_name(server: usize) -> String {
    format!("s{server:02}")
}

/// Reads an entry of `/proc`, if it is a fixture with this variable in its environment.
fn fixture_process(entry: &DirEntry, variable: &str) -> Option<FixtureProcess> {
    let read = |file| fs::read_to_string(entry.path().join(file)).ok();

    let command_line = read("cmdline")?;
    let arguments: Vec<_> = command_line.split_terminator('\0').collect();
    let name = arguments.get(1)?.strip_prefix("name=")?;
    if !read("environ")?.contains(variable) {
        return None;
    }

    Some(FixtureProcess {
        name: name.to_owned(),
        last_argument: (*arguments.last()?).to_owned(),
        pid: entry.file_name().to_str()?.parse().ok()?,
    })
}

fn resource_usage(pid: u32) -> ResourceUsage {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let resident = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))
        .unwrap();

    ResourceUsage {
        descriptors: fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(),
        resident_kib: resident.trim_end_matches("kB").trim().parse().unwrap(),
    }
}
