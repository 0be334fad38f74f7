//! A second, tiny plugdeck process that stops the servers when the first dies without doing so.
//!
//! It reads which groups exist from a pipe. The pipe closes however its writer ends, `kill -9`
//! included. Nothing here may log: the watchdog has no log of its own.

use std::collections::HashMap;
use std::io::{self, Read};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

use super::unix::tree;

/// The command-line argument that makes plugdeck run as the watchdog.
pub const ARGUMENT: &str = "--watchdog";

/// Short, because the next plugdeck waits for the watchdog before it starts the same servers.
const TERMINATE_TIMEOUT: Duration = Duration::from_millis(500);

const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The message that tells the watchdog that a group has started or ended.
pub(super) struct Registration {
    /// Identifies the group. Tickets, unlike process ids, are not reused.
    ticket: u32,

    /// `None` when the group has ended.
    leader: Option<Pid>,
}

impl Registration {
    pub fn started(ticket: u32, leader: Pid) -> Self {
        Self {
            ticket,
            leader: Some(leader),
        }
    }

    pub fn ended(ticket: u32) -> Self {
        Self {
            ticket,
            leader: None,
        }
    }

    /// The ticket in the high 32 bits, and the leader or 0 in the low 32 bits.
    pub fn to_bytes(&self) -> [u8; 8] {
        let high = u64::from(self.ticket) << 32;
        let low = Pid::as_raw(self.leader) as u64;
        (high | low).to_ne_bytes()
    }

    fn from_bytes(bytes: [u8; 8]) -> Self {
        let packed = u64::from_ne_bytes(bytes);
        let ticket = (packed >> 32) as u32;
        let pid = packed as i32;

        // Signalling group 1 would reach every process.
        let leader = if pid > 1 { Pid::from_raw(pid) } else { None };
        Self { ticket, leader }
    }
}

/// The watchdog's `main`.
pub fn run() {
    let leaders = track_leaders_until_pipe_closes();
    let groups = leaders.into_values().flat_map(tree::groups_under).collect();
    stop_groups(groups);
}

/// Returns the leader of each group that is still registered, by its ticket.
fn track_leaders_until_pipe_closes() -> HashMap<u32, Pid> {
    let mut leaders = HashMap::new();
    let mut pipe = io::stdin().lock();
    let mut bytes = [0; 8];

    while pipe.read_exact(&mut bytes).is_ok() {
        let Registration { ticket, leader } = Registration::from_bytes(bytes);
        if let Some(leader) = leader {
            leaders.insert(ticket, leader);
        } else {
            leaders.remove(&ticket);
        }
    }

    leaders
}

/// Terminates the groups, and kills those that do not exit in time.
fn stop_groups(mut groups: Vec<Pid>) {
    tree::signal_groups(&groups, Signal::TERM);

    let deadline = Instant::now() + TERMINATE_TIMEOUT;
    while !groups.is_empty() && Instant::now() < deadline {
        thread::sleep(EXIT_POLL_INTERVAL);
        groups.retain(|group| tree::group_exists(*group));
    }

    tree::signal_groups(&groups, Signal::KILL);
}
