//! The streamable HTTP transport, in both eras: each message is a POST.
//!
//! rmcp's own is not used. It parses results into types that lose fields, holds a liveness probe
//! behind running calls, and sends a request again when a session has expired.

mod streams;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::Response;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::http::{EVENT_STREAM, Endpoint, JSON, media_type, single_header};
use super::http_failure::bad_status;
use super::lost_session::{OpenPosts, refuses_session};
use super::request_id;
use crate::base::framing;
use crate::model::failure::Failure;
use crate::model::mirrored::{self, Mirror};
use crate::runtime::mcp::wire::{ParentRequest, Wire};

const SESSION_HEADER: &str = "mcp-session-id";

/// For the requests that only tidy up, or improve an error message.
const BEST_EFFORT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct StreamableHttp {
    endpoint: Arc<Endpoint>,
    wire: Arc<Wire>,
    state: Mutex<StreamableState>,
    open_posts: OpenPosts,
}

#[derive(Default)]
struct StreamableState {
    /// What a legacy server handed out with its answer to `initialize`.
    session_id: Option<HeaderValue>,
    /// Each tool's arguments that go in headers too.
    mirrors: HashMap<String, Vec<Mirror>>,
    /// By request id. Dropping one closes that request's stream.
    in_flight: HashMap<i64, oneshot::Sender<()>>,
}

impl StreamableHttp {
    pub fn new(endpoint: &Arc<Endpoint>, wire: &Arc<Wire>) -> Self {
        Self {
            endpoint: endpoint.clone(),
            wire: wire.clone(),
            state: Mutex::default(),
            open_posts: OpenPosts::default(),
        }
    }

    pub fn set_mirrors(&self, by_tool: HashMap<String, Vec<Mirror>>) {
        self.state().mirrors = by_tool;
    }

    /// For a request, this lasts until its answer has been delivered.
    pub async fn send(&self, message: Value, text: String) -> Result<(), Failure> {
        if message["method"] == "notifications/cancelled" {
            if let Some(id) = message["params"]["requestId"].as_i64() {
                self.state().in_flight.remove(&id);
            }

            // For a modern server, closing the stream is the whole cancellation.
            let is_modern = self.wire.negotiated_version().is_none();
            if is_modern {
                return Ok(());
            }
        }

        let outcome = match request_id(&message) {
            Some(id) => self.post_until_cancelled(&message, text, id).await,
            None => self.post(&message, text).await,
        };

        // A gateway may refuse pings as it does strangers, so the probe that follows has to tell.
        if message["method"] == "ping" {
            return outcome;
        }
        outcome.inspect_err(|failure| self.wire.report_send_failure(failure))
    }

    /// Tells a legacy server that it can forget the session.
    pub async fn end_session(&self) {
        let headers = self.session_headers(JSON);
        if self.state().session_id.take().is_none() {
            return;
        }

        let endpoint = &self.endpoint;
        let deleting = endpoint.send(Method::DELETE, &endpoint.url, headers, None);
        let _ = timeout(BEST_EFFORT_TIMEOUT, deleting).await;
    }

    async fn post_until_cancelled(
        &self,
        request: &Value,
        text: String,
        id: i64,
    ) -> Result<(), Failure> {
        let (keep_open, cancelled) = oneshot::channel();
        self.state().in_flight.insert(id, keep_open);

        let outcome = tokio::select! {
            outcome = self.post(request, text) => outcome,
            _ = cancelled => Ok(()),
        };

        self.state().in_flight.remove(&id);
        outcome
    }

