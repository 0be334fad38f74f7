//! The streamable HTTP transport, in both eras.
//!
//! rmcp's own is not used: it parses results into types that lose fields, holds a liveness probe behind running
//! calls, and sends a request again when a session has expired.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::Response;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::http::{EVENT_STREAM, Endpoint, JSON, bad_status, header, media_type};
use crate::base::framing;
use crate::model::failure::Failure;
use crate::model::mirrored::{self, Mirror};
use crate::runtime::mcp::wire::Wire;

const SESSION: &str = "mcp-session-id";
const RECONNECT: Duration = Duration::from_secs(1);
/// For the requests that only tidy up or improve a message.
const BRIEFLY: Duration = Duration::from_secs(1);

pub struct Streamable {
    endpoint: Arc<Endpoint>,
    wire: Arc<Wire>,
    state: Mutex<StreamableState>,
}

#[derive(Default)]
struct StreamableState {
    session: Option<HeaderValue>,
    mirrors: HashMap<String, Vec<Mirror>>,
    /// Dropping one closes that request's stream.
    in_flight: HashMap<i64, oneshot::Sender<()>>,
}

/// Where a legacy event stream can be taken up again.
#[derive(Default)]
struct Bookmark {
    last_event: Option<String>,
    delay: Option<Duration>,
}

impl Streamable {
    pub fn new(endpoint: &Arc<Endpoint>, wire: &Arc<Wire>) -> Arc<Self> {
        Arc::new(Self {
            endpoint: endpoint.clone(),
            wire: wire.clone(),
            state: Mutex::default(),
        })
    }

