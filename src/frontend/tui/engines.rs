//! The screen's two supervisors: the workspace's, which is shared, and its own for the copies of
//! the agents' servers.

use std::sync::Arc;

use crate::model::server::ServerId;
use crate::model::snapshot::{JoinedSnapshot, Snapshot};
use crate::ops::connections::{self, ConnectionChange};
use crate::ops::{Engine, OpResult};

#[derive(Clone)]
pub struct Engines {
    pub workspace: Engine,
    pub agents: Engine,
}

impl Engines {
    pub fn join_snapshots(&self) -> JoinedSnapshot {
        JoinedSnapshot::new(self.workspace.snapshot(), self.agents.snapshot())
    }

    /// Brings `joined` up to date, and returns the whole.
    pub fn refresh(&mut self, joined: &mut JoinedSnapshot) -> Arc<Snapshot> {
        let workspace = self.workspace.snapshots.borrow_and_update().clone();
        let agents = self.agents.snapshots.borrow_and_update().clone();

        joined.update(workspace, agents);
        joined.whole.clone()
    }

    /// The one that runs the server. As in the joined snapshot, the workspace has first claim on
    /// an id.
    pub fn of(&self, server: &ServerId) -> &Engine {
        if self.is_copy(server) {
            &self.agents
        } else {
            &self.workspace
        }
    }

    fn is_copy(&self, server: &ServerId) -> bool {
        let has_it = |engine: &Engine| engine.snapshot().outline.server(server.as_str()).is_some();
        !has_it(&self.workspace) && has_it(&self.agents)
    }

    pub async fn change_connections(
        &self,
        ids: Vec<ServerId>,
        change: ConnectionChange,
    ) -> OpResult<()> {
        let (copies, own): (Vec<_>, Vec<_>) = ids.into_iter().partition(|id| self.is_copy(id));

        for (engine, ids) in [(&self.agents, copies), (&self.workspace, own)] {
            if !ids.is_empty() {
                connections::begin(engine, ids, change).await?;
            }
        }
        Ok(())
    }

    pub async fn rescan(&self) -> OpResult<()> {
        let (workspace, agents) = tokio::join!(
            connections::rescan(&self.workspace),
            connections::rescan(&self.agents)
        );
        workspace.and(agents)
    }

    /// Waits for a new snapshot of either. Returns `false` once both have ended.
    pub async fn next_change(&mut self) -> bool {
        let changed = tokio::select! {
            changed = self.workspace.snapshots.changed() => changed,
            changed = self.agents.snapshots.changed() => changed,
        };
        if changed.is_ok() {
            return true;
        }

        // Half a screen would lie, so the end of one is the end of both.
        self.stop();
        tokio::select! {
            Ok(()) = self.workspace.snapshots.changed() => true,
            Ok(()) = self.agents.snapshots.changed() => true,
            else => false,
        }
    }

    pub fn has_changed(&self) -> bool {
        let has_changed = |engine: &Engine| engine.snapshots.has_changed().unwrap_or(false);
        has_changed(&self.workspace) || has_changed(&self.agents)
    }

    pub fn stop(&self) {
        self.workspace.stop();
        self.agents.stop();
    }

    /// Resolves once both have ended, with the reason if nobody asked for that.
    pub async fn ended(&self) -> Option<String> {
        let (workspace, agents) = tokio::join!(self.workspace.ended(), self.agents.ended());
        workspace.or(agents)
    }
}
