//! The engine of the process that runs the servers: feeds the supervisor, and publishes snapshots.
//!
//! Each process that uses it, this one included, has a *seat*, with a project, variables and
//! snapshots of its own.

mod agents;
mod baselines;
mod commands;
mod demand;
mod memory;
mod processes;
mod questions;
mod requests;
mod scopes;
mod seat;
mod sessions;
mod usage;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use self::agents::AttachedAgents;
use self::baselines::Baselines;
use self::commands::SnapshotChange;
use self::memory::Memory;
use self::processes::ProcessWatch;
use self::scopes::ProjectScopes;
use self::seat::Seat;
use self::usage::UsageRecorder;
use super::blocking::run_blocking;
use super::exchange::{EventSender, OWN_SEAT, SeatId};
use super::rescan::{RescanResult, RescanTask, Rescanner, WatchMode};
use super::{Arrival, Engine, EngineChannels, Subject, vacant};
use crate::model::agent::ProcessesByServer;
use crate::model::server::ServerId;
use crate::model::workspace::Workspace;
use crate::plan::{Plan, Target};
use crate::runtime::Context;
use crate::runtime::supervisor::{Estate, RetryPolicy, Supervisor, SupervisorEvent, Will};
use crate::sources::accepted::AcceptedStore;
use crate::sources::recollections::RecollectionStore;
use crate::sources::saved_logs::SavedLogs;
use crate::sources::usage::UsageStore;

/// How long a handover waits for the calls in flight. After that the supervisor stays where it is.
const HANDOVER_PATIENCE: Duration = Duration::from_secs(3);

/// How long a shutdown waits for lists that are on their way, so that they are remembered.
const LISTING_PATIENCE: Duration = Duration::from_millis(300);

#[derive(Clone, Copy)]
pub enum OwnerMode {
    /// Watches the disk, and retries servers.
    LongRunning,

    /// Does the same, until another process comes to stay.
    Embedded,

    /// Does neither, and may give every server another time limit for connecting.
    OneCommand { connect_timeout: Option<Duration> },
}

/// Why [`Owner::run`] has returned.
#[derive(PartialEq)]
pub enum OwnerEnd {
    Stopped,
    HandsOver,
}

pub struct Owner {
    context: Arc<Context>,
    supervisor: Supervisor,
    rescans: RescanTask,

    /// For no project in particular. Each seat has the outline of its own.
    plan: Plan,

    /// The agents' own things have no project's rules.
    is_of_workspace: bool,
    scopes: ProjectScopes,

    loans: BTreeMap<ServerId, Arc<Target>>,
    memory: Memory,
    baselines: Baselines,
    usage: UsageRecorder,

    seats: BTreeMap<SeatId, Seat>,
    last_seat: SeatId,
    agents: AttachedAgents,

    /// The names of the variables that any of them has had.
    supplied: BTreeSet<OsString>,

    /// Only the agents' long-running engine has one.
    process_watch: Option<ProcessWatch>,
    processes: Arc<ProcessesByServer>,

    /// Commands that are done once the next snapshot is out.
    awaiting_snapshot: Vec<EventSender>,

    is_embedded: bool,

    /// Those that wait for a handover, and until when. They go to the successor.
    waiting: Vec<Arrival>,
    handover_deadline: Option<Instant>,
}

impl Owner {
    /// Scans the disk, seats this process and publishes its first snapshot.
    pub async fn new(
        workspace: Workspace,
        subject: Subject,
        context: Arc<Context>,
        mode: OwnerMode,
        channels: &EngineChannels,
    ) -> Self {
        let host = &context.host;
        let usage = UsageRecorder::spawn(UsageStore::of(&workspace, host));

        // A copy of an agent's server is only a trial, of which nothing is kept.
        let (mut memory, mut baselines) = (Memory::default(), Baselines::default());
        if subject == Subject::Workspace {
            memory = Memory::new(RecollectionStore::of(&workspace, host));
            baselines = Baselines::new(AcceptedStore::of(&workspace, host));
        }

        let scan_context = context.clone();
        let first_scan = run_blocking(move || {
            let mut rescanner = Rescanner::new(workspace, subject, scan_context.vault.clone());
            let plan = rescanner.plan(&scan_context.host, &scan_context.project);
            (rescanner, plan)
        });
        let ((rescanner, mut plan), ()) = tokio::join!(first_scan, baselines.exchange());

        let (watch_mode, retry_policy) = match mode {
            OwnerMode::LongRunning | OwnerMode::Embedded => {
                (WatchMode::OnChange, RetryPolicy::Backoff)
            }
            OwnerMode::OneCommand { connect_timeout } => {
                limit_connecting(&mut plan, connect_timeout);
                (WatchMode::OnRequestOnly, RetryPolicy::Never)
            }
        };
        let watches_processes = subject != Subject::Workspace && watch_mode == WatchMode::OnChange;

        let saved_logs = SavedLogs::of(&plan.outline.workspace, &context.host);

        let mut owner = Self {
            supervisor: Supervisor::new(context.clone(), retry_policy, saved_logs),
            rescans: rescanner.spawn(context.clone(), watch_mode),
            process_watch: watches_processes
                .then(|| ProcessWatch::spawn(context.clone(), &plan.targets)),
            context,
            plan,
            is_of_workspace: subject == Subject::Workspace,
            scopes: ProjectScopes::default(),
            loans: BTreeMap::new(),
            memory,
            baselines,
            usage,
            seats: BTreeMap::new(),
            last_seat: OWN_SEAT,
            agents: AttachedAgents::default(),
            supplied: BTreeSet::new(),
            processes: Arc::default(),
            awaiting_snapshot: Vec::new(),
            is_embedded: matches!(mode, OwnerMode::Embedded),
            waiting: Vec::new(),
            handover_deadline: None,
        };

        let (engine, snapshots) = (channels.engine.clone(), channels.snapshots.clone());
        owner.seat(channels.visitor(), engine, snapshots).await;
        owner.publish();
        owner
    }

