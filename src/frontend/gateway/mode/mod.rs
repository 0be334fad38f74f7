//! The three ways in which the gateway presents itself, and what differs between them.

mod agents;
mod greeting;
mod instructions;
mod tools;

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use self::agents::AgentHabits;
use crate::model::agent::AgentName;
use crate::model::server::{ServerId, Start};
use crate::model::snapshot::Snapshot;
use crate::model::status::Status;

pub use self::greeting::SelfDescription;
pub use self::tools::NamedTool;

/// How long lists wait for connecting servers, after a start or a change of supervisor.
pub const WARM_UP: Duration = Duration::from_secs(3);

/// A server that had been connecting for longer when an agent came has held up another already.
const LONG_AWAITED: SignedDuration = SignedDuration::from_secs(10);

#[derive(Clone)]
pub enum GatewayMode {
    /// Every server, under the catalog's names. The handshake hardly waits for them.
    Catalog,

    /// Every server, fitted to one agent: short names, instructions, and a whole first list.
    Agent(AgentName),

    /// One server, as that server shows itself.
    Only(ServerId),
}

impl GatewayMode {
    /// The server to which everything passes with no name changed, if there is just one.
    pub fn only_server(&self) -> Option<&ServerId> {
        match self {
            Self::Only(server) => Some(server),
            Self::Catalog | Self::Agent(_) => None,
        }
    }

    /// Whether it is an entry in an agent's settings, where nobody sees it fail. It then runs
    /// servers of its own sooner than go without.
    pub fn is_unattended(&self) -> bool {
        !matches!(self, Self::Catalog)
    }

    /// For the servers that have no `start` setting.
    pub fn default_start(&self) -> Start {
        match self {
            Self::Catalog => Start::Auto,
            Self::Agent(_) | Self::Only(_) => Start::OnUse,
        }
    }

    /// Whether the servers that use the project wait for the agent's roots. If not, they start in
    /// the folder that plugdeck was started in, and make way should the roots name another.
    ///
    /// Roots can be asked for only after the handshake, so a server that waits for them has no part
    /// in it.
    pub fn holds_servers_for_roots(&self) -> bool {
        match self {
            Self::Catalog => true,
            Self::Agent(agent) => !AgentHabits::of(*agent).starts_in_project,
            Self::Only(_) => false,
        }
    }

    pub(super) fn covers(&self, server: &ServerId) -> bool {
        self.only_server().is_none_or(|only| only == server)
    }

    /// Until when a process that began at `started` may hold back an answer for the servers' sake.
    pub(super) fn warm_up_deadline(&self, started: Instant) -> Instant {
        match self {
            Self::Agent(agent) => started + AgentHabits::of(*agent).patience,
            Self::Catalog | Self::Only(_) => Instant::now() + WARM_UP,
        }
    }

    /// The servers that are worth waiting for, to an agent that came at `arrival`.
    pub(super) fn awaited<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        arrival: Timestamp,
    ) -> impl Iterator<Item = &'a ServerId> {
        let live = &snapshot.live;
        let is_awaited = move |server: &ServerId, status: &Status| match (self, status) {
            _ if snapshot.catalog.remembered.contains_key(server) => false,
            (Self::Agent(_), Status::Connecting { since, retry }) => {
                let is_overdue = arrival.duration_since(*since) > LONG_AWAITED;
                retry.is_none() && !is_overdue && !live.is_stale
            }
            _ => status.is_connecting() && self.covers(server),
        };

        let statuses = live.statuses.iter();
        statuses.filter_map(move |(server, status)| is_awaited(server, status).then_some(server))
    }
}
