//! Runs the servers: carries out the [`Machine`]'s effects, and tells it what became of them.
//!
//! Each running instance has a task. Logs and calls bypass the machine, and go straight to a
//! server's journal and an instance's session.

mod estate;
mod hold;
mod log;
mod log_keeper;
mod machine;
mod task;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Instrument;

use self::hold::EndedHold;
use self::log_keeper::LogKeeper;
use self::machine::{Effect, Epoch, Machine, Observation};
use self::task::{ServerTask, TaskEvent, TaskEventKind, TaskEventSender};
use crate::base::process::DetachedChildren;
use crate::model::failure::Failure;
use crate::model::recollection::KnownOffers;
use crate::model::server::ServerId;
use crate::model::tool::ToolList;
use crate::plan::Target;
use crate::runtime::connection::{Connection, Heirloom};
use crate::runtime::journal::Journal;
use crate::runtime::mcp::{HandshakeStep, Opened, Session};
use crate::runtime::{Context, Starter};
use crate::sources::saved_logs::SavedLogs;

pub use estate::{Estate, Will};
pub use hold::{Hold, HoldKind};
pub use machine::{Demand, Input, Instance, InstanceId, RetryPolicy, ServerState};

pub struct Supervisor {
    machine: Machine,
    context: Arc<Context>,
    servers: HashMap<ServerId, SupervisedServer>,
    instances: HashMap<InstanceId, SupervisedInstance>,
    event_sender: mpsc::UnboundedSender<TaskEvent>,
    events: mpsc::UnboundedReceiver<TaskEvent>,
    release_sender: mpsc::UnboundedSender<EndedHold>,
    releases: mpsc::UnboundedReceiver<EndedHold>,
    open_calls: usize,

    /// For the next instance that starts.
    heirloom: Option<Heirloom>,

    /// The instances of which something new is known.
    news: BTreeSet<InstanceId>,

    logs: LogKeeper,
}

/// What the instances of a server have in common, from one connection to the next.
#[derive(Default)]
struct SupervisedServer {
    journal: Arc<Journal>,

    /// The handshake that worked last time.
    handshake_step: Option<HandshakeStep>,
}

#[derive(Default)]
struct SupervisedInstance {
    /// Dropping it stops the task.
    task: Option<DropGuard>,

    /// Tells the latest task what the plan now says of them.
    detached_children: Option<watch::Sender<DetachedChildren>>,

    /// Asks the latest task for its connection, in place of closing that.
    heir: Option<oneshot::Sender<oneshot::Sender<Heirloom>>>,

    /// These two are there while it is connected.
    session: watch::Sender<Option<Arc<Session>>>,
    listings: Option<Listings>,
}

/// What a connected instance offers.
pub struct Listings {
    pub is_modern: bool,
    pub tools: Arc<ToolList>,

    /// `None` until they have come.
    pub offers: Option<Arc<KnownOffers>>,
}

pub enum SupervisorEvent {
    Task(TaskEvent),

    /// It changes no status.
    Release(EndedHold),
}

impl SupervisedInstance {
    /// Returns whether it was connected.
    fn drop_connection(&mut self) -> bool {
        self.session.send_replace(None);
        self.listings.take().is_some()
    }
}

