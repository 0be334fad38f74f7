//! Finds, in a table of processes, the copies that agents run of their servers, and the orphans.
//!
//! When in doubt it finds nothing, since a wrong orphan invites the user to end work of theirs.

mod command;
mod program;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use crate::base::process::table::{ProcessId, ProcessRow};
use crate::base::process::ties::Ties;
use crate::model::agent::{AgentName, Mebibytes, Orphan, ProcessesByServer};
use crate::model::server::ServerId;

pub use command::ServerCommand;

/// The topmost process that has a server's command.
pub struct FoundCopy {
    pub id: ProcessId,
    pub starter: StartingProgram,

    /// Each that has its command.
    servers: Vec<ServerId>,

    /// With its descendants, in bytes.
    memory: u64,
}

/// Who started a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StartingProgram {
    Agent(AgentName),

    /// A process that has ended.
    Gone,

    Other,
}

/// A table of processes, by descent.
pub struct Family<'a> {
    roots: Vec<&'a ProcessRow>,
    children: HashMap<u32, Vec<&'a ProcessRow>>,
}

impl<'a> Family<'a> {
    pub fn new(table: &'a [ProcessRow]) -> Self {
        let ids: HashMap<u32, ProcessId> = table.iter().map(|row| (row.id.pid, row.id)).collect();

        let mut roots = Vec::new();
        let mut children: HashMap<u32, Vec<&ProcessRow>> = HashMap::new();
        for row in table {
            // plugdeck accounts for its own servers, and may outlive its agent to serve another.
            if program::is_plugdeck(&row.words) {
                continue;
            }

            // Windows keeps the number of a parent that has gone, which a later process may get.
            let parent = row.parent.and_then(|pid| ids.get(&pid));
            match parent.filter(|parent| parent.started <= row.id.started) {
                Some(parent) => children.entry(parent.pid).or_default().push(row),
                None => roots.push(row),
            }
        }
        Self { roots, children }
    }

    /// `ties_of` is asked only about processes that have a server's command.
    pub fn copies(
        &self,
        commands: &[ServerCommand],
        ties_of: impl Fn(u32) -> Ties,
    ) -> Vec<FoundCopy> {
        let mut copies = Vec::new();

        let mut unvisited = Vec::from_iter(
            self.roots
                .iter()
                .map(|root| (*root, StartingProgram::Other)),
        );
        while let Some((process, starter)) = unvisited.pop() {
            let servers = matching_servers(process, starter, commands);
            if !servers.is_empty() && is_tied_like_copy(starter, ties_of(process.id.pid)) {
                copies.push(FoundCopy {
                    id: process.id,
                    starter,
                    servers,
                    memory: self.tree(process).iter().map(|row| row.memory).sum(),
                });
                continue;
            }

            for child in self.children_of(process) {
                unvisited.push((child, starter_of(child, process, starter)));
            }
        }

        copies.sort_by_key(|copy| copy.id);
        copies
    }

    /// The process and those of its descendants that are the user's.
    pub fn tree(&self, top: &'a ProcessRow) -> Vec<&'a ProcessRow> {
        let mut tree = Vec::new();

        let mut unvisited = vec![top];
        while let Some(process) = unvisited.pop() {
            tree.push(process);
            let children = self.children_of(process);
            unvisited.extend(children.filter(|child| child.is_own && child.id != top.id));
        }
        tree
    }

    fn children_of(&self, parent: &ProcessRow) -> impl Iterator<Item = &'a ProcessRow> {
        let children = self.children.get(&parent.id.pid);
        children.into_iter().flatten().copied()
    }
}

fn starter_of(
    child: &ProcessRow,
    parent: &ProcessRow,
    parents_starter: StartingProgram,
) -> StartingProgram {
    if is_adopted(child, parent) {
        return StartingProgram::Gone;
    }
    if let Some(agent) = program::agent(&parent.words) {
        return StartingProgram::Agent(agent);
    }

    match parents_starter {
        // Such as the shell of an editor's terminal, where the user starts what they like.
        _ if parent.leads_session() => StartingProgram::Other,

        // npm runs a package through a shell, which only waits for it.
        StartingProgram::Gone
            if program::shell_text(&parent.words).is_some() && !child.leads_session() =>
        {
            StartingProgram::Gone
        }
        StartingProgram::Gone => StartingProgram::Other,
        starter => starter,
    }
}

/// A process is born into its parent's session, and can leave that only for one that it leads.
/// So this knows init and every subreaper without their names, and passes over their services.
fn is_adopted(child: &ProcessRow, parent: &ProcessRow) -> bool {
    let are_known = child.session.is_some() && parent.session.is_some();
    are_known && child.session != parent.session && !child.leads_session()
}

fn matching_servers(
    process: &ProcessRow,
    starter: StartingProgram,
    commands: &[ServerCommand],
) -> Vec<ServerId> {
    if !process.is_own || starter == StartingProgram::Other {
        return Vec::new();
    }

    commands
        .iter()
        .filter(|command| {
            starter == StartingProgram::Gone || starter == StartingProgram::Agent(command.agent)
        })
        .filter(|command| command.matches(process))
        .map(|command| command.server.clone())
        .collect()
}

fn is_tied_like_copy(starter: StartingProgram, ties: Ties) -> bool {
    match ties {
        Ties::Plugdeck | Ties::Unpiped => false,
        Ties::OpenPipe | Ties::Unknown => starter != StartingProgram::Gone,
        Ties::ClosedPipe | Ties::Socket => true,
    }
}

pub fn by_server(copies: &[FoundCopy]) -> ProcessesByServer {
    let mut by_server = ProcessesByServer::new();
    let mut bytes_by_server: HashMap<&ServerId, u64> = HashMap::new();

    for copy in copies {
        for server in &copy.servers {
            let processes = by_server.entry(server.clone()).or_default();
            if copy.starter == StartingProgram::Gone {
                processes.orphans.push(Orphan {
                    id: copy.id,
                    memory: Mebibytes::rounded(copy.memory),
                });
                continue;
            }

            let bytes = bytes_by_server.entry(server).or_default();
            *bytes += copy.memory;

            processes.copies += 1;
            processes.memory = Mebibytes::rounded(*bytes);
            processes.is_ambiguous |= copy.servers.len() > 1;
        }
    }
    by_server
}
