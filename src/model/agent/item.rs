//! What an agent's plugins, servers and skills have in common: a name, a scope and a switch.

use std::path::{Path, PathBuf};

use super::{AdoptionPrefix, AgentName};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ItemKind {
    Plugin,
    Server,
    Skill,
}

impl ItemKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Plugin => "plugin",
            Self::Server => "server",
            Self::Skill => "skill",
        }
    }
}

/// Whom a file speaks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum)]
pub enum AgentScope {
    /// You, in every project
    User,

    /// This project
    Project,

    /// You alone, in this project
    Local,
}

impl AgentScope {
    /// Where a thing of this scope is switched for the user alone, and not for their team.
    pub fn private(self) -> Self {
        match self {
            Self::User => Self::User,
            Self::Project | Self::Local => Self::Local,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Project => "project",
            Self::Local => "local",
        }
    }

    /// In an agent that has no private file for a project.
    pub fn without_local(self) -> Self {
        match self {
            Self::User => Self::User,
            Self::Project | Self::Local => Self::Project,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ItemId {
    pub agent: AgentName,
    pub kind: ItemKind,

    /// As the agent's own listing has it. Only skills can share one.
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AgentItem {
    pub id: ItemId,

    /// Where it is declared, or its plugin installed.
    pub scope: AgentScope,

    /// The file that declares it.
    pub file: PathBuf,

    /// The name of the plugin that it came with.
    pub plugin: Option<String>,

    /// For a skill that plugdeck has delivered, the workspace's plugin that it is of.
    pub workspace_plugin: Option<String>,

    pub state: ItemState,
    pub switch: ItemSwitch,

    /// The files with an entry of the same name, which the agent passes over for this one.
    pub replaces: Vec<PathBuf>,

    /// What stands before the command of an adopted server. Its spec is what follows that.
    pub adoption: Option<AdoptionPrefix>,
}

/// Whether the agent would load it, at its next start in the project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ItemState {
    On,

    /// Switched off in this file, which speaks for this scope.
    Off {
        scope: AgentScope,
        file: PathBuf,
    },

    PluginOff,

    /// For a reason that no switch mends, in a sentence or two.
    NotLoaded(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ItemSwitch {
    /// The file that a switch writes when no scope is named.
    File(PathBuf),

    /// Why no file holds one, and what to do instead, in a sentence or two.
    Absent(String),
}

/// `figma` for the plugin `figma@official`. A leading `@` is a package's scope, and stays.
pub fn without_marketplace(plugin: &str) -> &str {
    match plugin.rsplit_once('@') {
        Some((name, _)) if !name.is_empty() => name,
        _ => plugin,
    }
}

impl AgentItem {
    /// One that is on, and belongs to no plugin.
    pub fn new(id: ItemId, scope: AgentScope, file: &Path, switch: ItemSwitch) -> Self {
        Self {
            id,
            scope,
            file: file.to_owned(),
            plugin: None,
            workspace_plugin: None,
            state: ItemState::On,
            switch,
            replaces: Vec::new(),
            adoption: None,
        }
    }

    pub fn is_on(&self) -> bool {
        self.state == ItemState::On
    }

    /// One that does not load for another reason can still be switched off.
    pub fn is_switched_on(&self) -> bool {
        matches!(self.state, ItemState::On | ItemState::NotLoaded(_))
    }

    /// Why the agent does not load it, as a sentence.
    pub fn why_off(&self) -> Option<String> {
        match &self.state {
            ItemState::On => None,
            ItemState::PluginOff => Some("Its plugin is disabled.".to_owned()),
            ItemState::NotLoaded(reason) => Some(reason.clone()),
            ItemState::Off { scope, file } => {
                let reach = match scope {
                    AgentScope::User => "",
                    AgentScope::Project | AgentScope::Local => " for this project",
                };
                let file_name = file.file_name().unwrap_or_default().display();
                Some(format!("It is switched off{reach} in {file_name}."))
            }
        }
    }
}
