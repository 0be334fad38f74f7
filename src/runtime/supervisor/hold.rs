//! Keeps an instance awake while something is open on it.

use tokio::sync::mpsc;

use super::InstanceId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HoldKind {
    /// A call in flight, or a question that waits for its answer.
    Call,

    /// It can be opened again, if need be under another supervisor.
    Subscription,
}

/// Dropping it starts the instance's idle time.
pub struct Hold {
    pub(super) release: EndedHold,
    pub(super) releases: mpsc::UnboundedSender<EndedHold>,
}

#[derive(Clone)]
pub struct EndedHold {
    pub(super) instance: InstanceId,
    pub(super) kind: HoldKind,
}

impl Drop for Hold {
    fn drop(&mut self) {
        // It fails only once the supervisor has gone.
        let _ = self.releases.send(self.release.clone());
    }
}
