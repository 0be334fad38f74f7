//! The task that holds one connection to a server, and the events that it sends the supervisor.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::machine::{Epoch, InstanceId, Observation};
use crate::base::process::DetachedChildren;
use crate::model::failure::Failure;
use crate::model::recollection::KnownOffers;
use crate::model::tool::ToolList;
use crate::plan::Target;
use crate::runtime::connection::{Connection, Heirloom};
use crate::runtime::mcp::{HandshakeStep, Opened, Roots, ServerChange};

/// A message from a server's task or timer.
pub struct TaskEvent {
    pub(super) id: InstanceId,
    pub(super) epoch: Epoch,
    pub(super) kind: TaskEventKind,
}

pub(super) enum TaskEventKind {
    Opened(Arc<Opened>),
    ToolsChanged(Arc<ToolList>),
    OffersListed(Arc<KnownOffers>),
    Lost(Failure),

    /// Anything that only the machine needs to know.
    Observed(Observation),
}

/// Sends events that are marked with their server and epoch.
#[derive(Clone)]
pub(super) struct TaskEventSender {
    id: InstanceId,
    epoch: Epoch,
    sender: mpsc::UnboundedSender<TaskEvent>,
}

impl TaskEventSender {
    pub fn new(id: InstanceId, epoch: Epoch, sender: mpsc::UnboundedSender<TaskEvent>) -> Self {
        Self { id, epoch, sender }
    }

    pub fn observe(&self, observation: Observation) {
        self.send(TaskEventKind::Observed(observation));
    }

    fn report_change(&self, change: ServerChange) {
        match change {
            ServerChange::Tools(tools) => self.send(TaskEventKind::ToolsChanged(tools)),
            ServerChange::PromptsOrResources => self.observe(Observation::ListsChanged),
            ServerChange::Offers(offers) => self.send(TaskEventKind::OffersListed(offers)),
            ServerChange::Busy(is_busy) => self.observe(Observation::Busy(is_busy)),
        }
    }

    fn send(&self, kind: TaskEventKind) {
        // It fails only once the supervisor has gone.
        let _ = self.sender.send(TaskEvent {
            id: self.id.clone(),
            epoch: self.epoch,
            kind,
        });
    }
}

pub(super) struct ServerTask {
    pub connection: Connection,
    pub target: Arc<Target>,

    /// The handshake to try first.
    pub handshake_step: Option<HandshakeStep>,

    /// What the latest plan says, which may be newer than `target`.
    pub detached_children: watch::Receiver<DetachedChildren>,

    /// Has a value by the time of the stop, if the server is to be passed on alive.
    pub heir: oneshot::Receiver<oneshot::Sender<Heirloom>>,

    pub events: TaskEventSender,
}

impl ServerTask {
    /// Runs until the server fails or `stop` is cancelled, and then until its processes are gone.
    pub async fn run(mut self, stop: CancellationToken) {
        if let Some(failure) = stop.run_until_cancelled(self.connect_and_watch()).await {
            self.events.send(TaskEventKind::Lost(failure));
        }

        if let Ok(heir) = self.heir.try_recv()
            && let Some(heirloom) = Box::pin(self.connection.release()).await
        {
            let _ = heir.send(heirloom);
        }

        if *self.detached_children.borrow() == DetachedChildren::Keep {
            self.connection.keep_detached_children();
        }

        Box::pin(self.connection.close()).await;
        self.events.observe(Observation::Ended);
    }

    async fn connect_and_watch(&mut self) -> Failure {
        let mut roots_watch = JoinSet::new();
        let watch_roots = |roots: Arc<Roots>| {
            let events = self.events.clone();
            roots_watch.spawn(async move {
                events.observe(Observation::AskedForRoots(roots.asked().await));
            });
        };

        // Boxed, so that the handshake's large state is freed once it is over.
        let opening = Box::pin(self.connection.open(
            &self.target,
            self.handshake_step,
            watch_roots,
        ));
        let opened = match opening.await {
            Ok(opened) => Arc::new(opened),
            Err(failure) => return failure,
        };
        self.events.send(TaskEventKind::Opened(opened.clone()));

        let on_change = |change| self.events.report_change(change);
        self.connection
            .watch(&opened, self.target.launch.liveness, on_change)
            .await
    }
}
