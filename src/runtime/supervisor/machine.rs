//! The supervisor's rules: inputs in, effects out, with no clock, task or process of its own.
//!
//! A server has at most one task. A new one starts only after the old has reported its end. Every
//! task and timer carries an epoch, so that a report that comes late changes nothing.

mod backoff;
mod server_state;

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use self::backoff::Backoff;
use self::server_state::{ServerState, TaskState};
use crate::model::failure::Failure;
use crate::model::server::{ServerId, Start};
use crate::model::status::{DesiredState, ServerInfo, Status};
use crate::plan::Target;

pub use backoff::RetryPolicy;

/// Numbers each start of a server.
pub type Epoch = u64;

pub enum Input {
    Plan(BTreeMap<ServerId, Arc<Target>>),

    /// From now on, `auto` servers connect without being asked.
    Engage,

    Connect(ServerId),
    Disconnect(ServerId),
    Restart(ServerId),

    /// A report from the task or timer of that epoch.
    Observed {
        id: ServerId,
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

    Lost(Failure),

    /// The task is over, and so are its processes.
    Ended,

    TimerFired,
}

pub enum Effect {
    Start {
        id: ServerId,
        epoch: Epoch,
        target: Arc<Target>,
    },
    Stop {
        id: ServerId,
    },

    /// Report [`Observation::TimerFired`] after the delay.
    StartTimer {
        id: ServerId,
        epoch: Epoch,
        delay: Duration,
    },
}

pub struct Machine {
    servers: BTreeMap<ServerId, ServerState>,
    desired_states: BTreeMap<ServerId, DesiredState>,
    is_engaged: bool,
    is_shutting_down: bool,
    last_epoch: Epoch,
    backoff: Backoff,

    /// Collected while one input is applied.
    effects: Vec<Effect>,
}

impl Machine {
    pub fn new(
        retry_policy: RetryPolicy,
        desired_states: BTreeMap<ServerId, DesiredState>,
        jitter_seed: u64,
    ) -> Self {
        Self {
            servers: BTreeMap::new(),
            desired_states,
            is_engaged: false,
            is_shutting_down: false,
            last_epoch: 0,
            backoff: Backoff::new(retry_policy, jitter_seed),
            effects: Vec::new(),
        }
    }

    /// The status of each server in the plan.
    pub fn statuses(&self) -> impl Iterator<Item = (&ServerId, &Status)> {
        self.servers
            .iter()
            .filter(|(_, server)| server.target.is_some())
            .map(|(id, server)| (id, &server.status))
    }

    pub fn status(&self, id: &ServerId) -> Option<&Status> {
        Some(&self.servers.get(id)?.status)
    }

    /// Whether a plan with this target would leave the server as it is.
    pub fn can_carry_on(&self, id: &ServerId, target: &Target) -> bool {
        self.servers
            .get(id)
            .is_some_and(|server| server.can_carry_on(target))
    }

    pub fn desired_states(&self) -> &BTreeMap<ServerId, DesiredState> {
        &self.desired_states
    }

    pub fn is_engaged(&self) -> bool {
        self.is_engaged
    }

    pub fn target(&self, id: &ServerId) -> Option<&Target> {
        self.servers.get(id)?.target.as_deref()
    }

    /// Whether the task of that epoch is the server's running one.
    pub fn is_current(&self, id: &ServerId, epoch: Epoch) -> bool {
        self.servers
            .get(id)
            .is_some_and(|server| server.task == TaskState::Running(epoch))
    }

    pub fn has_tasks(&self) -> bool {
        self.servers
            .values()
            .any(|server| server.task != TaskState::Idle)
    }

    /// Whether some server's processes have yet to go.
    pub fn is_stopping(&self) -> bool {
        self.servers
            .values()
            .any(|server| matches!(server.task, TaskState::Ending(_)))
    }

    pub fn apply(&mut self, input: Input, now: Timestamp) -> Vec<Effect> {
        match input {
            Input::Plan(targets) => {
                self.apply_plan(targets);
                self.reconcile_all(now);
            }
            Input::Engage => {
                self.is_engaged = true;
                self.reconcile_all(now);
            }
            Input::Shutdown => {
                self.is_shutting_down = true;
                self.reconcile_all(now);
            }
            Input::Connect(id) => {
                if self.has_failed(&id) {
                    self.reset(&id);
                }
                self.set_desired_state(&id, DesiredState::Connected, now);
            }
            Input::Restart(id) => {
                self.reset(&id);
                self.set_desired_state(&id, DesiredState::Connected, now);
            }
            Input::Disconnect(id) => self.set_desired_state(&id, DesiredState::Disconnected, now),
            Input::Observed {
                id,
                epoch,
                observation,
            } => {
                self.observe(&id, epoch, observation, now);
                self.reconcile(&id, now);
            }
        }

        mem::take(&mut self.effects)
    }

