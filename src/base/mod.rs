//! What any layer may use: safe text, JSON with positions, atomic writes, and child processes that
//! cannot outlive plugdeck.

pub mod browser;
pub mod command_line;
pub mod contain;
pub mod crash;
pub mod diagnostic;
pub mod digest;
pub mod disk;
pub mod document;
pub mod framing;
pub mod host;
pub mod log;
pub mod process;
pub mod redact;
pub mod signals;
pub mod stdio;
pub mod temporary;
pub mod text;
pub mod web;
