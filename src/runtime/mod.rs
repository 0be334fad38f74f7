//! Everything that is live: a server's process, connection, sign-in and log, and their supervisor.

pub mod auth;
pub mod connection;
pub mod journal;
pub mod launch;
pub mod mcp;
pub mod net;
mod pipe;
pub mod supervisor;

use std::sync::Arc;

use self::net::Clients;
use crate::base::host::Host;
use crate::base::process::Reaper;
use crate::sources::credentials::Vault;

/// What all connections share.
pub struct Context {
    pub host: Host,
    pub vault: Vault,
    pub reaper: Arc<Reaper>,
    pub clients: Clients,
}

impl Context {
    pub fn new(host: Host, reaper: Arc<Reaper>) -> Arc<Self> {
        Arc::new(Self {
            vault: Vault::new(&host),
            host,
            reaper,
            clients: Clients::default(),
        })
    }
}
