//! The nouns, as plain data. Nothing here reads a file, starts a process or waits.

pub mod agent;
pub mod call;
pub mod catalog;
pub mod credentials;
pub mod delivery;
pub mod failure;
pub mod history;
pub mod install;
pub mod instance;
pub mod journal;
pub mod loan;
pub mod mirrored;
pub mod offer;
pub mod outline;
pub mod plugin;
pub mod project;
pub mod protocol;
pub mod recollection;
pub mod server;
pub mod snapshot;
pub mod stand_ins;
pub mod status;
pub mod switch;
pub mod tool;
pub mod visitor;
pub mod workspace;
