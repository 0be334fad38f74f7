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

use self::net::Clients;
use crate::base::host::Host;
use crate::base::process::Reaper;
use crate::model::project::Project;
use crate::model::visitor::Visitor;
use crate::sources::credentials::Vault;

/// What all connections share.
pub struct Context {
    pub host: Host,

    /// This process's.
    pub project: Project,

    pub vault: Vault,
    pub reaper: Arc<Reaper>,
    pub clients: Clients,
}

impl Context {
    pub fn new(host: Host, project: Project, reaper: Arc<Reaper>) -> Arc<Self> {
        Arc::new(Self {
            vault: Vault::new(&host),
            host,
            project,
            reaper,
            clients: Clients::default(),
        })
    }

    /// This process, as one that starts servers.
    pub fn starter(&self) -> Arc<Starter> {
        Arc::new(Starter {
            host: self.host.clone(),
            project: self.project.clone(),
        })
    }
}

/// Whoever has a server started: it gets that one's variables, and works in that one's project.
pub struct Starter {
    pub host: Host,
    pub project: Project,
}

impl Starter {
    /// `host` is this process's, whose folders stay.
    pub fn of(visitor: &Visitor, host: &Host) -> Arc<Self> {
        let host = Host {
            variables: visitor.variables.iter().cloned().collect(),
            ..host.clone()
        };
        let project = visitor.project.clone();
        Arc::new(Self { host, project })
    }
}
