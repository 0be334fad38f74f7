//! Turns a plan's launch into something that can be spoken to.

mod local;
pub mod prepare;
mod remote;
mod user_values;

pub use local::Program;
