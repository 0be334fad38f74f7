//! The HTTP+SSE transport of revision 2024-11-05, for which rmcp has no client.
//!
//! The server's messages all come on one event stream. Each of ours is a POST to the URL that the
//! stream names at its start.

use std::sync::Arc;

use futures::{Stream, StreamExt};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, StatusCode};
use reqwest::Response;
use serde_json::Value;
use sse_stream::Sse;
use url::Url;

use super::http::{EVENT_STREAM, Endpoint, JSON, media_type, single_header};
use super::http_failure::bad_status;
use super::lost_session::{OpenPosts, refuses_session};
use crate::model::failure::{Failure, Phase, Remedy};
use crate::runtime::mcp::wire::Wire;

const TRY_STREAMABLE: &str =
    "this may be the wrong transport for this URL; try \"type\": \"streamable-http\"";

pub struct SseTransport {
    endpoint: Arc<Endpoint>,
    wire: Arc<Wire>,
    post_url: Url,
    open_posts: OpenPosts,
}

impl SseTransport {
    pub async fn open(endpoint: &Arc<Endpoint>, wire: &Arc<Wire>) -> Result<Self, Failure> {
        let response = request_event_stream(endpoint).await?;
        let mut events = endpoint.events(response);

        let announced = wait_for_endpoint_event(&mut events).await?;
        let post_url = resolve_post_url(&endpoint.url, &announced)?;

        tokio::spawn(read_events(events, wire.clone()));
        Ok(Self {
            endpoint: endpoint.clone(),
            wire: wire.clone(),
            post_url,
            open_posts: OpenPosts::default(),
        })
    }

    /// `text` is `message`, serialised.
    pub async fn send(&self, message: &Value, text: String) -> Result<(), Failure> {
        let outcome = self.post(message, text).await;
        outcome.inspect_err(|failure| self.wire.report_send_failure(failure))
    }

    async fn post(&self, message: &Value, text: String) -> Result<(), Failure> {
        let headers = single_header(CONTENT_TYPE, JSON);
        let post = self.open_posts.begin();
        let response = self
            .endpoint
            .send(Method::POST, &self.post_url, headers, Some(text))
            .await?;

        let status = response.status();
        if status.is_success() {
            return Ok(());
        }

        let is_established = self.wire.is_established();
        if status == StatusCode::FORBIDDEN && !is_established {
            return Err(self.endpoint.explain_forbidden(response).await);
        }

        let body = self.endpoint.text(response).await.unwrap_or_default();
        if is_established && refuses_session(status, &body, message) {
            return Err(post.lose_session(&self.wire, message, status).await);
        }
        Err(bad_status(status, &body))
    }
}

/// Whether this is the event that opens an HTTP+SSE stream, and names the URL to post to.
pub fn is_endpoint_event(event: &Sse) -> bool {
    match event.event.as_deref() {
        Some("endpoint") => true,
        // Some servers give no event a type, which is the same as `message`.
        None | Some("" | "message") => event.data.as_deref().is_some_and(is_address),
        Some(_) => false,
    }
}

/// Tells a URL, which may be relative, from a message or a greeting.
fn is_address(data: &str) -> bool {
    let data = data.trim();
    let is_one_word = !data.contains(|c: char| c.is_whitespace() || c == '"');
    is_one_word && data.contains(['/', '?'])
}

async fn request_event_stream(endpoint: &Endpoint) -> Result<Response, Failure> {
    let headers = single_header(ACCEPT, EVENT_STREAM);
    let response = endpoint
        .send(Method::GET, &endpoint.url, headers, None)
        .await?;

    let status = response.status();
    let suggests_streamable_http = matches!(
        status,
        StatusCode::BAD_REQUEST | StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_ACCEPTABLE
    );
    if suggests_streamable_http {
        let cause = format!("it answered HTTP {status} to a request for events");
        return Err(Failure::lasting(cause, TRY_STREAMABLE));
    }

    if status == StatusCode::FORBIDDEN {
        return Err(endpoint.explain_forbidden(response).await);
    }
    if !status.is_success() {
        return Err(endpoint.explain_status(response).await);
    }

    if media_type(&response) != EVENT_STREAM {
        let cause = "it did not answer with an event stream";
        return Err(Failure::lasting(cause, TRY_STREAMABLE));
    }
    Ok(response)
}

async fn wait_for_endpoint_event(
    events: &mut (impl Stream<Item = Result<Sse, Failure>> + Unpin),
) -> Result<String, Failure> {
    while let Some(event) = events.next().await {
        let event = event?;
        if is_endpoint_event(&event) {
            return Ok(event.data.unwrap_or_default());
        }
    }

    let cause = "its event stream ended without naming an endpoint";
    Err(Failure::transient(cause, TRY_STREAMABLE))
}

fn resolve_post_url(declared: &Url, announced: &str) -> Result<Url, Failure> {
    if let Ok(url) = declared.join(announced.trim())
        && url.origin() == declared.origin()
    {
        return Ok(url);
    }

    let failure = Failure::lasting(
        "it named an endpoint at another origin",
        "plugdeck sends a server's messages and headers only to the origin of its declared URL",
    );
    Err(failure.at(Phase::Connect))
}

/// Feeds the stream to the wire. When either of them ends, so does the other.
async fn read_events(
    mut events: impl Stream<Item = Result<Sse, Failure>> + Unpin,
    wire: Arc<Wire>,
) {
    let failure = loop {
        let next = tokio::select! {
            next = events.next() => next,
            _ = wire.broken() => return,
        };

        match next {
            Some(Ok(event)) => {
                if let Some(data) = event.data {
                    wire.incoming(&data, None);
                }
            }
            // The stream cannot go on past an oversized event, but a new one can start.
            Some(Err(mut failure)) => {
                failure.remedy = Remedy::Retry;
                break failure;
            }
            None => break Failure::transient("it closed its event stream", "check the server"),
        }
    };
    wire.break_with(failure);
}
