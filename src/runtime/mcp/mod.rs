//! The MCP client: transports, handshake, tool list, liveness and calls.
//!
//! It speaks over the streams or the HTTP endpoint that it is given, and starts no processes.
//!
//! From the bottom up, a [`Link`] carries JSON to and from a server, its [`Wire`] matches answers
//! to requests and records the traffic, rmcp runs the protocol, and a [`Session`] makes calls. A
//! [`Monitor`] watches a session for as long as it lasts.
//!
//! The transports, timeouts and choice of era are ours rather than rmcp's, so that results arrive
//! whole and a failure can be named. Nothing here retries a connection or repeats a call.
//!
//! There are two eras. A *modern* server speaks revision 2026-07-28, which has no `initialize` and
//! no `ping`. A *legacy* server speaks an earlier one.

mod client;
pub mod handshake;
mod link;
mod liveness;
mod monitor;
pub mod offers;
mod opened;
mod resources;
mod role;
mod session;
pub mod tools;
mod wire;

pub use client::RunningClient;
pub use handshake::HandshakeStep;
pub use link::{Endpoint, Link, StdioStreams};
pub use monitor::{Monitor, ServerChange};
pub use opened::{Opened, server_info};
pub use role::{ClientRole, Roots};
pub use session::{Caller, Session};
pub use wire::Wire;
