//! The HTTP+SSE transport of revision 2024-11-05: one event stream down, and a POST for each message up.

use std::sync::Arc;

use futures::StreamExt;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, StatusCode};
use url::Url;

use super::http::{EVENT_STREAM, Endpoint, JSON, bad_status, header, media_type};
use crate::model::failure::{Failure, Phase, Remedy};
use crate::runtime::mcp::wire::Wire;

const TRY_STREAMABLE: &str =
    "this may be the wrong transport for this URL; try \"type\": \"streamable-http\"";

pub struct Sse {
    endpoint: Arc<Endpoint>,
    wire: Arc<Wire>,
    post_to: Url,
}

impl Sse {
    pub async fn open(endpoint: &Arc<Endpoint>, wire: &Arc<Wire>) -> Result<Arc<Self>, Failure> {
        let response = endpoint
            .send(
                Method::GET,
                &endpoint.url,
                header(ACCEPT, EVENT_STREAM),
                None,
            )
            .await?;
        let status = response.status();
        if matches!(
            status,
            StatusCode::BAD_REQUEST | StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_ACCEPTABLE
        ) {
            return Err(Failure::lasting(
                format!("it answered HTTP {status} to a request for events"),
                TRY_STREAMABLE,
            ));
        } else if !status.is_success() {
            return Err(bad_status(
                status,
                &endpoint.text(response).await.unwrap_or_default(),
            ));
        } else if media_type(&response) != EVENT_STREAM {
            return Err(Failure::lasting(
                "it did not answer with an event stream",
                TRY_STREAMABLE,
            ));
        }
        let mut events = endpoint.events(response);
        let named = loop {
            let ended = || {
                Failure::transient(
                    "its event stream ended without naming an endpoint",
                    TRY_STREAMABLE,
                )
            };
            let event = events.next().await.ok_or_else(ended)??;
            if event.event.as_deref() == Some("endpoint") {
                break event.data.unwrap_or_default();
            }
        };
        let post_to = endpoint
            .url
            .join(named.trim())
            .ok()
            .filter(|url| url.origin() == endpoint.url.origin());
        let post_to = post_to.ok_or_else(|| {
            let advice = "plugdeck sends a server's messages and headers only to the origin of its declared URL";
            Failure::lasting("it named an endpoint at another origin", advice).at(Phase::Connect)
        })?;
        let reading = wire.clone();
        tokio::spawn(async move {
            loop {
                let event = tokio::select! {
                    event = events.next() => event,
                    _ = reading.broken() => return,
                };
                match event {
                    Some(Ok(event)) => {
                        if let Some(data) = event.data {
                            reading.incoming(&data, None);
                        }
                    }
                    // The stream cannot go on past an oversized event, but a new one can start.
                    Some(Err(failure)) => {
                        return reading.break_with(Failure {
                            remedy: Remedy::Retry,
                            ..failure
                        });
                    }
                    None => {
                        return reading.break_with(Failure::transient(
                            "it closed its event stream",
                            "check the server",
                        ));
                    }
                }
            }
        });
        Ok(Arc::new(Self {
            endpoint: endpoint.clone(),
            wire: wire.clone(),
            post_to,
        }))
    }

    pub async fn send(self: Arc<Self>, message: String) -> Result<(), Failure> {
        let outcome = match self
            .endpoint
            .send(
                Method::POST,
                &self.post_to,
                header(CONTENT_TYPE, JSON),
                Some(message),
            )
            .await
        {
            Ok(response) if response.status().is_success() => return Ok(()),
            Ok(response) => bad_status(
                response.status(),
                &self.endpoint.text(response).await.unwrap_or_default(),
            ),
            Err(failure) => failure,
        };
        self.wire.suspect(&outcome);
        Err(outcome)
    }
}
