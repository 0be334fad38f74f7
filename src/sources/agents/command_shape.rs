//! How an entry spells a command line.

pub const COMMAND: &str = "command";
pub const ARGS: &str = "args";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommandShape {
    /// `command` is the program, and `args` the rest.
    Apart,

    /// `command` is a list of all the words.
    OneList,
}
