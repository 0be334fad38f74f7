//! The engine of a process that is attached to another's supervisor.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use tokio::io::{ReadHalf, WriteHalf};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;

use super::frames::{self, FrameReader, Greeting, ToGuest, ToOwner};
use super::socket::{GuestStream, SocketPaths};
use crate::engine::EngineChannels;
use crate::engine::exchange::{Responder, Sink};
use crate::model::snapshot::{LiveState, Snapshot};

const PATIENCE: Duration = Duration::from_secs(5);

/// A stopped owner keeps its socket open, so only its silence gives it away.
#[derive(PartialEq)]
enum OwnerLiveness {
    Lately,
    NotSincePing,
    Unresponsive,
}

pub struct Guest {
    reader: FrameReader<ReadHalf<GuestStream>>,
    writer: WriteHalf<GuestStream>,
}

impl Guest {
    /// `None` when nobody listens, or the owner leaves meanwhile.
    pub async fn join(socket: &SocketPaths) -> anyhow::Result<Option<(Self, Snapshot)>> {
        let Some(stream) = socket.connect().await? else {
            return Ok(None);
        };
        let (reader, writer) = tokio::io::split(stream);
        let mut reader = FrameReader::new(reader);
        let greeting = tokio::time::timeout(PATIENCE, reader.next::<Greeting>()).await.map_err(|_| {
            anyhow!("the plugdeck that runs this workspace's servers does not answer; if it is suspended, resume it")
        })?;
        let (Some(theirs), ours) = (greeting, Greeting::own()) else {
            return Ok(None);
        };
        ensure!(
            (&theirs.plugdeck, theirs.protocol) == (&ours.plugdeck, ours.protocol),
            "this workspace's servers are run by another version, plugdeck {} (process {}), and this is {}; \
             quit or restart that one",
            theirs.plugdeck,
            theirs.pid,
            ours.plugdeck,
        );
        let Some(ToGuest::Snapshot {
            outline: Some(outline),
            catalog: Some(catalog),
            live,
        }) = reader.next().await
        else {
            return Ok(None);
        };
        Ok(Some((
            Self { reader, writer },
            Snapshot {
                outline,
                catalog,
                live,
            },
        )))
    }

    /// Runs until told to stop or until the owner goes. Exchanges that are open then fail; none is sent again.
    pub async fn run(mut self, channels: &mut EngineChannels) {
        let (outbox, mut queue) = mpsc::unbounded_channel();
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            while let Some(frame) = queue.recv().await
                && frames::write(&mut self.writer, &frame).await.is_ok()
            {}
            None
        });
        let (mut open, mut number) = (HashMap::<u64, Sink>::new(), 0);
        let mut told = channels.engine.snapshot();
        let mut checks = tokio::time::interval(liveness(&told));
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut owner = OwnerLiveness::Lately;
        loop {
            tokio::select! {
                biased;
                () = channels.engine.stop.cancelled() => return,
                frame = self.reader.next() => {
                    let Some(frame) = frame else { return };
                    if std::mem::replace(&mut owner, OwnerLiveness::Lately) == OwnerLiveness::Unresponsive {
                        channels.snapshots.send_replace(told.clone());
                    }
                    match frame {
                        ToGuest::Pong => {}
                        ToGuest::Event(number, event) => {
                            if let Some(sink) = open.get(&number) {
                                sink.send(event);
                            }
                        }
                        ToGuest::Snapshot { outline, catalog, live } => {
                            let outline = outline.unwrap_or_else(|| told.outline.clone());
                            let catalog = catalog.unwrap_or_else(|| told.catalog.clone());
                            told = Arc::new(Snapshot { outline, catalog, live });
                            channels.snapshots.send_replace(told.clone());
                        }
                    }
                }
                _ = checks.tick(), if owner != OwnerLiveness::Unresponsive => {
                    if owner == OwnerLiveness::Lately {
                        owner = OwnerLiveness::NotSincePing;
                        let _ = outbox.send(ToOwner::Ping);
                    } else {
                        owner = OwnerLiveness::Unresponsive;
                        let live = LiveState { is_stale: true, ..told.live.unconfirmed() };
                        channels.snapshots.send_replace(Arc::new(Snapshot { live, ..(*told).clone() }));
                    }
                }
                Some((command, responder)) = channels.commands.recv() => {
                    number += 1;
                    open.insert(number, responder.events.clone());
                    let _ = outbox.send(ToOwner::Open(number, command));
                    tasks.spawn(forward_answers(number, responder, outbox.clone()));
                }
                Some(Ok(Some(closed))) = tasks.join_next() => drop(open.remove(&closed)),
            }
        }
    }
}

/// The owner is checked as often as the most closely watched of its servers.
fn liveness(snapshot: &Snapshot) -> Duration {
    snapshot
        .outline
        .servers
        .iter()
        .map(|row| row.tuning.liveness)
        .min()
        .unwrap_or(PATIENCE)
}

async fn forward_answers(
    number: u64,
    mut responder: Responder,
    outbox: mpsc::UnboundedSender<ToOwner>,
) -> Option<u64> {
    loop {
        tokio::select! {
            Some(answer) = responder.answers.recv() => drop(outbox.send(ToOwner::Answer(number, answer))),
            () = responder.events.abandoned() => break,
        }
    }
    let _ = outbox.send(ToOwner::Close(number));
    Some(number)
}
