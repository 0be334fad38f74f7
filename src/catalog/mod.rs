//! Tool lists in, one catalog out: each tool's name, its risk, and why it is left out if it is. Pure.

pub mod name;
pub mod reply;
pub mod schema;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::mcp::{Tool, ToolList};
use crate::plan::{Outline, ServerRow};
use crate::server::{Risk, ServerId};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Catalog {
    /// The workspace's own servers first, as they come first for a name or under the global cap.
    pub items: Vec<Item>,
    pub malformed: Vec<Malformed>,
    by_server: BTreeMap<ServerId, Range<usize>>,
    #[serde(skip)]
    by_name: OnceLock<HashMap<String, usize>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// What agents call it.
    pub name: String,
    pub server: ServerId,
    pub tool: Arc<Tool>,
    pub risk: Risk,
    pub left_out: Option<LeftOut>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Malformed {
    pub server: ServerId,
    pub tool: String,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum LeftOut {
    #[error("blocked in plugdeck.json")]
    Blocked,
    #[error("blocked in config.json")]
    BlockedByConfig,
    #[error("held back until the error in plugdeck.json is mended, which may hide a block")]
    BlocksUnknown,
    #[error("not in the server's allowedTools")]
    NotAllowed,
    #[error("over the server's cap of {0} tools (maxTools)")]
    OverCap(usize),
    #[error("over the workspace's cap of {0} tools (globalMaxTools)")]
    OverGlobalCap(usize),
}

impl Catalog {
    pub fn build<'a>(outline: &Outline, tools_of: impl Fn(&ServerId) -> Option<&'a ToolList>) -> Self {
        let mut catalog = Self::default();
        let (mut names, mut offered) = (HashSet::new(), 0);
        let (own, plugins): (Vec<_>, Vec<_>) = outline.contributed().partition(|row| row.plugin.is_none());
        for (row, list) in own.into_iter().chain(plugins).filter_map(|row| Some((row, tools_of(&row.id)?))) {
            let (first, offered_before) = (catalog.items.len(), offered);
            for tool in &list.tools {
                let mut name = name::qualified(&row.id, &tool.name);
                for attempt in 0.. {
                    if names.insert(name.clone()) {
                        break;
                    }
                    name = name::disambiguated(&row.id, &tool.name, attempt);
                }
                let (cap, global_cap) = (row.tuning.max_tools, outline.global_max_tools);
                let left_out = excluded_by_list(row, [&tool.name, &name])
                    .or((offered - offered_before >= cap).then_some(LeftOut::OverCap(cap)))
                    .or(global_cap.filter(|cap| offered >= *cap).map(LeftOut::OverGlobalCap));
                offered += usize::from(left_out.is_none());
                let risk =
                    if row.tuning.risk == Risk::Medium && tool.is_read_only { Risk::Low } else { row.tuning.risk };
                catalog.items.push(Item { name, server: row.id.clone(), tool: tool.clone(), risk, left_out });
            }
            catalog.by_server.insert(row.id.clone(), first..catalog.items.len());
            catalog.malformed.extend(list.malformed.iter().map(|(tool, fault)| Malformed {
                server: row.id.clone(),
                tool: tool.clone(),
                reason: format!("malformed: {fault}"),
            }));
        }
        catalog
    }

    /// Where a server's tools stand in [`Self::items`].
    pub fn range_of(&self, id: &ServerId) -> Range<usize> {
        self.by_server.get(id).cloned().unwrap_or_default()
    }

    pub fn of_server(&self, id: &ServerId) -> &[Item] {
        self.items.get(self.range_of(id)).unwrap_or_default()
    }

    pub fn find(&self, name: &str) -> Option<&Item> {
        let index = || self.items.iter().enumerate().map(|(at, item)| (item.name.clone(), at)).collect();
        self.items.get(*self.by_name.get_or_init(index).get(name)?)
    }
}

/// The items that agents get.
pub fn offered(items: &[Item]) -> impl Iterator<Item = &Item> + Clone {
    items.iter().filter(|item| item.left_out.is_none())
}

pub fn estimated_tokens(items: &[Item]) -> usize {
    offered(items).map(|item| item.tool.estimated_tokens()).sum()
}

/// A list may have a tool's own name, or the one that agents see.
fn excluded_by_list(row: &ServerRow, names: [&String; 2]) -> Option<LeftOut> {
    let lists = |list: &[String]| list.iter().any(|listed| names.contains(&listed));
    if row.tuning.blocks_are_unknown {
        Some(LeftOut::BlocksUnknown)
    } else if row.tuning.allowed_tools.as_deref().is_some_and(|allowed| !lists(allowed)) {
        Some(LeftOut::NotAllowed)
    } else if lists(&row.tuning.blocked_by_config) {
        Some(LeftOut::BlockedByConfig)
    } else {
        lists(&row.tuning.blocked_tools).then_some(LeftOut::Blocked)
    }
}
