//! Reads the agents' own plugins, servers and skills from their files, and switches them there.

pub mod file;
