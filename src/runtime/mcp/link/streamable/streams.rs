//! Reads the event streams of streamable HTTP, and resumes a legacy one that breaks off.

use std::time::Duration;

use futures::StreamExt;
use http::{HeaderValue, Method};
use reqwest::Response;
use tokio::time::{sleep, timeout};

use super::{BEST_EFFORT_TIMEOUT, StreamableHttp};
use crate::model::failure::Failure;
use crate::runtime::mcp::link::http::{EVENT_STREAM, media_type};
use crate::runtime::mcp::link::sse::is_endpoint_event;
use crate::runtime::mcp::wire::ParentRequest;

const DEFAULT_RECONNECT_DELAY: Duration = Duration::from_secs(1);

/// The bounds on the delay that a server can ask for with `retry:`.
const MIN_RECONNECT_DELAY: Duration = Duration::from_millis(10);
const MAX_RECONNECT_DELAY: Duration = Duration::from_secs(60);

/// Where and when a legacy event stream can be taken up again.
struct ResumePoint {
    last_event_id: Option<String>,
    delay: Duration,
}

impl Default for ResumePoint {
    fn default() -> Self {
        Self {
            last_event_id: None,
            delay: DEFAULT_RECONNECT_DELAY,
        }
    }
}

impl StreamableHttp {
    /// Reads a POST's response stream until the request has its answer.
    pub(super) async fn follow_answer_stream(
        &self,
        mut response: Response,
        request: ParentRequest,
    ) -> Result<(), Failure> {
        let mut resume = ResumePoint::default();
        loop {
            let outcome = self.read_events(response, Some(request), &mut resume).await;
            if !self.wire.is_awaited(request.id) {
                return Ok(());
            }

            let failure = outcome.err().unwrap_or_else(closed_before_answer);
            let can_resume = resume.last_event_id.is_some() && self.state().session_id.is_some();
            if !can_resume || failure == Failure::too_large() {
                return Err(failure);
            }

            // Resuming asks for the rest of the same answer. The call is not made again.
            sleep(resume.delay).await;
            let resumed = self.open_stream(&resume).await?;
            response = resumed.ok_or_else(closed_before_answer)?;
        }
    }

    /// Follows the stream on which a legacy server speaks unasked. Returns when it offers none.
    pub async fn follow_standalone_stream(&self) {
        let mut resume = ResumePoint::default();
        let mut is_reopened = false;

        while let Ok(Some(response)) = self.open_stream(&resume).await {
            // A change may have gone unheard while the stream was closed.
            if is_reopened {
                self.wire.tools_changed.notify_one();
            }

            let _ = self.read_events(response, None, &mut resume).await;
            self.wire.probe_wanted.notify_one();

            sleep(resume.delay.max(DEFAULT_RECONNECT_DELAY)).await;
            is_reopened = true;
        }
    }

    /// Whether the URL serves the older HTTP+SSE transport.
    pub(super) async fn serves_legacy_sse(&self) -> bool {
        let Ok(Some(response)) = self.open_stream(&ResumePoint::default()).await else {
            return false;
        };

        let first = self.endpoint.events(response).next().await;
        matches!(first, Some(Ok(event)) if is_endpoint_event(&event))
    }

    /// Feeds events to the wire, until the stream ends or `parent` has its answer.
    async fn read_events(
        &self,
        response: Response,
        parent: Option<ParentRequest>,
        resume: &mut ResumePoint,
    ) -> Result<(), Failure> {
        let mut events = self.endpoint.events(response);

        while let Some(event) = events.next().await {
            let event = event?;
            if let Some(id) = event.id {
                resume.last_event_id = Some(id);
            }
            if let Some(millis) = event.retry {
                let asked = Duration::from_millis(millis);
                resume.delay = asked.clamp(MIN_RECONNECT_DELAY, MAX_RECONNECT_DELAY);
            }

            self.wire.incoming(&event.data.unwrap_or_default(), parent);

            let is_answered = parent.is_some_and(|request| !self.wire.is_awaited(request.id));
            if is_answered {
                // Only a stream that is read to its end leaves its connection for the next request.
                tokio::spawn(timeout(BEST_EFFORT_TIMEOUT, events.count()));
                break;
            }
        }
        Ok(())
    }

    /// Asks for an event stream with a GET. `None` when the server answers with anything else.
    async fn open_stream(&self, resume: &ResumePoint) -> Result<Option<Response>, Failure> {
        let mut headers = self.session_headers(EVENT_STREAM);
        if let Some(id) = &resume.last_event_id
            && let Ok(id) = HeaderValue::from_str(id)
        {
            headers.insert("last-event-id", id);
        }

        let response = self
            .endpoint
            .send(Method::GET, &self.endpoint.url, headers, None)
            .await?;

        let is_stream = response.status().is_success() && media_type(&response) == EVENT_STREAM;
        Ok(is_stream.then_some(response))
    }
}

fn closed_before_answer() -> Failure {
    let cause = "it closed the stream before it answered";
    Failure::transient(cause, "check the server")
}
