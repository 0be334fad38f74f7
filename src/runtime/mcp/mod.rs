//! One launch in, one connection out: process tree or HTTP, handshake, tool list, liveness and calls.
//!
//! rmcp runs the protocol; the transports, timeouts and choice of era are ours, so that results arrive whole and a
//! failure can be named. Nothing here retries a connection or repeats a call.

mod connection;

mod handshake;
pub mod link;

mod monitor;
mod session;
mod tools;
mod wire;

pub use connection::{Connection, Opened};

pub use handshake::HandshakeStep;

pub use session::{Caller, Session};

pub use monitor::ServerChange;
