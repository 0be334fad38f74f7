//! All that one scan found of one agent.

use std::mem;

use crate::base::diagnostic::Diagnostic;
use crate::model::agent::{AgentItem, AgentName, AgentSkill, LinkState};
use crate::model::plugin::PluginInfo;
use crate::sources::formats::entry::ServerEntry;
use crate::sources::watch::WatchedPaths;

pub struct AgentReading {
    pub name: AgentName,

    /// `None` if the agent is not on this machine.
    pub inventory: Option<AgentInventory>,

    /// `Absent` until `link::assess` has looked.
    pub link: LinkState,

    pub diagnostics: Vec<Diagnostic>,

    /// What was looked at, also in vain.
    pub paths: WatchedPaths,
}

#[derive(Default)]
pub struct AgentInventory {
    pub plugins: Vec<FoundPlugin>,

    /// Its plugins' too. No two have one name.
    pub servers: Vec<FoundServer>,

    /// Its plugins' too.
    pub skills: Vec<AgentSkill>,
}

pub struct FoundPlugin {
    pub item: AgentItem,
    pub info: Option<PluginInfo>,
}

pub struct FoundServer {
    pub item: AgentItem,
    pub entry: ServerEntry,

    /// Whether a file that came with the project has any say in what it runs or dials.
    pub is_from_project: bool,
}

impl AgentInventory {
    /// Adds a server, which replaces an earlier one of its name. So the weakest scope goes first.
    pub fn add_server(&mut self, mut server: FoundServer) {
        let has_its_name = |earlier: &&mut FoundServer| earlier.item.id == server.item.id;
        let Some(earlier) = self.servers.iter_mut().find(has_its_name) else {
            self.servers.push(server);
            return;
        };

        server.item.replaces = mem::take(&mut earlier.item.replaces);
        server.item.replaces.push(earlier.item.file.clone());
        *earlier = server;
    }

    /// The same for a skill, in an agent that takes one of each name.
    pub fn add_skill(&mut self, mut skill: AgentSkill) {
        let has_its_name = |earlier: &&mut AgentSkill| earlier.item.id == skill.item.id;
        let Some(earlier) = self.skills.iter_mut().find(has_its_name) else {
            self.skills.push(skill);
            return;
        };

        skill.item.replaces = mem::take(&mut earlier.item.replaces);
        skill.item.replaces.push(earlier.item.file.clone());
        *earlier = skill;
    }

    pub fn items(&self) -> impl Iterator<Item = &AgentItem> + Clone {
        let plugins = self.plugins.iter().map(|plugin| &plugin.item);
        let servers = self.servers.iter().map(|server| &server.item);
        let skills = self.skills.iter().map(|skill| &skill.item);
        plugins.chain(servers).chain(skills)
    }
}
