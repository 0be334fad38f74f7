//! Gives each diagnostic to the rows that it is about.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::{Identity, Row};
use crate::base::diagnostic::Diagnostic;
use crate::model::agent::AgentRow;
use crate::model::outline::Outline;
use crate::model::server::ServerOrigin;

/// For each row that has any, its indexes into its agent's diagnostics, or else the workspace's.
#[derive(Default)]
pub struct RowDiagnostics(HashMap<Identity, Vec<usize>>);

impl RowDiagnostics {
    pub fn new(outline: &Outline) -> Self {
        let mut diagnostics = Self::default();
        diagnostics.add_workspace(outline);
        for agent in &outline.agents {
            diagnostics.add_agent(agent, outline);
        }
        diagnostics
    }

    pub fn of_row<'a>(
        &'a self,
        row: &Row,
        outline: &'a Outline,
    ) -> impl Iterator<Item = &'a Diagnostic> + use<'a> {
        let all = match row.agent(outline) {
            Some(agent) => &agent.diagnostics,
            None => &outline.diagnostics,
        };

        let indexes = self.0.get(&row.identity(outline)).into_iter().flatten();
        indexes.filter_map(|index| all.get(*index))
    }

    /// The agent's files that need a row of their own, in order.
    pub fn agent_files(&self, agent: &AgentRow) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for identity in self.0.keys() {
            if let Identity::AgentFile { agent: name, path } = identity
                && *name == agent.name
            {
                files.push(path.clone());
            }
        }
        files.sort();
        files
    }

    fn add(&mut self, row: Identity, index: usize) {
        self.0.entry(row).or_default().push(index);
    }

    fn add_workspace(&mut self, outline: &Outline) {
        for (index, diagnostic) in outline.diagnostics.iter().enumerate() {
            self.add(Identity::Workspace, index);

            let group = match &diagnostic.plugin {
                Some(name) => Identity::Plugin(name.clone()),
                None => Identity::File(diagnostic.file.clone()),
            };
            self.add(group, index);

            if let Some(key) = diagnostic.server.clone() {
                let plugin = diagnostic.plugin.clone();
                let origin = plugin.map_or(ServerOrigin::Workspace, ServerOrigin::Plugin);
                self.add(Identity::Server { origin, key }, index);
            }
        }
    }

    fn add_agent(&mut self, agent: &AgentRow, outline: &Outline) {
        let servers = &outline.servers[agent.servers.clone()];
        let keys: HashSet<&String> = servers.iter().map(|server| &server.key).collect();

        for (index, diagnostic) in agent.diagnostics.iter().enumerate() {
            self.add(Identity::Agent(agent.name), index);

            let plugin = diagnostic.plugin.as_deref();
            let plugin = plugin.and_then(|name| agent.plugin(name));
            if let Some(plugin) = plugin {
                self.add(Identity::AgentPlugin(plugin.item.id.clone()), index);
            }

            let key = diagnostic.server.clone().filter(|key| keys.contains(key));
            if let Some(key) = key {
                let origin = ServerOrigin::Agent { agent: agent.name };
                self.add(Identity::Server { origin, key }, index);
            } else if plugin.is_none() {
                let file = Identity::AgentFile {
                    agent: agent.name,
                    path: diagnostic.file.clone(),
                };
                self.add(file, index);
            }
        }
    }
}
