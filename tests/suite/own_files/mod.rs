//! The files that a user keeps by hand, and the output that they redirect.

mod absence;
mod comments;
mod output;
mod racing;
mod skills;
mod workspaces;
