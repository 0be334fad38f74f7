//! Reads the agents' own plugins, servers and skills from their files, and switches them there.
//!
//! To add an agent, give it an [`AgentName`], a file with an [`Agent`], and a row in [`of`].

// The agents.
mod claude;
mod claude_desktop;
mod codex;
mod copilot;
mod editors;
mod gemini;
mod opencode;

// What they share.
pub mod adoption;
pub mod approvals;
mod command_shape;
mod declaration;
pub mod file;
pub mod history;
mod inventory;
mod launch;
pub mod link;
mod merged;
pub mod own_program;
mod placeholders;
mod plugins;
pub mod repository;
mod scan;
mod skills;

#[cfg(test)]
mod hidden_tool_tests;
#[cfg(test)]
mod tool_switch_tests;

use std::path::PathBuf;
use std::thread;

use anyhow::{bail, ensure};
use clap::ValueEnum;

use self::adoption::WrittenCommand;
use self::file::FileChange;
use self::link::LinkForm;
use crate::base::host::Host;
use crate::model::agent::{AgentItem, AgentName, AgentScope, ItemId};
use crate::model::project::Project;
use crate::model::server::{NamedValue, NewEndpoint};

pub use inventory::{AgentInventory, AgentReading, FoundServer};
pub use scan::AgentScan;

/// One agent's rules. None of these writes: a change is data, which `history` applies.
pub trait Agent: Sync {
    /// What it would load if it were started in the project. `None` if it is not on this machine.
    fn read(&self, scan: &mut AgentScan<'_>) -> Option<AgentInventory>;

    /// The one that holds its settings for the user, such as `~/.codex`.
    fn user_folder(&self, scan: &AgentScan<'_>) -> PathBuf;

    /// What moves the switch of an item that [`Self::read`] gave with an `ItemSwitch::File`.
    ///
    /// With no scope, it is switched off where it is declared, and on wherever it is off. No entry
    /// is ever deleted. An error says why that scope has no such switch.
    fn switch(
        &self,
        scan: &mut AgentScan<'_>,
        item: &AgentItem,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>>;

    /// What hides one of a server's tools from the model, or shows it again.
    fn switch_tool(
        &self,
        _scan: &mut AgentScan<'_>,
        server: &AgentItem,
        _tool: &str,
        _request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let agent = server.id.agent.title();
        bail!("{agent} keeps no switch for one tool in a file; use its own settings")
    }

    /// What declares a new server. An error if that scope's file has the name already.
    fn add_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        endpoint: &NewEndpoint,
        values: &[NamedValue],
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>>;

    /// What deletes a server's entry from that scope's file. An error if it has none of that name.
    fn remove_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>>;

    /// The commands of the local servers in the user's private files, for every project, and also
    /// where another entry replaces them. An error if such a file is broken.
    fn own_commands(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<Vec<WrittenCommand>>;

    /// Where the entry goes through which it gets the workspace, and what it needs there.
    fn link_form(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<LinkForm>;

    /// The folders of the plugins that it keeps, also of those that [`Self::read`] does not give
    /// because they are another project's, or no setting names them.
    fn stored_plugins(&self, _scan: &mut AgentScan<'_>) -> Vec<PathBuf> {
        Vec::new()
    }

    /// When a change to its files reaches it, to follow "it notices".
    fn notices_changes(&self) -> &'static str {
        "at its next start"
    }
}

#[derive(Debug, Clone, Copy)]
pub struct SwitchRequest {
    pub is_on: bool,
    pub scope: Option<AgentScope>,
}

impl SwitchRequest {
    /// Whether switching `item` on reaches a file of this scope, in an agent whose switches add up.
    ///
    /// No project can undo the user's switch there, so asking for that is an error.
    fn may_lift(self, scope: AgentScope, item: &ItemId) -> anyhow::Result<bool> {
        let is_users = scope == AgentScope::User;
        match self.scope {
            None => Ok(true),
            Some(AgentScope::User) => Ok(is_users),
            Some(AgentScope::Project | AgentScope::Local) => {
                ensure!(
                    !is_users,
                    "`{}` is off in every project, and {} lets no project undo that; \
                     leave out --scope",
                    item.name,
                    item.agent.title()
                );
                Ok(true)
            }
        }
    }
}

pub fn of(name: AgentName) -> &'static dyn Agent {
    match name {
        AgentName::Claude => &claude::Claude,
        AgentName::Codex => &codex::Codex,
        AgentName::Gemini => &gemini::GeminiCli,
        AgentName::Copilot => &copilot::CopilotCli,
        AgentName::Opencode => &opencode::Opencode,
        AgentName::Cursor => &editors::CursorEditor,
        AgentName::Vscode => &editors::VsCode,
        AgentName::ClaudeDesktop => &claude_desktop::ClaudeDesktop,
    }
}

/// Reads one agent. It cannot fail: a bad file costs its own items, and gives a diagnostic.
pub fn read(name: AgentName, host: &Host, project: &Project) -> AgentReading {
    let mut scan = AgentScan::new(name, host, project);
    let mut inventory = of(name).read(&mut scan);

    for server in inventory.iter_mut().flat_map(|found| &mut found.servers) {
        adoption::look_behind_prefix(&mut scan, server);
    }
    scan.finish(inventory)
}

/// The folders of an agent's plugins: those that it loads, and then the others that it keeps.
pub fn plugin_folders(name: AgentName, host: &Host) -> Vec<PathBuf> {
    let mut scan = AgentScan::new(name, host, &Project::Absent);
    let mut plugins = of(name).read(&mut scan).unwrap_or_default().plugins;
    plugins.sort_by_key(|plugin| !plugin.item.is_on());

    let infos = plugins.into_iter().filter_map(|plugin| plugin.info);
    let mut folders = Vec::from_iter(infos.map(|info| info.path));
    for stored in of(name).stored_plugins(&mut scan) {
        if !folders.contains(&stored) {
            folders.push(stored);
        }
    }
    folders
}

/// Reads every agent, each on a thread, so that one large file does not hold up the rest.
pub fn read_all(host: &Host, project: &Project) -> Vec<AgentReading> {
    let names = AgentName::value_variants();

    thread::scope(|scope| {
        let mut threads = Vec::new();
        for &name in names {
            let thread =
                thread::Builder::new().spawn_scoped(scope, move || read(name, host, project));
            threads.push(thread.ok());
        }

        let mut readings = Vec::new();
        for (&name, thread) in names.iter().zip(threads) {
            // A machine that is out of threads still gets its scan.
            let reading = thread.and_then(|thread| thread.join().ok());
            readings.push(reading.unwrap_or_else(|| read(name, host, project)));
        }
        readings
    })
}
