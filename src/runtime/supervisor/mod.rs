//! A plan and the user's wishes in, statuses out: the [`Machine`]'s effects carried out by a task for each server.
//!
//! Logs and calls go around it, straight to a server's journal and session.

mod machine;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use self::machine::{Effect, Epoch, Machine, Observation};
use crate::model::failure::Failure;
use crate::model::server::ServerId;
use crate::model::status::DesiredState;
use crate::model::tool::ToolList;
use crate::plan::Target;
use crate::runtime::Context;
use crate::runtime::connection::Connection;
use crate::runtime::journal::Journal;
use crate::runtime::mcp::{HandshakeStep, Opened, ServerChange, Session};

pub use machine::Input;

pub struct Supervisor {
    machine: Machine,
    context: Arc<Context>,
    servers: HashMap<ServerId, SupervisedServer>,
    reporter: mpsc::UnboundedSender<TaskEvent>,
    pub news: mpsc::UnboundedReceiver<TaskEvent>,
    /// Set whenever a tool list comes, goes or changes.
    pub tools_changed: bool,
}

#[derive(Default)]
struct SupervisedServer {
    journal: Arc<Journal>,
    /// The handshake that worked last time.
    step: Option<HandshakeStep>,
    /// Dropping it stops the task.
    task: Option<DropGuard>,
    live: Option<(Arc<Session>, Arc<ToolList>)>,
}

/// What a task or timer has to say.
pub struct TaskEvent {
    id: ServerId,
    epoch: Epoch,
    item: TaskEventKind,
}

enum TaskEventKind {
    Opened(Arc<Opened>),
    Tools(Arc<ToolList>),
    Report(Observation),
}

impl Supervisor {
    pub fn new(
        context: Arc<Context>,
        retries: bool,
        desired_states: BTreeMap<ServerId, DesiredState>,
    ) -> Self {
        let (reporter, news) = mpsc::unbounded_channel();
        let mut machine = Machine::new(retries, fastrand::u64(..));
        machine.desired_states = desired_states;
        Self {
            machine,
            context,
            servers: HashMap::new(),
            reporter,
            news,
            tools_changed: false,
        }
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    pub fn journal(&mut self, id: &ServerId) -> Arc<Journal> {
        self.servers.entry(id.clone()).or_default().journal.clone()
    }

    pub fn session(&self, id: &ServerId) -> Option<Arc<Session>> {
        Some(self.servers.get(id)?.live.as_ref()?.0.clone())
    }

    pub fn tools(&self, id: &ServerId) -> Option<&ToolList> {
        Some(&self.servers.get(id)?.live.as_ref()?.1)
    }

    /// Drops the logs of servers that no longer have a row.
    pub fn retain(&mut self, has_row: impl Fn(&ServerId) -> bool) {
        self.servers.retain(|id, _| has_row(id));
    }

    pub fn apply(&mut self, input: Input) {
        for effect in self.machine.apply(input, jiff::Timestamp::now()) {
            match effect {
                Effect::Start(id, epoch, target) => self.start(id, epoch, target),
                Effect::Stop(id) => {
                    let server = self.servers.entry(id).or_default();
                    server.journal.note("disconnected");
                    server.task = None;
                    self.tools_changed |= server.live.take().is_some();
                }
                Effect::Timer(id, epoch, delay) => {
                    let reporter = self.reporter.clone();
                    tokio::spawn(async move {
                        tokio::time::sleep(delay).await;
                        let _ = reporter.send(TaskEvent {
                            id,
                            epoch,
                            item: TaskEventKind::Report(Observation::TimerFired),
                        });
                    });
                }
            }
        }
    }

    pub fn hear(&mut self, TaskEvent { id, epoch, item }: TaskEvent) {
        let current = self
            .servers
            .get_mut(&id)
            .filter(|_| self.machine.is_current(&id, epoch));
        let report = match (item, current) {
            (TaskEventKind::Opened(opened), Some(server)) => {
                server.journal.note(&format!(
                    "connected, speaking MCP {}",
                    opened.server_info.protocol
                ));
                server.step = Some(opened.step());
                server.live = Some((opened.session.clone(), opened.tools.clone()));
                self.tools_changed = true;
                Observation::Connected(Arc::new(opened.server_info.clone()))
            }
            (
                TaskEventKind::Tools(tools),
                Some(SupervisedServer {
                    live: Some((_, known)),
                    ..
                }),
            ) => {
                *known = tools;
                self.tools_changed = true;
                return;
            }
            (TaskEventKind::Report(Observation::Lost(failure)), Some(server)) => {
                server.journal.note(&failure.headline());
                let was_connected = server.live.take().is_some();
                // The server may have been replaced by one of the other era.
                server.step = server.step.filter(|_| was_connected);
                self.tools_changed |= was_connected;
                Observation::Lost(failure)
            }
            (TaskEventKind::Report(report), _) => report,
            (TaskEventKind::Opened(_) | TaskEventKind::Tools(_), _) => return,
        };
        self.apply(Input::Report(id, epoch, report));
    }

    fn start(&mut self, id: ServerId, epoch: Epoch, target: Arc<Target>) {
        let server = self.servers.entry(id.clone()).or_default();
        let stop = CancellationToken::new();
        server.task = Some(stop.clone().drop_guard());
        let mut connection = Connection::new(self.context.clone(), server.journal.clone());
        let (step, reporter) = (server.step, self.reporter.clone());
        let tell = move |item| {
            _ = reporter.send(TaskEvent {
                id: id.clone(),
                epoch,
                item,
            })
        };
        tokio::spawn(async move {
            if let Some(failure) = stop
                .run_until_cancelled(run(&mut connection, &target, step, &tell))
                .await
            {
                tell(TaskEventKind::Report(Observation::Lost(failure)));
            }
            Box::pin(connection.close()).await;
            tell(TaskEventKind::Report(Observation::Ended));
        });
    }
}

async fn run(
    connection: &mut Connection,
    target: &Target,
    step: Option<HandshakeStep>,
    tell: &impl Fn(TaskEventKind),
) -> Failure {
    // Boxed, so that the handshake's large state is freed once it is over.
    let opened = match Box::pin(connection.open(
        &target.launch,
        step,
        target.tuning.connect_timeout,
    ))
    .await
    {
        Ok(opened) => Arc::new(opened),
        Err(failure) => return failure,
    };
    tell(TaskEventKind::Opened(opened.clone()));
    let on_change = |change| {
        tell(match change {
            ServerChange::Tools(tools) => TaskEventKind::Tools(tools),
            ServerChange::PromptsOrResources => TaskEventKind::Report(Observation::ListsChanged),
            ServerChange::Busy(is_busy) => TaskEventKind::Report(Observation::Busy(is_busy)),
        });
    };
    connection
        .watch(&opened, target.launch.liveness, on_change)
        .await
}
