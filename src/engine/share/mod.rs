//! Shares one supervisor for each workspace, with no daemon.
//!
//! The process that takes the lock is the owner, and the others attach to it as guests. When the
//! owner exits, the guests race for the lock, and the winner carries on from the last snapshot.

mod beacon;
mod frames;
mod guest;
mod serve_guests;
mod socket;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use tokio::time::{Instant, sleep};

use self::guest::Guest;
use self::socket::SocketLock;
use super::blocking::run_blocking;
use super::owner::{Owner, OwnerMode};
use super::{Command, Engine, EngineChannels, Subject};
use crate::model::snapshot::{LiveState, Snapshot};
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
    Guest(Guest),
}

impl Role {
    fn snapshot(&self) -> Snapshot {
        match self {
            Self::Owner { owner, .. } => owner.snapshot(),
            Self::Guest(guest) => guest.first_snapshot(),
        }
    }
}

/// This process, as one of those that share a workspace.
struct Participant {
    socket: SocketPaths,
    workspace: Workspace,
    context: Arc<Context>,
}

impl Engine {
    /// Owns the workspace's supervisor, or attaches to it.
    ///
    /// `should_engage` sees the first snapshot, and says whether `auto` servers should connect.
    pub async fn shared(
        workspace: Workspace,
        context: Arc<Context>,
        should_engage: impl Fn(&Snapshot) -> bool,
    ) -> anyhow::Result<Self> {
        let participant = Participant {
            socket: SocketPaths::of(&workspace, &context.host),
            workspace,
            context,
        };
        let mut role = participant.elect(&LiveState::default()).await?;

        // An owner engages before its first snapshot. A guest has to ask, once it is running.
        let mut snapshot = role.snapshot();
        let engages = should_engage(&snapshot);
        if engages && let Role::Owner { owner, .. } = &mut role {
            owner.engage();
            snapshot = owner.snapshot();
        }
        let must_ask = engages && !snapshot.live.is_engaged;

        let channels = EngineChannels::new(snapshot);
        let engine = channels.engine.clone();
        tokio::spawn(participant.run(role, channels));

        if must_ask {
            engine.send(Command::Engage).await?;
        }
        Ok(engine)
    }

    /// Attaches to the running supervisor, if there is one. It never takes over.
    pub async fn attach(socket: &SocketPaths) -> anyhow::Result<Option<Self>> {
        let Some(guest) = join_once_restored(socket).await? else {
            return Ok(None);
        };

        // Not `info`, since commands that only read attach too.
        tracing::debug!(owner_pid = guest.owner_pid, "attached for one command");

        let mut channels = EngineChannels::new(guest.first_snapshot());
        let engine = channels.engine.clone();
        tokio::spawn(async move { guest.run(&mut channels).await });
        Ok(Some(engine))
    }
}

impl Participant {
    /// Takes the lock, or else attaches to the process that has it.
    async fn elect(&self, inherited: &LiveState) -> anyhow::Result<Role> {
        let deadline = Instant::now() + ELECTION_TIMEOUT;
        while Instant::now() < deadline {
            if let Some(socket_lock) = self.socket.try_lock()? {
                return self.become_owner(socket_lock, inherited).await;
            }
            if let Some(guest) = Guest::join(&self.socket).await? {
                tracing::info!(owner_pid = guest.owner_pid, "attached as a guest");
                return Ok(Role::Guest(guest));
            }
            sleep(ELECTION_RETRY_DELAY).await;
        }

        bail!(
            "another plugdeck holds {} but does not answer; quit it",
            self.socket.lock_path().display()
        )
    }

    async fn become_owner(
        &self,
        socket_lock: SocketLock,
        inherited: &LiveState,
    ) -> anyhow::Result<Role> {
        tracing::info!(workspace = ?self.workspace.root, "became the owner");

        // A signal or a quit may cancel this during the scan, and should leave no files behind.
        let cleanup = self.socket.cleanup_on_drop();

        let locks = socket_lock.locks.duplicate()?;
        let reaper = self.context.reaper.clone();
        run_blocking(move || reaper.hold_until_reaped(locks)).await;

        let mode = OwnerMode::LongRunning { inherited };
        let owner = Owner::new(
            self.workspace.clone(),
            Subject::Workspace,
            self.context.clone(),
            mode,
        )
        .await;

        cleanup.keep_files();
        Ok(Role::Owner {
            owner: Box::new(owner),
            socket_lock,
        })
    }

    /// Serves the engine until it is stopped. A guest whose owner exits holds a new election.
    async fn run(self, mut role: Role, mut channels: EngineChannels) {
        loop {
            match role {
                Role::Owner { owner, socket_lock } => {
                    self.run_as_owner(*owner, socket_lock, &mut channels).await;
                    return;
                }
                Role::Guest(guest) => guest.run(&mut channels).await,
            }

            let Some(next_role) = self.elect_again(&channels).await else {
                return;
            };
            role = next_role;
        }
    }

    async fn run_as_owner(
        &self,
        owner: Owner,
        socket_lock: SocketLock,
        channels: &mut EngineChannels,
    ) {
        let engine = channels.engine.clone();
        let accepting = serve_guests::accept(self.socket.clone(), socket_lock, engine);
        let (locks, ()) = tokio::join!(accepting, owner.run(channels));

        let reaper = self.context.reaper.clone();
        run_blocking(move || reaper.finish()).await;
        self.socket.unlock(locks);
        tracing::info!("stopped every server and released the lock");
    }

    /// `None` when the engine has been stopped, or the election fails.
    async fn elect_again(&self, channels: &EngineChannels) -> Option<Role> {
        let orphaned = Arc::new(without_supervisor(&channels.engine.snapshot()));
        channels.snapshots.send_replace(orphaned.clone());

        let election = async {
            tracing::info!("the owner has gone; electing another");
            self.elect(&orphaned.live).await
        };
        match channels.engine.stop.run_until_cancelled(election).await? {
            Ok(role) => {
                if matches!(role, Role::Owner { .. }) {
                    tracing::info!("took over from the last owner");
                }
                channels.snapshots.send_replace(Arc::new(role.snapshot()));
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
async fn join_once_restored(socket: &SocketPaths) -> anyhow::Result<Option<Guest>> {
    let deadline = Instant::now() + RESTORE_TIMEOUT;
    while Instant::now() < deadline {
        let awaits_restoring = socket.awaits_restoring();
        let guest = Guest::join(socket).await?;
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