    async fn post(&self, message: &Value, text: String) -> Result<(), Failure> {
        let mut headers = self.session_headers("application/json, text/event-stream");
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        headers.extend(mirrored::headers(message, &self.state().mirrors));
        let had_session = headers.contains_key(SESSION_HEADER);

        let post = self.open_posts.begin();
        let response = self
            .endpoint
            .send(Method::POST, &self.endpoint.url, headers, Some(text))
            .await?;

        if is_initialize(message) {
            self.state().session_id = response.headers().get(SESSION_HEADER).cloned();
        }

        let status = response.status();
        if status == StatusCode::FORBIDDEN && !self.wire.is_established() {
            return Err(self.endpoint.explain_forbidden(response).await);
        }
        if !status.is_success() {
            let body = self.endpoint.text(response).await?;
            if had_session && refuses_session(status, &body, message) {
                return Err(post.lose_session(&self.wire, message, status).await);
            }
            return self.handle_error_status(status, &body, message).await;
        }
        drop(post);

        match request_id(message) {
            Some(id) => self.read_answer(response, ParentRequest { id }).await,
            None => Ok(()),
        }
    }

    async fn read_answer(&self, response: Response, request: ParentRequest) -> Result<(), Failure> {
        let media_type = media_type(&response);
        if media_type == EVENT_STREAM {
            return self.follow_answer_stream(response, request).await;
        }

        // The answer may come on the standalone stream.
        if response.status() == StatusCode::ACCEPTED {
            return Ok(());
        }

        let body = self.endpoint.text(response).await?;
        let held_message = self.wire.incoming(&body, Some(request));
        if !held_message {
            return Err(Failure::transient(
                format!("it answered with `{media_type}` that is not a JSON-RPC message"),
                "check that the URL is the server's MCP endpoint",
            ));
        }

        if self.wire.is_awaited(request.id) {
            let cause = "its response holds no answer to the request";
            return Err(Failure::transient(
                cause,
                "plugdeck's Traffic tab shows what it sent",
            ));
        }
        Ok(())
    }

    /// An error status is an answer only when its body is an error for this very request.
    async fn handle_error_status(
        &self,
        status: StatusCode,
        body: &str,
        sent: &Value,
    ) -> Result<(), Failure> {
        let id = request_id(sent);
        let mut error_message = framing::messages(body)
            .pop()
            .filter(|message| message.get("error").is_some());

        if let Some(mut answer) = error_message.take_if(|message| is_error_for(message, id)) {
            answer["id"] = id.into();
            let parent = id.map(|id| ParentRequest { id });
            self.wire.deliver(answer, body, parent);
            return Ok(());
        }

        if is_initialize(sent)
            && status.is_client_error()
            && timeout(BEST_EFFORT_TIMEOUT, self.serves_legacy_sse()).await == Ok(true)
        {
            let cause = format!(
                "it answered HTTP {status}, and serves the older HTTP+SSE transport at this URL"
            );
            let advice = "this is the wrong transport for it; write \"type\": \"sse\"";
            return Err(Failure::lasting(cause, advice));
        }

        let explanation = error_message
            .as_ref()
            .and_then(|message| message["error"]["message"].as_str());
        Err(bad_status(status, explanation.unwrap_or(body)))
    }

    /// `Accept`, and for a legacy server the session's id and protocol version.
    fn session_headers(&self, accept: &'static str) -> HeaderMap {
        let mut headers = single_header(ACCEPT, accept);

        if let Some(session_id) = self.state().session_id.clone() {
            headers.insert(SESSION_HEADER, session_id);
        }
        if let Some(version) = self.wire.negotiated_version()
            && let Ok(version) = HeaderValue::try_from(version)
        {
            headers.insert(mirrored::VERSION_HEADER, version);
        }
        headers
    }

    fn state(&self) -> MutexGuard<'_, StreamableState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_initialize(message: &Value) -> bool {
    message["method"] == "initialize"
}

fn is_error_for(message: &Value, request_id: Option<i64>) -> bool {
    // A modern server rejects a request's headers, capabilities or version with these codes, and
    // may leave out the id.
    let is_modern_rejection = matches!(message["error"]["code"].as_i64(), Some(-32022..=-32020));
    is_modern_rejection || request_id.is_some_and(|id| message["id"] == id)
}
