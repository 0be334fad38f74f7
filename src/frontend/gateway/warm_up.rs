//! Holds back a list or a handshake while servers connect, for as long as the mode allows.

use std::sync::Arc;

use tokio::time::timeout_at;

use super::Gateway;
use super::profile::ClientProfile;
use crate::model::project::Project;
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::ops::calls;

impl Gateway {
    /// The snapshot to answer a list from.
    pub(super) async fn snapshot_after_warm_up(&self) -> Arc<Snapshot> {
        // The agent's roots may yet name a project that has other servers, or other instances.
        self.await_project().await;

        match self.mode.only_server() {
            Some(server) => calls::wait_for_server(&self.engine, server).await,
            None => self.await_servers(|_, _| true).await,
        }
    }

    /// The snapshot to take the servers' instructions from.
    pub(super) async fn snapshot_for_handshake(&self, profile: &ClientProfile) -> Arc<Snapshot> {
        let Some(_delay) = self.project.allow_for_handshake(profile) else {
            return self.snapshot_after_warm_up().await;
        };

        self.await_servers(|snapshot, server| !is_held_for_roots(snapshot, server))
            .await
    }

    pub(super) async fn await_project(&self) {
        let deadline = self.revisions.borrow().warm_up_deadline;
        let _ = timeout_at(deadline, self.project.settled()).await;
    }

    async fn await_servers(&self, matters: impl Fn(&Snapshot, &ServerId) -> bool) -> Arc<Snapshot> {
        let count_awaited = |snapshot: &Snapshot| {
            let awaited = self.mode.awaited(snapshot, self.arrival);
            awaited.filter(|server| matters(snapshot, server)).count()
        };

        let deadline = self.revisions.borrow().warm_up_deadline;
        let settled = self
            .engine
            .snapshot_where(|snapshot| count_awaited(snapshot) == 0);
        if let Ok(snapshot) = timeout_at(deadline, settled).await {
            return snapshot;
        }

        let snapshot = self.engine.snapshot();
        tracing::info!(
            connecting = count_awaited(&snapshot),
            "answering a list before every server has connected"
        );
        snapshot
    }
}

fn is_held_for_roots(snapshot: &Snapshot, server: &ServerId) -> bool {
    let row = snapshot.outline.server(server.as_str());
    snapshot.live.project == Project::Unsettled && row.is_some_and(|row| row.uses_project)
}
