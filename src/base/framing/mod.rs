//! Turns a stream of bytes into lines, and lines into JSON-RPC messages.
//!
//! The other side may break any rule of the protocol. Memory stays bounded whatever it sends.

mod envelope;
mod jsonrpc;
mod lines;

pub use envelope::{Envelope, EnvelopeScanner};
pub use jsonrpc::{embedded_response, id_in_head, id_in_tail, messages, parse_json};
pub use lines::{Lines, Piece};

/// Enough of either end of an overlong line to hold the message's `"id"`.
const FRAGMENT_BYTES: usize = 64;
