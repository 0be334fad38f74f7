//! Plugins that a linked agent has twice: from the workspace, and of its own.

use std::sync::Arc;

use crate::base::diagnostic::{Code, Diagnostic};
use crate::model::agent::DoubledPlugin;
use crate::model::outline::Outline;
use crate::model::switch::{Position, Switch};
use crate::ops::{self, Backend, OpResult};

/// Which copy of a doubled plugin stays enabled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeptCopy {
    Workspace,
    Agent,
}

/// The linked agents' own copies of one of the workspace's plugins.
pub async fn find(backend: &Backend, plugin: &str) -> OpResult<Vec<DoubledPlugin>> {
    let workspace = backend.outline().await?;
    let agents = backend.for_agents(None).outline().await?;

    let plugin = workspace.plugin(plugin);
    Ok(plugin.map_or(Vec::new(), |plugin| agents.doubles_of(plugin)))
}

/// The outline of `agents`, with a warning for each plugin that a linked one has twice.
pub async fn with_warnings(backend: &Backend, agents: Arc<Outline>) -> OpResult<Arc<Outline>> {
    if agents.linked_agents().next().is_none() {
        return Ok(agents);
    }

    let workspace = backend.outline().await?;
    let mut agents = Arc::unwrap_or_clone(agents);
    for agent in agents
        .agents
        .iter_mut()
        .filter(|it| it.link.gives_workspace())
    {
        for double in agent.doubles(&workspace.plugins) {
            let Some(own) = agent.plugin(&double.in_agent.name) else {
                continue;
            };

            let (message, help) = (what_is_doubled(&double), advice(&double));
            agent.diagnostics.push(Diagnostic {
                plugin: Some(double.in_agent.name),
                ..Diagnostic::warning(Code::DoubledPlugin, &own.item.file, message, help)
            });
        }
    }
    Ok(Arc::new(agents))
}

/// Disables the other copy of each.
pub async fn keep(backend: &Backend, doubles: Vec<DoubledPlugin>, kept: KeptCopy) -> OpResult<()> {
    let outcomes = match kept {
        KeptCopy::Workspace => {
            let items = doubles.into_iter().map(|double| double.in_agent).collect();
            let switched = ops::agents::switches::set(backend, items, Position::Off, None).await?;
            switched.outcomes
        }
        KeptCopy::Agent => {
            let switch = |double: DoubledPlugin| Switch::Sentinel {
                plugin: double.in_workspace,
            };
            let switches = doubles.into_iter().map(switch).collect();
            ops::switches::set(backend, switches, Position::Off)
                .await?
                .outcomes
        }
    };
    outcomes
        .into_iter()
        .try_for_each(|outcome| outcome.map(drop))
}

/// What is doubled, and the command that keeps the workspace's copy.
pub fn describe(double: &DoubledPlugin) -> String {
    format!("{}; {}", what_is_doubled(double), advice(double))
}

fn what_is_doubled(double: &DoubledPlugin) -> String {
    let agent = double.in_agent.agent.title();
    let plugin = &double.in_workspace;
    format!("{agent} has {plugin} itself too, so its model gets it twice")
}

fn advice(double: &DoubledPlugin) -> String {
    let agent = double.in_agent.agent;
    let name = shell_words::quote(&double.in_agent.name);
    format!("`plugdeck disable --agent {agent} {name}` keeps the workspace's")
}
