//! The engine of the process that runs the servers: it feeds the supervisor and publishes what results.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::exchange::{Command, Relay, Responder, Sink};
use super::rescan::Rescanner;
use super::{EngineChannels, catalog};
use crate::base::text;
use crate::model::call::{CallError, Event};
use crate::model::catalog::Catalog;
use crate::model::outline::Outline;
use crate::model::server::ServerId;
use crate::model::snapshot::{Agent, LiveState, Snapshot};
use crate::model::workspace::Workspace;
use crate::plan::Plan;
use crate::runtime::Context;
use crate::runtime::mcp::Session;
use crate::runtime::supervisor::{Input, Supervisor};

pub enum OwnerMode<'a> {
    /// It watches the disk and retries servers, and carries on from this state.
    Lasting(&'a LiveState),
    /// It does neither, and may give every server another time to connect.
    OneCommand {
        connect_timeout: Option<std::time::Duration>,
    },
}

pub struct Owner {
    context: Arc<Context>,
    supervisor: Supervisor,
    planner: Option<Rescanner>,
    is_lasting: bool,
    outline: Arc<Outline>,
    catalog: Arc<Catalog>,
    agents: BTreeMap<u64, Agent>,
    /// One task for each attached agent, which ends with its number.
    departures: JoinSet<u64>,
    /// Told that they are done once the next snapshot is out.
    waiting: Vec<Sink>,
}

impl Owner {
    pub fn new(workspace: Workspace, context: Arc<Context>, term: OwnerMode<'_>) -> Self {
        let mut planner = Rescanner::new(workspace, context.vault.clone());
        let (
            Plan {
                outline,
                mut targets,
            },
            _,
        ) = planner.plan(&context.host);
        let inherited = match term {
            OwnerMode::Lasting(inherited) => Some(inherited),
            OwnerMode::OneCommand {
                connect_timeout: None,
            } => None,
            OwnerMode::OneCommand {
                connect_timeout: Some(limit),
            } => {
                targets
                    .values_mut()
                    .for_each(|target| Arc::make_mut(target).tuning.connect_timeout = limit);
                None
            }
        };
        let desired_states = inherited
            .map(|live| live.desired_states.clone())
            .unwrap_or_default();
        let mut supervisor = Supervisor::new(context.clone(), inherited.is_some(), desired_states);
        supervisor.apply(Input::Plan(targets));
        if inherited.is_some_and(|live| live.is_engaged) {
            supervisor.apply(Input::Engage);
        }
        let (catalog, agents, departures, waiting) = Default::default();
        let (planner, is_lasting) = (Some(planner), inherited.is_some());
        Self {
            context,
            supervisor,
            planner,
            is_lasting,
            outline,
            catalog,
            agents,
            departures,
            waiting,
        }
    }

    pub fn engage(&mut self) {
        self.supervisor.apply(Input::Engage);
    }

    pub fn snapshot(&self) -> Snapshot {
        let machine = self.supervisor.machine();
        let live = LiveState {
            statuses: machine
                .statuses()
                .map(|(id, status)| (id.clone(), status.clone()))
                .collect(),
            desired_states: machine.desired_states.clone(),
            is_engaged: machine.is_engaged,
            is_stopping: machine.is_stopping(),
            agents: self.agents.clone(),
            supervisor_pid: Some(std::process::id()),
            is_stale: false,
        };
        Snapshot {
            outline: self.outline.clone(),
            catalog: self.catalog.clone(),
            live,
        }
    }

    /// Runs until told to stop, and then until every server is gone.
    pub async fn run(mut self, channels: &mut EngineChannels) {
        let ((rescans, requests), (planned, mut plans)) =
            (mpsc::unbounded_channel(), mpsc::channel(1));
        if let Some(planner) = self.planner.take() {
            tokio::spawn(planner.run(self.context.clone(), self.is_lasting, requests, planned));
        }
        self.publish(channels);
        loop {
            tokio::select! {
                biased;
                () = channels.engine.stop.cancelled() => break,
                Some(news) = self.supervisor.news.recv() => {
                    self.supervisor.hear(news);
                    // Servers that start together answer together, and one snapshot can tell of them all.
                    tokio::task::yield_now().await;
                    while let Ok(news) = self.supervisor.news.try_recv() {
                        self.supervisor.hear(news);
                    }
                }
                Some((plan, waiting)) = plans.recv() => {
                    self.adopt(plan);
                    self.waiting.extend(waiting);
                }
                Some(Ok(agent)) = self.departures.join_next() => drop(self.agents.remove(&agent)),
                Some((command, responder)) = channels.commands.recv() => {
                    if !self.obey(command, responder, &rescans, channels) {
                        continue;
                    }
                }
            }
            self.publish(channels);
        }
        self.supervisor.apply(Input::Shutdown);
        while self.supervisor.machine().has_tasks()
            && let Some(news) = self.supervisor.news.recv().await
        {
            self.supervisor.hear(news);
        }
    }

