//! The supervisor's rules: inputs in, effects out, with no clock, task or process of its own.
//!
//! A server is a *definition* with any number of *instances*: one that all share, or one for each
//! project. An instance runs while it is awake. It is woken on demand, and falls asleep once
//! nothing has kept or held it for its idle limit.
//!
//! An instance has at most one task. A new one starts only after the old has reported its end.
//! Every task and retry timer carries an epoch, so that a report that comes late changes nothing.

mod backoff;
mod instance;
mod server_state;

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use self::backoff::Backoff;
use self::instance::TaskState;
use crate::model::failure::Failure;
use crate::model::project::Project;
use crate::model::server::ServerId;
use crate::model::status::ServerInfo;
use crate::plan::Target;
use crate::runtime::Starter;

pub use backoff::RetryPolicy;
pub use instance::Instance;
pub use server_state::ServerState;

/// Numbers each start of an instance.
pub type Epoch = u64;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceId {
    pub server: ServerId,
    number: u64,
}

/// A wish for the instance of a server that serves the starter's project.
#[derive(Clone)]
pub struct Demand {
    pub server: ServerId,
    pub starter: Arc<Starter>,
}

pub enum Input {
    Plan {
        targets: BTreeMap<ServerId, Arc<Target>>,

        /// These instances are kept awake, until a plan comes without them.
        kept: Vec<Demand>,
    },

    /// The user's wishes. A connected instance is kept awake until its server is disconnected.
    Connect(Demand),
    Disconnect(ServerId),
    Restart(Demand),

    /// For a call.
    Wake(Demand),

    /// Only to see what it offers. Its first caller may still have it started with other values.
    Learn(Demand),

    /// It stays awake until as many releases have come as holds.
    Hold(InstanceId),
    Release(InstanceId),

    /// It is known from an earlier run that the server does so.
    AsksForRoots(ServerId),

    /// Nobody is in this project any more. Its connected instances stay until they are idle.
    ProjectLeft(Project),

    /// An agent has said that it is in another project, and nobody else is in this one.
    ProjectMistaken(Project),

    /// The server is switched off in this project. What runs only for that project is to stop.
    Withdraw {
        server: ServerId,
        project: Project,

        /// Whether someone is there in whose project it is on.
        is_wanted_elsewhere: bool,
    },

    /// A report from the task or timer of that epoch.
    Observed {
        id: InstanceId,
        epoch: Epoch,
        observation: Observation,
    },

    Shutdown,
}

pub enum Observation {
    Connected(Arc<ServerInfo>),
    Busy(bool),

    /// Its prompts or resources have changed.
    ListsChanged,

    /// It has been given this project as its root.
    AskedForRoots(Project),

    Lost(Failure),

    /// The task is over, and so are its processes.
    Ended,

    RetryDue,
    IdleCheckDue,
}

pub enum Effect {
    Start {
        id: InstanceId,
        epoch: Epoch,
        target: Arc<Target>,
        starter: Arc<Starter>,
    },
    Stop(InstanceId),

    /// The instance is gone for good.
    Forget(InstanceId),

    /// Report [`Observation::RetryDue`] after the delay.
    StartRetryTimer {
        id: InstanceId,
        epoch: Epoch,
        delay: Duration,
    },

    /// Report [`Observation::IdleCheckDue`] after the delay.
    StartIdleTimer {
        id: InstanceId,
        delay: Duration,
    },
}

pub struct Machine {
    /// Also those that have left the plan, for the user's wishes outlast that.
    servers: BTreeMap<ServerId, ServerState>,

    is_shutting_down: bool,
    tick: Tick,
}

/// What every server needs while one input is applied.
struct Tick {
    now: Timestamp,
    effects: Vec<Effect>,
    backoff: Backoff,

    /// Counts instances and epochs alike.
    last_number: u64,
}

impl Tick {
    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }
}

impl Machine {
    pub fn new(retry_policy: RetryPolicy, jitter_seed: u64) -> Self {
        Self {
            servers: BTreeMap::new(),
            is_shutting_down: false,
            tick: Tick {
                now: Timestamp::UNIX_EPOCH,
                effects: Vec::new(),
                backoff: Backoff::new(retry_policy, jitter_seed),
                last_number: 0,
            },
        }
    }

    pub fn servers(&self) -> impl Iterator<Item = (&ServerId, &ServerState)> {
        self.servers.iter()
    }

    pub fn server(&self, id: &ServerId) -> Option<&ServerState> {
        self.servers.get(id)
    }

    pub fn target(&self, id: &ServerId) -> Option<&Arc<Target>> {
        self.server(id)?.target.as_ref()
    }

