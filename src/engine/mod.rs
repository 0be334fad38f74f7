//! The boundary between front ends and the rest: a [`Command`] goes in, a [`Snapshot`] comes out.
//!
//! Behind an [`Engine`] is either this process's own supervisor (it is the *owner*) or a socket to
//! another's (it is a *guest*). A guest can become the owner while the engine is in use.

mod blocking;
pub mod catalog;
pub mod delivery;
mod exchange;
mod offers;
mod owner;
mod rescan;
mod share;
pub mod sign_in;
mod subject;
mod vacant;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::exchange::{OWN_SEAT, PendingCommand, SeatId};
use self::owner::{Owner, OwnerMode};
use crate::model::call::{CallError, Event, Outcome};
use crate::model::journal::{Feed, JournalEntry};
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::model::visitor::Visitor;
use crate::model::workspace::Workspace;
use crate::runtime::Context;

pub use exchange::{Command, Exchange};
pub use rescan::plan_once;
pub use share::{SocketPaths, detached};
pub use subject::Subject;

/// How long [`Engine::settle`] waits for stopped servers to exit.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(3);

/// A front end's handle on the supervisor. Clones share it.
#[derive(Clone)]
pub struct Engine {
    commands: mpsc::UnboundedSender<PendingCommand>,
    pub snapshots: watch::Receiver<Arc<Snapshot>>,
    stop: CancellationToken,
    exit_reason: watch::Receiver<Option<String>>,

    seat: SeatId,

    /// What this process has last said of itself, which a new supervisor is told too.
    visitor: watch::Sender<Visitor>,

    arrivals: mpsc::UnboundedSender<Arrival>,
}

/// Another process, which waits for an engine of its own on this one's supervisor.
struct Arrival {
    visitor: Visitor,
    reply: oneshot::Sender<Engine>,
}

/// The other ends of an [`Engine`]'s channels, held by the task that serves it.
struct EngineChannels {
    commands: mpsc::UnboundedReceiver<PendingCommand>,
    arrivals: mpsc::UnboundedReceiver<Arrival>,
    snapshots: watch::Sender<Arc<Snapshot>>,

    /// Set when the engine ends without being asked to. Dropping it announces the end.
    exit_reason: watch::Sender<Option<String>>,

    engine: Engine,
}

impl EngineChannels {
    /// Its first snapshot is empty.
    fn new(visitor: Visitor) -> Self {
        let (command_sender, commands) = mpsc::unbounded_channel();
        let (arrival_sender, arrivals) = mpsc::unbounded_channel();
        let snapshots = watch::Sender::new(vacant::empty_snapshot());
        let exit_reason = watch::Sender::new(None);

        let engine = Engine {
            commands: command_sender,
            snapshots: snapshots.subscribe(),
            stop: CancellationToken::new(),
            exit_reason: exit_reason.subscribe(),
            seat: OWN_SEAT,
            visitor: watch::Sender::new(visitor),
            arrivals: arrival_sender,
        };
        Self {
            commands,
            arrivals,
            snapshots,
            exit_reason,
            engine,
        }
    }

    fn visitor(&self) -> Visitor {
        self.engine.visitor.borrow().clone()
    }
}

impl Engine {
    /// A supervisor for this process alone, which tries each server once and starts none unasked.
    pub async fn private(
        workspace: Workspace,
        subject: Subject,
        context: Arc<Context>,
        visitor: Visitor,
        connect_timeout: Option<Duration>,
    ) -> Self {
        let mode = OwnerMode::OneCommand { connect_timeout };
        Self::own(workspace, subject, context, visitor, mode).await
    }

    /// A supervisor for this process alone, which follows the disk as the shared one does.
    pub async fn unshared(
        workspace: Workspace,
        subject: Subject,
        context: Arc<Context>,
        visitor: Visitor,
    ) -> Self {
        Self::own(workspace, subject, context, visitor, OwnerMode::LongRunning).await
    }

    async fn own(
        workspace: Workspace,
        subject: Subject,
        context: Arc<Context>,
        visitor: Visitor,
        mode: OwnerMode,
    ) -> Self {
        let mut channels = EngineChannels::new(visitor);
        let engine = channels.engine.clone();

        let mut owner = Owner::new(workspace, subject, context, mode, &channels).await;
        tokio::spawn(async move {
            owner.run(&mut channels).await;
            owner.shut_down().await;
        });
        engine
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshots.borrow().clone()
    }

    /// Whether it has been told to stop.
    pub fn is_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }

    /// The first snapshot that meets the condition, or the last one if the engine ends first.
    pub async fn snapshot_where(&self, condition: impl Fn(&Snapshot) -> bool) -> Arc<Snapshot> {
        let mut snapshots = self.snapshots.clone();
        let _ = snapshots.wait_for(|snapshot| condition(snapshot)).await;
        self.snapshot()
    }

    /// Starts a command, whose events arrive on the exchange.
    pub fn open(&self, command: Command) -> Exchange {
        let (exchange, responder) = exchange::channel();
        // If the engine has ended, the responder is dropped, and the exchange reports that.
        let _ = self.commands.send(PendingCommand {
            seat: self.seat,
            command,
            responder,
        });
        exchange
    }

    /// Runs a command. By the time this returns, the snapshot shows its first effect.
    pub async fn send(&self, command: Command) -> Outcome {
        self.open(command).outcome().await
    }

    /// Changes what this process says of itself. The snapshot then shows the first effect.
    pub async fn describe(&self, change: impl FnOnce(&mut Visitor)) -> Outcome {
        self.visitor.send_modify(change);

        let visitor = self.visitor.borrow().clone();
        self.send(Command::Describe(Box::new(visitor))).await
    }

    /// An engine for another process. `None` if this supervisor ends or moves first.
    async fn admit(&self, visitor: Visitor) -> Option<Self> {
        let (reply, admitted) = oneshot::channel();
        self.arrivals.send(Arrival { visitor, reply }).ok()?;
        admitted.await.ok()
    }

    /// A server's log or traffic past entry number `after`, waiting for some if `waits`.
    pub async fn read(
        &self,
        server: &ServerId,
        feed: Feed,
        after: u64,
        waits: bool,
    ) -> Result<Vec<JournalEntry>, CallError> {
        let mut exchange = self.open(Command::Read {
            server: server.clone(),
            feed,
            after,
            waits,
        });

        match exchange.next().await {
            Event::Entries(entries) => Ok(entries),
            Event::Done(Err(error)) => Err(error),
            _ => Ok(Vec::new()),
        }
    }

    /// Rescans, and waits until the servers that this stops are gone.
    pub async fn settle(&self) {
        if self.send(Command::Rescan).await.is_err() {
            return;
        }

        let all_stopped = self.snapshot_where(|snapshot| !snapshot.live.is_stopping);
        let _ = timeout(SETTLE_TIMEOUT, all_stopped).await;
    }

    /// Stops this process's servers, or leaves the supervisor that it is attached to.
    pub fn stop(&self) {
        self.stop.cancel();
    }

    /// Resolves once the engine has ended, with the reason if nobody asked for that.
    pub async fn ended(&self) -> Option<String> {
        let mut exit_reason = self.exit_reason.clone();
        // `changed` fails once the sender is dropped, which is the end.
        while exit_reason.changed().await.is_ok() {}
        exit_reason.borrow().clone()
    }

    pub async fn shut_down(&self) {
        self.stop();
        self.ended().await;
    }
}
