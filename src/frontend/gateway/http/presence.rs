//! Decides which HTTP agents show as attached.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::sync::DropGuard;

use crate::frontend::gateway::{Gateway, lock};

/// HTTP does not say when an agent has left, so one shows for this long after its last request.
const PRESENCE_TIMEOUT: Duration = Duration::from_secs(120);

const SWEEP_INTERVAL: Duration = Duration::from_secs(20);

pub struct AgentPresence {
    gateway: Arc<Gateway>,
    by_name: Mutex<HashMap<Arc<str>, PresentAgent>>,
}

struct PresentAgent {
    last_seen: Instant,

    /// Dropping this takes the agent off the screen.
    _announcement: DropGuard,
}

impl AgentPresence {
    /// Also starts the task that removes the agents that have gone quiet.
    pub fn start(gateway: Arc<Gateway>) -> Arc<Self> {
        let presence = Arc::new(Self {
            gateway,
            by_name: Mutex::default(),
        });

        tokio::spawn(presence.clone().sweep_forever());
        presence
    }

    pub fn mark_seen(&self, agent: &Arc<str>) {
        let mut by_name = lock(&self.by_name);
        if let Some(present) = by_name.get_mut(agent) {
            present.last_seen = Instant::now();
            return;
        }

        let present = PresentAgent {
            last_seen: Instant::now(),
            _announcement: self.gateway.announce_agent(agent.clone()),
        };
        by_name.insert(agent.clone(), present);
    }

    pub fn remove(&self, agent: &str) {
        lock(&self.by_name).remove(agent);
    }

    async fn sweep_forever(self: Arc<Self>) {
        loop {
            sleep(SWEEP_INTERVAL).await;
            lock(&self.by_name).retain(|_, agent| agent.last_seen.elapsed() < PRESENCE_TIMEOUT);
        }
    }
}
