//! One instance's state in the machine, and how each observation changes it.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Effect, Epoch, InstanceId, Observation, Tick, backoff};
use crate::model::failure::{Failure, Remedy};
use crate::model::server::ServerSpec;
use crate::model::status::{Retry, Status};
use crate::plan::Target;
use crate::runtime::Starter;

const MAX_LOCAL_ATTEMPTS: u32 = 5;

/// A connection that lasted this long was no part of a crash loop.
const STABLE_SECONDS: i64 = 30;

pub struct Instance {
    pub id: InstanceId,
    pub starter: Arc<Starter>,
    pub status: Status,

    pub(super) task: TaskState,
    pub(super) is_awake: bool,
    pub(super) is_kept: bool,

    /// Whether any call has come for it since it was reset.
    pub(super) is_called: bool,

    /// It sleeps as soon as nothing holds it.
    pub(super) is_abandoned: bool,

    /// How many calls, questions and subscriptions are open on it.
    pub(super) holds: u32,

    pub(super) last_used: Timestamp,

    /// When the earliest idle timer fires.
    idle_check: Option<Timestamp>,

    /// The retry timer that it is waiting for.
    retry_timer: Option<Epoch>,

    /// How many attempts in a row have failed.
    failures: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TaskState {
    Idle,
    Running(Epoch),

    /// It has failed or was told to stop, and its processes may still be there.
    Ending(Epoch),
}

impl Instance {
    /// It is asleep.
    pub(super) fn new(id: InstanceId, starter: Arc<Starter>, now: Timestamp) -> Self {
        Self {
            id,
            starter,
            status: Status::Declared,
            task: TaskState::Idle,
            is_awake: false,
            is_kept: false,
            is_called: false,
            is_abandoned: false,
            holds: 0,
            last_used: now,
            idle_check: None,
            retry_timer: None,
            failures: 0,
        }
    }

    pub fn is_awake(&self) -> bool {
        self.is_awake
    }

    /// Stops whatever runs or waits, and forgets past failures.
    pub(super) fn reset(&mut self, tick: &mut Tick) {
        if let TaskState::Running(epoch) = self.task {
            self.task = TaskState::Ending(epoch);
            tick.effects.push(Effect::Stop(self.id.clone()));
        }
        self.status = Status::Declared;
        self.is_called = false;
        self.retry_timer = None;
        self.failures = 0;
    }

    /// Brings it one step closer to what is wanted of it. With no target, it may not run.
    pub(super) fn reconcile(&mut self, target: Option<&Arc<Target>>, tick: &mut Tick) {
        if self.is_abandoned && self.holds == 0 {
            self.is_awake = false;
        }
        if let Some(target) = target {
            self.sleep_if_idle(target, tick);
        }

        let Some(target) = target.filter(|_| self.is_awake) else {
            self.is_awake = false;
            self.reset(tick);
            return;
        };

        if self.status == Status::Declared {
            self.status = Status::Connecting {
                since: tick.now,
                retry: None,
            };
        }

        if self.task == TaskState::Idle && self.status.is_connecting() {
            let epoch = tick.next_number();
            self.task = TaskState::Running(epoch);
            tick.effects.push(Effect::Start {
                id: self.id.clone(),
                epoch,
                target: target.clone(),
                starter: self.starter.clone(),
            });
        }
    }

    /// One timer serves any number of calls: when it fires too early, the next is set.
    ///
    /// One that has failed for good stays as it is, so that the user gets to see why.
    fn sleep_if_idle(&mut self, target: &Target, tick: &mut Tick) {
        let limit = target.tuning.idle_limit;
        let is_up = matches!(
            self.status,
            Status::Connected { .. } | Status::Retrying { .. }
        );
        if !is_up || self.is_kept || self.holds > 0 || limit.is_zero() {
            return;
        }

        let due = self.last_used + limit;
        if tick.now >= due {
            self.is_awake = false;
        } else if self.idle_check.is_none_or(|check| due < check) {
            self.idle_check = Some(due);
            tick.effects.push(Effect::StartIdleTimer {
                id: self.id.clone(),
                delay: due.duration_since(tick.now).unsigned_abs(),
            });
        }
    }

    pub(super) fn is_forgettable(&self) -> bool {
        !self.is_awake && self.task == TaskState::Idle
    }

    pub(super) fn observe(
        &mut self,
        epoch: Epoch,
        observation: Observation,
        target: Option<&Target>,
        tick: &mut Tick,
    ) {
        match (observation, &mut self.status) {
            (Observation::IdleCheckDue, _) => self.idle_check = None,
            (Observation::RetryDue, Status::Retrying { retry, .. })
                if self.retry_timer == Some(epoch) =>
            {
                self.status = Status::Connecting {
                    since: tick.now,
                    retry: Some(retry.clone()),
                };
                self.retry_timer = None;
            }
            (Observation::Ended, _) if self.task == TaskState::Ending(epoch) => {
                self.task = TaskState::Idle;
            }

            // The rest count only when they come from the running task.
            _ if self.task != TaskState::Running(epoch) => {}
            (Observation::Connected(server_info), _) => {
                self.last_used = tick.now;
                self.status = Status::Connected {
                    since: tick.now,
                    server_info,
                    is_busy: false,
                    list_changes: 0,
                };
            }
            (Observation::Busy(is_now_busy), Status::Connected { is_busy, .. }) => {
                *is_busy = is_now_busy;
            }
            (Observation::ListsChanged, Status::Connected { list_changes, .. }) => {
                *list_changes += 1;
            }
            (Observation::Lost(failure), _) => {
                if let Some(target) = target {
                    self.on_lost(epoch, failure, target, tick);
                }
            }
            _ => {}
        }
    }

    /// Records a failure, and plans the next attempt if there is to be one.
    fn on_lost(&mut self, epoch: Epoch, failure: Failure, target: &Target, tick: &mut Tick) {
        let now = tick.now;
        self.task = TaskState::Ending(epoch);
        if self.is_stable(now) {
            self.failures = 0;
        } else {
            self.failures += 1;
        }

        let failure = Arc::new(failure);
        let max_attempts = max_attempts(target);
        let was_connected = self.status.server_info().is_some();
        let retry_delay = match failure.remedy {
            Remedy::Retry if was_connected && failure.is_session_lost => {
                Some(backoff::new_session_delay(self.failures))
            }
            Remedy::Retry => tick.backoff.next_delay(self.failures, max_attempts),
            Remedy::Repair | Remedy::Credentials => None,
        };

        if let Some(delay) = retry_delay {
            let id = self.id.clone();
            tick.effects
                .push(Effect::StartRetryTimer { id, epoch, delay });

            self.retry_timer = Some(epoch);
            self.status = Status::Retrying {
                retry: Retry {
                    failure,
                    attempt: self.failures + 1,
                    last_attempt: max_attempts,
                },
                at: now + delay,
            };
        } else if failure.remedy == Remedy::Credentials {
            self.status = Status::NeedsAuth(failure);
        } else {
            self.status = Status::Failed {
                failure,
                attempts: self.failures,
            };
        }
    }

    fn is_stable(&self, now: Timestamp) -> bool {
        let Status::Connected { since, .. } = &self.status else {
            return false;
        };
        now.as_second() - since.as_second() >= STABLE_SECONDS
    }
}

/// A remote server is tried for as long as it takes: the network comes back by itself.
fn max_attempts(target: &Target) -> Option<u32> {
    match target.launch.spec {
        ServerSpec::Remote(_) => None,
        ServerSpec::Local(_) => Some(MAX_LOCAL_ATTEMPTS),
    }
}
