//! Everything that a front end may show, at one moment. It holds no secret and no handle.

mod explanation;
mod instances;
mod join;
mod loans;
mod lookup;
mod processes;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::agent::ProcessesByServer;
use crate::model::catalog::{Catalog, CatalogTool};
use crate::model::instance::InstanceInfo;
use crate::model::loan::LentServer;
use crate::model::outline::{Eligibility, Outline, ServerRow};
use crate::model::project::Project;
use crate::model::server::{ServerId, Start};
use crate::model::status::{DesiredState, Status};

pub use explanation::seconds_until;
pub use join::JoinedSnapshot;
pub use lookup::Lookup;

#[derive(Clone)]
pub struct Snapshot {
    pub outline: Arc<Outline>,
    pub catalog: Arc<Catalog>,
    pub live: LiveState,
}

/// The part that changes often.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LiveState {
    /// This process's.
    pub project: Project,

    /// Of the instances that serve this process's project. Where there is none, a screen or a
    /// command gets another project's.
    pub statuses: BTreeMap<ServerId, Status>,

    pub desired_states: BTreeMap<ServerId, DesiredState>,

    /// Apart from `statuses`, so that nothing that serves the workspace lists or waits for them.
    pub lent: BTreeMap<ServerId, LentServer>,

    /// Those of every project. A gateway gets none.
    pub instances: BTreeMap<ServerId, Vec<InstanceInfo>>,

    /// The `passEnv` variables that each running server had to start without.
    pub lacking: BTreeMap<ServerId, Vec<String>>,

    /// Of each `on-use` server's prompts and resources, which stay the same as it wakes and sleeps.
    pub offer_digests: BTreeMap<ServerId, u64>,

    /// For the servers that have no `start` setting.
    pub default_start: Start,

    /// Some server's processes have yet to go.
    pub is_stopping: bool,

    pub agents: BTreeMap<u64, AttachedAgent>,

    /// The process that runs the servers.
    pub supervisor_pid: Option<u32>,

    /// Other processes stay attached to this one's own supervisor.
    pub has_guests: bool,

    /// That process has stopped answering.
    pub is_stale: bool,

    /// What agents themselves run. Only their engine has any, and no guest attaches to that.
    #[serde(skip)]
    pub processes: Arc<ProcessesByServer>,
}

impl LiveState {
    /// A copy for when the supervisor is gone or silent: all that it ran shows as connecting.
    pub fn unconfirmed(&self) -> Self {
        let mut live = self.clone();
        live.instances.clear();
        live.lacking.clear();

        let lent = live.lent.values_mut().map(|server| &mut server.status);

        for status in live.statuses.values_mut().chain(lent) {
            if *status != Status::Declared {
                *status = Status::Connecting {
                    since: Timestamp::now(),
                    retry: None,
                };
            }
        }
        live
    }
}

/// An agent that is attached through a gateway.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AttachedAgent {
    pub name: String,
    pub since: Timestamp,
}

/// The status words of the public interface.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DisplayStatus {
    Declared,
    Connecting,
    Connected,
    Retrying,
    Failed,
    NeedsAuth,
    Disabled,
    Invalid,
    Skipped,
    Overridden,
}

impl fmt::Display for DisplayStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl DisplayStatus {
    fn needs_attention(self) -> bool {
        matches!(
            self,
            Self::Retrying | Self::Failed | Self::NeedsAuth | Self::Invalid | Self::Skipped
        )
    }
}

impl From<&Status> for DisplayStatus {
    fn from(status: &Status) -> Self {
        match status {
            Status::Declared => Self::Declared,
            Status::Connecting { .. } => Self::Connecting,
            Status::Connected { .. } => Self::Connected,
            Status::Retrying { .. } => Self::Retrying,
            Status::Failed { .. } => Self::Failed,
            Status::NeedsAuth(_) => Self::NeedsAuth,
        }
    }
}

impl Snapshot {
    /// A workspace in which nothing runs.
    pub fn at_rest(outline: Arc<Outline>) -> Self {
        Self {
            outline,
            catalog: Arc::default(),
            live: LiveState::default(),
        }
    }

    /// `None` for a row that may not run, even when another row of its id does.
    pub fn status(&self, row: &ServerRow) -> Option<&Status> {
        if row.eligibility != Eligibility::Runnable {
            return None;
        }
        Some(self.observed_status(&row.id))
    }

    fn observed_status(&self, id: &ServerId) -> &Status {
        self.live.statuses.get(id).unwrap_or(&Status::Declared)
    }

    /// The row's tools, offered or left out.
    pub fn tools(&self, row: &ServerRow) -> &[CatalogTool] {
        if row.eligibility == Eligibility::Runnable {
            self.catalog.of_server(&row.id)
        } else {
            &[]
        }
    }

    pub fn is_connecting(&self, id: &ServerId) -> bool {
        self.observed_status(id).is_connecting()
    }

    pub fn display_status(&self, row: &ServerRow) -> DisplayStatus {
        match &row.eligibility {
            Eligibility::Runnable => DisplayStatus::from(self.observed_status(&row.id)),
            Eligibility::Unapproved(_) => DisplayStatus::Declared,
            Eligibility::MissingVariables(_) => DisplayStatus::NeedsAuth,
            Eligibility::PluginDisabled | Eligibility::Disabled => DisplayStatus::Disabled,
            Eligibility::Invalid(_) => DisplayStatus::Invalid,
            Eligibility::Skipped(_) => DisplayStatus::Skipped,
            Eligibility::Overridden => DisplayStatus::Overridden,
        }
    }

    /// A server that is being retried counts until it has connected, so that a crash loop does not
    /// flicker.
    pub fn needs_attention(&self, row: &ServerRow) -> bool {
        if self
            .shared_status(row)
            .is_some_and(|status| status.last_failure().is_some())
        {
            return true;
        }

        if self.has_troubled_instance(row) {
            return true;
        }

        match self.status(row) {
            Some(Status::Connecting { retry, .. }) => retry.is_some() || self.live.is_stale,
            _ => self.display_status(row).needs_attention(),
        }
    }
}