    fn state(&self) -> MutexGuard<'_, StreamableState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_mirrors(&self, by_tool: HashMap<String, Vec<Mirror>>) {
        self.state().mirrors = by_tool;
    }

    /// For a request, this lasts until its answer has been delivered.
    pub async fn send(self: Arc<Self>, message: Value, text: String) -> Result<(), Failure> {
        if message["method"] == "notifications/cancelled" {
            message["params"]["requestId"]
                .as_i64()
                .and_then(|id| self.state().in_flight.remove(&id));
            // For a modern server, closing the stream is the whole cancellation.
            if self.wire.negotiated_version().is_none() {
                return Ok(());
            }
        }
        let id = message["id"]
            .as_i64()
            .filter(|_| message.get("method").is_some());
        let (keep, cancelled) = oneshot::channel();
        let _kept = match id {
            Some(id) => self.state().in_flight.insert(id, keep),
            None => Some(keep),
        };
        let outcome = tokio::select! {
            outcome = self.post(&message, text, id) => outcome,
            _ = cancelled => Ok(()),
        };
        id.and_then(|id| self.state().in_flight.remove(&id));
        outcome.inspect_err(|failure| self.wire.suspect(failure))
    }

    async fn post(&self, message: &Value, text: String, id: Option<i64>) -> Result<(), Failure> {
        let mut headers = self.session_headers("application/json, text/event-stream");
        headers.extend(header(CONTENT_TYPE, JSON));
        headers.extend(mirrored::headers(message, &self.state().mirrors));
        let had_session = headers.contains_key(SESSION);
        let response = self
            .endpoint
            .send(Method::POST, &self.endpoint.url, headers, Some(text))
            .await?;
        let (status, media_type) = (response.status(), media_type(&response));
        let is_initialize = message["method"] == "initialize";
        if is_initialize {
            self.state().session = response.headers().get(SESSION).cloned();
        }
        if status == StatusCode::NOT_FOUND && had_session {
            let failure = Failure::transient(
                "it no longer knows this session (HTTP 404)",
                "it has probably restarted",
            );
            self.wire.break_with(failure.clone());
            return Err(failure);
        }
        match id {
            _ if !status.is_success() => self.take_refusal(response, id, is_initialize).await,
            None => Ok(()),
            Some(id) if media_type == EVENT_STREAM => self.follow_answer(response, id).await,
            // The answer may come on the server's own stream.
            Some(_) if status == StatusCode::ACCEPTED => Ok(()),
            Some(_) if self.wire.incoming(&self.endpoint.text(response).await?, id) => Ok(()),
            Some(_) => {
                let cause =
                    format!("it answered with `{media_type}` that is not a JSON-RPC message");
                Err(Failure::transient(
                    cause,
                    "check that the URL is the server's MCP endpoint",
                ))
            }
        }
    }

    /// An error status is an answer only when its body is an error for this very request.
    async fn take_refusal(
        &self,
        response: Response,
        id: Option<i64>,
        is_initialize: bool,
    ) -> Result<(), Failure> {
        let status = response.status();
        let body = self.endpoint.text(response).await?;
        let mut error = framing::messages(&body)
            .pop()
            .filter(|message| message.get("error").is_some());
        let is_for = |error: &mut Value| {
            let is_modern = matches!(error["error"]["code"].as_i64(), Some(-32022..=-32020));
            is_modern || id.is_some_and(|id| error["id"] == id)
        };
        if let Some(mut answer) = error.take_if(is_for) {
            answer["id"] = id.into();
            self.wire.deliver(answer, &body, id);
            return Ok(());
        }
        if is_initialize
            && status.is_client_error()
            && timeout(BRIEFLY, self.speaks_legacy_sse()).await == Ok(true)
        {
            let cause = format!(
                "it answered HTTP {status}, and serves the older HTTP+SSE transport at this URL"
            );
            return Err(Failure::lasting(
                cause,
                "this is the wrong transport for it; write \"type\": \"sse\"",
            ));
        }
        Err(bad_status(
            status,
            error
                .as_ref()
                .and_then(|error| error["error"]["message"].as_str())
                .unwrap_or(&body),
        ))
    }

    async fn speaks_legacy_sse(&self) -> bool {
        let Ok(Some(response)) = self.get(&Bookmark::default()).await else {
            return false;
        };
        let first = self.endpoint.events(response).next().await;
        matches!(first, Some(Ok(event)) if event.event.as_deref() == Some("endpoint"))
    }

    async fn follow_answer(&self, mut response: Response, id: i64) -> Result<(), Failure> {
        let mut bookmark = Bookmark::default();
        loop {
            let outcome = self.read_events(response, Some(id), &mut bookmark).await;
            if !self.wire.is_awaited(id) {
                return Ok(());
            }
            let broke_off = || {
                Failure::transient(
                    "it closed the stream before it answered",
                    "check the server",
                )
            };
            let can_resume = bookmark.last_event.is_some() && self.state().session.is_some();
            if !can_resume || outcome == Err(Failure::too_large()) {
                return Err(outcome.err().unwrap_or_else(broke_off));
            }
            // Resuming asks for the rest of the same answer; the call is not made again.
            sleep(bookmark.delay.unwrap_or(RECONNECT)).await;
            response = self.get(&bookmark).await?.ok_or_else(broke_off)?;
        }
    }

    /// Follows the stream on which a legacy server speaks unasked. It returns when the server offers none.
    pub async fn follow_own_stream(&self) {
        let mut bookmark = Bookmark::default();
        let mut is_reopened = false;
        while let Ok(Some(response)) = self.get(&bookmark).await {
            if is_reopened {
                self.wire.tools_changed.notify_one();
            }
            let _ = self.read_events(response, None, &mut bookmark).await;
            self.wire.doubt.notify_one();
            sleep(bookmark.delay.unwrap_or(RECONNECT).max(RECONNECT)).await;
            is_reopened = true;
        }
    }

    async fn read_events(
        &self,
        response: Response,
        during: Option<i64>,
        bookmark: &mut Bookmark,
    ) -> Result<(), Failure> {
        let mut events = self.endpoint.events(response);
        while let Some(event) = events.next().await.transpose()? {
            bookmark.last_event = event.id.or(bookmark.last_event.take());
            bookmark.delay = event
                .retry
                .map(|ms| Duration::from_millis(ms.clamp(10, 60_000)))
                .or(bookmark.delay);
            self.wire.incoming(&event.data.unwrap_or_default(), during);
            if during.is_some_and(|id| !self.wire.is_awaited(id)) {
                // Only a stream that is read to its end leaves its connection for the next request.
                tokio::spawn(timeout(BRIEFLY, events.count()));
                break;
            }
        }
        Ok(())
    }

    async fn get(&self, bookmark: &Bookmark) -> Result<Option<Response>, Failure> {
        let mut headers = self.session_headers(EVENT_STREAM);
        if let Some(id) = bookmark
            .last_event
            .as_deref()
            .and_then(|id| HeaderValue::from_str(id).ok())
        {
            headers.insert("last-event-id", id);
        }
        let response = self
            .endpoint
            .send(Method::GET, &self.endpoint.url, headers, None)
            .await?;
        Ok(Some(response).filter(|response| {
            response.status().is_success() && media_type(response) == EVENT_STREAM
        }))
    }

    pub async fn end_session(&self) {
        let headers = self.session_headers(JSON);
        if self.state().session.take().is_some() {
            let _ = timeout(
                BRIEFLY,
                self.endpoint
                    .send(Method::DELETE, &self.endpoint.url, headers, None),
            )
            .await;
        }
    }

    fn session_headers(&self, accept: &'static str) -> HeaderMap {
        let mut headers = header(ACCEPT, accept);
        if let Some(session) = self.state().session.clone() {
            headers.insert(SESSION, session);
        }
        if let Some(version) = self
            .wire
            .negotiated_version()
            .and_then(|version| version.try_into().ok())
        {
            headers.insert(mirrored::VERSION_HEADER, version);
        }
        headers
    }
}
