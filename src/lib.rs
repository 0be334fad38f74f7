pub mod auth;
pub mod catalog;
pub mod contain;
pub mod diagnostic;
pub mod disk;
pub mod document;
pub mod engine;
pub mod gateway;
pub mod host;
pub mod install;
pub mod journal;
pub mod mcp;
pub mod net;
pub mod plan;
pub mod plugin;
pub mod process;
pub mod redact;
pub mod server;
pub mod supervisor;
pub mod text;
pub mod workspace;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
