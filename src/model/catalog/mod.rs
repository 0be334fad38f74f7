//! Every server's tools under the names that agents see.

pub mod definition;
pub mod name;
pub mod reply;
pub mod schema;
pub mod short_name;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::model::review::ToolChanges;
use crate::model::scope::{Ruling, Switchable};
use crate::model::server::{Risk, ServerId};
use crate::model::status::ServerInfo;
use crate::model::tool::Tool;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Catalog {
    /// The workspace's own servers first, as they come first for a name or under the global cap.
    pub items: Vec<CatalogTool>,

    pub malformed: Vec<MalformedTool>,

    /// Each server's part of `items`.
    pub by_server: BTreeMap<ServerId, Range<usize>>,

    /// The servers that do not run, and whose tools here are those of their last run.
    pub remembered: BTreeMap<ServerId, Arc<ServerInfo>>,

    /// For the servers whose tools are not those that were last accepted.
    pub changes: BTreeMap<ServerId, ToolChanges>,

    /// Whether some tool is over a cap.
    pub overflows: bool,

    /// Indices into `items`, built at the first lookup.
    #[serde(skip)]
    by_name: OnceLock<HashMap<String, usize>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CatalogTool {
    /// What agents call it.
    pub name: String,

    pub server: ServerId,
    pub tool: Arc<Tool>,
    pub risk: Risk,
    pub left_out: Option<LeftOut>,
}

impl CatalogTool {
    pub fn switchable(&self) -> Switchable {
        Switchable::Tool {
            server: self.server.clone(),
            tool: self.tool.name.clone(),
        }
    }

    pub fn is_over_cap(&self) -> bool {
        self.left_out.is_some_and(LeftOut::is_over_cap)
    }

    /// What may go wrong for an agent that gets this tool, and what to do about it.
    pub fn warning(&self) -> Option<String> {
        if self.left_out.is_some() {
            return None;
        }

        let keyword = self.tool.refused_keyword.as_ref()?;
        Some(format!(
            "The tool {} has `{keyword}` at the top of its input schema. Some model APIs then \
             refuse the agent's every request; if yours does, block this tool.",
            self.name
        ))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MalformedTool {
    pub server: ServerId,
    pub tool: String,
    pub reason: String,
}

/// Why agents do not get a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum LeftOut {
    #[error("blocked in plugdeck.json")]
    Blocked,
    #[error("{}", .0.clause().unwrap_or_default())]
    ByProject(Ruling),
    #[error("blocked in config.json")]
    BlockedByConfig,
    #[error(
        "held back until the error in plugdeck.json or config.json is mended: it may hide a limit"
    )]
    BlocksUnknown,
    #[error("held back until you accept its change; `plugdeck review` shows it")]
    Unreviewed,
    #[error("not in the server's allowedTools")]
    NotAllowed,
    #[error("left out by its plugin")]
    DisabledByPlugin,
    #[error("hidden in its agent's settings")]
    HiddenByAgent,
    #[error("over the server's cap of {0} tools (maxTools)")]
    OverCap(usize),
    #[error(
        "over the workspace's cap of {0} tools (in config.json: mcp.globalMaxTools, or Vellum's tools.mcpGlobalMaxTools)"
    )]
    OverGlobalCap(usize),
}

impl LeftOut {
    /// Whether nothing keeps the tool out but that others have taken the room.
    pub fn is_over_cap(self) -> bool {
        matches!(self, Self::OverCap(_) | Self::OverGlobalCap(_))
    }
}

impl Catalog {
    /// Where a server's tools stand in [`Self::items`].
    pub fn range_of(&self, id: &ServerId) -> Range<usize> {
        self.by_server.get(id).cloned().unwrap_or_default()
    }

    pub fn of_server(&self, id: &ServerId) -> &[CatalogTool] {
        self.items.get(self.range_of(id)).unwrap_or_default()
    }

    pub fn find(&self, name: &str) -> Option<&CatalogTool> {
        let by_name = self.by_name.get_or_init(|| self.index_by_name());
        let index = *by_name.get(name)?;
        self.items.get(index)
    }

    fn index_by_name(&self) -> HashMap<String, usize> {
        self.items
            .iter()
            .enumerate()
            .map(|(index, item)| (item.name.clone(), index))
            .collect()
    }
}

/// The items that agents get.
pub fn offered(items: &[CatalogTool]) -> impl Iterator<Item = &CatalogTool> + Clone {
    items.iter().filter(|item| item.left_out.is_none())
}

/// How many of the items only a cap leaves out.
pub fn over_cap(items: &[CatalogTool]) -> usize {
    items.iter().filter(|item| item.is_over_cap()).count()
}

pub fn estimated_tokens(items: &[CatalogTool]) -> usize {
    offered(items)
        .map(|item| item.tool.estimated_tokens())
        .sum()
}
