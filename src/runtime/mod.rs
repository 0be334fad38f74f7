//! Live things: a server's process, its connection, its sign-in and its log, and the supervisor over them all.

pub mod auth;
pub mod journal;
pub mod launch;
pub mod mcp;
pub mod net;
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
