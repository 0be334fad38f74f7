//! Sorts the rows within each heading and each plugin.

use std::cmp::Reverse;

use super::node::TreeNode;
use super::{Row, Tree};
use crate::model::catalog;
use crate::model::snapshot::{DisplayStatus, Snapshot};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TreeOrder {
    /// Plugins, then servers, then skills, each by name, as the outline has them.
    #[default]
    Name,
    Status,
    Tokens,
}

impl TreeOrder {
    fn next(self) -> Self {
        match self {
            Self::Name => Self::Status,
            Self::Status => Self::Tokens,
            Self::Tokens => Self::Name,
        }
    }
}

/// From the first to the last, in the order by status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum StatusRank {
    NeedsAttention,
    Running,
    On,
    Off,
}

impl Tree {
    /// Goes to the top of the group, where the new order puts what it was chosen for.
    pub fn sort_next_way(&mut self, snapshot: &Snapshot) {
        self.order = self.order.next();
        self.rebuild(snapshot);

        let mut up_to_selection = self.rows.iter().take(self.cursor.index + 1);
        let heading = up_to_selection.rposition(|shown| shown.row.is_heading());
        self.cursor.index = heading.unwrap_or(0);
        self.cursor.offset = self.cursor.index;
    }

    /// Headings keep their places, and so do rows that tie.
    pub(super) fn sort(&self, nodes: &mut [TreeNode], snapshot: &Snapshot) {
        for node in nodes.iter_mut() {
            self.sort(&mut node.children, snapshot);
        }
        if nodes.iter().any(|node| node.row.is_heading()) {
            return;
        }

        match self.order {
            TreeOrder::Name => {}
            TreeOrder::Status => nodes.sort_by_cached_key(|node| self.rank(node, snapshot)),
            TreeOrder::Tokens => {
                nodes.sort_by_cached_key(|node| Reverse(node.row.tokens(snapshot)));
            }
        }
    }

    /// A plugin goes with the first of its parts.
    fn rank(&self, node: &TreeNode, snapshot: &Snapshot) -> StatusRank {
        let ranks = node.children.iter().map(|child| self.rank(child, snapshot));
        ranks.fold(self.own_rank(&node.row, snapshot), StatusRank::min)
    }

    fn own_rank(&self, row: &Row, snapshot: &Snapshot) -> StatusRank {
        let outline = &snapshot.outline;
        if self.needs_attention(row, snapshot) {
            return StatusRank::NeedsAttention;
        }

        let is_unloaded = row.agent_item(outline).is_some_and(|item| !item.is_on());
        let server = row.server(outline);
        match server.map(|server| snapshot.display_status(server)) {
            Some(DisplayStatus::Connected | DisplayStatus::Connecting) => StatusRank::Running,
            Some(DisplayStatus::Disabled | DisplayStatus::Overridden) => StatusRank::Off,
            _ if is_unloaded || row.is_switched_off(outline) => StatusRank::Off,
            _ => StatusRank::On,
        }
    }
}

impl Row {
    /// What the tools of its servers cost a model, as far as they are known.
    pub fn tokens(&self, snapshot: &Snapshot) -> usize {
        let outline = &snapshot.outline;
        outline.servers[self.servers(outline)]
            .iter()
            .map(|server| catalog::estimated_tokens(snapshot.tools(server)))
            .sum()
    }
}
