//! Runs the servers: carries out the [`Machine`]'s effects, and tells it what became of them.
//!
//! Each running server has a task. Logs and calls bypass the machine, and go straight to a
//! server's journal and session.

mod log;
mod machine;
mod task;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Instrument;

use self::machine::{Effect, Epoch, Machine, Observation};
use self::task::{ServerTask, TaskEvent, TaskEventKind, TaskEventSender};
use crate::base::process::DetachedChildren;
use crate::model::failure::Failure;
use crate::model::server::ServerId;
use crate::model::status::DesiredState;
use crate::model::tool::ToolList;
use crate::plan::Target;
use crate::runtime::Context;
use crate::runtime::connection::Connection;
use crate::runtime::journal::Journal;
use crate::runtime::mcp::{HandshakeStep, Opened, Session};

pub use machine::{Input, RetryPolicy};

pub struct Supervisor {
    machine: Machine,
    context: Arc<Context>,
    servers: HashMap<ServerId, SupervisedServer>,
    event_sender: mpsc::UnboundedSender<TaskEvent>,
    events: mpsc::UnboundedReceiver<TaskEvent>,

    /// Set whenever a tool list comes, goes or changes.
    pub tools_changed: bool,
}

/// What the supervisor keeps for a server, from one connection to the next.
#[derive(Default)]
struct SupervisedServer {
    journal: Arc<Journal>,

    /// The handshake that worked last time.
    handshake_step: Option<HandshakeStep>,

    /// Dropping it stops the task.
    task: Option<DropGuard>,

    /// Tells the latest task what the plan now says of them.
    detached_children: Option<watch::Sender<DetachedChildren>>,

    /// These two are there while it is connected.
    session: watch::Sender<Option<Arc<Session>>>,
    tools: Option<Arc<ToolList>>,
}

impl SupervisedServer {
    /// Returns whether it was connected.
    fn drop_connection(&mut self) -> bool {
        self.session.send_replace(None);
        self.tools.take().is_some()
    }
}

