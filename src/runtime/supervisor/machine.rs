//! The supervisor's rules: inputs in, effects out, with no clock, task or process of its own.
//!
//! A server has at most one task. A new one starts only after the old has reported its end, and every task and timer
//! carries an epoch, so that one that comes late changes nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::model::failure::{Failure, Remedy};
use crate::model::server::{ServerId, ServerSpec, Start};
use crate::model::status::{DesiredState, Retry, ServerInfo, Status};
use crate::plan::Target;

pub const MAX_ATTEMPTS: u32 = 5;
const FIRST_DELAY: Duration = Duration::from_millis(250);
const LONGEST_DELAY: Duration = Duration::from_secs(25);
/// A connection that lasted this long was no part of a crash loop.
const STABLE_SECONDS: i64 = 30;

pub type Epoch = u64;

pub enum Input {
    Plan(BTreeMap<ServerId, Arc<Target>>),
    /// From now on, `auto` servers connect without being asked.
    Engage,
    Connect(ServerId),
    Disconnect(ServerId),
    Restart(ServerId),
    Report(ServerId, Epoch, Observation),
    Shutdown,
}

pub enum Observation {
    Connected(Arc<ServerInfo>),
    Busy(bool),
    ListsChanged,
    Lost(Failure),
    /// The task is over, and so are its processes.
    Ended,
    TimerFired,
}

pub enum Effect {
    Start(ServerId, Epoch, Arc<Target>),
    Stop(ServerId),
    Timer(ServerId, Epoch, Duration),
}

pub struct Machine {
    slots: BTreeMap<ServerId, ServerState>,
    pub desired_states: BTreeMap<ServerId, DesiredState>,
    pub is_engaged: bool,
    retries: bool,
    is_closing: bool,
    epoch: Epoch,
    jitter: fastrand::Rng,
    effects: Vec<Effect>,
}

struct ServerState {
    /// `None` once it has left the plan, until its task ends.
    target: Option<Arc<Target>>,
    status: Status,
    task: Task,
    timer: Option<Epoch>,
    failures: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Task {
    None,
    Running(Epoch),
    Ending(Epoch),
}

impl Machine {
    pub fn new(retries: bool, seed: u64) -> Self {
        let (slots, desired_states, effects) = Default::default();
        let jitter = fastrand::Rng::with_seed(seed);
        Self {
            slots,
            desired_states,
            is_engaged: false,
            retries,
            is_closing: false,
            epoch: 0,
            jitter,
            effects,
        }
    }

    pub fn statuses(&self) -> impl Iterator<Item = (&ServerId, &Status)> {
        self.slots
            .iter()
            .filter(|(_, slot)| slot.target.is_some())
            .map(|(id, slot)| (id, &slot.status))
    }

    pub fn target(&self, id: &ServerId) -> Option<&Target> {
        self.slots.get(id)?.target.as_deref()
    }

    pub fn is_current(&self, id: &ServerId, epoch: Epoch) -> bool {
        self.slots
            .get(id)
            .is_some_and(|slot| slot.task == Task::Running(epoch))
    }

    pub fn has_tasks(&self) -> bool {
        self.slots.values().any(|slot| slot.task != Task::None)
    }

    /// Whether some server's processes have yet to go.
    pub fn is_stopping(&self) -> bool {
        self.slots
            .values()
            .any(|slot| matches!(slot.task, Task::Ending(_)))
    }

    pub fn apply(&mut self, input: Input, now: Timestamp) -> Vec<Effect> {
        let only = match input {
            Input::Plan(targets) => {
                self.adopt(targets);
                None
            }
            Input::Engage => {
                self.is_engaged = true;
                None
            }
            Input::Shutdown => {
                self.is_closing = true;
                None
            }
            Input::Connect(id) => {
                self.desired_states
                    .insert(id.clone(), DesiredState::Connected);
                if self
                    .slots
                    .get(&id)
                    .is_some_and(|slot| slot.status.failure().is_some())
                {
                    self.reset(&id);
                }
                Some(id)
            }
            Input::Restart(id) => {
                self.desired_states
                    .insert(id.clone(), DesiredState::Connected);
                self.reset(&id);
                Some(id)
            }
            Input::Disconnect(id) => {
                self.desired_states
                    .insert(id.clone(), DesiredState::Disconnected);
                Some(id)
            }
            Input::Report(id, epoch, report) => {
                self.observe(&id, epoch, report, now);
                Some(id)
            }
        };
        for id in only.map_or_else(|| self.slots.keys().cloned().collect(), |id| vec![id]) {
            self.settle(&id, now);
        }
        std::mem::take(&mut self.effects)
    }

