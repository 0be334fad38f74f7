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
use self::socket::Seat;
use super::owner::{Owner, Term};
use super::{Command, Handle, Port};
use crate::model::snapshot::{Live, Snapshot};
use crate::model::workspace::Workspace;
use crate::runtime::Context;

pub use socket::Meeting;

/// Longer than an owner takes to stop its servers and let go.
const ELECTION_PATIENCE: Duration = Duration::from_secs(10);
const ELECTION_PAUSE: Duration = Duration::from_millis(15);

enum Role {
    Owner(Box<Owner>, Seat),
    Guest(Guest),
}

struct Member {
    meeting: Meeting,
    workspace: Workspace,
    context: Arc<Context>,
}

impl Handle {
    /// Owns the workspace's supervisor or attaches to it. `engages` says whether `auto` servers should connect.
    pub async fn shared(
        workspace: Workspace,
        context: Arc<Context>,
        engages: impl Fn(&Snapshot) -> bool,
    ) -> anyhow::Result<Self> {
        let member = Member { meeting: Meeting::of(&workspace, &context.host), workspace, context };
        let (mut role, mut first) = member.elect(&Live::default()).await?;
        let engages = engages(&first);
        if let (Role::Owner(owner, _), true) = (&mut role, engages) {
            owner.engage();
            first = owner.snapshot();
        }
        let must_ask = engages && !first.live.is_engaged;
        let port = Port::new(first);
        let handle = port.handle.clone();
        tokio::spawn(member.run(role, port));
        if must_ask {
            handle.send(Command::Engage).await?;
        }
        Ok(handle)
    }

    /// Attaches to the running supervisor, if there is one. It never takes over.
    pub async fn attach(meeting: &Meeting) -> anyhow::Result<Option<Self>> {
        let Some((guest, first)) = Guest::join(meeting).await? else { return Ok(None) };
        let mut port = Port::new(first);
        let handle = port.handle.clone();
        tokio::spawn(async move { guest.run(&mut port).await });
        Ok(Some(handle))
    }
}

impl Member {
    async fn elect(&self, inherited: &Live) -> anyhow::Result<(Role, Snapshot)> {
        let deadline = Instant::now() + ELECTION_PATIENCE;
        while Instant::now() < deadline {
            if let Some(seat) = self.meeting.take_seat()? {
                self.context.reaper.hold_until_reaped(seat.lock.try_clone()?);
                let owner = Owner::new(self.workspace.clone(), self.context.clone(), Term::Lasting(inherited));
                let first = owner.snapshot();
                return Ok((Role::Owner(Box::new(owner), seat), first));
            }
            if let Some((guest, first)) = Guest::join(&self.meeting).await? {
                return Ok((Role::Guest(guest), first));
            }
            sleep(ELECTION_PAUSE).await;
        }
        bail!("another plugdeck holds {} but does not answer; quit it", self.meeting.lock_path().display())
    }

    async fn run(self, mut role: Role, mut port: Port) {
        let stop = port.handle.stop.clone();
        loop {
            match role {
                Role::Owner(owner, Seat { listener, lock }) => {
                    tokio::spawn(serve_guests::accept(listener, port.handle.clone()));
                    owner.run(&mut port).await;
                    self.context.reaper.finish();
                    return self.meeting.leave_seat(lock);
                }
                Role::Guest(guest) => guest.run(&mut port).await,
            }
            let orphaned = Arc::new(without_supervisor(&port.handle.snapshot()));
            port.snapshots.send_replace(orphaned.clone());
            match stop.run_until_cancelled(self.elect(&orphaned.live)).await {
                None => return,
                Some(Err(error)) => return drop(port.ending.send_replace(Some(format!("{error:#}")))),
                Some(Ok((next, first))) => {
                    port.snapshots.send_replace(Arc::new(first));
                    role = next;
                }
            }
        }
    }
}

/// The owner's connections went with it, and its successor is about to make them again.
fn without_supervisor(last: &Snapshot) -> Snapshot {
    let live = Live { agents: Default::default(), supervisor_pid: None, is_stale: false, ..last.live.unconfirmed() };
    Snapshot { live, ..Snapshot::at_rest(last.outline.clone()) }
}