    /// Carries on with the last owner's servers.
    pub fn inherit(&mut self, will: Will, pipes: Vec<File>) -> io::Result<()> {
        self.supervisor.inherit(will, pipes)
    }

    pub async fn run(&mut self, channels: &mut EngineChannels) -> OwnerEnd {
        loop {
            if !self.waiting.is_empty() && !self.supervisor.has_open_calls() {
                return OwnerEnd::HandsOver;
            }

            tokio::select! {
                biased;
                () = channels.engine.stop.cancelled() => return OwnerEnd::Stopped,
                Some(event) = self.supervisor.next_event() => {
                    let is_release = matches!(event, SupervisorEvent::Release(_));
                    self.supervisor.handle_event(event);
                    if is_release {
                        continue;
                    }

                    // Servers that start together answer together, so one snapshot can cover all.
                    tokio::task::yield_now().await;
                    self.supervisor.handle_queued_events();
                }
                Some(result) = self.rescans.next_result() => {
                    self.baselines.exchange().await;
                    self.apply_rescan(result);
                }
                Some(number) = self.agents.next_departure() => self.agents.remove(number),
                Some(reading) = ProcessWatch::next_reading(self.process_watch.as_mut()) => {
                    self.processes = Arc::new(reading);
                }
                Some(pending) = channels.commands.recv() => {
                    if self.handle_command(pending).await == SnapshotChange::None {
                        continue;
                    }
                }
                Some(arrival) = channels.arrivals.recv() => self.receive(arrival, &channels.engine).await,
                Some(()) = reach(self.handover_deadline) => self.stay(&channels.engine).await,
                Some(()) = reach(self.memory.save_due) => self.memory.save().await,
                Some(()) = reach(self.baselines.save_due) => self.baselines.exchange().await,
            }
            self.publish();
        }
    }

    /// Returns once every server is gone.
    pub async fn shut_down(mut self) {
        let _ = timeout(LISTING_PATIENCE, self.finish_listing()).await;
        self.take_in_news();

        tokio::join!(
            self.supervisor.shut_down(),
            self.memory.save(),
            self.baselines.exchange()
        );
        self.usage.flush().await;
    }

    /// Lets go of the servers that can carry on under another process, and stops the rest.
    pub async fn bequeath(&mut self) -> Estate {
        self.take_in_news();
        tokio::join!(
            self.memory.save(),
            self.baselines.exchange(),
            self.usage.flush()
        );
        self.supervisor.bequeath().await
    }

    async fn finish_listing(&mut self) {
        while self.supervisor.is_listing()
            && let Some(event) = self.supervisor.next_event().await
        {
            self.supervisor.handle_event(event);
        }
    }

    async fn receive(&mut self, arrival: Arrival, own: &Engine) {
        // A guest that is here already may have a call on its way, which a handover would lose.
        if self.is_embedded && arrival.visitor.kind.keeps_supervisor() && !self.has_guests() {
            tracing::info!(kind = ?arrival.visitor.kind, "a guest waits for a handover");
            self.waiting.push(arrival);
            self.handover_deadline
                .get_or_insert(Instant::now() + HANDOVER_PATIENCE);
        } else {
            self.admit(arrival, own).await;
        }
    }

    fn has_guests(&self) -> bool {
        let mut seats = self.seats.iter();
        seats.any(|(id, seat)| *id != OWN_SEAT && seat.visitor.kind.keeps_supervisor())
    }

    /// Gives up on a handover, since that would fail a call.
    async fn stay(&mut self, own: &Engine) {
        tracing::info!("keeping the supervisor, since a call is in flight");
        self.handover_deadline = None;

        for arrival in mem::take(&mut self.waiting) {
            self.admit(arrival, own).await;
        }
    }

    async fn admit(&mut self, arrival: Arrival, own: &Engine) {
        self.last_seat += 1;
        let snapshots = watch::Sender::new(vacant::empty_snapshot());
        let engine = Engine {
            seat: self.last_seat,
            snapshots: snapshots.subscribe(),
            ..own.clone()
        };

        self.seat(arrival.visitor, engine.clone(), snapshots).await;
        self.publish();

        if let Err(engine) = arrival.reply.send(engine) {
            self.unseat(engine.seat);
        }
    }

    fn apply_rescan(&mut self, result: RescanResult) {
        let mut plan = result.plan;
        plan.supply(&self.supplied);
        if let Some(watch) = &self.process_watch {
            watch.follow(&plan.targets);
        }

        let has_new_outline = plan.outline != self.plan.outline;
        self.plan.targets = plan.targets;
        if has_new_outline {
            self.plan.outline = plan.outline;
        }
        for (folder, rules) in result.rules {
            self.scopes.update(folder, rules);
        }

        self.replan();
        self.awaiting_snapshot.extend(result.requesters);
        if has_new_outline {
            self.forget_absent_servers();
        }
    }

    fn publish(&mut self) {
        self.take_in_news();
        self.publish_snapshots();

        for events in self.awaiting_snapshot.drain(..) {
            events.done(Ok(Value::Null));
        }
    }
}

fn limit_connecting(plan: &mut Plan, limit: Option<Duration>) {
    if let Some(limit) = limit {
        for target in plan.targets.values_mut() {
            Arc::make_mut(target).tuning.connect_timeout = limit;
        }
    }
}

/// `None` at once without a deadline.
async fn reach(deadline: Option<Instant>) -> Option<()> {
    sleep_until(deadline?).await;
    Some(())
}
