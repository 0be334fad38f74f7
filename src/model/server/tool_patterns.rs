//! Wildcard rules by which an agent hides tools, whose names are known only once a server runs.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolPatterns {
    pub server: String,

    /// The last that matches decides.
    pub patterns: Vec<ToolPattern>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolPattern {
    pub wildcard: String,
    pub hides: bool,
}

impl ToolPatterns {
    /// The name that the patterns are matched against.
    pub fn full_name(server: &str, tool: &str) -> String {
        let is_replaced = |c: char| !c.is_ascii_alphanumeric() && c != '-';
        format!("{server}_{tool}").replace(is_replaced, "_")
    }

    pub fn hides(&self, tool: &str) -> bool {
        let name = Self::full_name(&self.server, tool);

        let mut patterns = self.patterns.iter();
        let deciding = patterns.rfind(|pattern| matches_wildcard(&pattern.wildcard, &name));
        deciding.is_some_and(|pattern| pattern.hides)
    }
}

/// `*` stands for any text, and `?` for one character.
pub fn matches_wildcard(wildcard: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();

    // For each length, whether the wildcard so far matches that much of the text.
    let mut matched = vec![false; text.len() + 1];
    matched[0] = true;

    for symbol in wildcard.chars() {
        if symbol == '*' {
            for length in 1..matched.len() {
                matched[length] |= matched[length - 1];
            }
        } else {
            for (index, &letter) in text.iter().enumerate().rev() {
                matched[index + 1] = matched[index] && (symbol == '?' || symbol == letter);
            }
            matched[0] = false;
        }
    }
    matched[text.len()]
}
