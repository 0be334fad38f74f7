//! An inventory in, a [`Plan`] out: every server's id, who keeps a contested one, and why an entry will not run.
//!
//! Planning is pure. Its [`Outline`] may be shown and sent; its targets hold secrets and stay in the process.

mod planner;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::model::credentials::{Binding, ServerIdentity};
use crate::model::outline::{Outline, ServerRow};
use crate::model::server::{ServerId, ServerSpec, Tuning};

pub use planner::plan;

pub struct Plan {
    pub outline: Arc<Outline>,
    /// Every valid server that holds its id, also one that is disabled or waits for a variable.
    pub targets: BTreeMap<ServerId, Arc<Target>>,
}

impl Plan {
    /// `None` for a row that is invalid, or whose id another server holds.
    pub fn target_of(&self, row: &ServerRow) -> Option<Arc<Target>> {
        self.targets
            .get(&row.id)
            .filter(|target| target.launch.owner.origin == row.origin)
            .cloned()
    }
}

#[derive(Clone, PartialEq)]
pub struct Target {
    pub launch: Launch,
    pub tuning: Tuning,
    pub is_runnable: bool,
}

/// All that a running server depends on: when it changes, the server restarts.
#[derive(Clone, PartialEq)]
pub struct Launch {
    pub spec: ServerSpec,
    pub owner: ServerIdentity,
    /// The revision of its stored credentials, if it has any.
    pub credentials: Option<u32>,
    /// The values of `passEnv`.
    pub passed: BTreeMap<String, String>,
    /// The identity of the plugin's folder: an update swaps in another, and so restarts its servers.
    pub folder: Option<u64>,
    pub liveness: Duration,
}

impl Launch {
    pub fn binding(&self) -> Binding {
        Binding {
            owner: self.owner.clone(),
            endpoint: self.spec.endpoint_digest(),
        }
    }
}
