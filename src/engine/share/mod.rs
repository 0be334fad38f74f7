//! Shares one supervisor for each workspace, with no service to install.
//!
//! The process that holds the lock is the owner, and the others attach to it as guests. A screen or
//! an HTTP gateway is its own owner while it is alone. Otherwise the owner is a [`detached`]
//! process, which no agent's exit touches, and which ends when its last guest has left.
//!
//! When an owner dies, its guests hold an election, and tell the winner what the user had asked for.

mod beacon;
pub mod detached;
mod frames;
mod guest;
mod serve_guests;
mod socket;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::detached::Inheritable;
use self::guest::Guest;
use self::socket::SocketLock;
use super::blocking::run_blocking;
use super::owner::{Owner, OwnerEnd, OwnerMode};
use super::{Engine, EngineChannels, Subject};
use crate::model::snapshot::{LiveState, Snapshot};
use crate::model::visitor::Visitor;
use crate::model::workspace::Workspace;
use crate::runtime::Context;

pub use socket::SocketPaths;

/// Longer than an owner takes to stop its servers and release the lock.
const ELECTION_TIMEOUT: Duration = Duration::from_secs(10);

const ELECTION_RETRY_DELAY: Duration = Duration::from_millis(15);

/// Longer than an owner takes to notice that its socket has been deleted.
const RESTORE_TIMEOUT: Duration = serve_guests::FILE_CHECK_INTERVAL.saturating_mul(3);

enum Role {
    Owner {
        owner: Box<Owner>,
        socket_lock: SocketLock,
    },
    Guest(Box<Guest>),
}

/// This process, as one of those that share a workspace.
struct Participant {
    socket: SocketPaths,
    workspace: Workspace,
    context: Arc<Context>,
    channels: EngineChannels,

    /// What it is as an owner. `None` if it is never one.
    owner_mode: Option<OwnerMode>,
}

impl Engine {
    /// Owns the workspace's supervisor, or attaches to it, and starts it if there is none.
    pub async fn shared(
        workspace: Workspace,
        context: Arc<Context>,
        visitor: Visitor,
    ) -> anyhow::Result<Self> {
        let owner_mode = visitor.kind.may_embed().then_some(OwnerMode::Embedded);
        let participant = Participant::new(workspace, context, visitor, owner_mode);
        let engine = participant.channels.engine.clone();

        let role = participant.elect().await?;
        tokio::spawn(participant.run(role));
        Ok(engine)
    }

    /// Attaches to the running supervisor, if there is one. It never takes over.
    pub async fn attach(socket: &SocketPaths, visitor: Visitor) -> anyhow::Result<Option<Self>> {
        let Some(guest) = join_once_restored(socket, &visitor).await? else {
            return Ok(None);
        };

        // Not `info`, since commands that only read attach too.
        tracing::debug!(owner_pid = guest.owner_pid, "attached for one command");

        let mut channels = EngineChannels::new(visitor);
        channels
            .snapshots
            .send_replace(Arc::new(guest.first_snapshot()));

        let engine = channels.engine.clone();
        tokio::spawn(async move { guest.run(&mut channels).await });
        Ok(Some(engine))
    }
}

impl Participant {
    fn new(
        workspace: Workspace,
        context: Arc<Context>,
        visitor: Visitor,
        owner_mode: Option<OwnerMode>,
    ) -> Self {
        Self {
            socket: SocketPaths::of(&workspace, &context.host),
            workspace,
            context,
            channels: EngineChannels::new(visitor),
            owner_mode,
        }
    }

    /// Takes the lock, or else attaches to the process that has it. The snapshot is then that one's.
    async fn elect(&self) -> anyhow::Result<Role> {
        let deadline = Instant::now() + ELECTION_TIMEOUT;

        // The new supervisor stays for as long as this does.
        let mut launched = None;

        while Instant::now() < deadline {
            if let Some(mode) = self.owner_mode
                && let Some(socket_lock) = self.socket.try_lock()?
            {
                return self.become_owner(socket_lock, mode).await;
            }
            if let Some(guest) = self.join().await? {
                return Ok(Role::Guest(Box::new(guest)));
            }

            if self.owner_mode.is_some() || launched.is_some() {
                launched = None;
                sleep(ELECTION_RETRY_DELAY).await;
            } else {
                launched = Some(detached::launch(self, None).await?);
            }
        }
        Err(self.no_answer())
    }

    fn no_answer(&self) -> anyhow::Error {
        anyhow::anyhow!(
            "another plugdeck holds {} but does not answer; quit it",
            self.socket.lock_path().display()
        )
    }

    async fn join(&self) -> anyhow::Result<Option<Guest>> {
        let guest = Guest::join(&self.socket, self.channels.visitor()).await?;

        if let Some(guest) = &guest {
            tracing::info!(owner_pid = guest.owner_pid, "attached as a guest");
            let first = Arc::new(guest.first_snapshot());
            self.channels.snapshots.send_replace(first);
        }
        Ok(guest)
    }

    async fn become_owner(&self, socket_lock: SocketLock, mode: OwnerMode) -> anyhow::Result<Role> {
        tracing::info!(workspace = ?self.workspace.root, "became the owner");

        // A signal or a quit may cancel this during the scan, and should leave no files behind.
        let cleanup = self.socket.cleanup_on_drop();

        let locks = socket_lock.locks.duplicate()?;
        let reaper = self.context.reaper.clone();
        run_blocking(move || reaper.hold_until_reaped(Some(locks))).await;

        let workspace = self.workspace.clone();
        let context = self.context.clone();
        let owner = Owner::new(workspace, Subject::Workspace, context, mode, &self.channels).await;

        cleanup.keep_files();
        Ok(Role::Owner {
            owner: Box::new(owner),
            socket_lock,
        })
    }

