//! The supervisor as a process of its own: how it is launched, and its `main`.
//!
//! The launcher writes an [`Order`] to its input, and reads one line from its output: an empty one
//! once some owner listens, or else the reason. The input then stays open until the launcher has
//! attached, so a supervisor that nobody reaches ends by itself.

use std::io::{self, Write};
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, bail, ensure};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::{Instant, sleep};

use super::socket::{FOLDER_VARIABLE, OwnerLocks, SocketLock};
use super::{ELECTION_RETRY_DELAY, ELECTION_TIMEOUT, Participant, Role};
use crate::base::host::Host;
use crate::base::process::detach::{self, Launched, Parcel};
use crate::base::process::{HeldLocks, Reaper};
use crate::base::signals::Signals;
use crate::engine::blocking::run_blocking;
use crate::engine::owner::OwnerMode;
use crate::engine::{Command, Engine};
use crate::model::project::Project;
use crate::model::visitor::{Visitor, VisitorKind};
use crate::model::workspace::Workspace;
use crate::runtime::Context;
use crate::runtime::supervisor::{Estate, Will};

/// The command-line argument that makes plugdeck run as the supervisor. The workspace follows it.
pub const ARGUMENT: &str = "--supervisor";

/// It may hold secrets.
#[derive(Serialize, Deserialize)]
struct Order {
    workspace: Workspace,

    /// The files that come with the order are this many locks, and then the will's pipes.
    locks: usize,
    will: Option<Will>,
}

/// What an owner passes on.
pub(super) struct Inheritable<'a> {
    pub estate: &'a mut Estate,
    pub locks: OwnerLocks,
}

/// Returns once an owner listens, which may be another launcher's.
pub(super) async fn launch(
    participant: &Participant,
    inheritable: Option<Inheritable<'_>>,
) -> anyhow::Result<Launched> {
    let mut order = Order {
        workspace: participant.workspace.clone(),
        locks: 0,
        will: None,
    };

    let mut files = Vec::new();
    if let Some(Inheritable { estate, locks }) = inheritable {
        if detach::CARRIES_FILES {
            let HeldLocks { first, second } = locks.duplicate()?;
            files.push(first);
            files.extend(second);
        }
        order.locks = files.len();
        order.will = Some(mem::take(&mut estate.will));
        files.append(&mut estate.pipes);
    }

    let mut command = participant.context.reaper.own_command();
    command.arg(ARGUMENT).arg(&order.workspace.root);
    if participant.context.host.var_os(FOLDER_VARIABLE).is_some() {
        command.env(FOLDER_VARIABLE, &participant.socket.folder);
    }

    let parcel = Parcel {
        bytes: serde_json::to_vec(&order)?,
        files,
    };
    let launching = detach::launch(command, parcel);
    let mut launched = launching.await.context("cannot start the supervisor")?;

    let mut answer = String::new();
    BufReader::new(&mut launched.output)
        .read_line(&mut answer)
        .await?;
    ensure!(!answer.is_empty(), "the supervisor ended as it started");
    ensure!(answer.trim().is_empty(), "{}", answer.trim());
    Ok(launched)
}

/// The supervisor's `main`.
pub async fn run(root: PathBuf, host: Host, reaper: Arc<Reaper>) -> anyhow::Result<()> {
    let mut signals = Signals::listen()?;
    let Some(engine) = start(root, host, reaper).await else {
        return Ok(());
    };

    tokio::select! {
        _ = engine.ended() => {}
        _ = signals.next() => engine.shut_down().await,
    }
    Ok(())
}

/// `None` if another is there already, or it cannot run.
async fn start(root: PathBuf, host: Host, reaper: Arc<Reaper>) -> Option<Engine> {
    let outcome = carry_out_order(root, host, reaper).await;

    // A launcher that has gone needs no answer, and its input has ended too.
    let reason = outcome.as_ref().err().map(|error| format!("{error:#}"));
    let _ = writeln!(io::stdout(), "{}", reason.unwrap_or_default());

    let engine = outcome.ok()??;
    let launcher = engine.clone();
    tokio::spawn(async move {
        let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await;
        let _ = launcher.send(Command::Leave).await;
    });
    Some(engine)
}

async fn carry_out_order(
    root: PathBuf,
    host: Host,
    reaper: Arc<Reaper>,
) -> anyhow::Result<Option<Engine>> {
    let Parcel { bytes, mut files } = run_blocking(detach::receive).await?;
    let order: Order = serde_json::from_slice(&bytes)?;
    if order.locks > files.len() {
        bail!("the locks did not arrive");
    }
    let pipes = files.split_off(order.locks);

    // From the command line, where it need not be Unicode.
    let workspace = Workspace {
        root,
        ..order.workspace
    };
    let visitor = Visitor::new(VisitorKind::Launcher, &host, Project::Absent);
    let context = Context::new(host, Project::Absent, reaper);
    let participant = Participant::new(workspace, context, visitor, None);

    let mut locks = files.into_iter();
    let socket_lock = match locks.next() {
        Some(first) => {
            let second = locks.next();
            participant.socket.succeed(HeldLocks { first, second })?
        }
        None => match participant.lock_unless_answered().await? {
            Some(socket_lock) => socket_lock,
            None => return Ok(None),
        },
    };

    let mut role = participant
        .become_owner(socket_lock, OwnerMode::LongRunning)
        .await?;
    if let (Role::Owner { owner, .. }, Some(will)) = (&mut role, order.will) {
        owner.inherit(will, pipes)?;
    }

    let engine = participant.channels.engine.clone();
    tokio::spawn(participant.run(role));
    Ok(Some(engine))
}

impl Participant {
    /// Waits while the last owner's servers are ended.
    async fn lock_unless_answered(&self) -> anyhow::Result<Option<SocketLock>> {
        let deadline = Instant::now() + ELECTION_TIMEOUT;

        while Instant::now() < deadline {
            let socket_lock = self.socket.try_lock()?;
            if socket_lock.is_some() || self.socket.is_answered().await? {
                return Ok(socket_lock);
            }
            sleep(ELECTION_RETRY_DELAY).await;
        }
        Err(self.no_answer())
    }
}
