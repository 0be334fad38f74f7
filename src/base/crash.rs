//! Lets the tests of a debug build kill plugdeck at each step of a change to the disk, in turn.

use std::process;
use std::sync::atomic::{AtomicU32, Ordering};

use super::host::Host;

/// What a shell reports for a process that SIGKILL ended.
const KILLED_EXIT_CODE: i32 = 137;

/// How many points to pass before dying.
pub fn fatal_step(host: &Host) -> Option<u32> {
    host.var("PLUGDECK_DIE_AT_STEP")?.parse().ok()
}

pub fn point(fatal_step: Option<u32>) {
    static POINTS_PASSED: AtomicU32 = AtomicU32::new(0);
    if !cfg!(debug_assertions) {
        return;
    }

    let this_point = POINTS_PASSED.fetch_add(1, Ordering::Relaxed);
    if fatal_step == Some(this_point) {
        process::exit(KILLED_EXIT_CODE);
    }
}
