//! Decides which rows of a group pass the text filter and "problems only".

use super::{Row, Tree};
use crate::model::outline::ServerRow;
use crate::model::snapshot::Snapshot;
use crate::model::workspace::CONFIG_FILE;

pub struct GroupFilter<'a> {
    tree: &'a Tree,
    snapshot: &'a Snapshot,
    /// The text filter, in lowercase.
    query: &'a str,
    /// When the group's name matches the query, so do all of its servers.
    name_matches: bool,
    /// The diagnostics of a disabled plugin do not count as problems.
    is_disabled: bool,
}

impl<'a> GroupFilter<'a> {
    pub fn new(tree: &'a Tree, group: &Row, query: &'a str, snapshot: &'a Snapshot) -> Self {
        let outline = &snapshot.outline;
        let name = match group {
            Row::Plugin(index) => &outline.plugins[*index].info.name,
            Row::File(_) => CONFIG_FILE,
            _ => group.agent_item(outline).map_or("", |item| &item.id.name),
        };
        Self {
            tree,
            snapshot,
            query,
            name_matches: query.is_empty() || contains_every_word(name, query),
            is_disabled: group.is_disabled_plugin(outline),
        }
    }

    /// Whether the group's row, or one under it, passes.
    pub fn keeps(&self, row: &Row) -> bool {
        let server = row.server(&self.snapshot.outline);
        if !self.name_matches && !server.is_some_and(|server| self.server_matches(server)) {
            return false;
        }
        if !self.tree.shows_problems_only {
            return true;
        }
        self.tree.needs_attention(row, self.snapshot) || self.has_problem(row)
    }

    /// A server is found by its status as well as by its id.
    fn server_matches(&self, server: &ServerRow) -> bool {
        let status = self.snapshot.display_status(server);
        contains_every_word(&format!("{} {status}", server.id), self.query)
    }

    fn has_problem(&self, row: &Row) -> bool {
        let mut diagnostics = self.tree.diagnostics(row, &self.snapshot.outline);
        !self.is_disabled && diagnostics.next().is_some()
    }
}

fn contains_every_word(text: &str, lowercase_query: &str) -> bool {
    let text = text.to_lowercase();
    lowercase_query
        .split_whitespace()
        .all(|word| text.contains(word))
}
