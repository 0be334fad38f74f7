//! Finds the same server in other agents, and in the workspace.

use super::without_marketplace;
use crate::model::outline::{Outline, ServerRow};
use crate::model::server::Transport;

/// They change how a runner fetches a package, and not which one it runs.
const RUNNER_FLAGS: [&str; 2] = ["-y", "--yes"];

impl Outline {
    /// The rows of the same server, under any name, outside the row's own agent or workspace.
    pub fn twins<'a>(&'a self, row: &'a ServerRow) -> impl Iterator<Item = &'a ServerRow> {
        self.servers.iter().filter(move |other| {
            other.origin.agent() != row.origin.agent()
                && (have_same_endpoint(row, other) || are_of_same_plugin(row, other))
        })
    }
}

fn have_same_endpoint(one: &ServerRow, other: &ServerRow) -> bool {
    let (Some(left), Some(right)) = (&one.endpoint, &other.endpoint) else {
        return false;
    };

    // Such a command is relative to a plugin's folder, and means another file in each.
    if one.transport == Some(Transport::Stdio) && left.starts_with("./") {
        return false;
    }
    telling_words(left).eq(telling_words(right))
}

fn telling_words(endpoint: &str) -> impl Iterator<Item = &str> {
    endpoint
        .split(' ')
        .filter(|word| !RUNNER_FLAGS.contains(word))
        .map(|word| word.trim_end_matches("@latest").trim_end_matches('/'))
}

/// Each agent has its own copy of a plugin, so the commands differ by its folder.
fn are_of_same_plugin(one: &ServerRow, other: &ServerRow) -> bool {
    let plugin = plugin_name(one);
    plugin.is_some() && plugin == plugin_name(other) && own_name(one) == own_name(other)
}

fn plugin_name(row: &ServerRow) -> Option<&str> {
    let name = match &row.agent_item {
        Some(item) => item.plugin.as_deref()?,
        None => row.origin.plugin()?,
    };
    Some(without_marketplace(name))
}

/// Without the prefix that Claude Code gives a plugin's server.
fn own_name(row: &ServerRow) -> Option<&str> {
    row.key.rsplit(':').next()
}
