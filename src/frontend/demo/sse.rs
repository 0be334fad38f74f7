//! The server's side of the HTTP+SSE transport, which rmcp does not have.
//!
//! Each event stream gets an MCP server of its own, behind an in-memory pipe. Posted messages are
//! written to the pipe as lines, and each line that comes back becomes an event.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use futures::{Stream, StreamExt, stream};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use rmcp::ServiceExt;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, ReadHalf, WriteHalf};
use tokio::sync::Mutex;

use super::handler::Handler;

const PIPE_BYTES: usize = 64 * 1024;

struct SseSessions {
    new_handler: fn() -> Handler,
    /// The pipe to each session's server, by session id.
    writers: Mutex<HashMap<u64, WriteHalf<DuplexStream>>>,
}

pub fn routes(new_handler: fn() -> Handler) -> Router {
    let sessions = SseSessions {
        new_handler,
        writers: Mutex::default(),
    };
    Router::new()
        .route("/clock/sse", get(open_stream))
        .route("/clock/messages/{session}", post(post_message))
        .with_state(Arc::new(sessions))
}

async fn open_stream(State(sessions): State<Arc<SseSessions>>) -> impl IntoResponse {
    let (client_end, server_end) = tokio::io::duplex(PIPE_BYTES);
    let (reader, writer) = tokio::io::split(client_end);

    let session_id = fastrand::u64(..);
    sessions.writers.lock().await.insert(session_id, writer);

    let handler = (sessions.new_handler)();
    tokio::spawn(serve(handler, server_end));

    // The first event tells the client where to post its messages.
    let endpoint = format!("event: endpoint\ndata: /clock/messages/{session_id}\n\n");
    let events = stream::iter([endpoint]).chain(message_events(reader));
    let body = Body::from_stream(events.map(Ok::<_, Infallible>));
    ([(CONTENT_TYPE, "text/event-stream")], body)
}

async fn serve(handler: Handler, pipe: DuplexStream) {
    if let Ok(running) = handler.serve(pipe).await {
        let _ = running.waiting().await;
    }
}

/// An event for each line that the server writes.
fn message_events(reader: ReadHalf<DuplexStream>) -> impl Stream<Item = String> {
    let lines = BufReader::new(reader).lines();
    stream::unfold(lines, |mut lines| async move {
        let Ok(Some(message)) = lines.next_line().await else {
            return None;
        };
        let event = format!("event: message\ndata: {message}\n\n");
        Some((event, lines))
    })
}

async fn post_message(
    State(sessions): State<Arc<SseSessions>>,
    Path(session_id): Path<u64>,
    message: Bytes,
) -> StatusCode {
    let mut writers = sessions.writers.lock().await;
    let Some(writer) = writers.get_mut(&session_id) else {
        return StatusCode::NOT_FOUND;
    };

    let line = [&message[..], b"\n"].concat();
    match writer.write_all(&line).await {
        Ok(()) => StatusCode::ACCEPTED,
        Err(_) => StatusCode::GONE,
    }
}
