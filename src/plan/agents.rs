//! Plans the agents' own servers: a row for each, and a target for the copy that can be tried.
//!
//! No setting of the workspace applies to a copy, which is to behave as the agent's own would.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::{Launch, Plan, Target, rows, secrets};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::Host;
use crate::model::agent::{AgentName, AgentPluginRow, AgentRow, ItemState};
use crate::model::credentials::{CredentialIndex, ServerIdentity};
use crate::model::outline::{Eligibility, Outline, ServerRow};
use crate::model::project::Project;
use crate::model::server::{
    Fallback, MAX_TOOL_CAP, Risk, ServerId, ServerOrigin, ServerSpec, Start, Tuning,
};
use crate::model::workspace::Workspace;
use crate::sources::agents::approvals::{self, Approvals};
use crate::sources::agents::{AgentInventory, AgentReading, FoundServer};

pub struct AgentPlanner<'a> {
    pub workspace: &'a Workspace,
    pub credentials: &'a CredentialIndex,
    pub approvals: &'a Approvals,
    pub host: &'a Host,
    pub project: &'a Project,
}

/// The servers of the plan so far.
#[derive(Default)]
struct PlannedServers {
    rows: Vec<ServerRow>,
    targets: BTreeMap<ServerId, Arc<Target>>,
}

