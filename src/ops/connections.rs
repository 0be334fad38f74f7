//! Connecting and disconnecting servers, and waiting to see how that went.

use std::sync::Arc;
use std::time::Duration;

use super::{Backend, OpResult, names};
use crate::engine::{Command, Engine};
use crate::model::journal::JournalEntry;
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::sources::saved_logs::SavedLogs;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConnectionChange {
    Connect,
    Disconnect,
    Restart,
}

/// Some servers, and a snapshot in which none of them is still connecting.
pub struct Settled {
    pub rows: Vec<ServerRow>,
    pub snapshot: Arc<Snapshot>,
}

/// Returns once the snapshot shows that the change has begun.
pub async fn begin(engine: &Engine, ids: Vec<ServerId>, change: ConnectionChange) -> OpResult<()> {
    let command = match change {
        ConnectionChange::Connect => Command::Connect(ids),
        ConnectionChange::Disconnect => Command::Disconnect(ids),
        ConnectionChange::Restart => Command::Restart(ids),
    };
    send_unless_stopped(engine, command).await
}

/// Changes the named servers, and waits until old processes are gone and new ones have answered.
pub async fn complete(
    engine: &Engine,
    names: &[String],
    change: ConnectionChange,
) -> OpResult<Settled> {
    let before = engine.snapshot();
    let rows = names::find_servers(&before.outline, names)?;
    let ids = runnable_ids(&rows);

    begin(engine, ids.clone(), change).await?;
    engine.settle().await;

    Ok(Settled {
        rows: rows.into_iter().cloned().collect(),
        snapshot: settled(engine, &ids).await,
    })
}

/// Connects a copy of each named server once. With no names, of each that is enabled.
pub async fn check(
    backend: &Backend,
    names: &[String],
    timeout: Option<Duration>,
) -> OpResult<Settled> {
    let engine = backend.private_engine(timeout).await?;
    let outline = engine.snapshot().outline.clone();

    let rows = if names.is_empty() {
        let is_enabled = |row: &&ServerRow| row.eligibility != Eligibility::Disabled;
        outline.contributed().filter(is_enabled).collect()
    } else {
        names::find_servers(&outline, names)?
    };
    let ids = runnable_ids(&rows);

    begin(engine, ids.clone(), ConnectionChange::Connect).await?;

    Ok(Settled {
        rows: rows.into_iter().cloned().collect(),
        snapshot: settled(engine, &ids).await,
    })
}

/// Starts what an agent's arrival would, and waits for it.
pub async fn connect_automatic(engine: &Engine) -> OpResult<Arc<Snapshot>> {
    engine.describe(|visitor| visitor.is_engaged = true).await?;

    let ids: Vec<ServerId> = engine.snapshot().live.statuses.keys().cloned().collect();
    Ok(settled(engine, &ids).await)
}

/// The end of a server's log, as it was when it last stopped.
pub async fn saved_log(backend: &Backend, id: ServerId) -> OpResult<Vec<JournalEntry>> {
    backend
        .blocking(move |backend| Ok(SavedLogs::of(backend.workspace(), backend.host()).read(&id)))
        .await
}

/// Returns once the snapshot shows the disk as it is now.
pub async fn rescan(engine: &Engine) -> OpResult<()> {
    send_unless_stopped(engine, Command::Rescan).await
}

/// The first snapshot in which none of the servers is connecting.
pub(super) async fn settled(engine: &Engine, ids: &[ServerId]) -> Arc<Snapshot> {
    engine
        .snapshot_where(|snapshot| !ids.iter().any(|id| snapshot.is_connecting(id)))
        .await
}

pub(super) fn runnable_ids(rows: &[&ServerRow]) -> Vec<ServerId> {
    rows.iter()
        .filter(|row| row.eligibility == Eligibility::Runnable)
        .map(|row| row.id.clone())
        .collect()
}

/// A command that a quit overtakes has not failed: there is nothing left for it to do.
async fn send_unless_stopped(engine: &Engine, command: Command) -> OpResult<()> {
    match engine.send(command).await {
        Err(error) if !engine.is_stopped() => Err(error.into()),
        _ => Ok(()),
    }
}
