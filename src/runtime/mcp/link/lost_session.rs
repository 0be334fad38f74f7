//! Notices that a legacy HTTP server has forgotten its session, and which requests it did not read.

use std::time::Duration;

use http::StatusCode;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;

use super::request_id;
use crate::base::framing;
use crate::model::failure::Failure;
use crate::runtime::mcp::wire::{Wire, answered_id};

/// How long the other POSTs that are under way have to be refused too.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(1);

/// What the SDKs and their examples say when they turn a request away for its session.
///
/// A tool that has run may speak of a session of its own, so only a whole message counts.
const LOST_SESSION_MESSAGES: [&str; 8] = [
    "Session not found",
    "Bad Request: No valid session ID provided",
    "Bad Request: Server not initialized",
    "Invalid or missing session ID",
    "Invalid session ID",
    "No transport found for sessionId",
    "Not Found: Invalid or expired session ID",
    "Not Found: Session has been terminated",
];

/// The POSTs of which it is not yet known whether the server took them. Each holds a receiver.
#[derive(Default)]
pub struct OpenPosts(watch::Sender<()>);

pub struct OpenPost<'a> {
    all: &'a OpenPosts,
    token: watch::Receiver<()>,
}

impl OpenPosts {
    pub fn begin(&self) -> OpenPost<'_> {
        OpenPost {
            all: self,
            token: self.0.subscribe(),
        }
    }
}

impl OpenPost<'_> {
    /// Ends the connection, since the server refused this POST for its session.
    pub async fn lose_session(self, wire: &Wire, sent: &Value, status: StatusCode) -> Failure {
        tracing::warn!(%status, "the server no longer knows the HTTP session");
        if let Some(id) = request_id(sent) {
            wire.mark_unread(id);
        }

        // A request that is cut off before its refusal arrives could not be sent again.
        drop(self.token);
        let _ = timeout(REFUSAL_TIMEOUT, self.all.0.closed()).await;

        let cause = format!("it no longer knows this session (HTTP {})", status.as_u16());
        let failure = Failure {
            is_session_lost: true,
            ..Failure::transient(cause, "it has probably restarted")
        };
        wire.break_with(failure.clone());
        failure
    }
}

/// Whether a response refuses the session, rather than the message that was `sent`.
///
/// The specification has 404 for that. Servers that follow the TypeScript SDK's examples say 400.
pub fn refuses_session(status: StatusCode, body: &str, sent: &Value) -> bool {
    // Some servers refuse pings and notifications in any session. The probe that follows tells.
    let id = request_id(sent);
    if id.is_none() || sent["method"] == "ping" {
        return false;
    }

    // Not read as JSON-RPC, since an error that lacks `jsonrpc` still shows that the call was read.
    let reply = match framing::parse_json(body) {
        Ok(Value::Array(mut batch)) => batch.pop().unwrap_or_default(),
        Ok(reply) => reply,
        Err(_) => Value::Null,
    };
    let is_answer = answered_id(&reply) == id;

    let error = &reply["error"];
    let message = error["message"].as_str().or(error.as_str()).unwrap_or(body);
    let says_lost = LOST_SESSION_MESSAGES.contains(&message.trim());

    match status {
        StatusCode::NOT_FOUND => !is_answer || says_lost,
        StatusCode::BAD_REQUEST => says_lost,
        _ => false,
    }
}
