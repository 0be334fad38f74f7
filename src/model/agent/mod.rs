//! An agent on this machine, and the plugins, servers and skills that it has of its own.

mod adoption;
mod item;
mod link;
mod name;
mod processes;
mod twins;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use crate::base::diagnostic::Diagnostic;
use crate::model::outline::{Outline, PluginRow};
use crate::model::plugin::{PluginInfo, Skill};
use crate::model::scope::Ruling;

pub use adoption::{AdoptionOutcome, AdoptionPrefix, AdoptionPreview, EntryChange, LeftServer};
pub use item::{
    AgentItem, AgentScope, ItemId, ItemKind, ItemState, ItemSwitch, without_marketplace,
};
pub use link::{DoubledPlugin, LINK_NAME, LinkFault, LinkState};
pub use name::AgentName;
pub use processes::{
    Mebibytes, Orphan, OrphanReport, ProcessesByServer, ServerProcesses, count_copies,
};

/// All that one agent would load in the project.
#[derive(Debug, Clone, PartialEq)]
pub struct AgentRow {
    pub name: AgentName,
    pub link: LinkState,
    pub plugins: Vec<AgentPluginRow>,

    /// Its rows in [`Outline::servers`](super::outline::Outline::servers): those of its plugins in
    /// their order, then its loose ones.
    pub servers: Range<usize>,

    /// Its plugins' skills too.
    pub skills: Vec<AgentSkill>,

    /// Their `plugin` and `server` are names of this agent's items.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct AgentPluginRow {
    pub item: AgentItem,

    /// `None` for one that has no folder to read, such as a JavaScript module.
    pub info: Option<PluginInfo>,

    pub servers: Range<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct AgentSkill {
    /// Its `file` is the `SKILL.md`.
    pub item: AgentItem,

    pub description: String,
}

impl AgentSkill {
    pub fn is_delivered(&self) -> bool {
        self.item.workspace_plugin.is_some()
    }

    /// The workspace's skill that it is a link to, with its plugin.
    pub fn source<'a>(&self, workspace: &'a Outline) -> Option<(&'a PluginRow, &'a Skill)> {
        let plugin = workspace.plugin(self.item.workspace_plugin.as_ref()?)?;
        let link = self.item.file.parent()?.file_name()?.to_str()?;

        // A link that gave way to a namesake has its plugin's name before its own.
        let unprefixed = link.strip_prefix(&format!("{}-", plugin.info.name));
        let names = [Some(link), unprefixed, Some(&self.item.id.name)];

        let find = |name| plugin.info.skills.iter().find(|skill| skill.name == name);
        Some((plugin, names.into_iter().flatten().find_map(find)?))
    }

    /// Whether the agent loads it here although the project has it off. The link in the user's own
    /// folder is there for every other project.
    pub fn defies_project(&self, workspace: &Outline) -> bool {
        let is_off_here = |(plugin, skill): (&PluginRow, &Skill)| {
            plugin.ruling == Ruling::OffHere || plugin.skill_ruling(skill) == Ruling::OffHere
        };
        self.item.is_on() && self.source(workspace).is_some_and(is_off_here)
    }
}

impl AgentRow {
    /// The rows of the servers that belong to no plugin.
    pub fn loose_servers(&self) -> Range<usize> {
        let last_plugin = self.plugins.last();
        let start = last_plugin.map_or(self.servers.start, |last| last.servers.end);
        start..self.servers.end
    }

    /// The files that have a problem, declare its own servers, or switch its plugins.
    pub fn files<'a>(&'a self, outline: &'a Outline) -> Vec<&'a Path> {
        let own_problems = self
            .diagnostics
            .iter()
            .filter(|problem| problem.is_error() && problem.plugin.is_none());
        let mut files: Vec<&Path> = own_problems.map(|problem| problem.file.as_path()).collect();

        for server in &outline.servers[self.loose_servers()] {
            files.push(&server.file);
        }
        for plugin in &self.plugins {
            if let ItemSwitch::File(file) = &plugin.item.switch {
                files.push(file);
            }
        }

        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(*file));
        files
    }

    /// The skills that it has from the workspace.
    pub fn delivered_skills(&self) -> impl Iterator<Item = &AgentSkill> + Clone {
        self.skills.iter().filter(|skill| skill.is_delivered())
    }

    pub fn own_skills(&self) -> impl Iterator<Item = &AgentSkill> + Clone {
        self.skills.iter().filter(|skill| !skill.is_delivered())
    }

    pub fn plugin(&self, name: &str) -> Option<&AgentPluginRow> {
        self.plugins.iter().find(|row| row.item.id.name == name)
    }
}
