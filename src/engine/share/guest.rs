//! The engine of a process that is attached to another's supervisor.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use tokio::io::{ReadHalf, WriteHalf};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::frames::{self, ExchangeId, FrameReader, Greeting, ToGuest, ToOwner};
use super::socket::{GuestStream, SocketPaths};
use crate::engine::EngineChannels;
use crate::engine::exchange::{EventSender, OWN_SEAT, PendingCommand, Responder};
use crate::model::snapshot::{LiveState, Snapshot};
use crate::model::visitor::Visitor;

const GREETING_TIMEOUT: Duration = Duration::from_secs(5);

/// Longer than an owner takes to stop its servers.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(4);

/// For a workspace that has no server to take the interval from.
const DEFAULT_PING_INTERVAL: Duration = Duration::from_secs(5);

/// A connection to the owner that has been greeted and has had its first snapshot.
pub struct Guest {
    pub owner_pid: u32,
    keeps_supervisor: bool,
    reader: FrameReader<ReadHalf<GuestStream>>,
    writer: WriteHalf<GuestStream>,
    first_snapshot: Snapshot,
}

impl Guest {
    /// `None` when nobody listens, or the owner leaves meanwhile.
    pub async fn join(socket: &SocketPaths, visitor: Visitor) -> anyhow::Result<Option<Self>> {
        let Some(stream) = socket.connect().await? else {
            return Ok(None);
        };
        let (reader, mut writer) = tokio::io::split(stream);
        let mut reader = FrameReader::new(reader);

        let Ok(greeting) = timeout(GREETING_TIMEOUT, reader.next::<Greeting>()).await else {
            tracing::warn!(timeout = ?GREETING_TIMEOUT, "the owner sent no greeting");
            bail!(
                "the plugdeck that runs this workspace's servers does not answer; \
                 if it is suspended, resume it"
            );
        };
        let Some(greeting) = greeting else {
            return Ok(None);
        };
        check_version(&greeting)?;

        let keeps_supervisor = visitor.kind.keeps_supervisor();
        let join = ToOwner::Join(Box::new(visitor));
        if frames::write(&mut writer, &join).await.is_err() {
            return Ok(None);
        }

        let Some(first_snapshot) = reader.next().await.and_then(whole_snapshot) else {
            return Ok(None);
        };
        Ok(Some(Self {
            owner_pid: greeting.pid,
            keeps_supervisor,
            reader,
            writer,
            first_snapshot,
        }))
    }

    pub fn first_snapshot(&self) -> Snapshot {
        self.first_snapshot.clone()
    }

    /// Runs until told to stop or until the owner goes.
    ///
    /// Exchanges that are open then fail; none is sent again.
    pub async fn run(self, channels: &mut EngineChannels) {
        let mut reader = self.reader;
        let (outbox, queue) = mpsc::unbounded_channel();
        let _writer_task = AbortOnDropHandle::new(tokio::spawn(write_frames(self.writer, queue)));

        let mut pings = interval(ping_interval(&self.first_snapshot));
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);

        let mut state = GuestState {
            outbox,
            snapshots: &channels.snapshots,
            last_snapshot: Arc::new(self.first_snapshot),
            liveness: OwnerLiveness::Responsive,
            exchanges: HashMap::new(),
            last_exchange_id: 0,
            answer_tasks: JoinSet::new(),
        };

        loop {
            tokio::select! {
                biased;
                () = channels.engine.stop.cancelled() => break,
                frame = reader.next() => match frame {
                    Some(frame) => state.handle_frame(frame),
                    None => return,
                },
                _ = pings.tick(), if state.liveness != OwnerLiveness::Unresponsive => {
                    state.check_owner();
                }
                Some(pending) = channels.commands.recv() => state.open_exchange(pending),
                Some(Ok(closed_id)) = state.answer_tasks.join_next() => {
                    state.exchanges.remove(&closed_id);
                }
            }
        }

        // The last one out stays until the servers and their supervisor are gone.
        if self.keeps_supervisor && state.liveness != OwnerLiveness::Unresponsive {
            let _ = state.outbox.send(ToOwner::Leave);
            let hang_up = async { while reader.next::<ToGuest>().await.is_some() {} };
            let _ = timeout(LEAVE_TIMEOUT, hang_up).await;
        }
    }
}

/// A suspended owner keeps its socket open, so only its silence gives it away.
#[derive(PartialEq)]
enum OwnerLiveness {
    Responsive,

    /// Nothing has come since the last ping.
    AwaitingPong,

    Unresponsive,
}

