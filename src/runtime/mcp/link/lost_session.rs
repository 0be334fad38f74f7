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

    let messages = framing::messages(body);
    let is_answer = messages.iter().any(|message| answered_id(message) == id);
    let body = body.to_lowercase();

    match status {
        StatusCode::NOT_FOUND => !is_answer || body.contains("session"),
        // A tool that has run may speak of a session of its own, so only these words count.
        StatusCode::BAD_REQUEST if is_answer => body.contains("no valid session id"),
        StatusCode::BAD_REQUEST => body.contains("session") || body.contains("not initialized"),
        _ => false,
    }
}
