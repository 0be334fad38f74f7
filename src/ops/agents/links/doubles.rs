//! Plugins that a linked agent has twice: from the workspace, and of its own.

use crate::model::agent::DoubledPlugin;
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
            ops::switches::set(backend, switches, Position::Off).await?
        }
    };
    outcomes
        .into_iter()
        .try_for_each(|outcome| outcome.map(drop))
}

/// What is doubled, and the command that keeps the workspace's copy.
pub fn describe(double: &DoubledPlugin) -> String {
    let DoubledPlugin {
        in_workspace,
        in_agent,
    } = double;

    format!(
        "{} has {in_workspace} itself too, so its model gets it twice; \
         `plugdeck disable --agent {} {}` keeps the workspace's",
        in_agent.agent.title(),
        in_agent.agent,
        shell_words::quote(&in_agent.name)
    )
}
