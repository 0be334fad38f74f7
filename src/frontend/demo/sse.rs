//! The server's side of the HTTP+SSE transport, which rmcp no longer has.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::Path;
use axum::routing::{get, post};
use futures::{StreamExt, stream};
use http::StatusCode;
use rmcp::ServiceExt;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, WriteHalf};
use tokio::sync::Mutex;

use super::handler::Handler;

/// Each event stream gets a server of its own, behind an in-memory pipe.
pub fn routes(server: fn() -> Handler) -> Router {
    let sessions: Arc<Mutex<HashMap<u64, WriteHalf<DuplexStream>>>> = Arc::default();
    let inputs = sessions.clone();
    let open = move || async move {
        let (ours, theirs) = tokio::io::duplex(64 * 1024);
        let ((output, input), session) = (tokio::io::split(ours), fastrand::u64(..));
        sessions.lock().await.insert(session, input);
        tokio::spawn(async move { server().serve(theirs).await.ok()?.waiting().await.ok() });
        let messages = stream::unfold(BufReader::new(output).lines(), |mut lines| async move {
            Some((
                format!(
                    "event: message\ndata: {}\n\n",
                    lines.next_line().await.ok()??
                ),
                lines,
            ))
        });
        let events = stream::iter([format!(
            "event: endpoint\ndata: /clock/messages/{session}\n\n"
        )])
        .chain(messages);
        (
            [(http::header::CONTENT_TYPE, "text/event-stream")],
            Body::from_stream(events.map(Ok::<_, Infallible>)),
        )
    };
    let take = move |Path(session): Path<u64>, message: Bytes| async move {
        let mut inputs = inputs.lock().await;
        let Some(input) = inputs.get_mut(&session) else {
            return StatusCode::NOT_FOUND;
        };
        input
            .write_all(&[&message[..], b"\n"].concat())
            .await
            .map_or(StatusCode::GONE, |()| StatusCode::ACCEPTED)
    };
    Router::new()
        .route("/clock/sse", get(open))
        .route("/clock/messages/{session}", post(take))
}
