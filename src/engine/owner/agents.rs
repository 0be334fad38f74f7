//! The agents that are attached through a gateway.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tokio::task::JoinSet;

use crate::base::text;
use crate::engine::exchange::EventSender;
use crate::model::snapshot::AttachedAgent;

const MAX_NAME_BYTES: usize = 60;

#[derive(Default)]
pub struct AttachedAgents {
    by_number: BTreeMap<u64, AttachedAgent>,

    /// One task for each agent, which returns its number when it leaves.
    departures: JoinSet<u64>,
}

impl AttachedAgents {
    pub fn by_number(&self) -> &BTreeMap<u64, AttachedAgent> {
        &self.by_number
    }

    /// The agent counts as attached until its exchange is closed.
    pub fn add(&mut self, name: &str, events: EventSender) {
        let highest = self.by_number.keys().next_back();
        let number = highest.map_or(0, |highest| highest + 1);

        let agent = AttachedAgent {
            name: text::clip(name, MAX_NAME_BYTES).into_owned(),
            since: Timestamp::now(),
        };
        tracing::info!(number, agent = agent.name, "an agent joined the supervisor");
        self.by_number.insert(number, agent);

        self.departures.spawn(async move {
            events.closed().await;
            number
        });
    }

    /// The number of the next agent to leave, or `None` when there is none. Safe to cancel.
    pub async fn next_departure(&mut self) -> Option<u64> {
        self.departures.join_next().await?.ok()
    }

    pub fn remove(&mut self, number: u64) {
        if let Some(agent) = self.by_number.remove(&number) {
            tracing::info!(number, agent = agent.name, "an agent left the supervisor");
        }
    }
}
