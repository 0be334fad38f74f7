//! Changing the agents' own plugins, servers and skills, in their own files.

pub mod adoption;
pub mod history;
pub mod links;
pub mod servers;
pub mod switches;

use super::{Backend, OpError, OpResult};
use crate::base::diagnostic::Diagnostic;
use crate::model::agent::AgentName;
use crate::sources::agents::{self, AgentInventory, AgentScan};

/// When a change to its files reaches the agent, as a sentence.
pub fn when_noticed(agent: AgentName) -> String {
    let when = agents::of(agent).notices_changes();
    format!("{} notices {when}.", agent.title())
}

/// Blocks. An agent that is not on this machine is a mistake in the request.
fn read(backend: &Backend, agent: AgentName) -> OpResult<AgentInventory> {
    let reading = agents::read(agent, backend.host(), &backend.project());
    reading.inventory.ok_or_else(|| not_found(agent))
}

/// For a name that the agent does not have. A file that cannot be read may be why. Blocks.
fn blame_broken_file(backend: &Backend, agent: AgentName, unknown: OpError) -> OpError {
    let reading = agents::read(agent, backend.host(), &backend.project());
    let costs_a_file = |problem: &Diagnostic| {
        problem.is_error() && problem.plugin.is_none() && problem.server.is_none()
    };

    match reading.diagnostics.into_iter().find(costs_a_file) {
        Some(problem) => OpError::failed(format!(
            "{unknown}. It may be in {:#}",
            problem.into_error()
        )),
        None => unknown,
    }
}

fn not_found(agent: AgentName) -> OpError {
    OpError::Invalid(format!(
        "{} has no files here; `plugdeck agent list` shows the agents that do",
        agent.title()
    ))
}

/// Asks one of the agent's rules, which reads its files. Blocks.
fn ask<T>(
    backend: &Backend,
    agent: AgentName,
    rule: impl FnOnce(&dyn agents::Agent, &mut AgentScan<'_>) -> anyhow::Result<T>,
) -> OpResult<T> {
    let project = backend.project();
    let mut scan = AgentScan::new(agent, backend.host(), &project);
    Ok(rule(agents::of(agent), &mut scan)?)
}
