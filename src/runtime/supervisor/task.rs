//! The task that holds one connection to a server, and the events that it sends the supervisor.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::machine::{Epoch, Observation};
use crate::base::process::DetachedChildren;
use crate::model::failure::Failure;
use crate::model::server::ServerId;
use crate::model::tool::ToolList;
use crate::plan::Target;
use crate::runtime::connection::Connection;
use crate::runtime::mcp::{HandshakeStep, Opened, ServerChange};

/// A message from a server's task or timer.
pub struct TaskEvent {
    pub(super) id: ServerId,
    pub(super) epoch: Epoch,
    pub(super) kind: TaskEventKind,
}

pub(super) enum TaskEventKind {
    Opened(Arc<Opened>),
    ToolsChanged(Arc<ToolList>),
    Lost(Failure),

    /// Anything that only the machine needs to know.
    Observed(Observation),
}

/// Sends events that are marked with their server and epoch.
pub(super) struct TaskEventSender {
    id: ServerId,
    epoch: Epoch,
    sender: mpsc::UnboundedSender<TaskEvent>,
}

impl TaskEventSender {
    pub fn new(id: ServerId, epoch: Epoch, sender: mpsc::UnboundedSender<TaskEvent>) -> Self {
        Self { id, epoch, sender }
    }

    pub fn observe(&self, observation: Observation) {
        self.send(TaskEventKind::Observed(observation));
    }

    fn report_change(&self, change: ServerChange) {
        match change {
            ServerChange::Tools(tools) => self.send(TaskEventKind::ToolsChanged(tools)),
            ServerChange::PromptsOrResources => self.observe(Observation::ListsChanged),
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

    pub events: TaskEventSender,
}

impl ServerTask {
    /// Runs until the server fails or `stop` is cancelled, and then until its processes are gone.
    pub async fn run(mut self, stop: CancellationToken) {
        if let Some(failure) = stop.run_until_cancelled(self.connect_and_watch()).await {
            self.events.send(TaskEventKind::Lost(failure));
        }

        if *self.detached_children.borrow() == DetachedChildren::Keep {
            self.connection.keep_detached_children();
        }

        Box::pin(self.connection.close()).await;
        self.events.observe(Observation::Ended);
    }

    async fn connect_and_watch(&mut self) -> Failure {
        let launch = &self.target.launch;
        let timeout = self.target.tuning.connect_timeout;

        // Boxed, so that the handshake's large state is freed once it is over.
        let opening = Box::pin(self.connection.open(launch, self.handshake_step, timeout));
        let opened = match opening.await {
            Ok(opened) => Arc::new(opened),
            Err(failure) => return failure,
        };
        self.events.send(TaskEventKind::Opened(opened.clone()));

        let on_change = |change| self.events.report_change(change);
        self.connection
            .watch(&opened, launch.liveness, on_change)
            .await
    }
}