    fn adopt(&mut self, Plan { outline, targets }: Plan) {
        self.supervisor.apply(Input::Plan(targets));
        if outline != self.outline {
            let ids: HashSet<&ServerId> = outline.servers.iter().map(|row| &row.id).collect();
            self.supervisor.retain(|id| ids.contains(id));
            self.supervisor.tools_changed = true;
            self.outline = outline;
        }
    }

    fn publish(&mut self, channels: &EngineChannels) {
        if std::mem::take(&mut self.supervisor.tools_changed) {
            self.catalog = Arc::new(catalog::build(&self.outline, |id| {
                self.supervisor.tools(id)
            }));
        }
        let next = self.snapshot();
        channels.snapshots.send_if_modified(|last| {
            let is_same = Arc::ptr_eq(&last.outline, &next.outline)
                && Arc::ptr_eq(&last.catalog, &next.catalog);
            let is_new = !is_same || last.live != next.live;
            *last = Arc::new(next);
            is_new
        });
        self.waiting
            .drain(..)
            .for_each(|sink| sink.done(Ok(Value::Null)));
    }

    /// True when the snapshot may have changed.
    fn obey(
        &mut self,
        command: Command,
        responder: Responder,
        rescans: &mpsc::UnboundedSender<Sink>,
        channels: &EngineChannels,
    ) -> bool {
        let sink = responder.events.clone();
        let inputs = match command {
            Command::Engage => vec![Input::Engage],
            Command::Connect(ids) => ids.into_iter().map(Input::Connect).collect(),
            Command::Disconnect(ids) => ids.into_iter().map(Input::Disconnect).collect(),
            Command::Restart(ids) => ids.into_iter().map(Input::Restart).collect(),
            Command::Announce { agent } => {
                let number = self.agents.last_key_value().map_or(0, |(last, _)| last + 1);
                self.agents.insert(
                    number,
                    Agent {
                        name: text::clip(&agent, 60).into_owned(),
                        since: jiff::Timestamp::now(),
                    },
                );
                self.departures.spawn(async move {
                    sink.abandoned().await;
                    number
                });
                return true;
            }
            Command::Rescan => {
                let _ = rescans.send(sink);
                return false;
            }
            command => {
                if let Err(error) = self.start_errand(command, responder, channels) {
                    sink.done(Err(error));
                }
                return false;
            }
        };
        inputs
            .into_iter()
            .for_each(|input| self.supervisor.apply(input));
        self.waiting.push(sink);
        true
    }

    /// Starts a command that goes around the supervisor's loop.
    fn start_errand(
        &mut self,
        command: Command,
        responder: Responder,
        channels: &EngineChannels,
    ) -> Result<(), CallError> {
        let sink = responder.events.clone();
        match command {
            Command::Read {
                server,
                feed,
                after,
                waits,
            } => {
                let journal = self.supervisor.journal(&server);
                let stop = channels.engine.stop.clone();
                until_abandoned(sink, async move {
                    let mut growth = journal.growth(feed);
                    let mut entries = journal.after(feed, after);
                    if entries.is_empty() && waits {
                        stop.run_until_cancelled(growth.changed()).await;
                        entries = journal.after(feed, after);
                    }
                    Event::Entries(entries)
                });
            }
            Command::Call {
                server,
                request,
                hides_secrets,
            } => {
                let session = self.session(&server, channels)?;
                let limit = self
                    .supervisor
                    .machine()
                    .target(&server)
                    .map(|target| target.tuning.call_timeout);
                let redactor =
                    hides_secrets.then(|| self.supervisor.journal(&server).redactor.clone());
                until_abandoned(sink, async move {
                    let mut caller = Relay {
                        responder,
                        redactor,
                    };
                    let mut outcome = session
                        .call(request, limit.unwrap_or_default(), &mut caller)
                        .await;
                    if let Ok(result) = &mut outcome {
                        caller.hide(result);
                    }
                    Event::Done(outcome)
                });
            }
            Command::WatchResource { server, uri } => {
                let session = self.session(&server, channels)?;
                until_abandoned(sink, async move {
                    Event::Done(Err(session
                        .watch_resource(&uri, || responder.events.send(Event::Updated))
                        .await))
                });
            }
            _ => {}
        }
        Ok(())
    }

    fn session(&self, id: &ServerId, channels: &EngineChannels) -> Result<Arc<Session>, CallError> {
        self.supervisor.session(id).ok_or_else(|| {
            let snapshot = channels.engine.snapshot();
            let row = snapshot.outline.server(id.as_str());
            CallError::Other(row.map_or_else(
                || format!("the server `{id}` is gone"),
                |row| snapshot.why_unavailable(row),
            ))
        })
    }
}

fn until_abandoned(sink: Sink, errand: impl Future<Output = Event> + Send + 'static) {
    tokio::spawn(async move {
        tokio::select! {
            biased;
            () = sink.abandoned() => {}
            last = errand => sink.send(last),
        }
    });
}
