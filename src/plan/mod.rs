//! Decides what should run: each server's id, who keeps a contested id, and why the rest will not.
//!
//! Planning is pure. The [`Outline`] of a plan may be shown and sent to other processes. Its
//! targets hold secrets, and stay in this one.

mod agents;
pub mod copies;
pub mod delivery;
pub mod differences;
mod fingerprint;
mod helpers;
mod holders;
pub mod loans;
mod misspelt_ids;
mod planner;
mod rows;
pub mod scope;
mod secrets;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::base::host::{Host, variable_key};
use crate::base::process::{DetachedChildren, environment};
use crate::model::credentials::{Binding, ServerIdentity};
use crate::model::outline::{Eligibility, Outline, ServerRow};
use crate::model::project::Project;
use crate::model::server::{ServerId, ServerSpec, Tuning};

pub use agents::AgentPlanner;
pub use holders::oldest_first;
pub use planner::plan;

#[derive(Clone)]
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

    /// Lets a server run whose missing variables some other process can pass to it.
    pub fn supply(&mut self, supplied: &BTreeSet<OsString>) {
        for index in 0..self.outline.servers.len() {
            let row = &self.outline.servers[index];
            let Eligibility::MissingVariables(missing) = &row.eligibility else {
                continue;
            };

            let is_supplied = |name: &String| {
                let may_pass =
                    row.tuning.pass_env.contains(name) || environment::is_inherited(name.as_ref());
                may_pass && supplied.contains(&variable_key(name.as_ref()))
            };
            if row.origin.agent().is_none()
                && missing.iter().all(is_supplied)
                && let Some(target) = self.targets.get_mut(&row.id)
            {
                Arc::make_mut(target).is_runnable = true;
                Arc::make_mut(&mut self.outline).servers[index].eligibility = Eligibility::Runnable;
            }
        }
    }
}

/// A server's definition: how the supervisor is to run each instance of it.
#[derive(Clone, PartialEq)]
pub struct Target {
    pub launch: Launch,
    pub tuning: Tuning,
    pub is_runnable: bool,
}

impl Target {
    /// The launch of an instance that is started with this host's variables, for this project.
    pub fn launch_for(&self, host: &Host, project: &Project) -> Launch {
        let mut launch = self.launch.clone();
        if launch.owner.origin.is_lent() {
            return launch;
        }

        launch.passed = secrets::passed_variables(&self.tuning, host);
        launch.project = launch.project.map(|_| project.clone());
        launch
    }

    /// The variables of its `passEnv` that this host does not have.
    pub fn lacking_in(&self, host: &Host) -> Vec<String> {
        let names = self.tuning.pass_env.iter();
        names
            .filter(|name| host.var(name).is_none())
            .cloned()
            .collect()
    }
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