impl Supervisor {
    pub fn new(
        context: Arc<Context>,
        retry_policy: RetryPolicy,
        desired_states: BTreeMap<ServerId, DesiredState>,
    ) -> Self {
        let (event_sender, events) = mpsc::unbounded_channel();
        let jitter_seed = fastrand::u64(..);

        Self {
            machine: Machine::new(retry_policy, desired_states, jitter_seed),
            context,
            servers: HashMap::new(),
            event_sender,
            events,
            tools_changed: false,
        }
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    pub fn journal(&mut self, id: &ServerId) -> Arc<Journal> {
        let server = self.servers.entry(id.clone()).or_default();
        server.journal.clone()
    }

    /// The server's session, now and after each restart.
    pub fn sessions(&mut self, id: &ServerId) -> watch::Receiver<Option<Arc<Session>>> {
        let server = self.servers.entry(id.clone()).or_default();
        server.session.subscribe()
    }

    pub fn tools(&self, id: &ServerId) -> Option<&Arc<ToolList>> {
        self.servers.get(id)?.tools.as_ref()
    }

    /// Drops the logs of servers that no longer have a row.
    pub fn retain(&mut self, has_row: impl Fn(&ServerId) -> bool) {
        self.servers.retain(|id, _| has_row(id));
    }

    pub fn apply(&mut self, input: Input) {
        for effect in self.machine.apply(input, Timestamp::now()) {
            match effect {
                Effect::Start { id, epoch, target } => self.start(id, epoch, target),
                Effect::Stop { id } => self.stop(id),
                Effect::StartTimer { id, epoch, delay } => self.start_timer(id, epoch, delay),
            }
        }
    }

    /// Applies the plan of a rescan, and logs what that changes.
    pub fn replan(&mut self, targets: BTreeMap<ServerId, Arc<Target>>) {
        log::plan_changes(&self.machine, &targets);
        self.announce_detached_children(&targets);
        self.apply(Input::Plan(targets));
    }

    /// Turning `keepChildren` on restarts a server, and that stop must already spare them.
    fn announce_detached_children(&self, targets: &BTreeMap<ServerId, Arc<Target>>) {
        for (id, target) in targets {
            if let Some(server) = self.servers.get(id)
                && let Some(sender) = &server.detached_children
            {
                sender.send_replace(target.launch.detached_children);
            }
        }
    }

    /// Stops every server, and returns once they are gone.
    pub async fn shut_down(&mut self) {
        self.apply(Input::Shutdown);

        while self.machine.has_tasks()
            && let Some(event) = self.next_event().await
        {
            self.handle_event(event);
        }
    }

    /// The next event from a task or timer, for [`Self::handle_event`]. Safe to cancel.
    pub async fn next_event(&mut self) -> Option<TaskEvent> {
        self.events.recv().await
    }

    pub fn handle_queued_events(&mut self) {
        while let Ok(event) = self.events.try_recv() {
            self.handle_event(event);
        }
    }

    pub fn handle_event(&mut self, event: TaskEvent) {
        let TaskEvent { id, epoch, kind } = event;

        match kind {
            TaskEventKind::Opened(opened) => self.on_opened(id, epoch, &opened),
            TaskEventKind::ToolsChanged(tools) => self.on_tools_changed(&id, epoch, tools),
            TaskEventKind::Lost(failure) => self.on_lost(id, epoch, failure),
            TaskEventKind::Observed(observation) => self.observe(id, epoch, observation),
        }
    }

    fn on_opened(&mut self, id: ServerId, epoch: Epoch, opened: &Opened) {
        let Some(server) = self.current_server(&id, epoch) else {
            return;
        };

        let protocol = &opened.server_info.protocol;
        let note = format!("connected, speaking MCP {protocol}");
        server.journal.note(&note);

        server.handshake_step = Some(opened.step());
        server.session.send_replace(Some(opened.session.clone()));
        server.tools = Some(opened.tools.clone());
        self.tools_changed = true;

        tracing::info!(server = %id, "a server is connected");
        let server_info = Arc::new(opened.server_info.clone());
        self.observe(id, epoch, Observation::Connected(server_info));
    }

    fn on_tools_changed(&mut self, id: &ServerId, epoch: Epoch, tools: Arc<ToolList>) {
        if let Some(server) = self.current_server(id, epoch)
            && let Some(known) = &mut server.tools
        {
            *known = tools;
            self.tools_changed = true;
        }
    }

    fn on_lost(&mut self, id: ServerId, epoch: Epoch, failure: Failure) {
        let Some(server) = self.current_server(&id, epoch) else {
            return;
        };
        server.journal.note(&failure.headline());

        let was_connected = server.drop_connection();
        if was_connected {
            self.tools_changed = true;
        } else {
            // The server may have been replaced by one that takes the other handshake.
            server.handshake_step = None;
        }

        self.observe(id.clone(), epoch, Observation::Lost(failure));
        log::final_failure(&self.machine, &id);
    }

    /// `None` when the task of that epoch has since been stopped or replaced.
    fn current_server(&mut self, id: &ServerId, epoch: Epoch) -> Option<&mut SupervisedServer> {
        if !self.machine.is_current(id, epoch) {
            return None;
        }
        self.servers.get_mut(id)
    }

    fn observe(&mut self, id: ServerId, epoch: Epoch, observation: Observation) {
        self.apply(Input::Observed {
            id,
            epoch,
            observation,
        });
    }

    fn start(&mut self, id: ServerId, epoch: Epoch, target: Arc<Target>) {
        tracing::info!(server = %id, epoch, "starting a server");
        let span = tracing::info_span!("server", id = %id);

        let stop = CancellationToken::new();
        let server = self.servers.entry(id.clone()).or_default();
        server.task = Some(stop.clone().drop_guard());

        let (sender, detached_children) = watch::channel(target.launch.detached_children);
        server.detached_children = Some(sender);

        let task = ServerTask {
            connection: Connection::new(self.context.clone(), server.journal.clone()),
            target,
            handshake_step: server.handshake_step,
            detached_children,
            events: TaskEventSender::new(id, epoch, self.event_sender.clone()),
        };
        tokio::spawn(task.run(stop).instrument(span));
    }

    fn stop(&mut self, id: ServerId) {
        tracing::info!(server = %id, "stopping a server");

        let server = self.servers.entry(id).or_default();
        server.journal.note("disconnected");
        server.task = None;

        let was_connected = server.drop_connection();
        if was_connected {
            self.tools_changed = true;
        }
    }

    fn start_timer(&self, id: ServerId, epoch: Epoch, delay: Duration) {
        log::retry(&self.machine, &id, delay);

        let events = TaskEventSender::new(id, epoch, self.event_sender.clone());
        tokio::spawn(async move {
            sleep(delay).await;
            events.observe(Observation::TimerFired);
        });
    }
}
