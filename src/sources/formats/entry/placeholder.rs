//! The syntax of `${name}` and `${name:-default}`, and what the names stand for.

use std::collections::HashMap;
use std::ops::Range;

pub const PLUGIN_ROOT: &str = "PLUGIN_ROOT";
pub const PLUGIN_DATA: &str = "PLUGIN_DATA";

/// The project, in the user's own servers.
pub const PROJECT_DIR: &str = "PROJECT_DIR";

pub const CLAUDE_PROJECT_DIR: &str = "CLAUDE_PROJECT_DIR";

/// The hosts' names for the plugin's folder.
pub const ROOT_VARIABLES: &[&str] = &[
    PLUGIN_ROOT,
    "CLAUDE_PLUGIN_ROOT",
    "CURSOR_PLUGIN_ROOT",
    "COPILOT_PLUGIN_ROOT",
];

/// The hosts' names for the plugin's data folder.
pub const DATA_VARIABLES: &[&str] = &[PLUGIN_DATA, "CLAUDE_PLUGIN_DATA", "COPILOT_PLUGIN_DATA"];

/// The hosts' names for the project.
pub const PROJECT_VARIABLES: &[&str] = &[CLAUDE_PROJECT_DIR, "workspaceFolder"];

/// The hosts' names for `/`, or `\` on Windows.
pub const SEPARATOR_VARIABLES: &[&str] = &["/", "pathSeparator"];

pub const USER_CONFIG_PREFIX: &str = "user_config.";

pub struct Placeholder<'a> {
    pub name: &'a str,

    /// Where its default lies in the text.
    pub default: Option<Range<usize>>,

    /// Whether its default has braces of its own.
    pub is_nested: bool,

    /// Just past its `}`.
    pub end: usize,
}

/// A text with its braces paired once, so that no nesting makes reading it slow.
pub struct BracedText<'a> {
    pub text: &'a str,

    /// The offset of each `}`, by that of the `{` that it closes.
    closers: HashMap<usize, usize>,
}

impl<'a> BracedText<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut closers = HashMap::new();
        let mut openers = Vec::new();
        for (offset, byte) in text.bytes().enumerate() {
            if byte == b'{' {
                openers.push(offset);
            } else if byte == b'}'
                && let Some(opener) = openers.pop()
            {
                closers.insert(opener, offset);
            }
        }
        Self { text, closers }
    }

    /// The placeholder whose `${` is at `start`. `None` if it is not closed, or its name has a brace.
    pub fn placeholder_at(&self, start: usize) -> Option<Placeholder<'a>> {
        let closer = *self.closers.get(&(start + "$".len()))?;
        let body_start = start + "${".len();
        let body = &self.text[body_start..closer];

        let head = body.split('{').next()?;
        let is_nested = head.len() < body.len();
        let (name, default) = match head.split_once(":-") {
            Some((name, _)) => (name, Some(body_start + name.len() + ":-".len()..closer)),
            None if is_nested => return None,
            None => (body, None),
        };

        Some(Placeholder {
            name,
            default,
            is_nested,
            end: closer + "}".len(),
        })
    }
}

/// The variable that a host's placeholder asks for, if that is a valid name.
pub fn variable_name(placeholder: &str) -> Option<&str> {
    let name = placeholder
        .strip_prefix("env:")
        .or(placeholder.strip_prefix(USER_CONFIG_PREFIX))
        .unwrap_or(placeholder);
    if name == "userHome" {
        return Some("HOME");
    }

    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let is_valid = !name.is_empty() && name.chars().all(is_allowed);
    is_valid.then_some(name)
}
