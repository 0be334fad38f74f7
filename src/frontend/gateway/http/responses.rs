//! Builds the gateway's HTTP responses: JSON, event streams and refusals.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream};
use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE};
use rmcp::model::ErrorData;
use serde_json::Value;
use tokio::time::timeout;

use super::admission::AdmissionError;
use super::presence::AgentPresence;
use crate::frontend::gateway::intake::Unreadable;
use crate::frontend::gateway::protocol;

/// The longest that an event stream stays silent.
pub const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(20);

/// An empty comment, which clients ignore.
const KEEP_ALIVE_EVENT: &str = ":\n\n";

pub fn json(status: StatusCode, message: &Value) -> Response {
    let headers = [(CONTENT_TYPE, "application/json")];
    let body = serde_json::to_vec(message).unwrap_or_default();
    (status, headers, body).into_response()
}

/// Sends `messages` as server-sent events. The agent shows as attached while the stream is open.
pub fn event_stream(
    messages: impl Stream<Item = Value> + Send + Unpin + 'static,
    presence: Arc<AgentPresence>,
    agent: Arc<str>,
) -> Response {
    let source = SseSource {
        messages,
        presence,
        agent,
    };
    let events = stream::unfold(source, |mut source| async move {
        let event = source.next_event().await?;
        Some((event, source))
    });

    let headers = [
        (CONTENT_TYPE, "text/event-stream"),
        (CACHE_CONTROL, "no-cache"),
    ];
    let body = Body::from_stream(events.map(Ok::<_, Infallible>));
    (headers, body).into_response()
}

struct SseSource<S> {
    messages: S,
    presence: Arc<AgentPresence>,
    agent: Arc<str>,
}

impl<S: Stream<Item = Value> + Unpin> SseSource<S> {
    /// `None` when the messages have ended.
    async fn next_event(&mut self) -> Option<String> {
        self.presence.mark_seen(&self.agent);

        match timeout(KEEP_ALIVE_INTERVAL, self.messages.next()).await {
            Ok(Some(message)) => Some(format!("data: {message}\n\n")),
            Ok(None) => None,
            Err(_) => Some(KEEP_ALIVE_EVENT.to_owned()),
        }
    }
}

pub fn refuse_admission(error: AdmissionError) -> Response {
    let response = refuse_with_text(error.status(), error.reason());

    match error {
        // Clients take a 401 as a demand for a token only when it has this header.
        AdmissionError::BadToken => ([(WWW_AUTHENTICATE, "Bearer")], response).into_response(),
        AdmissionError::ForeignHost | AdmissionError::ForeignOrigin => response,
    }
}

pub fn refuse_with_text(status: StatusCode, reason: &'static str) -> Response {
    log_refusal(status, reason);
    (status, reason).into_response()
}

/// `reason` goes only to the log.
pub fn refuse_without_body(status: StatusCode, reason: &'static str) -> Response {
    log_refusal(status, reason);
    status.into_response()
}

/// Refuses with a JSON-RPC error for the request that has this `id`.
pub fn refuse_with_error(status: StatusCode, id: &Value, error: ErrorData) -> Response {
    log_refusal(status, &error.message);
    json(status, &protocol::response(id, Err(error)))
}

pub fn refuse_unreadable(unreadable: &Unreadable) -> Response {
    let status = if unreadable.is_too_large {
        StatusCode::PAYLOAD_TOO_LARGE
    } else {
        StatusCode::BAD_REQUEST
    };
    log_refusal(status, &unreadable.error.message);

    // A body holds one message.
    let body = unreadable.responses().into_iter().next();
    let headers = [(CONTENT_TYPE, "application/json")];
    (status, headers, body.unwrap_or_default()).into_response()
}

/// `reason` must not quote a header's value or the body, which may hold secrets.
fn log_refusal(status: StatusCode, reason: &str) {
    tracing::info!(status = status.as_u16(), reason, "refused an HTTP request");
}
