//! Finds a child's descendants in the table of processes, where there is no `/proc`, as on macOS.
//!
//! One that has left the child's session is found only while its parent lives. The watchdog and
//! the panic hook use this too, so nothing here may log.

use crate::base::process::table::{Kinship, ProcessTable};

pub fn descendants_of(leader: u32) -> Vec<u32> {
    let Ok(mut table) = ProcessTable::open() else {
        return Vec::new();
    };
    descendants_among(&table.kinships(), leader)
}

/// The leader has a session of its own, so whatever is in that descends from it too.
fn descendants_among(processes: &[Kinship], leader: u32) -> Vec<u32> {
    let mut found = vec![leader];

    loop {
        let is_found = |pid: Option<u32>| pid.is_some_and(|pid| found.contains(&pid));
        let is_new_kin = |process: &&Kinship| {
            !found.contains(&process.pid) && (is_found(process.parent) || is_found(process.session))
        };

        let next = Vec::from_iter(processes.iter().filter(is_new_kin).map(|it| it.pid));
        if next.is_empty() {
            return found.split_off(1);
        }
        found.extend(next);
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    fn process(pid: u32, parent: u32, session: u32) -> Kinship {
        Kinship {
            pid,
            parent: Some(parent),
            session: Some(session),
        }
    }

    #[test]
    fn a_descendant_is_found_by_its_parent_or_its_session() {
        let plugdeck = process(5, 4, 4);
        let leader = process(10, 5, 10);
        let other_server = process(20, 5, 20);
        let in_own_session = process(11, 10, 11);
        let orphan = process(12, 1, 10);
        let orphan_in_that_session = process(13, 1, 11);

        let all = [
            orphan_in_that_session,
            plugdeck,
            leader,
            other_server,
            in_own_session,
            orphan,
        ];
        assert_eq!(descendants_among(&all, 10), [11, 12, 13]);
    }

    #[test]
    fn the_real_table_has_a_child() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let found = descendants_of(std::process::id());

        drop(child.stdin.take());
        child.wait().unwrap();
        assert!(found.contains(&child.id()));
    }
}
