//! The engine of the process that runs the servers: feeds the supervisor, and publishes snapshots.

mod agents;
mod loans;
mod processes;
mod requests;
mod sessions;

use std::collections::{BTreeMap, HashSet};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use self::agents::AttachedAgents;
use self::loans::Loans;
use self::processes::ProcessWatch;
use self::requests::{JournalRead, ResourceSubscription, ServerCall};
use super::blocking::run_blocking;
use super::exchange::{Command, EventSender, PendingCommand};
use super::rescan::{RescanResult, RescanTask, Rescanner, WatchMode};
use super::{EngineChannels, Subject, catalog};
use crate::model::agent::ProcessesByServer;
use crate::model::call::Event;
use crate::model::catalog::Catalog;
use crate::model::loan::Loan;
use crate::model::outline::Outline;
use crate::model::server::ServerId;
use crate::model::snapshot::{LiveState, Snapshot};
use crate::model::stand_ins::Masked;
use crate::model::workspace::Workspace;
use crate::plan::{Plan, Target};
use crate::runtime::Context;
use crate::runtime::supervisor::{Input, RetryPolicy, Supervisor};

pub enum OwnerMode<'a> {
    /// Watches the disk and retries servers. It carries on from the last owner's state.
    LongRunning { inherited: &'a LiveState },

    /// Does neither, and may give every server another time limit for connecting.
    OneCommand { connect_timeout: Option<Duration> },
}

pub struct Owner {
    supervisor: Supervisor,
    rescans: RescanTask,
    outline: Arc<Outline>,
    catalog: Arc<Catalog>,
    agents: AttachedAgents,

    /// The supervisor runs the targets of the last scan, and those that are lent.
    scanned_targets: BTreeMap<ServerId, Arc<Target>>,
    loans: Loans,

    /// Only the agents' long-running engine has one.
    process_watch: Option<ProcessWatch>,
    processes: Arc<ProcessesByServer>,

    /// Commands that are done once the next snapshot is out.
    awaiting_snapshot: Vec<EventSender>,
}

/// Whether a command calls for a new snapshot.
#[derive(PartialEq)]
enum SnapshotChange {
    Possible,
    None,
}

impl Owner {
    /// Scans the disk, and starts the servers that the last owner ran.
    pub async fn new(
        workspace: Workspace,
        subject: Subject,
        context: Arc<Context>,
        mode: OwnerMode<'_>,
    ) -> Self {
        let scan_context = context.clone();
        let first_scan = run_blocking(move || {
            let mut rescanner = Rescanner::new(workspace, subject, scan_context.vault.clone());
            let plan = rescanner.plan(&scan_context.host, &scan_context.project());
            (rescanner, plan)
        });
        let (rescanner, plan) = first_scan.await;

        let watch_mode = match mode {
            OwnerMode::LongRunning { .. } => WatchMode::OnChange,
            OwnerMode::OneCommand { .. } => WatchMode::OnRequestOnly,
        };
        let watches_processes = subject != Subject::Workspace && watch_mode == WatchMode::OnChange;
        let process_watch =
            watches_processes.then(|| ProcessWatch::spawn(context.clone(), &plan.targets));

        Self {
            outline: plan.outline.clone(),
            scanned_targets: plan.targets.clone(),
            loans: Loans::default(),
            supervisor: start_supervisor(context.clone(), plan, mode),
            rescans: rescanner.spawn(context, watch_mode),
            catalog: Arc::default(),
            agents: AttachedAgents::default(),
            process_watch,
            processes: Arc::default(),
            awaiting_snapshot: Vec::new(),
        }
    }

    /// Connects the `auto` servers, now and from now on.
    pub fn engage(&mut self) {
        self.supervisor.apply(Input::Engage);
    }

    pub fn snapshot(&self) -> Snapshot {
        let machine = self.supervisor.machine();
        let statuses = machine
            .statuses()
            .filter(|(id, _)| !self.loans.contains(id))
            .map(|(id, status)| (id.clone(), status.clone()))
            .collect();

        let live = LiveState {
            statuses,
            lent: self.loans.servers(&self.supervisor),
            desired_states: machine.desired_states().clone(),
            is_engaged: machine.is_engaged(),
            is_stopping: machine.is_stopping(),
            agents: self.agents.by_number().clone(),
            supervisor_pid: Some(std::process::id()),
            is_stale: false,
            processes: self.processes.clone(),
        };
        Snapshot {
            outline: self.outline.clone(),
            catalog: self.catalog.clone(),
            live,
        }
    }

    /// Runs until told to stop, and then until every server is gone.
    pub async fn run(mut self, channels: &mut EngineChannels) {
        self.publish(channels);

        loop {
            tokio::select! {
                biased;
                () = channels.engine.stop.cancelled() => break,
                Some(event) = self.supervisor.next_event() => {
                    self.supervisor.handle_event(event);
                    // Servers that start together answer together, so one snapshot can cover all.
                    tokio::task::yield_now().await;
                    self.supervisor.handle_queued_events();
                }
                Some(result) = self.rescans.next_result() => self.apply_rescan(result),
                Some(number) = self.agents.next_departure() => self.agents.remove(number),
                Some(ended) = self.loans.next_ending() => {
                    self.loans.remove(&ended);
                    self.replan();
                    self.forget_absent_servers();
                }
                Some(reading) = ProcessWatch::next_reading(self.process_watch.as_mut()) => {
                    self.processes = Arc::new(reading);
                }
                Some(pending) = channels.commands.recv() => {
                    if self.handle_command(pending, channels) == SnapshotChange::None {
                        continue;
                    }
                }
            }
            self.publish(channels);
        }

        self.supervisor.shut_down().await;
    }

