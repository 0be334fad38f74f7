//! Recognises a child's descendants on Linux, wherever they have gone and whoever has adopted them.
//!
//! The mark is a random number, set as the child's soft limit on file locks. Linux has not enforced
//! that limit since 2.4.25, but hands it down through every `fork`, `setsid` and `exec`, and shows
//! it in `/proc`. A variable would be lost to `env -i`, or to a program that rewrites its title.
//! A subreaper could not tell whose orphan it had adopted, and would lose them all to `kill -9`.
//!
//! The watchdog uses this too, so nothing here may log.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::{fs, io};

use rustix::process::{Pid, getpgid};

use super::tree;

/// Far above any limit that a person would set, and below what stands for "unlimited".
const LOWEST: u64 = 1 << (usize::BITS - 2);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mark(pub NonZeroU64);

impl Mark {
    pub fn random() -> io::Result<Self> {
        let random = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(
            NonZeroU64::MIN.saturating_add(LOWEST + random % LOWEST),
        ))
    }

    /// Marks this process. Safe between fork and exec.
    pub fn put_on_self(self) {
        set_lock_limit(Some(self.0.get()));
    }

    /// Takes off a mark that this process has inherited.
    pub fn take_off_self() {
        set_lock_limit(None);
    }

    /// Whether any plugdeck has marked the process.
    #[cfg(target_os = "linux")]
    pub fn is_on(pid: u32) -> bool {
        let mark = Pid::from_raw(pid as i32).and_then(Self::of);
        mark.is_some_and(|mark| mark.0.get() > LOWEST)
    }

    fn of(pid: Pid) -> Option<Self> {
        let limits = fs::read_to_string(format!("/proc/{}/limits", pid.as_raw_pid())).ok()?;
        let (_, values) = limits.split_once("Max file locks")?;
        let soft_limit = values.split_whitespace().next()?;
        soft_limit.parse().ok().map(Self)
    }
}

#[cfg(target_os = "linux")]
fn set_lock_limit(current: Option<u64>) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    // A low hard limit refuses it. Descendants are then found only while their parents live.
    let maximum = getrlimit(Resource::Locks).maximum;
    let _ = setrlimit(Resource::Locks, Rlimit { current, maximum });
}

#[cfg(not(target_os = "linux"))]
fn set_lock_limit(_current: Option<u64>) {}

/// The marked processes at one moment.
#[derive(Default)]
pub struct Census(HashMap<Mark, Vec<Pid>>);

impl Census {
    /// Blocks while it reads about every process. It is empty on a system without `/proc`.
    pub fn take() -> Self {
        let mut census = Self::default();
        let Ok(entries) = fs::read_dir("/proc") else {
            return census;
        };

        for entry in entries.flatten() {
            if let Some(pid) = entry.file_name().to_str().and_then(tree::parse_pid)
                && let Some(mark) = Mark::of(pid)
            {
                census.0.entry(mark).or_default().push(pid);
            }
        }
        census
    }

    /// These groups hold only descendants: a group lies within one session, and a marked child
    /// starts a session of its own.
    pub fn groups_of(&self, mark: Mark) -> impl Iterator<Item = Pid> {
        let processes = self.0.get(&mark).into_iter().flatten();
        processes.filter_map(|pid| getpgid(Some(*pid)).ok())
    }
}
