//! Calls that were cancelled or timed out, which a server may be working on all the same.

use std::time::Duration;

use tokio::time::Instant;

use super::{Wire, WireState};

pub(super) struct AbandonedCall {
    pub id: i64,
    pub started: Instant,
    pub timeout: Duration,
}

impl Wire {
    /// Whether no answer is on its way, which another client could take for its own.
    pub fn is_quiet(&self) -> bool {
        !self.is_broken() && self.state().abandoned.is_empty()
    }

    /// Whether the server may still be at an abandoned call that had started by `time`.
    ///
    /// A call stops counting once it has lasted for so many of its `timeouts`.
    pub fn has_abandoned_call(&self, time: Instant, timeouts: u32) -> bool {
        let state = self.state();
        let mut calls = state.abandoned.iter();
        calls.any(|call| call.started <= time && call.started.elapsed() < call.timeout * timeouts)
    }
}

impl WireState {
    /// A server that answers a request is not held up by any call that came before it.
    pub(super) fn release_abandoned(&mut self, answered_id: i64) {
        // Ids rise in the order in which requests are sent.
        self.abandoned.retain(|call| call.id > answered_id);
    }
}
