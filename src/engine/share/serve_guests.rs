//! The owner's side of the socket: each guest gets every snapshot, and its commands are opened like our own.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::frames::{self, FrameReader, Greeting, ToGuest, ToOwner};
use super::socket::Listener;
use crate::engine::Engine;
use crate::model::snapshot::Snapshot;

/// Ends, and sends every guest away, as soon as the engine is told to stop.
pub async fn accept(mut listener: Listener, engine: Engine) {
    let stop = engine.stop.clone();
    while let Some(stream) = stop.run_until_cancelled(listener.accept()).await {
        let engine = engine.clone();
        tokio::spawn(async move {
            let (reader, writer) = tokio::io::split(stream);
            let (outbox, queue) = mpsc::channel(64);
            engine.guests.fetch_add(1, Ordering::Relaxed);
            tokio::select! {
                () = engine.stop.cancelled() => {}
                () = take_commands(reader, &engine, outbox) => {}
                _ = send_news(writer, &engine, queue) => {}
            }
            engine.guests.fetch_sub(1, Ordering::Relaxed);
        });
    }
}

async fn take_commands(
    reader: impl AsyncRead + Unpin,
    engine: &Engine,
    outbox: mpsc::Sender<ToGuest>,
) {
    let (mut reader, mut open) = (FrameReader::new(reader), HashMap::new());
    while let Some(frame) = reader.next().await {
        match frame {
            ToOwner::Open(number, command) => {
                let (mut exchange, outbox, closed) = (
                    engine.open(command),
                    outbox.clone(),
                    CancellationToken::new(),
                );
                open.insert(
                    number,
                    (exchange.answers.clone(), closed.clone().drop_guard()),
                );
                tokio::spawn(closed.run_until_cancelled_owned(async move {
                    loop {
                        let event = exchange.next().await;
                        let is_last = event.is_last();
                        if outbox.send(ToGuest::Event(number, event)).await.is_err() || is_last {
                            return;
                        }
                    }
                }));
            }
            ToOwner::Answer(number, answer) => {
                if let Some((answers, _)) = open.get(&number) {
                    let _ = answers.try_send(answer);
                }
            }
            ToOwner::Close(number) => _ = open.remove(&number),
            ToOwner::Ping => _ = outbox.try_send(ToGuest::Pong),
        }
    }
}

async fn send_news(
    mut writer: impl AsyncWrite + Unpin,
    engine: &Engine,
    mut queue: mpsc::Receiver<ToGuest>,
) -> std::io::Result<()> {
    frames::write(&mut writer, &Greeting::own()).await?;
    let mut snapshots = engine.snapshots.clone();
    snapshots.mark_changed();
    let mut sent: Option<Arc<Snapshot>> = None;
    loop {
        let frame = tokio::select! {
            // A command's effect must be visible by the time that it is done.
            biased;
            Ok(()) = snapshots.changed() => {
                let now = snapshots.borrow_and_update().clone();
                let last = sent.replace(now.clone());
                ToGuest::Snapshot {
                    outline: if_new(&now.outline, last.as_ref().map(|last| &last.outline)),
                    catalog: if_new(&now.catalog, last.as_ref().map(|last| &last.catalog)),
                    live: now.live.clone(),
                }
            }
            Some(frame) = queue.recv() => frame,
            else => return Ok(()),
        };
        frames::write(&mut writer, &frame).await?;
    }
}

fn if_new<T>(now: &Arc<T>, sent: Option<&Arc<T>>) -> Option<Arc<T>> {
    sent.is_none_or(|sent| !Arc::ptr_eq(sent, now))
        .then(|| now.clone())
}
