//! The owner's side of the socket: sends each guest the snapshots, and runs its commands.

use std::collections::HashMap;
use std::future::pending;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::frames::{self, ExchangeId, FrameReader, Greeting, ToGuest, ToOwner};
use super::socket::{SocketLock, SocketPaths};
use crate::engine::blocking::run_blocking;
use crate::engine::{Command, Engine, Exchange};
use crate::model::snapshot::Snapshot;

/// How many frames may wait to be written to one guest.
const OUTBOX_CAPACITY: usize = 64;

/// How often the owner looks whether its lock and its socket are still there.
pub const FILE_CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// Accepts guests until `is_done`, and sees to it that they can find the socket.
///
/// Those that it has accepted are served until `hang_up`.
pub async fn accept(
    socket: SocketPaths,
    mut held: SocketLock,
    engine: Engine,
    is_done: CancellationToken,
    hang_up: CancellationToken,
) -> SocketLock {
    let mut checks = interval(FILE_CHECK_INTERVAL);
    checks.set_missed_tick_behavior(MissedTickBehavior::Delay);

    loop {
        tokio::select! {
            biased;
            () = is_done.cancelled() => return held,
            _ = checks.tick() => held = restore(socket.clone(), held).await,
            stream = held.listener.accept() => {
                tokio::spawn(serve_guest(stream, engine.clone(), hang_up.clone()));
            }
        }
    }
}

async fn restore(socket: SocketPaths, mut held: SocketLock) -> SocketLock {
    run_blocking(move || {
        if let Err(error) = socket.restore(&mut held) {
            // Not `warn`, since it is tried again at each check.
            tracing::debug!(%error, "could not make the socket again");
        }
        held
    })
    .await
}

async fn serve_guest(stream: impl AsyncRead + AsyncWrite, own: Engine, hang_up: CancellationToken) {
    let (reader, mut writer) = tokio::io::split(stream);
    let mut reader = FrameReader::new(reader);

    let serving = async {
        frames::write(&mut writer, &Greeting::own()).await.ok()?;
        let ToOwner::Join(visitor) = reader.next().await? else {
            return None;
        };
        let engine = own.admit(*visitor).await?;

        // Not `info`, since every `plugdeck list` is a guest for a moment.
        tracing::debug!(seat = engine.seat, "a guest attached");

        let (outbox, queue) = mpsc::channel(OUTBOX_CAPACITY);
        tokio::select! {
            () = read_frames(&mut reader, &engine, outbox) => {}
            _ = write_frames(&mut writer, &engine, queue) => {}
        }

        tracing::debug!(seat = engine.seat, "a guest left");
        engine.send(Command::Leave).await.ok()?.as_bool()
    };

    // The last guest is hung up on by this process's exit, and so knows that nothing is left.
    let was_last = tokio::select! {
        biased;
        was_last = serving => was_last,
        () = hang_up.cancelled() => None,
    };
    if was_last == Some(true) {
        pending::<()>().await;
    }
}

/// An exchange that is open on a guest's behalf. Dropping it cancels the command.
struct GuestExchange {
    answers: mpsc::Sender<Option<Value>>,
    _cancel_on_drop: DropGuard,
}

impl GuestExchange {
    fn start(id: ExchangeId, exchange: Exchange, outbox: mpsc::Sender<ToGuest>) -> Self {
        let answers = exchange.answers.clone();
        let cancel = CancellationToken::new();

        let forwarding = forward_events(id, exchange, outbox);
        tokio::spawn(cancel.clone().run_until_cancelled_owned(forwarding));

        Self {
            answers,
            _cancel_on_drop: cancel.drop_guard(),
        }
    }
}

async fn read_frames(
    reader: &mut FrameReader<impl AsyncRead + Unpin>,
    engine: &Engine,
    outbox: mpsc::Sender<ToGuest>,
) {
    let mut exchanges = HashMap::new();

    while let Some(frame) = reader.next().await {
        match frame {
            ToOwner::Join(_) | ToOwner::Leave => return,
            ToOwner::Open(id, command) => {
                let exchange = GuestExchange::start(id, engine.open(command), outbox.clone());
                exchanges.insert(id, exchange);
            }
            ToOwner::Answer(id, answer) => {
                if let Some(exchange) = exchanges.get(&id) {
                    let _ = exchange.answers.try_send(answer);
                }
            }
            ToOwner::Close(id) => {
                exchanges.remove(&id);
            }
            ToOwner::Ping => {
                // If the outbox is full, the frames in it show just as well that we are alive.
                let _ = outbox.try_send(ToGuest::Pong);
            }
        }
    }
}

async fn forward_events(id: ExchangeId, mut exchange: Exchange, outbox: mpsc::Sender<ToGuest>) {
    loop {
        let event = exchange.next().await;
        let is_last = event.is_last();

        let sent = outbox.send(ToGuest::Event(id, event)).await;
        if sent.is_err() || is_last {
            return;
        }
    }
}

async fn write_frames(
    mut writer: impl AsyncWrite + Unpin,
    engine: &Engine,
    mut queue: mpsc::Receiver<ToGuest>,
) -> io::Result<()> {
    let mut snapshots = engine.snapshots.clone();
    snapshots.mark_changed();
    let mut last_sent: Option<Arc<Snapshot>> = None;

    loop {
        let frame = tokio::select! {
            // Snapshots go first: a command's effect must be visible by the time that it is done.
            biased;
            Ok(()) = snapshots.changed() => {
                let snapshot = snapshots.borrow_and_update().clone();
                let frame = snapshot_frame(&snapshot, last_sent.as_deref());
                last_sent = Some(snapshot);
                frame
            }
            Some(frame) = queue.recv() => frame,
            else => return Ok(()),
        };
        frames::write(&mut writer, &frame).await?;
    }
}

/// Leaves out the large parts that the guest already has.
fn snapshot_frame(snapshot: &Snapshot, last_sent: Option<&Snapshot>) -> ToGuest {
    ToGuest::Snapshot {
        outline: unless_sent(&snapshot.outline, last_sent.map(|sent| &sent.outline)),
        catalog: unless_sent(&snapshot.catalog, last_sent.map(|sent| &sent.catalog)),
        live: snapshot.live.clone(),
    }
}

fn unless_sent<T>(part: &Arc<T>, sent: Option<&Arc<T>>) -> Option<Arc<T>> {
    match sent {
        Some(sent) if Arc::ptr_eq(sent, part) => None,
        _ => Some(part.clone()),
    }
}