    pub fn instance(&self, id: &InstanceId) -> Option<&Instance> {
        let mut instances = self.server(&id.server)?.instances.iter();
        instances.find(|instance| instance.id == *id)
    }

    /// Whether the task of that epoch is the instance's running one.
    pub fn is_current(&self, id: &InstanceId, epoch: Epoch) -> bool {
        self.instance(id)
            .is_some_and(|instance| instance.task == TaskState::Running(epoch))
    }

    pub fn has_tasks(&self) -> bool {
        self.tasks().any(|task| task != TaskState::Idle)
    }

    /// Whether some instance's processes have yet to go.
    pub fn is_stopping(&self) -> bool {
        self.tasks()
            .any(|task| matches!(task, TaskState::Ending(_)))
    }

    fn tasks(&self) -> impl Iterator<Item = TaskState> {
        let instances = self.servers.values().flat_map(|server| &server.instances);
        instances.map(|instance| instance.task)
    }

    pub fn apply(&mut self, input: Input, now: Timestamp) -> Vec<Effect> {
        self.tick.now = now;

        match input {
            // Nothing may be woken any more.
            Input::Plan { .. } if self.is_shutting_down => {}
            Input::Plan { targets, kept } => self.apply_plan(targets, kept),
            Input::Shutdown => {
                self.is_shutting_down = true;
                self.apply_plan(BTreeMap::new(), Vec::new());
            }
            Input::Connect(Demand { server, starter }) => {
                self.change(&server, |state, tick| state.connect(starter, tick));
            }
            Input::Restart(Demand { server, starter }) => {
                self.change(&server, |state, tick| state.restart(starter, tick));
            }
            Input::Disconnect(server) => self.change(&server, |state, _| state.disconnect()),
            Input::Wake(Demand { server, starter }) => {
                self.change(&server, |state, tick| state.wake_for_call(&starter, tick));
            }
            Input::Learn(Demand { server, starter }) => {
                self.change(&server, |state, tick| {
                    state.wake(&starter, tick);
                });
            }
            Input::Hold(id) => self.change(&id.server, |state, _| state.hold(&id)),
            Input::Release(id) => self.change(&id.server, |state, tick| state.release(&id, tick)),
            Input::AsksForRoots(server) => {
                self.change(&server, |state, _| state.asks_for_roots = true);
            }
            Input::ProjectLeft(project) => self.change_all(|state, _| {
                state.abandon(&project, |instance| instance.status.server_info().is_none());
            }),
            Input::ProjectMistaken(project) => {
                self.change_all(|state, _| state.abandon(&project, |_| true));
            }
            Input::Withdraw {
                server,
                project,
                is_wanted_elsewhere,
            } => self.change(&server, |state, _| {
                state.withdraw(&project, is_wanted_elsewhere);
            }),
            Input::Observed {
                id,
                epoch,
                observation,
            } => self.change(&id.server, |state, tick| {
                state.observe(&id, epoch, observation, tick);
            }),
        }

        mem::take(&mut self.tick.effects)
    }

    fn apply_plan(&mut self, mut targets: BTreeMap<ServerId, Arc<Target>>, kept: Vec<Demand>) {
        targets.retain(|_, target| target.is_runnable);
        for id in targets.keys() {
            state_of(&mut self.servers, id);
        }

        let mut keepers: BTreeMap<ServerId, Vec<Arc<Starter>>> = BTreeMap::new();
        for Demand { server, starter } in kept {
            keepers.entry(server).or_default().push(starter);
        }

        self.change_all(|state, tick| {
            let keepers = keepers.remove(&state.id).unwrap_or_default();
            state.replan(targets.remove(&state.id), keepers, tick);
        });
    }

    fn change(&mut self, id: &ServerId, change: impl FnOnce(&mut ServerState, &mut Tick)) {
        let state = state_of(&mut self.servers, id);
        change(state, &mut self.tick);
        state.reconcile(&mut self.tick);
    }

    fn change_all(&mut self, mut change: impl FnMut(&mut ServerState, &mut Tick)) {
        for state in self.servers.values_mut() {
            change(state, &mut self.tick);
            state.reconcile(&mut self.tick);
        }
        self.servers.retain(|_, state| !state.is_forgettable());
    }
}

fn state_of<'a>(
    servers: &'a mut BTreeMap<ServerId, ServerState>,
    id: &ServerId,
) -> &'a mut ServerState {
    let entry = servers.entry(id.clone());
    entry.or_insert_with(|| ServerState::new(id.clone()))
}

#[cfg(test)]
mod tests;
