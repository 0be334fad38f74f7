//! Turns a plan's launch into something that can be spoken to: a process or an HTTP endpoint.

mod lease;
mod local;
pub mod prepare;
mod process;
mod remote;
mod spawn_error;
mod user_values;

pub use process::ServerProcess;
pub use user_values::UserValues;
