//! The boundary between front ends and the rest: a [`Command`] goes in, a [`Snapshot`] comes out.
//!
//! Behind an [`Engine`] is either this process's own supervisor (it is the *owner*) or a socket to
//! another's (it is a *guest*). A guest can become the owner while the engine is in use.

mod blocking;
mod catalog;
pub mod delivery;
mod exchange;
mod lender;
mod offers;
mod owner;
mod rescan;
mod share;
pub mod sign_in;
mod subject;
mod vacant;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::exchange::PendingCommand;
use self::owner::{Owner, OwnerMode};
use crate::model::call::{CallError, Event, Outcome};
use crate::model::journal::{Feed, JournalEntry};
use crate::model::server::ServerId;
use crate::model::snapshot::{LiveState, Snapshot};
use crate::model::workspace::Workspace;
use crate::runtime::Context;

pub use exchange::{Command, Exchange};
pub use rescan::plan_once;
pub use share::SocketPaths;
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

    /// How many other processes are attached to this one's supervisor.
    guest_count: Arc<AtomicUsize>,
}

/// The other ends of an [`Engine`]'s channels, held by the task that serves it.
struct EngineChannels {
    commands: mpsc::UnboundedReceiver<PendingCommand>,
    snapshots: watch::Sender<Arc<Snapshot>>,

    /// Set when the engine ends without being asked to. Dropping it announces the end.
    exit_reason: watch::Sender<Option<String>>,

    engine: Engine,
}

impl EngineChannels {
    fn new(first_snapshot: Snapshot) -> Self {
        let (command_sender, commands) = mpsc::unbounded_channel();
        let snapshots = watch::Sender::new(Arc::new(first_snapshot));
        let exit_reason = watch::Sender::new(None);

        let engine = Engine {
            commands: command_sender,
            snapshots: snapshots.subscribe(),
            stop: CancellationToken::new(),
            exit_reason: exit_reason.subscribe(),
            guest_count: Arc::new(AtomicUsize::new(0)),
        };
        Self {
            commands,
            snapshots,
            exit_reason,
            engine,
        }
    }
}

impl Engine {
    /// A supervisor for this process alone, which tries each server once and starts none unasked.
    pub async fn private(
        workspace: Workspace,
        subject: Subject,
        context: Arc<Context>,
        connect_timeout: Option<Duration>,
    ) -> Self {
        let mode = OwnerMode::OneCommand { connect_timeout };
        Self::spawn(Owner::new(workspace, subject, context, mode).await)
    }

    /// A supervisor for copies of the agents' own servers, which follows their files.
    pub async fn for_agents(workspace: Workspace, context: Arc<Context>) -> Self {
        let inherited = &LiveState::default();
        let mode = OwnerMode::LongRunning { inherited };
        Self::spawn(Owner::new(workspace, Subject::EveryAgent, context, mode).await)
    }

    /// A supervisor that works as the shared one does, for a process that cannot have that.
    pub async fn unshared(workspace: Workspace, context: Arc<Context>) -> Self {
        let inherited = &LiveState::default();
        let mode = OwnerMode::LongRunning { inherited };
        Self::spawn(Owner::new(workspace, Subject::Workspace, context, mode).await)
    }

    fn spawn(owner: Owner) -> Self {
        let mut channels = EngineChannels::new(owner.snapshot());
        let engine = channels.engine.clone();
        tokio::spawn(async move { owner.run(&mut channels).await });
        engine
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshots.borrow().clone()
    }

    /// Whether it has been told to stop.
    pub fn is_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }

    pub fn has_guests(&self) -> bool {
        self.guest_count.load(Ordering::Relaxed) > 0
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
        let _ = self.commands.send(PendingCommand { command, responder });
        exchange
    }

    /// Runs a command. By the time this returns, the snapshot shows its first effect.
    pub async fn send(&self, command: Command) -> Outcome {
        self.open(command).outcome().await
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
