//! How a server's tools differ from those that the user last accepted.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::model::tool::ToolList;

/// The keys of a tool's definition that a model reads, or an agent acts on.
pub const REVIEWED_KEYS: [&str; 5] = [
    "title",
    "description",
    "inputSchema",
    "outputSchema",
    "annotations",
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OnToolChange {
    #[default]
    Warn,

    /// Agents do not get the tool until the change is accepted.
    Hold,
}

/// What is accepted of one server.
#[derive(Default, PartialEq)]
pub struct Baseline {
    /// By tool, also for one that it no longer lists.
    pub digests: HashMap<String, Vec<String>>,

    /// What it listed at the last acceptance.
    pub listed: BTreeSet<String>,
}

/// Each list has the names of tools.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolChanges {
    pub changed: Vec<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,

    /// Each project has an instance, which may describe its tools in a way of its own.
    pub is_per_project: bool,
}

impl OnToolChange {
    pub const ALL: [Self; 2] = [Self::Warn, Self::Hold];

    pub fn word(self) -> &'static str {
        match self {
            Self::Warn => "warn",
            Self::Hold => "hold",
        }
    }
}

impl Baseline {
    pub fn of(list: &ToolList) -> Self {
        let mut baseline = Self::default();
        for tool in &list.tools {
            baseline.listed.insert(tool.name.clone());
            let digests = baseline.digests.entry(tool.name.clone()).or_default();
            digests.push(tool.digest.clone());
        }
        baseline
    }

    /// `None` if nothing differs.
    pub fn compare(&self, list: &ToolList, is_per_project: bool) -> Option<ToolChanges> {
        let mut changes = ToolChanges {
            is_per_project,
            ..ToolChanges::default()
        };

        let mut unseen = BTreeSet::from_iter(&self.listed);
        for tool in &list.tools {
            unseen.remove(&tool.name);
            match self.digests.get(&tool.name) {
                Some(digests) if digests.contains(&tool.digest) => {}
                Some(_) => changes.changed.push(tool.name.clone()),
                None => changes.added.push(tool.name.clone()),
            }
        }

        // What one project's instance lacks may be another's.
        if !is_per_project {
            changes.removed = unseen.into_iter().cloned().collect();
        }
        (changes.count() > 0).then_some(changes)
    }
}

impl ToolChanges {
    pub fn count(&self) -> usize {
        self.changed.len() + self.added.len() + self.removed.len()
    }

    /// Whether a model would read something of this tool that the user has not accepted.
    pub fn affects(&self, tool: &String) -> bool {
        self.changed.contains(tool) || self.added.contains(tool)
    }

    /// Such as "2 tools changed, 1 tool added".
    pub fn summary(&self) -> String {
        let lists = [
            (&self.changed, "changed"),
            (&self.added, "added"),
            (&self.removed, "removed"),
        ];

        let mut parts = Vec::new();
        for (tools, verb) in lists.into_iter().filter(|(tools, _)| !tools.is_empty()) {
            parts.push(format!("{} {verb}", text::count(tools.len(), "tool")));
        }
        parts.join(", ")
    }
}