    /// Serves the engine until it is stopped. A guest whose owner exits holds a new election.
    async fn run(mut self, mut role: Role) {
        loop {
            let successor = match role {
                Role::Owner { owner, socket_lock } => self.run_as_owner(*owner, socket_lock).await,
                Role::Guest(guest) => {
                    guest.run(&mut self.channels).await;
                    None
                }
            };

            role = match successor {
                Some(guest) => Role::Guest(Box::new(guest)),
                None => match self.elect_again().await {
                    Some(role) => role,
                    None => return,
                },
            };
        }
    }

    /// Returns this process as the guest of its successor, if it has handed over.
    async fn run_as_owner(&mut self, mut owner: Owner, socket_lock: SocketLock) -> Option<Guest> {
        let is_done = CancellationToken::new();
        let hang_up = CancellationToken::new();
        let guests = hang_up.clone().drop_guard();

        let engine = self.channels.engine.clone();
        let accepting = serve_guests::accept(
            self.socket.clone(),
            socket_lock,
            engine,
            is_done.clone(),
            hang_up,
        );
        let owning = async {
            let _is_done = is_done.drop_guard();
            owner.run(&mut self.channels).await
        };
        let (held, end) = tokio::join!(accepting, owning);

        if end == OwnerEnd::HandsOver {
            return self.hand_over(owner, held).await;
        }

        drop(held.listener);
        drop(guests);
        owner.shut_down().await;

        let reaper = self.context.reaper.clone();
        run_blocking(move || reaper.finish()).await;
        self.socket.unlock(held.locks);
        tracing::info!("stopped every server and released the lock");
        None
    }

    /// Moves the supervisor to a process of its own. Whoever arrives meanwhile is kept waiting.
    async fn hand_over(&mut self, mut owner: Owner, held: SocketLock) -> Option<Guest> {
        tracing::info!("handing the servers to a detached supervisor");
        self.keep_wishes();
        let mut estate = owner.bequeath().await;

        let reaper = self.context.reaper.clone();
        run_blocking(move || reaper.hold_until_reaped(None)).await;

        let inheritable = Inheritable {
            estate: &mut estate,
            locks: held.locks,
        };
        let launched = detached::launch(self, Some(inheritable)).await;
        drop(held.listener);
        while self.channels.arrivals.try_recv().is_ok() {}

        match launched {
            Ok(_launched) => {
                estate.disown();
                self.channels
                    .engine
                    .visitor
                    .send_modify(|it| it.wishes.clear());
                self.join().await.ok().flatten()
            }
            Err(error) => {
                // Each later arrival would restart the servers in vain.
                tracing::warn!(error = format!("{error:#}"), "the handover failed");
                self.owner_mode = Some(OwnerMode::LongRunning);
                None
            }
        }
    }

    /// Has the next supervisor told how this one treated this process.
    fn keep_wishes(&self) {
        let live = &self.channels.engine.snapshot().live;
        self.channels.engine.visitor.send_modify(|visitor| {
            visitor.wishes = live.desired_states.clone();
            visitor.default_start = Some(live.default_start);
        });
    }

    /// `None` when the engine has been stopped, or the election fails.
    async fn elect_again(&self) -> Option<Role> {
        let channels = &self.channels;
        if channels.engine.is_stopped() {
            return None;
        }

        tracing::info!("the owner has gone; electing another");
        self.keep_wishes();
        let orphaned = Arc::new(without_supervisor(&channels.engine.snapshot()));
        channels.snapshots.send_replace(orphaned);

        match channels
            .engine
            .stop
            .run_until_cancelled(self.elect())
            .await?
        {
            Ok(role) => {
                if matches!(role, Role::Owner { .. }) {
                    tracing::info!("took over from the last owner");
                }
                Some(role)
            }
            Err(error) => {
                let reason = format!("{error:#}");
                tracing::warn!(reason, "could neither take over nor attach");
                channels.exit_reason.send_replace(Some(reason));
                None
            }
        }
    }
}

/// Like [`Guest::join`], but an owner whose socket has been deleted is waited for.
async fn join_once_restored(
    socket: &SocketPaths,
    visitor: &Visitor,
) -> anyhow::Result<Option<Guest>> {
    let deadline = Instant::now() + RESTORE_TIMEOUT;
    while Instant::now() < deadline {
        let awaits_restoring = socket.awaits_restoring();
        let guest = Guest::join(socket, visitor.clone()).await?;
        if guest.is_some() || !awaits_restoring {
            return Ok(guest);
        }
        sleep(ELECTION_RETRY_DELAY).await;
    }

    bail!(
        "the plugdeck that runs this workspace's servers has lost its socket, and has not made \
         it again; if it is suspended, resume it"
    )
}

/// The owner's connections went with it, and its successor is about to make them again.
fn without_supervisor(last: &Snapshot) -> Snapshot {
    let live = LiveState {
        agents: BTreeMap::new(),
        lent: BTreeMap::new(),
        supervisor_pid: None,
        is_stale: false,
        ..last.live.unconfirmed()
    };
    Snapshot {
        live,
        ..Snapshot::at_rest(last.outline.clone())
    }
}
