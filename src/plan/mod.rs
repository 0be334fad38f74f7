//! Decides what should run: each server's id, who keeps a contested id, and why the rest will not.
//!
//! Planning is pure. The [`Outline`] of a plan may be shown and sent to other processes. Its
//! targets hold secrets, and stay in this one.

mod agents;
pub mod copies;
pub mod delivery;
mod holders;
pub mod loans;
mod misspelt_ids;
mod planner;
mod rows;
mod secrets;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::base::process::DetachedChildren;
use crate::model::credentials::{Binding, ServerIdentity};
use crate::model::outline::{Outline, ServerRow};
use crate::model::project::Project;
use crate::model::server::{ServerId, ServerSpec, Tuning};

pub use agents::AgentPlanner;
pub use holders::oldest_first;
pub use planner::plan;

pub struct Plan {
    pub outline: Arc<Outline>,

    /// Every valid server that holds its id, also one that is disabled or waits for a variable.
    pub targets: BTreeMap<ServerId, Arc<Target>>,
}

impl Plan {
    /// `None` for a row that is invalid, or whose id another server holds.
    pub fn target_of(&self, row: &ServerRow) -> Option<Arc<Target>> {
        let target = self.targets.get(&row.id)?;
        if target.launch.owner.origin != row.origin {
            return None;
        }
        Some(Arc::clone(target))
    }
}

/// A server as the supervisor is to run it.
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

    /// The variables that `passEnv` names, with their values.
    pub passed: BTreeMap<String, String>,

    /// `None` for a server that has no use for it, and so carries on when it changes.
    pub project: Option<Project>,

    /// The identity of the plugin's folder. An update swaps in another, which restarts its servers.
    pub folder: Option<u64>,

    /// How often its plugin has been paused for a change. A local server stops for each pause.
    pub pauses: u64,

    pub liveness: Duration,
    /// The only certificates to trust for it.
    pub ca_file: Option<PathBuf>,

    pub detached_children: DetachedChildren,
}

impl Launch {
    /// The key under which its credentials are stored.
    pub fn binding(&self) -> Binding {
        Binding {
            owner: self.owner.clone(),
            endpoint: self.spec.endpoint_digest(),
        }
    }
}
