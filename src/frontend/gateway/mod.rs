//! The catalog as one MCP server, in both eras, on stdio or HTTP.
//!
//! Messages stay JSON from end to end. rmcp's server side parses them into types, which would drop whatever a
//! backend sends that those types do not know.

mod client;
mod forward;
pub mod http;
mod offers;
mod protocol;
pub mod stdio;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::engine::{Command, Engine};
use crate::model::catalog::{self, CatalogTool};
use crate::model::server::{Risk, ServerId};
use crate::model::snapshot::Snapshot;
use crate::model::status::Status;

/// How long lists wait for servers that are still connecting, after a start or a change of supervisor.
const WARM_UP: Duration = Duration::from_secs(3);
/// Changes that come together are announced once.
const GATHER: Duration = Duration::from_millis(25);

pub struct Gateway {
    engine: Engine,
    max_risk: Risk,
    revisions: watch::Receiver<Revisions>,
    routes: Mutex<offers::Routes>,
    parked: Mutex<forward::Parked>,
}

#[derive(Clone, Copy)]
struct Revisions {
    tools: u64,
    other_lists: u64,
    warm_until: Instant,
}

impl Gateway {
    pub fn new(engine: Engine, max_risk: Risk) -> Arc<Self> {
        let (sender, revisions) = watch::channel(Revisions {
            tools: 0,
            other_lists: 0,
            warm_until: Instant::now() + WARM_UP,
        });
        let gateway = Arc::new(Self {
            engine,
            max_risk,
            revisions,
            routes: Mutex::default(),
            parked: Mutex::default(),
        });
        tokio::spawn(gateway.clone().count_changes(sender));
        gateway
    }

    fn offered<'a>(&self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a CatalogTool> {
        catalog::offered(&snapshot.catalog.items).filter(|item| item.risk <= self.max_risk)
    }

    async fn warm_snapshot(&self) -> Arc<Snapshot> {
        let is_settled = |now: &Snapshot| !now.live.statuses.values().any(Status::is_connecting);
        let until = self.revisions.borrow().warm_until;
        timeout_at(until, self.engine.snapshot_where(is_settled))
            .await
            .unwrap_or_else(|_| self.engine.snapshot())
    }

    async fn count_changes(self: Arc<Self>, revisions: watch::Sender<Revisions>) {
        let mut snapshots = self.engine.snapshots.clone();
        let mut last = self.engine.snapshot();
        while snapshots.changed().await.is_ok() {
            if snapshots.borrow().live.supervisor_pid != last.live.supervisor_pid {
                revisions.send_modify(|revisions| revisions.warm_until = Instant::now() + WARM_UP);
            }
            sleep(GATHER).await;
            let now = snapshots.borrow_and_update().clone();
            let tools_changed = !Arc::ptr_eq(&now.catalog, &last.catalog)
                && !self.offered(&now).eq(self.offered(&last));
            let others_changed = !other_lists(&now).eq(other_lists(&last));
            revisions.send_modify(|revisions| {
                revisions.tools += u64::from(tools_changed);
                revisions.other_lists += u64::from(others_changed);
            });
            last = now;
        }
    }

    /// Shows an agent on the screen until the guard is dropped, also across a change of supervisor.
    fn announce(&self, agent: Arc<str>) -> DropGuard {
        let (engine, gone) = (self.engine.clone(), CancellationToken::new());
        tokio::spawn(gone.clone().run_until_cancelled_owned(async move {
            loop {
                let _ = engine
                    .send(Command::Announce {
                        agent: agent.to_string(),
                    })
                    .await;
                sleep(GATHER).await;
            }
        }));
        gone.drop_guard()
    }
}

/// What stands for each server's prompts and resources, which the snapshot does not hold.
fn other_lists(snapshot: &Snapshot) -> impl Iterator<Item = (&ServerId, jiff::Timestamp, u32)> {
    snapshot
        .live
        .statuses
        .iter()
        .filter_map(|(id, status)| match status {
            Status::Connected {
                since,
                server_info,
                list_changes,
                ..
            } if server_info.has_prompts || server_info.has_resources => {
                Some((id, *since, *list_changes))
            }
            _ => None,
        })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
