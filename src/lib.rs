//! plugdeck shows which MCP servers of your agent plugins are alive, and switches them with one key.
//!
//! This library exists for the binary. The stable interface is the command line, its JSON and the files in a
//! workspace; `docs/development.md` has the map of the modules.

#![deny(unsafe_code)]

mod args;
mod auth;
mod browser;
mod catalog;
mod cli;
mod completion;
mod contain;
mod demo;
mod diagnostic;
mod disk;
mod document;
mod engine;
mod gateway;
mod host;
mod install;
mod journal;
mod launch;
mod mcp;
mod net;
mod plan;
mod plugin;
mod process;
mod redact;
mod server;
mod signals;
mod supervisor;
mod text;
mod tui;
mod workspace;

pub use launch::run;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
