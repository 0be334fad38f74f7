//! plugdeck shows which MCP servers of your agent plugins are alive, and switches them with one key.
//!
//! This library exists for the binary. The stable interface is the command line, its JSON and the files in a
//! workspace; `docs/development.md` has the map of the modules.

#![deny(unsafe_code)]

mod base;
mod engine;
mod frontend;
mod model;
mod ops;
mod plan;
mod runtime;
mod sources;

pub use frontend::start::run;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