    fn apply_rescan(&mut self, result: RescanResult) {
        let Plan { outline, targets } = result.plan;
        if let Some(watch) = &self.process_watch {
            watch.follow(&targets);
        }
        self.scanned_targets = targets;
        self.replan();
        self.awaiting_snapshot.extend(result.requesters);

        if outline != self.outline {
            // The catalog also depends on the outline's caps and block lists.
            self.supervisor.tools_changed = true;
            self.outline = outline;
            self.forget_absent_servers();
        }
    }

    fn replan(&mut self) {
        let mut targets = self.scanned_targets.clone();
        targets.extend(self.loans.targets());
        self.supervisor.replan(targets);
    }

    fn forget_absent_servers(&mut self) {
        let ids: HashSet<&ServerId> = self.outline.servers.iter().map(|row| &row.id).collect();
        self.supervisor
            .retain(|id| ids.contains(id) || self.loans.contains(id));
    }

    fn accept_loan(&mut self, loan: Loan, events: EventSender, channels: &EngineChannels) {
        let workspace = &self.outline.workspace;
        let id = self
            .loans
            .add(loan, events.clone(), workspace, &self.supervisor);
        self.replan();
        self.supervisor.apply(Input::Connect(id));

        self.publish(channels);
        events.send(Event::Updated);
    }

    fn publish(&mut self, channels: &EngineChannels) {
        if mem::take(&mut self.supervisor.tools_changed) {
            let mut catalog =
                catalog::build(&self.outline, &self.catalog, |id| self.supervisor.tools(id));
            catalog.lent = self.loans.tools(&self.supervisor);
            self.catalog = Arc::new(catalog);
        }

        let next = self.snapshot();
        channels.snapshots.send_if_modified(|current| {
            let is_modified = differs(current, &next);
            *current = Arc::new(next);
            is_modified
        });

        for events in self.awaiting_snapshot.drain(..) {
            events.done(Ok(Value::Null));
        }
    }

    fn handle_command(
        &mut self,
        pending: PendingCommand,
        channels: &EngineChannels,
    ) -> SnapshotChange {
        let PendingCommand { command, responder } = pending;
        let engine = &channels.engine;

        match command {
            Command::Engage => self.apply_inputs([Input::Engage], responder.events),
            Command::Connect(ids) => {
                self.apply_inputs(ids.into_iter().map(Input::Connect), responder.events)
            }
            Command::Disconnect(ids) => {
                self.apply_inputs(ids.into_iter().map(Input::Disconnect), responder.events)
            }
            Command::Restart(ids) => {
                self.apply_inputs(ids.into_iter().map(Input::Restart), responder.events)
            }
            Command::Announce { agent } => {
                self.agents.add(&agent, responder.events);
                SnapshotChange::Possible
            }
            Command::Lend(loan) => {
                self.accept_loan(*loan, responder.events, channels);
                SnapshotChange::None
            }
            Command::Rescan => {
                if let Some(watch) = &self.process_watch {
                    watch.refresh();
                }
                self.rescans.request(responder.events);
                SnapshotChange::None
            }
            Command::Read {
                server,
                feed,
                after,
                waits,
            } => {
                let read = JournalRead {
                    server,
                    feed,
                    after,
                    waits,
                };
                read.spawn(&mut self.supervisor, responder.events, engine);
                SnapshotChange::None
            }
            Command::Call {
                server,
                request,
                hides_secrets,
            } => {
                let call = ServerCall {
                    server,
                    request,
                    hides_secrets,
                };
                call.spawn(&mut self.supervisor, responder, engine);
                SnapshotChange::None
            }
            Command::Mask { server, value } => {
                let masked = Masked::new(value, &self.supervisor.journal(&server).redactor);
                responder.events.done(Ok(json!(masked)));
                SnapshotChange::None
            }
            Command::WatchResource { server, uri } => {
                let subscription = ResourceSubscription { server, uri };
                subscription.spawn(&mut self.supervisor, responder.events, engine);
                SnapshotChange::None
            }
        }
    }

    /// Hands a command to the supervisor. It is done once a snapshot shows its effect.
    fn apply_inputs(
        &mut self,
        inputs: impl IntoIterator<Item = Input>,
        events: EventSender,
    ) -> SnapshotChange {
        for input in inputs {
            self.supervisor.apply(input);
        }
        self.awaiting_snapshot.push(events);
        SnapshotChange::Possible
    }
}

fn start_supervisor(context: Arc<Context>, plan: Plan, mode: OwnerMode<'_>) -> Supervisor {
    let mut targets = plan.targets;

    match mode {
        OwnerMode::LongRunning { inherited } => {
            let desired_states = inherited.desired_states.clone();
            let mut supervisor = Supervisor::new(context, RetryPolicy::Backoff, desired_states);
            supervisor.apply(Input::Plan(targets));
            if inherited.is_engaged {
                supervisor.apply(Input::Engage);
            }
            supervisor
        }
        OwnerMode::OneCommand { connect_timeout } => {
            if let Some(connect_timeout) = connect_timeout {
                for target in targets.values_mut() {
                    Arc::make_mut(target).tuning.connect_timeout = connect_timeout;
                }
            }
            let mut supervisor = Supervisor::new(context, RetryPolicy::Never, BTreeMap::new());
            supervisor.apply(Input::Plan(targets));
            supervisor
        }
    }
}

/// The outline and the catalog are large, and replaced when they change, so pointers tell.
fn differs(old: &Snapshot, new: &Snapshot) -> bool {
    !Arc::ptr_eq(&old.outline, &new.outline)
        || !Arc::ptr_eq(&old.catalog, &new.catalog)
        || old.live != new.live
}
