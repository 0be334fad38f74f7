//! Finds the session that a request is to go to, and waits for it while its server restarts.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;

use crate::engine::Engine;
use crate::model::call::CallError;
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::model::status::FAILURE_DELAY;
use crate::runtime::mcp::Session;
use crate::runtime::supervisor::{Hold, HoldKind, InstanceId, Supervisor};

/// It holds its instance awake.
pub struct SessionSource {
    pub server: ServerId,
    pub engine: Engine,
    pub hold: Option<Hold>,
    sessions: Option<watch::Receiver<Option<Arc<Session>>>>,
    connect_timeout: Duration,
}

impl SessionSource {
    /// With no instance, it only says why there is none.
    pub fn new(
        server: ServerId,
        instance: Option<InstanceId>,
        kind: HoldKind,
        supervisor: &mut Supervisor,
        engine: Engine,
    ) -> Self {
        let target = supervisor.machine().target(&server);
        let connect_timeout = target
            .map(|target| target.tuning.connect_timeout + FAILURE_DELAY)
            .unwrap_or_default();

        Self {
            server,
            engine,
            sessions: instance.as_ref().map(|id| supervisor.sessions(id)),
            hold: instance.map(|id| supervisor.hold(id, kind)),
            connect_timeout,
        }
    }

    /// A live session. It fails as soon as the server is neither connected nor on its way.
    pub async fn wait(&self) -> Result<Arc<Session>, CallError> {
        let is_down = |snapshot: &Snapshot| {
            let status = snapshot.live.statuses.get(&self.server);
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

    /// `None` when the instance is gone.
    async fn next_live_session(&self) -> Option<Arc<Session>> {
        let is_live = |session: &Option<Arc<Session>>| {
            session.as_ref().is_some_and(|session| !session.is_broken())
        };

        let mut sessions = self.sessions.clone()?;
        sessions.wait_for(is_live).await.ok()?.clone()
    }

    fn not_connected(&self) -> CallError {
        CallError::Other(self.engine.snapshot().why_id_unavailable(&self.server))
    }
}
