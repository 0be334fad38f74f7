//! One supervisor for each workspace, with no daemon: whoever takes the lock owns it, and the others attach.
//!
//! When the owner goes, those attached race for the lock, and the winner carries on from the last snapshot.

mod frames;
mod guest;
mod serve_guests;
mod socket;

use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use tokio::time::{Instant, sleep};

use self::guest::Guest;
use self::socket::SocketLock;
use super::owner::{Owner, OwnerMode};
use super::{Command, Engine, EngineChannels};
use crate::model::snapshot::{LiveState, Snapshot};
use crate::model::workspace::Workspace;
use crate::runtime::Context;

pub use socket::SocketPaths;

/// Longer than an owner takes to stop its servers and let go.
const ELECTION_PATIENCE: Duration = Duration::from_secs(10);
const ELECTION_PAUSE: Duration = Duration::from_millis(15);

enum Role {
    Owner(Box<Owner>, SocketLock),
    Guest(Guest),
}

struct Participant {
    socket: SocketPaths,
    workspace: Workspace,
    context: Arc<Context>,
}

impl Engine {
    /// Owns the workspace's supervisor or attaches to it. `engages` says whether `auto` servers should connect.
    pub async fn shared(
        workspace: Workspace,
        context: Arc<Context>,
        engages: impl Fn(&Snapshot) -> bool,
    ) -> anyhow::Result<Self> {
        let member = Participant {
            socket: SocketPaths::of(&workspace, &context.host),
            workspace,
            context,
        };
        let (mut role, mut first) = member.elect(&LiveState::default()).await?;
        let engages = engages(&first);
        if let (Role::Owner(owner, _), true) = (&mut role, engages) {
            owner.engage();
            first = owner.snapshot();
        }
        let must_ask = engages && !first.live.is_engaged;
        let channels = EngineChannels::new(first);
        let engine = channels.engine.clone();
        tokio::spawn(member.run(role, channels));
        if must_ask {
            engine.send(Command::Engage).await?;
        }
        Ok(engine)
    }

    /// Attaches to the running supervisor, if there is one. It never takes over.
    pub async fn attach(socket: &SocketPaths) -> anyhow::Result<Option<Self>> {
        let Some((guest, first)) = Guest::join(socket).await? else {
            return Ok(None);
        };
        let mut channels = EngineChannels::new(first);
        let engine = channels.engine.clone();
        tokio::spawn(async move { guest.run(&mut channels).await });
        Ok(Some(engine))
    }
}

impl Participant {
    async fn elect(&self, inherited: &LiveState) -> anyhow::Result<(Role, Snapshot)> {
        let deadline = Instant::now() + ELECTION_PATIENCE;
        while Instant::now() < deadline {
            if let Some(socket_lock) = self.socket.try_lock()? {
                self.context
                    .reaper
                    .hold_until_reaped(socket_lock.lock.try_clone()?);
                let owner = Owner::new(
                    self.workspace.clone(),
                    self.context.clone(),
                    OwnerMode::Lasting(inherited),
                );
                let first = owner.snapshot();
                return Ok((Role::Owner(Box::new(owner), socket_lock), first));
            }
            if let Some((guest, first)) = Guest::join(&self.socket).await? {
                return Ok((Role::Guest(guest), first));
            }
            sleep(ELECTION_PAUSE).await;
        }
        bail!(
            "another plugdeck holds {} but does not answer; quit it",
            self.socket.lock_path().display()
        )
    }

    async fn run(self, mut role: Role, mut channels: EngineChannels) {
        let stop = channels.engine.stop.clone();
        loop {
            match role {
                Role::Owner(owner, SocketLock { listener, lock }) => {
                    tokio::spawn(serve_guests::accept(listener, channels.engine.clone()));
                    owner.run(&mut channels).await;
                    self.context.reaper.finish();
                    return self.socket.unlock(lock);
                }
                Role::Guest(guest) => guest.run(&mut channels).await,
            }
            let orphaned = Arc::new(without_supervisor(&channels.engine.snapshot()));
            channels.snapshots.send_replace(orphaned.clone());
            match stop.run_until_cancelled(self.elect(&orphaned.live)).await {
                None => return,
                Some(Err(error)) => {
                    return drop(channels.ending.send_replace(Some(format!("{error:#}"))));
                }
                Some(Ok((next, first))) => {
                    channels.snapshots.send_replace(Arc::new(first));
                    role = next;
                }
            }
        }
    }
}

/// The owner's connections went with it, and its successor is about to make them again.
fn without_supervisor(last: &Snapshot) -> Snapshot {
    let live = LiveState {
        agents: Default::default(),
        supervisor_pid: None,
        is_stale: false,
        ..last.live.unconfirmed()
    };
    Snapshot {
        live,
        ..Snapshot::at_rest(last.outline.clone())
    }
}
