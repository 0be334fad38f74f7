//! One server's state in the machine, and how each observation changes it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Epoch;
use super::backoff::{self, Backoff};
use crate::model::failure::{Failure, Remedy};
use crate::model::server::ServerSpec;
use crate::model::status::{Retry, ServerInfo, Status};
use crate::plan::Target;

const MAX_LOCAL_ATTEMPTS: u32 = 5;

/// A connection that lasted this long was no part of a crash loop.
const STABLE_SECONDS: i64 = 30;

pub struct ServerState {
    /// `None` once it has left the plan, until its task ends.
    pub target: Option<Arc<Target>>,

    pub status: Status,
    pub task: TaskState,

    /// The retry timer that it is waiting for.
    pub timer: Option<Epoch>,

    /// How many attempts in a row have failed.
    pub failures: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TaskState {
    Idle,
    Running(Epoch),

    /// It has failed or was told to stop, and its processes may still be there.
    Ending(Epoch),
}

impl ServerState {
    pub fn new(target: Arc<Target>) -> Self {
        Self {
            target: Some(target),
            status: Status::Declared,
            task: TaskState::Idle,
            timer: None,
            failures: 0,
        }
    }

    /// Whether it can take a new target without starting over.
    pub fn can_carry_on(&self, new: &Target) -> bool {
        let Some(old) = &self.target else {
            return false;
        };
        if old.launch != new.launch {
            return false;
        }

        // A new timeout is worth another try, but no reason to interrupt a server that works.
        let is_connected = self.status.server_info().is_some();
        is_connected || old.tuning.connect_timeout == new.tuning.connect_timeout
    }

    pub fn on_timer_fired(&mut self, epoch: Epoch, now: Timestamp) {
        if self.timer == Some(epoch)
            && let Status::Retrying { retry, .. } = &self.status
        {
            self.status = Status::Connecting {
                since: now,
                retry: Some(retry.clone()),
            };
            self.timer = None;
        }
    }

    pub fn on_task_ended(&mut self, epoch: Epoch) {
        if self.task == TaskState::Ending(epoch) {
            self.task = TaskState::Idle;
        }
    }

    pub fn on_connected(&mut self, server_info: Arc<ServerInfo>, now: Timestamp) {
        self.status = Status::Connected {
            since: now,
            server_info,
            is_busy: false,
            list_changes: 0,
        };
    }

    pub fn on_busy_changed(&mut self, is_now_busy: bool) {
        if let Status::Connected { is_busy, .. } = &mut self.status {
            *is_busy = is_now_busy;
        }
    }

    pub fn on_lists_changed(&mut self) {
        if let Status::Connected { list_changes, .. } = &mut self.status {
            *list_changes += 1;
        }
    }

    /// Records a failure, and returns the delay until the next attempt if there is to be one.
    pub fn on_lost(
        &mut self,
        epoch: Epoch,
        failure: Failure,
        backoff: &mut Backoff,
        now: Timestamp,
    ) -> Option<Duration> {
        self.task = TaskState::Ending(epoch);
        if self.is_stable(now) {
            self.failures = 0;
        } else {
            self.failures += 1;
        }

        let failure = Arc::new(failure);
        let max_attempts = self.max_attempts();
        let was_connected = self.status.server_info().is_some();
        let retry_delay = match failure.remedy {
            Remedy::Retry if was_connected && failure.is_session_lost => {
                Some(backoff::new_session_delay(self.failures))
            }
            Remedy::Retry => backoff.next_delay(self.failures, max_attempts),
            Remedy::Repair | Remedy::Credentials => None,
        };

        if let Some(delay) = retry_delay {
            self.timer = Some(epoch);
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
        retry_delay
    }

    fn is_stable(&self, now: Timestamp) -> bool {
        let Status::Connected { since, .. } = &self.status else {
            return false;
        };
        now.as_second() - since.as_second() >= STABLE_SECONDS
    }

    /// A remote server is tried for as long as it takes: the network comes back by itself.
    fn max_attempts(&self) -> Option<u32> {
        let spec = self.target.as_ref().map(|target| &target.launch.spec);
        match spec {
            Some(ServerSpec::Remote(_)) => None,
            Some(ServerSpec::Local(_)) | None => Some(MAX_LOCAL_ATTEMPTS),
        }
    }
}
