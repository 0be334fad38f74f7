//! Child processes on Unix: each in a session of its own, which is killed however plugdeck ends.

mod group;
mod kin;
pub(super) mod mark;
mod reaper;
mod status;
pub(super) mod tree;
#[cfg(target_os = "linux")]
pub(super) mod vfork;

pub use group::Group;
pub use reaper::{Reaper, make_room_for_files};
pub use status::{describe_exit, is_suspended};
