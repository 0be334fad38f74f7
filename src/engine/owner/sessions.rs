//! Finds the session that a request is to go to, and waits for it while its server restarts.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;

use crate::engine::Engine;
use crate::model::call::CallError;
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::runtime::mcp::Session;
use crate::runtime::supervisor::Supervisor;

pub struct SessionSource {
    server: ServerId,
    sessions: watch::Receiver<Option<Arc<Session>>>,
    connect_timeout: Duration,
    engine: Engine,
}

impl SessionSource {
    pub fn new(server: &ServerId, supervisor: &mut Supervisor, engine: &Engine) -> Self {
        let target = supervisor.machine().target(server);
        let connect_timeout = target
            .map(|target| target.tuning.connect_timeout)
            .unwrap_or_default();

        Self {
            server: server.clone(),
            sessions: supervisor.sessions(server),
            connect_timeout,
            engine: engine.clone(),
        }
    }

    /// A live session. It fails as soon as the server is neither connected nor on its way.
    pub async fn wait(&self) -> Result<Arc<Session>, CallError> {
        let is_down = |snapshot: &Snapshot| {
            let status = snapshot.live.any_status(&self.server);
            status.is_none_or(|status| status.server_info().is_none() && !status.is_expected_soon())
        };

        let session = tokio::select! {
            biased;
            session = self.next_live_session() => session,
            _ = self.engine.snapshot_where(is_down) => None,
            () = sleep(self.connect_timeout) => None,
        };
        session.ok_or_else(|| self.not_connected())
    }

    /// `None` when the server has left the workspace.
    async fn next_live_session(&self) -> Option<Arc<Session>> {
        let is_live = |session: &Option<Arc<Session>>| {
            session.as_ref().is_some_and(|session| !session.is_broken())
        };

        let mut sessions = self.sessions.clone();
        sessions.wait_for(is_live).await.ok()?.clone()
    }

    fn not_connected(&self) -> CallError {
        CallError::Other(self.engine.snapshot().why_id_unavailable(&self.server))
    }
}
