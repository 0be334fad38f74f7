//! A temporary home and workspace for each test, and ways to run plugdeck and the fixture in it.

pub mod agent;
mod commands;
mod fixtures;
pub mod http;
mod json;
mod process;
mod repository;
mod sandbox;
pub mod screen;
mod wait;

pub use fixtures::*;
pub use json::*;
pub use process::*;
pub use sandbox::*;
pub use wait::*;

pub const PLUGDECK: &str = env!("CARGO_BIN_EXE_plugdeck");
pub const PLUGIN_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
pub const MCP_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json";
