//! A second, tiny plugdeck process that stops the servers when the first dies without doing so.
//!
//! It reads which groups exist from a pipe. The pipe closes however its writer ends, `kill -9`
//! included. Nothing here may log: the watchdog has no log of its own.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::num::NonZeroU64;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

use super::unix::mark::{Census, Mark};
use super::unix::tree::{self, Lineage};

/// The command-line argument that makes plugdeck run as the watchdog.
pub const ARGUMENT: &str = "--watchdog";

/// Short, because the next plugdeck waits for the watchdog before it starts the same servers.
const TERMINATE_TIMEOUT: Duration = Duration::from_millis(500);

const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The message that tells the watchdog that a group has started or ended.
///
/// A group that is said to start again, with no mark, has its mark forgotten.
pub(super) struct Registration {
    /// Identifies the group. Tickets, unlike process ids, are not reused.
    ticket: u32,

    /// `None` when the group has ended.
    lineage: Option<Lineage>,
}

impl Registration {
    pub fn started(ticket: u32, lineage: Lineage) -> Self {
        Self {
            ticket,
            lineage: Some(lineage),
        }
    }

    pub fn ended(ticket: u32) -> Self {
        Self {
            ticket,
            lineage: None,
        }
    }

    /// From the high bits down: 64 for the mark, 32 for the ticket and 32 for the leader. What is
    /// absent is 0.
    pub fn to_bytes(&self) -> [u8; 16] {
        let leader = self.lineage.map(|lineage| lineage.leader);
        let mark = self.lineage.and_then(|lineage| lineage.mark);

        let high = u128::from(mark.map_or(0, |mark| mark.0.get())) << 64;
        let middle = u128::from(self.ticket) << 32;
        let low = Pid::as_raw(leader) as u128;
        (high | middle | low).to_ne_bytes()
    }

    fn from_bytes(bytes: [u8; 16]) -> Self {
        let packed = u128::from_ne_bytes(bytes);
        let mark = NonZeroU64::new((packed >> 64) as u64).map(Mark);
        let ticket = (packed >> 32) as u32;
        let pid = packed as i32;

        // Signalling group 1 would reach every process.
        let leader = if pid > 1 { Pid::from_raw(pid) } else { None };
        let lineage = leader.map(|leader| Lineage { leader, mark });
        Self { ticket, lineage }
    }
}

/// What the watchdog has been told.
#[derive(Default)]
struct Registry {
    /// Each group that has not ended, by its ticket.
    lineages: HashMap<u32, Lineage>,

    /// By ticket. Also those of groups that have ended: one that was dropped may have left orphans.
    marks: HashMap<u32, Mark>,
}

impl Registry {
    fn read_until_pipe_closes() -> Self {
        let mut registry = Self::default();
        let mut pipe = io::stdin().lock();
        let mut bytes = [0; 16];

        while pipe.read_exact(&mut bytes).is_ok() {
            let Registration { ticket, lineage } = Registration::from_bytes(bytes);
            if let Some(lineage) = lineage {
                registry.lineages.insert(ticket, lineage);
                match lineage.mark {
                    Some(mark) => registry.marks.insert(ticket, mark),
                    None => registry.marks.remove(&ticket),
                };
            } else {
                registry.lineages.remove(&ticket);
            }
        }

        registry
    }

    fn marked_groups(&self) -> HashSet<Pid> {
        if self.marks.is_empty() {
            return HashSet::new();
        }

        let census = Census::take();
        let marks = self.marks.values();
        marks.flat_map(|mark| census.groups_of(*mark)).collect()
    }
}

/// The watchdog's `main`.
pub fn run() {
    // If plugdeck is itself another's server, that one must not end this before it has cleaned up.
    Mark::take_off_self();

    let registry = Registry::read_until_pipe_closes();

    let mut groups = registry.marked_groups();
    for lineage in registry.lineages.values() {
        groups.extend(lineage.groups());
    }
    if groups.is_empty() {
        return;
    }
    stop_groups(Vec::from_iter(groups));

    // A process may have detached another on its way out.
    let latecomers = Vec::from_iter(registry.marked_groups());
    tree::signal_groups(&latecomers, Signal::KILL);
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
