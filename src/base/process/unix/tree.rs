//! Finds and signals the process groups of a child and its descendants.
//!
//! The watchdog and the panic hook use this too, so nothing here may log.

use std::fs;

use rustix::process::{Pid, Signal, getpgid, kill_process_group, test_kill_process_group};

use super::kin;
use super::mark::Mark;

/// What a child's descendants are found by.
#[derive(Clone, Copy)]
pub struct Lineage {
    pub leader: Pid,

    /// `None` when those that leave the leader's group are to be left alone.
    pub mark: Option<Mark>,
}

impl Lineage {
    /// The groups to end, as far as they can be found without a census.
    pub fn groups(self) -> Vec<Pid> {
        match self.mark {
            Some(_) => groups_under(self.leader),
            None => vec![self.leader],
        }
    }
}

pub fn signal_groups(groups: &[Pid], signal: Signal) {
    for group in groups {
        // It fails only for a group that is already gone.
        let _ = kill_process_group(*group, signal);
    }
}

/// Whether the group still has a process that can be signalled.
pub fn group_exists(group: Pid) -> bool {
    test_kill_process_group(group).is_ok()
}

/// The leader's group, and those of descendants that left it.
fn groups_under(leader: Pid) -> Vec<Pid> {
    let mut groups = vec![leader];
    for descendant in descendants_of(leader) {
        if let Ok(group) = getpgid(Some(descendant))
            && !groups.contains(&group)
        {
            groups.push(group);
        }
    }
    groups
}

fn descendants_of(leader: Pid) -> Vec<Pid> {
    if !cfg!(target_os = "linux") {
        let pids = kin::descendants_of(leader.as_raw_pid().cast_unsigned()).into_iter();
        return pids
            .filter_map(|pid| Pid::from_raw(pid.cast_signed()))
            .collect();
    }

    let mut found = Vec::new();
    let mut unvisited = vec![leader];
    while let Some(parent) = unvisited.pop() {
        let children = children_of(parent);
        found.extend(&children);
        unvisited.extend(children);
    }
    found
}

/// `/proc` lists a process's children under whichever of its threads started them.
fn children_of(parent: Pid) -> Vec<Pid> {
    let Ok(threads) = fs::read_dir(format!("/proc/{}/task", parent.as_raw_pid())) else {
        return Vec::new();
    };

    let mut children = Vec::new();
    for thread in threads.flatten() {
        let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        children.extend(list.split_whitespace().filter_map(parse_pid));
    }

    children
}

pub fn parse_pid(text: &str) -> Option<Pid> {
    let number = text.parse().ok()?;
    Pid::from_raw(number)
}
