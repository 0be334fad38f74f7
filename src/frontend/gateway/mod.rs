//! Serves the whole catalog as one MCP server, on stdio or HTTP.
//!
//! Clients of both protocol eras are served. A *legacy* client (up to revision 2025-11-25) starts
//! with `initialize`. A *modern* one (2026-07-28) describes itself in every request instead.
//!
//! A transport ([`stdio`] or [`http`]) hands each message to a `Client`, which answers it from the
//! merged `lists` or has `forward` pass it to the right server.
//!
//! Messages stay JSON from end to end. rmcp's server side parses them into types, which would drop
//! whatever a server sends that those types do not know.

mod changes;
mod client;
mod forward;
pub mod http;
mod intake;
mod lists;
mod profile;
mod project;
mod protocol;
mod routes;
pub mod stdio;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use self::changes::Revisions;
use self::forward::ParkedCalls;
use self::routes::Routes;
use crate::model::catalog::{self, CatalogTool};
use crate::model::server::Risk;
use crate::model::snapshot::Snapshot;
use crate::ops::{Engine, calls};

pub use project::AgentProject;

/// The pause before an agent is announced again, so that a failing announcement does not spin.
const REANNOUNCE_DELAY: Duration = Duration::from_millis(25);

/// What all clients of this process share.
pub struct Gateway {
    engine: Engine,
    project: AgentProject,
    max_risk: Risk,
    revisions: watch::Receiver<Revisions>,
    routes: Mutex<Routes>,
    parked_calls: ParkedCalls,
}

impl Gateway {
    pub fn new(engine: Engine, project: AgentProject, max_risk: Risk) -> Arc<Self> {
        let (sender, revisions) = watch::channel(Revisions::new());
        let gateway = Arc::new(Self {
            engine,
            project,
            max_risk,
            revisions,
            routes: Mutex::default(),
            parked_calls: ParkedCalls::default(),
        });

        tokio::spawn(changes::track_revisions(gateway.clone(), sender));
        gateway
    }

    fn offered_tools<'a>(&self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a CatalogTool> {
        catalog::offered(&snapshot.catalog.items).filter(|tool| tool.risk <= self.max_risk)
    }

    /// The snapshot to answer a list from. Waits for connecting servers while the warm-up lasts.
    async fn snapshot_after_warm_up(&self) -> Arc<Snapshot> {
        let deadline = self.revisions.borrow().warm_up_deadline;
        let settled = self
            .engine
            .snapshot_where(|snapshot| count_connecting(snapshot) == 0);

        if let Ok(snapshot) = timeout_at(deadline, settled).await {
            return snapshot;
        }

        let snapshot = self.engine.snapshot();
        tracing::info!(
            connecting = count_connecting(&snapshot),
            "answering a list before every server has connected"
        );
        snapshot
    }

    /// Shows an agent on the screen until the guard is dropped.
    fn announce_agent(&self, agent: Arc<str>) -> DropGuard {
        tracing::info!(agent = &*agent, "an agent attached");
        spawn_until_dropped(keep_announced(self.engine.clone(), agent))
    }
}

/// An announcement ends with its supervisor, so it is repeated for the one that takes over.
async fn keep_announced(engine: Engine, agent: Arc<str>) {
    loop {
        calls::announce_agent(&engine, agent.clone()).await;

        sleep(REANNOUNCE_DELAY).await;
    }
}

fn count_connecting(snapshot: &Snapshot) -> usize {
    let statuses = snapshot.live.statuses.values();
    statuses.filter(|status| status.is_connecting()).count()
}

/// Runs `task` in the background. Dropping the guard cancels it.
fn spawn_until_dropped(task: impl Future<Output = ()> + Send + 'static) -> DropGuard {
    let cancellation = CancellationToken::new();
    tokio::spawn(cancellation.clone().run_until_cancelled_owned(task));
    cancellation.drop_guard()
}

/// Locks a mutex even if it is poisoned, so that one failed request does not fail all later ones.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
