//! Handles a POST, which carries a client's message.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use http::{HeaderMap, HeaderValue, StatusCode};
use rmcp::model::{ErrorCode, ErrorData};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::responses::{self, KEEP_ALIVE_INTERVAL};
use super::sessions::HttpSession;
use super::{HttpGateway, SESSION_HEADER, header_text};
use crate::base::digest::random_token;
use crate::frontend::gateway::client::{AnnouncedBy, Client, IncomingMessage};
use crate::frontend::gateway::intake::Intake;
use crate::frontend::gateway::profile::ClientProfile;
use crate::frontend::gateway::protocol::{self, ClientEra, MODERN_VERSION};
use crate::model::mirrored::{self, Mirror};

/// How many messages of one request may wait for the client to read them.
const REQUEST_OUTBOX_CAPACITY: usize = 64;

/// How many notifications may wait for a session's client to read them.
const SESSION_OUTBOX_CAPACITY: usize = 16;

const METHOD_NOT_FOUND_CODE: i64 = -32601;

/// An unsupported version, a missing capability, and a header that does not match the body.
const BAD_REQUEST_CODES: RangeInclusive<i64> = -32022..=-32020;

impl HttpGateway {
    pub(super) async fn handle_post(
        &self,
        headers: &HeaderMap,
        body: Body,
        session: Option<Arc<HttpSession>>,
    ) -> Response {
        let message = match read_body(body).await.finish() {
            Ok(message) => message,
            Err(unreadable) => return responses::refuse_unreadable(&unreadable),
        };

        let version = header_text(headers, mirrored::VERSION_HEADER);
        if protocol::is_modern(&message) || version == Some(MODERN_VERSION) {
            self.post_modern(headers, message).await
        } else if message["method"] == "initialize" {
            self.open_session(message).await
        } else {
            self.post_in_session(headers, message, session).await
        }
    }

    /// A modern request stands alone, so it gets a [`Client`] of its own.
    async fn post_modern(&self, headers: &HeaderMap, message: Value) -> Response {
        match IncomingMessage::classify(&message) {
            IncomingMessage::Request { .. } => {}
            IncomingMessage::Notification | IncomingMessage::Response => {
                return StatusCode::ACCEPTED.into_response();
            }
            IncomingMessage::Invalid { id } => {
                let error = protocol::not_a_request();
                return responses::refuse_with_error(StatusCode::BAD_REQUEST, &id, error);
            }
        }

        let profile = match self.validate_modern(headers, &message) {
            Ok(profile) => profile,
            Err(error) => {
                let id = &message["id"];
                return responses::refuse_with_error(StatusCode::BAD_REQUEST, id, error);
            }
        };

        // A modern client gets nothing outside of a request, so nobody reads this channel.
        let (notifications, _) = mpsc::channel(1);
        let client = Client::new(self.gateway.clone(), notifications, AnnouncedBy::Transport);
        self.respond(client, profile.agent, message, ClientEra::Modern)
            .await
    }

    /// Checks the headers that must repeat parts of the body, and then the body's `_meta`.
    fn validate_modern(
        &self,
        headers: &HeaderMap,
        message: &Value,
    ) -> Result<ClientProfile, ErrorData> {
        let mirrors = self.mirrored_arguments(message);
        let expected_headers = mirrored::headers(message, &mirrors);

        for (name, expected) in &expected_headers {
            let actual = headers.get(name).and_then(mirrored::decode);
            if actual != mirrored::decode(expected) {
                let reason = format!("the header {name} does not match the body");
                return Err(ErrorData::new(ErrorCode::HEADER_MISMATCH, reason, None));
            }
        }

        ClientProfile::from_modern_request(&message["params"])
    }

    /// The arguments that the tool named in `message` wants in headers, under that tool's name.
    fn mirrored_arguments(&self, message: &Value) -> HashMap<String, Vec<Mirror>> {
        let snapshot = self.gateway.engine.snapshot();
        let mut by_tool = HashMap::new();

        if let Some(name) = message["params"]["name"].as_str()
            && let Some(found) = self.gateway.find_tool(&snapshot, name)
            && let Ok(mirrors) = mirrored::of_schema(&found.tool.definition()["inputSchema"])
        {
            by_tool.insert(name.to_owned(), mirrors);
        }
        by_tool
    }

