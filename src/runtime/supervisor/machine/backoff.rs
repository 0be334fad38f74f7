//! Whether a server that failed is tried again, and after how long.

use std::time::Duration;

const BASE_DELAY: Duration = Duration::from_millis(250);
const MAX_DELAY: Duration = Duration::from_secs(25);

const BASE_NEW_SESSION_DELAY: Duration = Duration::from_millis(10);
const MAX_NEW_SESSION_DELAY: Duration = Duration::from_secs(1);

/// Enough to reach [`MAX_DELAY`], and too few to overflow.
const MAX_DOUBLINGS: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum RetryPolicy {
    /// A failure that may pass is retried, with growing delays.
    Backoff,

    Never,
}

pub struct Backoff {
    policy: RetryPolicy,
    jitter: fastrand::Rng,
}

impl Backoff {
    pub fn new(policy: RetryPolicy, jitter_seed: u64) -> Self {
        Self {
            policy,
            jitter: fastrand::Rng::with_seed(jitter_seed),
        }
    }

    /// The wait after so many failures in a row, or `None` to give up.
    pub fn next_delay(&mut self, failures: u32, max_attempts: Option<u32>) -> Option<Duration> {
        let is_exhausted = max_attempts.is_some_and(|max| failures >= max);
        if self.policy == RetryPolicy::Never || is_exhausted {
            return None;
        }

        let factor = 1 << failures.min(MAX_DOUBLINGS);
        let delay = (BASE_DELAY * factor).min(MAX_DELAY);

        // A fifth either way, so that servers that fail together do not retry together.
        let jitter = 0.8 + 0.4 * self.jitter.f64();
        Some(delay.mul_f64(jitter))
    }
}

/// The wait before a server that forgot its session is asked for another, under either policy.
///
/// It stays short since calls are waiting, and grows only so that the two cannot spin.
pub fn new_session_delay(failures: u32) -> Duration {
    let factor = 1 << failures.min(MAX_DOUBLINGS);
    (BASE_NEW_SESSION_DELAY * factor).min(MAX_NEW_SESSION_DELAY)
}