impl Supervisor {
    pub fn new(context: Arc<Context>, retry_policy: RetryPolicy, logs: SavedLogs) -> Self {
        let (event_sender, events) = mpsc::unbounded_channel();
        let (release_sender, releases) = mpsc::unbounded_channel();
        let jitter_seed = fastrand::u64(..);

        Self {
            machine: Machine::new(retry_policy, jitter_seed),
            context,
            servers: HashMap::new(),
            instances: HashMap::new(),
            event_sender,
            events,
            release_sender,
            releases,
            open_calls: 0,
            heirloom: None,
            news: BTreeSet::new(),
            logs: LogKeeper::new(logs),
        }
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    pub fn journal(&mut self, id: &ServerId) -> Arc<Journal> {
        self.server(id).journal.clone()
    }

    fn server(&mut self, id: &ServerId) -> &mut SupervisedServer {
        self.servers.entry(id.clone()).or_insert_with(|| {
            let server = SupervisedServer::default();
            self.logs.restore(id, &server.journal);
            server
        })
    }

    /// Has the next start try that era first, unless this run has found out.
    pub fn suggest_era(&mut self, id: &ServerId, is_modern: bool) {
        let step = HandshakeStep::of_era(is_modern);
        self.server(id).handshake_step.get_or_insert(step);
    }

    /// The instance's session, now and after each restart.
    pub fn sessions(&mut self, id: &InstanceId) -> watch::Receiver<Option<Arc<Session>>> {
        let instance = self.instances.entry(id.clone()).or_default();
        instance.session.subscribe()
    }

    pub fn listings(&self, id: &InstanceId) -> Option<&Listings> {
        self.instances.get(id)?.listings.as_ref()
    }

    /// Whether some instance has yet to list its prompts and resources.
    pub fn is_listing(&self) -> bool {
        let mut listings = self.instances.values().flat_map(|it| &it.listings);
        listings.any(|listings| listings.offers.is_none())
    }

    /// The instances that have connected, listed anything or asked for roots since the last call.
    pub fn take_news(&mut self) -> BTreeSet<InstanceId> {
        mem::take(&mut self.news)
    }

    pub fn hold(&mut self, instance: InstanceId, kind: HoldKind) -> Hold {
        self.open_calls += usize::from(kind == HoldKind::Call);
        self.apply(Input::Hold(instance.clone()));

        Hold {
            release: EndedHold { instance, kind },
            releases: self.release_sender.clone(),
        }
    }

    pub fn has_open_calls(&self) -> bool {
        self.open_calls > 0
    }

    /// Drops the logs of servers that no longer have a row.
    pub fn retain(&mut self, has_row: impl Fn(&ServerId) -> bool) {
        self.servers.retain(|id, _| has_row(id));
    }

    pub fn apply(&mut self, input: Input) {
        for effect in self.machine.apply(input, Timestamp::now()) {
            match effect {
                Effect::Start {
                    id,
                    epoch,
                    target,
                    starter,
                } => self.start(id, epoch, target, starter),
                Effect::Stop(id) => self.stop(&id),
                Effect::Forget(id) => drop(self.instances.remove(&id)),
                Effect::StartRetryTimer { id, epoch, delay } => {
                    log::retry(&self.machine, &id, delay);
                    self.start_timer(id, epoch, delay, Observation::RetryDue);
                }
                Effect::StartIdleTimer { id, delay } => {
                    self.start_timer(id, Epoch::default(), delay, Observation::IdleCheckDue);
                }
            }
        }
    }

    /// Applies a plan, and logs what that changes.
    pub fn replan(&mut self, targets: BTreeMap<ServerId, Arc<Target>>, kept: Vec<Demand>) {
        log::plan_changes(&self.machine, &targets);
        self.announce_detached_children(&targets);
        self.apply(Input::Plan { targets, kept });
    }

    /// Turning `keepChildren` on restarts a server, and that stop must already spare them.
    fn announce_detached_children(&self, targets: &BTreeMap<ServerId, Arc<Target>>) {
        for (id, instance) in &self.instances {
            if let Some(target) = targets.get(&id.server)
                && let Some(sender) = &instance.detached_children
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
        self.logs.finish().await;
    }

    /// The next event, for [`Self::handle_event`]. Safe to cancel.
    pub async fn next_event(&mut self) -> Option<SupervisorEvent> {
        tokio::select! {
            biased;
            event = self.events.recv() => event.map(SupervisorEvent::Task),
            release = self.releases.recv() => release.map(SupervisorEvent::Release),
        }
    }

    pub fn handle_queued_events(&mut self) {
        while let Ok(event) = self.events.try_recv() {
            self.handle_task_event(event);
        }
    }

    pub fn handle_event(&mut self, event: SupervisorEvent) {
        match event {
            SupervisorEvent::Task(event) => self.handle_task_event(event),
            SupervisorEvent::Release(EndedHold { instance, kind }) => {
                self.open_calls -= usize::from(kind == HoldKind::Call);
                self.apply(Input::Release(instance));
            }
        }
    }

    fn handle_task_event(&mut self, event: TaskEvent) {
        let TaskEvent { id, epoch, kind } = event;

        match kind {
            TaskEventKind::Observed(observation) => {
                if let Observation::AskedForRoots(_) = observation {
                    self.news.insert(id.clone());
                }
                if let Observation::Ended = observation
                    && let Some(server) = self.servers.get(&id.server)
                {
                    self.logs.save(id.server.clone(), &server.journal);
                }
                self.observe(id, epoch, observation);
            }

            // The task of that epoch has since been stopped or replaced.
            _ if !self.machine.is_current(&id, epoch) => {}
            TaskEventKind::Opened(opened) => self.on_opened(id, epoch, &opened),
            TaskEventKind::Lost(failure) => self.on_lost(id, epoch, failure),
            TaskEventKind::ToolsChanged(tools) => self.on_listed(id, |known| known.tools = tools),
            TaskEventKind::OffersListed(offers) => {
                self.on_listed(id, |known| known.offers = Some(offers));
            }
        }
    }

    fn on_opened(&mut self, id: InstanceId, epoch: Epoch, opened: &Opened) {
        let is_modern = opened.session.is_modern;
        let protocol = &opened.server_info.protocol;

        let server = self.server(&id.server);
        server.handshake_step = Some(HandshakeStep::of_era(is_modern));
        server
            .journal
            .note(&format!("connected, speaking MCP {protocol}"));

        let instance = self.instances.entry(id.clone()).or_default();
        instance.session.send_replace(Some(opened.session.clone()));
        instance.listings = Some(Listings {
            is_modern,
            tools: opened.tools.clone(),
            offers: None,
        });
        self.news.insert(id.clone());

        tracing::info!(server = %id.server, "a server is connected");
        let server_info = Arc::new(opened.server_info.clone());
        self.observe(id, epoch, Observation::Connected(server_info));
    }

    fn on_listed(&mut self, id: InstanceId, update: impl FnOnce(&mut Listings)) {
        let instance = self.instances.get_mut(&id);
        if let Some(listings) = instance.and_then(|instance| instance.listings.as_mut()) {
            update(listings);
            self.news.insert(id);
        }
    }

    fn on_lost(&mut self, id: InstanceId, epoch: Epoch, failure: Failure) {
        self.server(&id.server).journal.note(&failure.headline());

        let instance = self.instances.get_mut(&id);
        if !instance.is_some_and(SupervisedInstance::drop_connection) {
            // The server may have been replaced by one that takes the other handshake.
            self.server(&id.server).handshake_step = Some(HandshakeStep::Auto);
        }

        self.observe(id.clone(), epoch, Observation::Lost(failure));
        log::final_failure(&self.machine, &id);
    }

    fn observe(&mut self, id: InstanceId, epoch: Epoch, observation: Observation) {
        self.apply(Input::Observed {
            id,
            epoch,
            observation,
        });
    }

    fn start(&mut self, id: InstanceId, epoch: Epoch, target: Arc<Target>, starter: Arc<Starter>) {
        tracing::debug!(server = %id.server, epoch, "starting a server");
        let span = tracing::info_span!("server", id = %id.server);

        let server = self.server(&id.server);
        let (journal, handshake_step) = (server.journal.clone(), server.handshake_step);

        let lacking = target.lacking_in(&starter.host);
        if !lacking.is_empty() {
            let names = lacking.join(", ");
            journal.note(&format!("starting without {names}"));
        }

        let stop = CancellationToken::new();
        let (sender, detached_children) = watch::channel(target.launch.detached_children);
        let instance = self.instances.entry(id.clone()).or_default();
        instance.task = Some(stop.clone().drop_guard());
        instance.detached_children = Some(sender);

        let (heir_sender, heir) = oneshot::channel();
        instance.heir = Some(heir_sender);

        let mut connection = Connection::new(self.context.clone(), starter, journal);
        connection.heirloom = self.heirloom.take();

        let task = ServerTask {
            connection,
            heir,
            target,
            handshake_step: handshake_step.filter(|step| *step != HandshakeStep::Auto),
            detached_children,
            events: TaskEventSender::new(id, epoch, self.event_sender.clone()),
        };
        tokio::spawn(task.run(stop).instrument(span));
    }

    fn stop(&mut self, id: &InstanceId) {
        tracing::info!(server = %id.server, "stopping a server");

        let Some(instance) = self.instances.get_mut(id) else {
            return;
        };
        instance.task = None;
        instance.drop_connection();

        let goes_to_heir = instance.heir.is_none();
        if !goes_to_heir {
            self.journal(&id.server).note("disconnected");
        }
    }

    fn start_timer(&self, id: InstanceId, epoch: Epoch, delay: Duration, report: Observation) {
        let events = TaskEventSender::new(id, epoch, self.event_sender.clone());
        tokio::spawn(async move {
            sleep(delay).await;
            events.observe(report);
        });
    }
}
