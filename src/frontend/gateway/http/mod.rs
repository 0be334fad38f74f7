//! The gateway over streamable HTTP: sessions for legacy clients, and none for modern ones.

mod admission;
mod post;
mod presence;
mod responses;
mod sessions;

use std::io;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures::stream;
use http::header::AsHeaderName;
use http::{HeaderMap, Method, StatusCode};
use tokio::net::TcpListener;

pub use self::admission::{Token, loopback_address};
use self::presence::AgentPresence;
use self::sessions::{HttpSession, HttpSessions};
use super::Gateway;

pub const PATH: &str = "/mcp";
const SESSION_HEADER: &str = "mcp-session-id";

struct HttpGateway {
    gateway: Arc<Gateway>,
    token: Token,
    sessions: HttpSessions,
    presence: Arc<AgentPresence>,
}

pub async fn serve(gateway: Arc<Gateway>, listener: TcpListener, token: Token) -> io::Result<()> {
    let presence = AgentPresence::start(gateway.clone());
    let server = Arc::new(HttpGateway {
        gateway,
        token,
        sessions: HttpSessions::default(),
        presence,
    });

    // Messages are small, and Nagle's algorithm would hold them back.
    let listener = listener.tap_io(|stream| {
        let _ = stream.set_nodelay(true);
    });
    axum::serve(listener, handle_request.with_state(server)).await
}

async fn handle_request(State(server): State<Arc<HttpGateway>>, request: Request) -> Response {
    let (head, body) = request.into_parts();

    if let Err(error) = admission::check(&head.headers, &server.token) {
        return responses::refuse_admission(error);
    }
    if head.uri.path() != PATH {
        return responses::refuse_with_text(StatusCode::NOT_FOUND, "the MCP endpoint is /mcp");
    }

    let session_id = session_id(&head.headers);
    if head.method == Method::POST {
        let session = session_id.and_then(|id| server.sessions.get(id));
        return server.handle_post(&head.headers, body, session).await;
    }

    // GET and DELETE exist only within a session.
    match (head.method, session_id) {
        (Method::GET, Some(id)) => server.handle_get(id),
        (Method::DELETE, Some(id)) => server.handle_delete(id),
        _ => responses::refuse_without_body(
            StatusCode::METHOD_NOT_ALLOWED,
            "not a POST, nor a GET or DELETE in a session",
        ),
    }
}

impl HttpGateway {
    fn handle_get(&self, session_id: &str) -> Response {
        match self.sessions.get(session_id) {
            Some(session) => self.stream_notifications(&session),
            None => refuse_unknown_session(),
        }
    }

    /// Opens the stream for the notifications that belong to no request.
    fn stream_notifications(&self, session: &HttpSession) -> Response {
        let Ok(mut notifications) = session.notifications.clone().try_lock_owned() else {
            let reason = "this session already has a stream open";
            return responses::refuse_with_text(StatusCode::CONFLICT, reason);
        };

        let messages = stream::poll_fn(move |context| notifications.poll_recv(context));
        responses::event_stream(messages, self.presence.clone(), session.agent.clone())
    }

    fn handle_delete(&self, session_id: &str) -> Response {
        let Some(session) = self.sessions.remove(session_id) else {
            return refuse_unknown_session();
        };

        self.presence.remove(&session.agent);
        session.close("closed by the agent");
        StatusCode::NO_CONTENT.into_response()
    }
}

fn refuse_unknown_session() -> Response {
    responses::refuse_without_body(StatusCode::NOT_FOUND, "the session is unknown or has ended")
}

fn session_id(headers: &HeaderMap) -> Option<&str> {
    headers.get(SESSION_HEADER)?.to_str().ok()
}

/// A value that is not text reads as empty, so that it fails checks rather than skipping them.
fn header_text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    let value = headers.get(name)?;
    Some(value.to_str().unwrap_or_default())
}
