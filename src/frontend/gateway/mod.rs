//! Serves the catalog as one MCP server, on stdio or HTTP. `mode` has the three ways to do that.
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
mod late_lists;
mod lists;
mod mode;
mod profile;
mod project;
mod protocol;
mod routes;
mod skills;
pub mod stdio;
mod warm_up;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

use self::changes::Revisions;
use self::forward::ParkedCalls;
use self::late_lists::LateLists;
use self::routes::Routes;
use crate::model::server::Risk;
use crate::ops::{Engine, calls};

pub use mode::GatewayMode;
pub use project::AgentProject;

/// The pause before an agent is announced again, so that a failing announcement does not spin.
const REANNOUNCE_DELAY: Duration = Duration::from_millis(25);

pub struct GatewayOptions {
    pub mode: GatewayMode,
    pub max_risk: Risk,
    pub is_read_only: bool,

    /// When the process began, from which the agent counts how long it has waited.
    pub started: Instant,

    /// Why there is no workspace to serve, as a clause.
    pub outage: Option<String>,
}

/// What all clients of this process share.
pub struct Gateway {
    engine: Engine,
    project: AgentProject,
    mode: GatewayMode,
    max_risk: Risk,
    is_read_only: bool,
    outage: Option<String>,
    arrival: Timestamp,
    revisions: watch::Receiver<Revisions>,
    routes: Mutex<Routes>,
    parked_calls: ParkedCalls,
    late_lists: LateLists,
}

impl Gateway {
    pub fn new(engine: Engine, project: AgentProject, options: GatewayOptions) -> Arc<Self> {
        let first_revisions = Revisions::new(options.mode.warm_up_deadline(options.started));

        let (sender, revisions) = watch::channel(first_revisions);
        let gateway = Arc::new(Self {
            engine,
            project,
            mode: options.mode,
            max_risk: options.max_risk,
            is_read_only: options.is_read_only,
            outage: options.outage,
            arrival: Timestamp::now(),
            revisions,
            routes: Mutex::default(),
            parked_calls: ParkedCalls::default(),
            late_lists: LateLists::default(),
        });

        let late_lists = gateway.late_lists.changes();
        tokio::spawn(changes::track_late_lists(late_lists, sender.clone()));
        tokio::spawn(changes::track_revisions(gateway.clone(), sender));
        gateway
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
