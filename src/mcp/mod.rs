//! One launch in, one connection out: process tree or HTTP, handshake, tool list, liveness and calls.
//!
//! rmcp runs the protocol; the transports, timeouts and choice of era are ours, so that results arrive whole and a
//! failure can be named. Nothing here retries a connection or repeats a call.

mod connection;
pub mod failure;
pub mod framing;
mod handshake;
mod link;
pub mod mirrored;
mod prepare;
mod session;
mod tools;
mod upkeep;
mod wire;

use std::sync::Arc;

pub use connection::{Connection, Hello, Opened};
pub use failure::Failure;
pub use handshake::Rung;
pub use prepare::remote_url;
pub use session::{CallError, Caller, Notice, Question, Request, Session};
pub use tools::{Tool, ToolList};
pub use upkeep::Change;

use crate::auth::Vault;
use crate::host::Host;
use crate::net::Clients;
use crate::process::Reaper;

/// The keys of `_meta` that take the handshake's place in revision 2026-07-28.
pub mod meta {
    pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const CLIENT: &str = "io.modelcontextprotocol/clientInfo";
    pub const SERVER: &str = "io.modelcontextprotocol/serverInfo";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
}

pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// What all connections share.
pub struct Context {
    pub host: Host,
    pub vault: Vault,
    pub reaper: Arc<Reaper>,
    clients: Clients,
}

impl Context {
    pub fn new(host: Host, reaper: Arc<Reaper>) -> Arc<Self> {
        Arc::new(Self { vault: Vault::new(&host), host, reaper, clients: Clients::default() })
    }
}
