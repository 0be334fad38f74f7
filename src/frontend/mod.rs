//! What people and agents use. A front end parses a request, calls an operation, and shows what comes of it.

mod args;
mod cli;
mod completion;
mod demo;
mod gateway;
mod help;
pub mod start;
mod tui;