    fn apply_plan(&mut self, mut targets: BTreeMap<ServerId, Arc<Target>>) {
        targets.retain(|_, target| target.is_runnable);

        for id in self.server_ids() {
            self.replace_target(&id, targets.remove(&id));
        }

        // The targets that are left are new.
        for (id, target) in targets {
            self.servers.insert(id, ServerState::new(target));
        }
    }

    fn replace_target(&mut self, id: &ServerId, target: Option<Arc<Target>>) {
        let Some(server) = self.servers.get_mut(id) else {
            return;
        };

        let carries_on = target.as_ref().is_some_and(|new| server.can_carry_on(new));
        server.target = target;
        if !carries_on {
            self.reset(id);
        }
    }

    fn set_desired_state(&mut self, id: &ServerId, desired: DesiredState, now: Timestamp) {
        self.desired_states.insert(id.clone(), desired);
        self.reconcile(id, now);
    }

    /// Stops whatever runs or waits, and forgets past failures.
    fn reset(&mut self, id: &ServerId) {
        let Some(server) = self.servers.get_mut(id) else {
            return;
        };

        if let TaskState::Running(epoch) = server.task {
            server.task = TaskState::Ending(epoch);
            self.effects.push(Effect::Stop { id: id.clone() });
        }
        server.status = Status::Declared;
        server.timer = None;
        server.failures = 0;
    }

    fn reconcile_all(&mut self, now: Timestamp) {
        for id in self.server_ids() {
            self.reconcile(&id, now);
        }
    }

    /// Brings a server one step closer to what is wanted of it.
    fn reconcile(&mut self, id: &ServerId, now: Timestamp) {
        let should_run = self.should_run(id);
        if !should_run {
            self.reset(id);
        }

        let Some(server) = self.servers.get_mut(id) else {
            return;
        };
        if should_run && server.status == Status::Declared {
            server.status = Status::Connecting {
                since: now,
                retry: None,
            };
        }

        if server.task != TaskState::Idle {
            return;
        }
        let Some(target) = &server.target else {
            self.servers.remove(id);
            return;
        };

        if server.status.is_connecting() {
            self.last_epoch += 1;
            server.task = TaskState::Running(self.last_epoch);
            self.effects.push(Effect::Start {
                id: id.clone(),
                epoch: self.last_epoch,
                target: target.clone(),
            });
        }
    }

    fn observe(&mut self, id: &ServerId, epoch: Epoch, observation: Observation, now: Timestamp) {
        let Some(server) = self.servers.get_mut(id) else {
            return;
        };

        match observation {
            Observation::TimerFired => server.on_timer_fired(epoch, now),
            Observation::Ended => server.on_task_ended(epoch),
            // The rest count only when they come from the running task.
            _ if server.task != TaskState::Running(epoch) => {}
            Observation::Connected(server_info) => server.on_connected(server_info, now),
            Observation::Busy(is_busy) => server.on_busy_changed(is_busy),
            Observation::ListsChanged => server.on_lists_changed(),
            Observation::Lost(failure) => {
                let retry_delay = server.on_lost(epoch, failure, &mut self.backoff, now);
                if let Some(delay) = retry_delay {
                    let id = id.clone();
                    self.effects.push(Effect::StartTimer { id, epoch, delay });
                }
            }
        }
    }

    fn should_run(&self, id: &ServerId) -> bool {
        if self.is_shutting_down {
            return false;
        }
        let Some(target) = self.target(id) else {
            return false;
        };

        match self.desired_states.get(id) {
            Some(desired) => *desired == DesiredState::Connected,
            None => self.is_engaged && target.tuning.start == Start::Auto,
        }
    }

    fn has_failed(&self, id: &ServerId) -> bool {
        self.servers
            .get(id)
            .is_some_and(|server| server.status.failure().is_some())
    }

    fn server_ids(&self) -> Vec<ServerId> {
        self.servers.keys().cloned().collect()
    }
}

#[cfg(test)]
mod tests;