impl AgentPlanner<'_> {
    pub fn plan(&self, readings: &[AgentReading], diagnostics: Vec<Diagnostic>) -> Plan {
        let mut servers = PlannedServers::default();
        let mut agents = Vec::new();
        for reading in readings {
            if let Some(inventory) = &reading.inventory {
                agents.push(self.add_agent(reading, inventory, &mut servers));
            }
        }

        let outline = Outline {
            servers: servers.rows,
            diagnostics,
            agents,
            ..Outline::empty(self.workspace.clone())
        };
        Plan {
            outline: Arc::new(outline),
            targets: servers.targets,
        }
    }

    fn add_agent(
        &self,
        reading: &AgentReading,
        inventory: &AgentInventory,
        servers: &mut PlannedServers,
    ) -> AgentRow {
        let mut by_plugin: BTreeMap<Option<&str>, Vec<&FoundServer>> = BTreeMap::new();
        for server in &inventory.servers {
            let plugin = server.item.plugin.as_deref();
            by_plugin.entry(plugin).or_default().push(server);
        }

        let mut found_plugins = Vec::from_iter(&inventory.plugins);
        found_plugins.sort_by_cached_key(|plugin| plugin.item.id.name.to_lowercase());

        let first_server = servers.rows.len();
        let mut plugins = Vec::new();
        for plugin in found_plugins {
            let its_servers = by_plugin.remove(&Some(&plugin.item.id.name));
            plugins.push(AgentPluginRow {
                item: plugin.item.clone(),
                info: plugin.info.clone(),
                servers: self.add_servers(its_servers.unwrap_or_default(), servers),
            });
        }
        self.add_servers(by_plugin.into_values().flatten().collect(), servers);

        let mut skills = inventory.skills.clone();
        skills.sort_by_cached_key(|skill| skill.item.id.name.to_lowercase());

        let mut diagnostics = reading.diagnostics.clone();
        for server in inventory
            .servers
            .iter()
            .filter(|server| server.item.is_on())
        {
            diagnostics.extend(self.unset_warning(reading.name, server));
        }

        AgentRow {
            name: reading.name,
            link: reading.link.clone(),
            plugins,
            servers: first_server..servers.rows.len(),
            skills,
            diagnostics,
        }
    }

    fn add_servers(
        &self,
        mut found: Vec<&FoundServer>,
        servers: &mut PlannedServers,
    ) -> Range<usize> {
        found.sort_by_cached_key(|server| server.item.id.name.to_lowercase());

        let start = servers.rows.len();
        for server in found {
            self.add_server(server, servers);
        }
        start..servers.rows.len()
    }

    fn add_server(&self, server: &FoundServer, servers: &mut PlannedServers) {
        let agent = server.item.id.agent;
        let mut row = rows::new(ServerOrigin::Agent { agent }, &server.entry, tuning(server));
        row.agent_item = Some(server.item.clone());

        let launch = server.entry.spec.as_ref().ok();
        let launch = launch.map(|spec| self.prepare_launch(&mut row, spec));

        row.eligibility = match (&server.item.state, &launch) {
            (ItemState::PluginOff, _) => Eligibility::PluginDisabled,
            (ItemState::Off { .. }, _) => Eligibility::Disabled,
            (ItemState::NotLoaded(reason), Some(_)) => Eligibility::Skipped(reason.clone()),
            (ItemState::On, Some(launch)) => self.eligibility(server, &row, launch),
            (ItemState::On | ItemState::NotLoaded(_), None) => row.eligibility,
        };

        if let Some(launch) = launch {
            let target = Target {
                launch,
                tuning: row.tuning.clone(),
                is_runnable: row.eligibility == Eligibility::Runnable,
            };
            servers.targets.insert(row.id.clone(), Arc::new(target));
        }
        servers.rows.push(row);
    }

    /// Also notes in `row` which credentials the copy gets.
    fn prepare_launch(&self, row: &mut ServerRow, spec: &ServerSpec) -> Launch {
        let owner = ServerIdentity {
            workspace: self.workspace.root.clone(),
            origin: row.origin.clone(),
            key: row.key.clone(),
        };
        row.credentials = secrets::find_credentials(self.credentials, &owner, spec);
        if row.credentials.is_none() {
            row.withheld = secrets::withheld_reason(self.credentials, &owner, &row.id, spec);
        }

        Launch {
            spec: spec.clone(),
            owner,
            credentials: row.credentials.as_ref().map(|summary| summary.revision),
            passed: BTreeMap::new(),
            project: Some(self.project.clone()),
            folder: None,
            pauses: 0,
            liveness: row.tuning.liveness,
            ca_file: None,
            detached_children: row.tuning.detached_children,
        }
    }

    /// Of a valid server that the agent would load.
    fn eligibility(&self, server: &FoundServer, row: &ServerRow, launch: &Launch) -> Eligibility {
        if server.is_from_project {
            let digest = approvals::digest(self.project, &row.id, &launch.spec);
            if !self.approvals.contains(&digest) {
                return Eligibility::Unapproved(digest);
            }
        }

        let missing = secrets::missing_variables(launch, row.credentials.as_ref(), self.host);
        if missing.is_empty() {
            Eligibility::Runnable
        } else {
            Eligibility::MissingVariables(missing)
        }
    }

    fn unset_warning(&self, agent: AgentName, server: &FoundServer) -> Option<Diagnostic> {
        let mut unset = BTreeSet::new();
        for variable in server.entry.spec.as_ref().ok()?.variables() {
            let has_no_default = matches!(variable.fallback, Fallback::Unset(_));
            if has_no_default && variable.inherited_value(self.host).is_none() {
                unset.insert(variable.name.as_str());
            }
        }
        if unset.is_empty() {
            return None;
        }

        let names = Vec::from_iter(unset).join(", ");
        let message = format!("no value is set here for {names}");
        let help = format!("export it in the shell that starts {}", agent.title());
        Some(Diagnostic {
            plugin: server.item.plugin.clone(),
            server: Some(server.item.id.name.clone()),
            line: Some(server.entry.line),
            ..Diagnostic::warning(Code::VariableUnset, &server.entry.file, message, help)
        })
    }
}

fn tuning(server: &FoundServer) -> Tuning {
    // As in the workspace.
    let risk = match server.item.plugin {
        Some(_) => Risk::Low,
        None => Risk::High,
    };

    server.entry.tuning.apply(Tuning {
        start: Some(Start::Manual),
        max_tools: MAX_TOOL_CAP as usize,
        ..Tuning::with_risk(risk)
    })
}
