//! The one boundary between front ends and the rest: a [`Command`] goes in, and a [`Snapshot`] comes out.
//!
//! Behind a [`Engine`] is either this process's own supervisor or the socket of another's, and that can change
//! while it is in use.

mod catalog;
mod exchange;
mod offers;
mod owner;
mod rescan;
mod share;
pub mod sign_in;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use self::exchange::Responder;
use self::owner::{Owner, OwnerMode};
use crate::model::call::{CallError, Event, Outcome};
use crate::model::journal::{Feed, JournalEntry};
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::model::workspace::Workspace;
use crate::runtime::Context;

pub use exchange::{Command, Exchange};
pub use rescan::plan_once;
pub use share::SocketPaths;

#[derive(Clone)]
pub struct Engine {
    commands: mpsc::UnboundedSender<(Command, Responder)>,
    pub snapshots: watch::Receiver<Arc<Snapshot>>,
    stop: CancellationToken,
    ending: watch::Receiver<Option<String>>,
    /// How many other processes are attached to this one's supervisor.
    guests: Arc<AtomicUsize>,
}

/// The other side of every [`Engine`].
struct EngineChannels {
    commands: mpsc::UnboundedReceiver<(Command, Responder)>,
    snapshots: watch::Sender<Arc<Snapshot>>,
    engine: Engine,
    /// Holds the reason, when the engine ends without being asked to.
    ending: watch::Sender<Option<String>>,
}

impl EngineChannels {
    fn new(first: Snapshot) -> Self {
        let (sender, commands) = mpsc::unbounded_channel();
        let (snapshots, ending) = (
            watch::Sender::new(Arc::new(first)),
            watch::Sender::new(None),
        );
        let (stop, guests) = Default::default();
        let engine = Engine {
            commands: sender,
            snapshots: snapshots.subscribe(),
            stop,
            ending: ending.subscribe(),
            guests,
        };
        Self {
            commands,
            snapshots,
            engine,
            ending,
        }
    }
}

impl Engine {
    /// A supervisor of this process's own, which tries each server once and starts none unasked.
    pub async fn private(
        workspace: Workspace,
        context: Arc<Context>,
        connect_timeout: Option<Duration>,
    ) -> Self {
        let owner = Owner::new(
            workspace,
            context,
            OwnerMode::OneCommand { connect_timeout },
        );
        let mut channels = EngineChannels::new(owner.snapshot());
        let engine = channels.engine.clone();
        tokio::spawn(async move { owner.run(&mut channels).await });
        engine
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshots.borrow().clone()
    }

    pub fn has_guests(&self) -> bool {
        self.guests.load(Ordering::Relaxed) > 0
    }

    /// The first snapshot that meets the condition, or the last there was.
    pub async fn snapshot_where(&self, condition: impl Fn(&Snapshot) -> bool) -> Arc<Snapshot> {
        let mut snapshots = self.snapshots.clone();
        let _ = snapshots.wait_for(|snapshot| condition(snapshot)).await;
        self.snapshot()
    }

    pub fn open(&self, command: Command) -> Exchange {
        let (exchange, responder) = exchange::pair();
        let _ = self.commands.send((command, responder));
        exchange
    }

    /// By the time this returns, the snapshot shows the command's first effect.
    pub async fn send(&self, command: Command) -> Outcome {
        self.open(command).outcome().await
    }

    pub async fn read(
        &self,
        server: &ServerId,
        feed: Feed,
        after: u64,
        waits: bool,
    ) -> Result<Vec<JournalEntry>, CallError> {
        match self
            .open(Command::Read {
                server: server.clone(),
                feed,
                after,
                waits,
            })
            .next()
            .await
        {
            Event::Entries(entries) => Ok(entries),
            Event::Done(Err(error)) => Err(error),
            _ => Ok(Vec::new()),
        }
    }

    /// Rescans, and waits until the servers that this stops are gone.
    pub async fn settle(&self) {
        if self.send(Command::Rescan).await.is_ok() {
            let _ = tokio::time::timeout(
                Duration::from_secs(3),
                self.snapshot_where(|now| !now.live.is_stopping),
            )
            .await;
        }
    }

    /// Stops this process's servers, or leaves the supervisor that it is attached to.
    pub fn stop(&self) {
        self.stop.cancel();
    }

    /// Resolves once the engine is over, with the reason if nobody asked for that.
    pub async fn ended(&self) -> Option<String> {
        let mut ending = self.ending.clone();
        while ending.changed().await.is_ok() {}
        ending.borrow().clone()
    }

    pub async fn shut_down(&self) {
        self.stop();
        self.ended().await;
    }
}