    fn adopt(&mut self, mut targets: BTreeMap<ServerId, Arc<Target>>) {
        targets.retain(|_, target| target.is_runnable);
        for id in self.slots.keys().cloned().collect::<Vec<_>>() {
            let Some(slot) = self.slots.get_mut(&id) else {
                continue;
            };
            let old = std::mem::replace(&mut slot.target, targets.remove(&id));
            let carries_on = old.zip(slot.target.as_ref()).is_some_and(|(old, new)| {
                // A new timeout is worth another try, but no reason to interrupt a server that works.
                let may_help = old.tuning.connect_timeout != new.tuning.connect_timeout
                    && slot.status.server_info().is_none();
                old.launch == new.launch && !may_help
            });
            if !carries_on {
                self.reset(&id);
            }
        }
        let slot = |target| ServerState {
            target: Some(target),
            status: Status::Declared,
            task: Task::None,
            timer: None,
            failures: 0,
        };
        self.slots
            .extend(targets.into_iter().map(|(id, target)| (id, slot(target))));
    }

    /// Stops whatever runs or waits, and forgets past failures.
    fn reset(&mut self, id: &ServerId) {
        let Some(slot) = self.slots.get_mut(id) else {
            return;
        };
        if let Task::Running(epoch) = slot.task {
            slot.task = Task::Ending(epoch);
            self.effects.push(Effect::Stop(id.clone()));
        }
        (slot.status, slot.timer, slot.failures) = (Status::Declared, None, 0);
    }

    /// Brings a server one step closer to what is wanted of it.
    fn settle(&mut self, id: &ServerId, now: Timestamp) {
        let is_wanted = !self.is_closing
            && self
                .target(id)
                .is_some_and(|target| match self.desired_states.get(id) {
                    Some(desired) => *desired == DesiredState::Connected,
                    None => self.is_engaged && target.tuning.start == Start::Auto,
                });
        if !is_wanted {
            self.reset(id);
        }
        let Some(slot) = self.slots.get_mut(id) else {
            return;
        };
        if is_wanted && slot.status == Status::Declared {
            slot.status = Status::Connecting {
                since: now,
                retry: None,
            };
        }
        match (&slot.target, slot.task) {
            (None, Task::None) => _ = self.slots.remove(id),
            (Some(target), Task::None) if slot.status.is_connecting() => {
                self.epoch += 1;
                slot.task = Task::Running(self.epoch);
                self.effects
                    .push(Effect::Start(id.clone(), self.epoch, target.clone()));
            }
            _ => {}
        }
    }

    fn observe(&mut self, id: &ServerId, epoch: Epoch, report: Observation, now: Timestamp) {
        let Some(slot) = self.slots.get_mut(id) else {
            return;
        };
        match (report, &mut slot.status) {
            (Observation::TimerFired, Status::Retrying { retry, .. })
                if slot.timer == Some(epoch) =>
            {
                (slot.status, slot.timer) = (
                    Status::Connecting {
                        since: now,
                        retry: Some(retry.clone()),
                    },
                    None,
                );
            }
            (Observation::Ended, _) if slot.task == Task::Ending(epoch) => slot.task = Task::None,
            _ if slot.task != Task::Running(epoch) => {}
            (Observation::Connected(server_info), status) => {
                *status = Status::Connected {
                    since: now,
                    server_info,
                    is_busy: false,
                    list_changes: 0,
                };
            }
            (Observation::Busy(busy), Status::Connected { is_busy, .. }) => *is_busy = busy,
            (Observation::ListsChanged, Status::Connected { list_changes, .. }) => {
                *list_changes += 1
            }
            (Observation::Lost(failure), _) => self.fail(id, epoch, Arc::new(failure), now),
            _ => {}
        }
    }

    fn fail(&mut self, id: &ServerId, epoch: Epoch, failure: Arc<Failure>, now: Timestamp) {
        let Some(slot) = self.slots.get_mut(id) else {
            return;
        };
        let has_lasted = |since: Timestamp| now.as_second() - since.as_second() >= STABLE_SECONDS;
        let was_stable =
            matches!(slot.status, Status::Connected { since, .. } if has_lasted(since));
        slot.failures = if was_stable { 0 } else { slot.failures + 1 };
        slot.task = Task::Ending(epoch);
        // A remote server is tried for as long as it takes: the network comes back by itself.
        let is_remote = slot
            .target
            .as_ref()
            .is_some_and(|target| matches!(target.launch.spec, ServerSpec::Remote(_)));
        slot.status = match failure.remedy {
            Remedy::Credentials => Status::NeedsAuth(failure),
            Remedy::Retry if self.retries && (is_remote || slot.failures < MAX_ATTEMPTS) => {
                let delay = (FIRST_DELAY * (1 << slot.failures.min(8))).min(LONGEST_DELAY);
                let delay = delay.mul_f64(0.8 + 0.4 * self.jitter.f64());
                slot.timer = Some(epoch);
                self.effects.push(Effect::Timer(id.clone(), epoch, delay));
                let last_attempt = (!is_remote).then_some(MAX_ATTEMPTS);
                Status::Retrying {
                    retry: Retry {
                        failure,
                        attempt: slot.failures + 1,
                        last_attempt,
                    },
                    at: now + delay,
                }
            }
            Remedy::Retry | Remedy::Repair => Status::Failed {
                failure,
                attempts: slot.failures,
            },
        };
    }
}

#[cfg(test)]
mod tests;
