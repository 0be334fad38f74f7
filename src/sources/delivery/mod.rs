//! The links in the agents' folders through which they get the workspace's skills, commands and
//! subagents.
//!
//! The target of each goes through `.plugdeck/delivered`. So a link alone shows that it is ours, no
//! list of links can go out of date, and a kill at any step is harmless.

mod ignore;
pub mod links;
pub mod parts;
pub mod places;
pub mod record;
pub mod survey;
