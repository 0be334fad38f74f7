//! Everything that is live: a server's process, connection, sign-in and log, and their supervisor.

pub mod auth;
pub mod connection;
pub mod journal;
pub mod launch;
pub mod mcp;
pub mod net;
mod pipe;
pub mod supervisor;
pub mod survey;

use std::sync::Arc;

use tokio::sync::watch;

use self::net::Clients;
use crate::base::host::Host;
use crate::base::process::Reaper;
use crate::model::project::Project;
use crate::sources::credentials::Vault;

/// What all connections share.
pub struct Context {
    pub host: Host,

    /// This process's. Each scan reads it.
    pub project: watch::Sender<Project>,

    pub vault: Vault,
    pub reaper: Arc<Reaper>,
    pub clients: Clients,
}

impl Context {
    pub fn new(host: Host, project: Project, reaper: Arc<Reaper>) -> Arc<Self> {
        Arc::new(Self {
            vault: Vault::new(&host),
            host,
            project: watch::Sender::new(project),
            reaper,
            clients: Clients::default(),
        })
    }

    pub fn project(&self) -> Project {
        self.project.borrow().clone()
    }
}