    /// Answers a legacy client's `initialize`, with the id of its new session in a header.
    async fn open_session(&self, message: Value) -> Response {
        let Ok(session_id) = random_token() else {
            let reason = "the system gives no randomness for a session id";
            return responses::refuse_without_body(StatusCode::INTERNAL_SERVER_ERROR, reason);
        };

        let agent = ClientProfile::from_initialize(&message["params"]).agent;
        let (outbox, notifications) = mpsc::channel(SESSION_OUTBOX_CAPACITY);
        let client = Client::new(self.gateway.clone(), outbox, AnnouncedBy::Transport);

        let mut response = self
            .respond(client.clone(), agent.clone(), message, ClientEra::Legacy)
            .await;
        if let Ok(value) = HeaderValue::from_str(&session_id) {
            response.headers_mut().insert(SESSION_HEADER, value);
        }

        let session = HttpSession::new(client, agent, notifications);
        self.sessions.insert(session_id, session);
        response
    }

    async fn post_in_session(
        &self,
        headers: &HeaderMap,
        message: Value,
        session: Option<Arc<HttpSession>>,
    ) -> Response {
        if let Some(version) = header_text(headers, mirrored::VERSION_HEADER)
            && !protocol::is_supported(version)
        {
            let reason = "the MCP-Protocol-Version header names an unsupported revision";
            return refuse_as_invalid(StatusCode::BAD_REQUEST, &message, reason);
        }

        let Some(session) = session else {
            return refuse_without_session(headers, &message);
        };
        session.mark_used();

        let client = session.client.clone();
        let agent = session.agent.clone();
        self.respond(client, agent, message, ClientEra::Legacy)
            .await
    }

    /// Answers with plain JSON if the response is all there is, and with an event stream otherwise.
    async fn respond(
        &self,
        client: Arc<Client>,
        agent: Arc<str>,
        message: Value,
        era: ClientEra,
    ) -> Response {
        self.presence.mark_seen(&agent);

        // Only a modern client cancels by hanging up.
        let cancellation = CancellationToken::new();
        let cancel_on_hang_up = match era {
            ClientEra::Modern => Some(cancellation.clone().drop_guard()),
            ClientEra::Legacy => None,
        };

        let (outbox, mut outgoing) = mpsc::channel(REQUEST_OUTBOX_CAPACITY);
        let handler = client.reply_to(message, outbox);
        tokio::spawn(cancellation.run_until_cancelled_owned(handler));

        let first_event = match timeout(KEEP_ALIVE_INTERVAL, outgoing.recv()).await {
            Ok(None) => return StatusCode::ACCEPTED.into_response(),
            Ok(Some(response)) if is_response(&response) => {
                return responses::json(status_of(&response, era), &response);
            }
            Ok(Some(message)) => Some(message),
            // A slow request needs a stream too, for its keep-alives.
            Err(_) => None,
        };

        let later_events = stream::poll_fn(move |context| {
            // Moves the guard into the stream, which is dropped when the client hangs up.
            let _guard = &cancel_on_hang_up;
            outgoing.poll_recv(context)
        });
        let events = stream::iter(first_event).chain(later_events);
        responses::event_stream(events, self.presence.clone(), agent)
    }
}

/// A body that breaks off counts for what has arrived.
async fn read_body(body: Body) -> Intake {
    let mut intake = Intake::default();

    let mut chunks = body.into_data_stream();
    while let Some(Ok(chunk)) = chunks.next().await {
        intake.push(&chunk);
    }
    intake
}

fn is_response(message: &Value) -> bool {
    message.get("method").is_none()
}

/// The modern revision gives some JSON-RPC errors an HTTP status of their own.
fn status_of(response: &Value, era: ClientEra) -> StatusCode {
    if era == ClientEra::Legacy {
        return StatusCode::OK;
    }

    match response["error"]["code"].as_i64() {
        Some(METHOD_NOT_FOUND_CODE) => StatusCode::NOT_FOUND,
        Some(code) if BAD_REQUEST_CODES.contains(&code) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

fn refuse_without_session(headers: &HeaderMap, message: &Value) -> Response {
    if headers.contains_key(SESSION_HEADER) {
        refuse_as_invalid(StatusCode::NOT_FOUND, message, "this session has ended")
    } else {
        let reason = "send `initialize` first, and then its Mcp-Session-Id";
        refuse_as_invalid(StatusCode::BAD_REQUEST, message, reason)
    }
}

fn refuse_as_invalid(status: StatusCode, message: &Value, reason: &'static str) -> Response {
    let error = ErrorData::invalid_request(reason, None);
    responses::refuse_with_error(status, &message["id"], error)
}
