//! Turns a plan's launch into something that can be spoken to: a process or an HTTP endpoint.

mod headers_helper;
mod lease;
pub mod local;
pub mod prepare;
mod process;
mod queue;
mod remote;
pub mod spawn;
mod spawn_error;
mod user_values;

pub use process::ServerProcess;
pub use user_values::UserValues;
