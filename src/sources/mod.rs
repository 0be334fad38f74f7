//! Disk to declarations, and the writes back. Whatever is not `async` here may block.

pub mod accepted;
pub mod agents;
pub mod credentials;
pub mod delivery;
pub mod formats;
pub mod install;
pub mod project;
pub mod recollections;
pub mod roster;
pub mod saved_logs;
pub mod scaffold;
pub mod served_skills;
pub mod snippet;
pub mod usage;
pub mod watch;
pub mod workspace;