struct GuestState<'a> {
    outbox: mpsc::UnboundedSender<ToOwner>,
    snapshots: &'a watch::Sender<Arc<Snapshot>>,

    /// As the owner sent it. While the owner is unresponsive, front ends see a stale copy.
    last_snapshot: Arc<Snapshot>,

    liveness: OwnerLiveness,
    exchanges: HashMap<ExchangeId, EventSender>,
    last_exchange_id: ExchangeId,

    /// One for each open exchange, which returns the id when that is closed.
    answer_tasks: JoinSet<ExchangeId>,
}

impl GuestState<'_> {
    fn handle_frame(&mut self, frame: ToGuest) {
        if self.liveness == OwnerLiveness::Unresponsive {
            tracing::info!("the owner answers again");
            self.snapshots.send_replace(self.last_snapshot.clone());
        }
        self.liveness = OwnerLiveness::Responsive;

        match frame {
            ToGuest::Pong => {}
            ToGuest::Event(id, event) => {
                if let Some(events) = self.exchanges.get(&id) {
                    events.send(event);
                }
            }
            ToGuest::Snapshot {
                outline,
                catalog,
                live,
            } => {
                let last = &self.last_snapshot;
                self.last_snapshot = Arc::new(Snapshot {
                    outline: outline.unwrap_or_else(|| last.outline.clone()),
                    catalog: catalog.unwrap_or_else(|| last.catalog.clone()),
                    live,
                });
                self.snapshots.send_replace(self.last_snapshot.clone());
            }
        }
    }

    /// Pings the owner, or marks the snapshot as stale if the last ping went unanswered.
    fn check_owner(&mut self) {
        if self.liveness == OwnerLiveness::Responsive {
            self.liveness = OwnerLiveness::AwaitingPong;
            let _ = self.outbox.send(ToOwner::Ping);
            return;
        }

        self.liveness = OwnerLiveness::Unresponsive;
        let last = &self.last_snapshot;
        let owner_pid = last.live.supervisor_pid;
        tracing::warn!(owner_pid, "the owner has stopped answering");

        let stale = Snapshot {
            outline: last.outline.clone(),
            catalog: last.catalog.clone(),
            live: LiveState {
                is_stale: true,
                ..last.live.unconfirmed()
            },
        };
        self.snapshots.send_replace(Arc::new(stale));
    }

    fn open_exchange(&mut self, pending: PendingCommand) {
        let PendingCommand {
            seat,
            command,
            responder,
        } = pending;

        // Left in the queue by a guest of the supervisor that this process has handed over.
        if seat != OWN_SEAT {
            return;
        }

        self.last_exchange_id += 1;
        let id = self.last_exchange_id;

        self.exchanges.insert(id, responder.events.clone());
        let _ = self.outbox.send(ToOwner::Open(id, command));

        let forwarding = forward_answers(id, responder, self.outbox.clone());
        self.answer_tasks.spawn(forwarding);
    }
}

fn check_version(theirs: &Greeting) -> anyhow::Result<()> {
    let ours = Greeting::own();
    ensure!(
        theirs.plugdeck == ours.plugdeck && theirs.protocol == ours.protocol,
        "this workspace's servers are run by another version, plugdeck {} (process {}), \
         and this is {}; quit or restart that one",
        theirs.plugdeck,
        theirs.pid,
        ours.plugdeck,
    );
    Ok(())
}

/// `None` unless the frame is a snapshot with no part left out, as an owner's first is.
fn whole_snapshot(frame: ToGuest) -> Option<Snapshot> {
    match frame {
        ToGuest::Snapshot {
            outline,
            catalog,
            live,
        } => Some(Snapshot {
            outline: outline?,
            catalog: catalog?,
            live,
        }),
        ToGuest::Event(..) | ToGuest::Pong => None,
    }
}

/// The owner is checked as often as the most closely watched of its servers.
fn ping_interval(snapshot: &Snapshot) -> Duration {
    let servers = &snapshot.outline.servers;
    let shortest = servers.iter().map(|row| row.tuning.liveness).min();
    shortest.unwrap_or(DEFAULT_PING_INTERVAL)
}

async fn write_frames(
    mut writer: WriteHalf<GuestStream>,
    mut queue: mpsc::UnboundedReceiver<ToOwner>,
) {
    while let Some(frame) = queue.recv().await {
        if frames::write(&mut writer, &frame).await.is_err() {
            return;
        }
    }
}

/// Passes an exchange's answers on to the owner, and then that it was closed.
async fn forward_answers(
    id: ExchangeId,
    mut responder: Responder,
    outbox: mpsc::UnboundedSender<ToOwner>,
) -> ExchangeId {
    loop {
        tokio::select! {
            Some(answer) = responder.answers.recv() => {
                let _ = outbox.send(ToOwner::Answer(id, answer));
            }
            () = responder.events.closed() => break,
        }
    }

    let _ = outbox.send(ToOwner::Close(id));
    id
}
