//! A second, tiny plugdeck process that ends the servers when the first dies without doing so.
//!
//! It reads which groups exist from a pipe. The pipe closes however its writer ends, `kill -9` included.

use std::collections::HashMap;
use std::io::Read;
use std::time::{Duration, Instant};

use rustix::process as os;
use rustix::process::{Pid, Signal};

pub const ARGUMENT: &str = "--watchdog";
/// Short, because a successor waits for it before it starts the same servers.
const GRACE: Duration = Duration::from_millis(500);

/// A group's start, or with no leader its end. Tickets, unlike process ids, are not reused.
pub struct Registration {
    pub ticket: u32,
    pub leader: Option<Pid>,
}

impl Registration {
    pub fn to_bytes(&self) -> [u8; 8] {
        (u64::from(self.ticket) << 32 | Pid::as_raw(self.leader) as u64).to_ne_bytes()
    }

    fn from_bytes(bytes: [u8; 8]) -> Self {
        let packed = u64::from_ne_bytes(bytes);
        // Signalling group 1 would reach every process.
        Self {
            ticket: (packed >> 32) as u32,
            leader: Some(packed as i32)
                .filter(|id| *id > 1)
                .and_then(Pid::from_raw),
        }
    }
}

pub fn run() {
    let mut leaders = HashMap::new();
    let (mut input, mut bytes) = (std::io::stdin().lock(), [0; 8]);
    while input.read_exact(&mut bytes).is_ok() {
        match Registration::from_bytes(bytes) {
            Registration {
                ticket,
                leader: Some(leader),
            } => leaders.insert(ticket, leader),
            Registration {
                ticket,
                leader: None,
            } => leaders.remove(&ticket),
        };
    }
    let mut groups: Vec<Pid> = leaders.into_values().flat_map(groups_under).collect();
    signal(&groups, Signal::TERM);
    let deadline = Instant::now() + GRACE;
    while !groups.is_empty() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
        groups.retain(|group| os::test_kill_process_group(*group).is_ok());
    }
    signal(&groups, Signal::KILL);
}

pub(super) fn signal(groups: &[Pid], signal: Signal) {
    for group in groups {
        // It fails only for a group that is already gone.
        let _ = os::kill_process_group(*group, signal);
    }
}

/// The leader's group and, where `/proc` lists children, those of descendants that left it.
pub(super) fn groups_under(leader: Pid) -> Vec<Pid> {
    let (mut groups, mut parents) = (vec![leader], vec![leader]);
    while let Some(parent) = parents.pop() {
        for thread in std::fs::read_dir(format!("/proc/{}/task", parent.as_raw_pid()))
            .into_iter()
            .flatten()
            .flatten()
        {
            let children =
                std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            for child in children
                .split_whitespace()
                .filter_map(|id| Pid::from_raw(id.parse().ok()?))
            {
                groups.extend(
                    os::getpgid(Some(child))
                        .ok()
                        .filter(|group| !groups.contains(group)),
                );
                parents.push(child);
            }
        }
    }
    groups
}
