//! The gateway over streamable HTTP: sessions for legacy clients, and none for modern ones.

mod admission;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures::{Stream, StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use rmcp::model::{ErrorCode, ErrorData};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::client::Client;
use super::protocol::{self, Terms};
use super::{Gateway, lock};
use crate::model::mirrored;
use crate::model::protocol::MAX_MESSAGE_BYTES;

pub use admission::{Token, loopback_address};

pub const PATH: &str = "/mcp";
const SESSION: &str = "mcp-session-id";
const KEEP_ALIVE: Duration = Duration::from_secs(20);
/// HTTP does not say when an agent has left, so one shows as attached for this long after its last request.
const PRESENCE: Duration = Duration::from_secs(120);
/// Past this, the session that has been idle longest makes room.
const MAX_SESSIONS: usize = 1024;

struct HttpGateway {
    gateway: Arc<Gateway>,
    token: Token,
    sessions: Mutex<HashMap<String, Arc<HttpSession>>>,
    presence: Mutex<HashMap<Arc<str>, (Instant, DropGuard)>>,
}

struct HttpSession {
    client: Arc<Client>,
    agent: Arc<str>,
    unasked: Arc<tokio::sync::Mutex<mpsc::Receiver<Value>>>,
    last_used: Mutex<Instant>,
}

pub async fn serve(
    gateway: Arc<Gateway>,
    listener: TcpListener,
    token: Token,
) -> std::io::Result<()> {
    let server = Arc::new(HttpGateway {
        gateway,
        token,
        sessions: Mutex::default(),
        presence: Mutex::default(),
    });
    let sweeper = server.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(KEEP_ALIVE).await;
            lock(&sweeper.presence).retain(|_, (seen, _)| seen.elapsed() < PRESENCE);
        }
    });
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    axum::serve(
        listener,
        axum::handler::Handler::with_state(respond, server),
    )
    .await
}

async fn respond(State(server): State<Arc<HttpGateway>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    if let Err((status, why)) = server.token.admit(&head.headers) {
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        return (status, challenge, why).into_response();
    }
    if head.uri.path() != PATH {
        return (StatusCode::NOT_FOUND, "the MCP endpoint is /mcp").into_response();
    }
    let session_id = head.headers.get(SESSION).and_then(|id| id.to_str().ok());
    let session = session_id.and_then(|id| lock(&server.sessions).get(id).cloned());
    match (head.method, session_id, session) {
        (Method::POST, _, session) => server.post(&head.headers, body, session).await,
        (Method::GET, _, Some(session)) => server.follow(&session),
        (Method::DELETE, Some(id), Some(session)) => {
            lock(&server.sessions).remove(id);
            lock(&server.presence).remove(&session.agent);
            session.client.close();
            StatusCode::NO_CONTENT.into_response()
        }
        (Method::GET | Method::DELETE, Some(_), None) => StatusCode::NOT_FOUND.into_response(),
        _ => StatusCode::METHOD_NOT_ALLOWED.into_response(),
    }
}

impl HttpGateway {
    async fn post(
        self: &Arc<Self>,
        headers: &HeaderMap,
        body: Body,
        session: Option<Arc<HttpSession>>,
    ) -> Response {
        let Ok(bytes) = axum::body::to_bytes(body, MAX_MESSAGE_BYTES).await else {
            return (
                StatusCode::PAYLOAD_TOO_LARGE,
                "the message is larger than the limit of 16 MiB",
            )
                .into_response();
        };
        let message: Value = match serde_json::from_slice(&bytes) {
            Ok(message) => message,
            Err(error) => {
                return refuse(
                    StatusCode::BAD_REQUEST,
                    &Value::Null,
                    ErrorData::parse_error(error.to_string(), None),
                );
            }
        };
        let version = headers
            .get(mirrored::VERSION_HEADER)
            .map(|version| version.to_str().unwrap_or_default());
        let invalid = |status, why: &'static str| {
            refuse(
                status,
                &message["id"],
                ErrorData::invalid_request(why, None),
            )
        };
        match session {
            _ if protocol::is_modern(&message) || version == Some(protocol::MODERN) => {
                self.post_modern(headers, message).await
            }
            _ if message["method"] == "initialize" => self.open_session(message).await,
            _ if version.is_some_and(|version| !protocol::versions().contains(&version)) => {
                invalid(
                    StatusCode::BAD_REQUEST,
                    "the MCP-Protocol-Version header names an unsupported revision",
                )
            }
            Some(session) => {
                *lock(&session.last_used) = Instant::now();
                self.exchange(
                    session.client.clone(),
                    session.agent.clone(),
                    message,
                    false,
                )
                .await
            }
            None if headers.contains_key(SESSION) => {
                invalid(StatusCode::NOT_FOUND, "this session has ended")
            }
            None => invalid(
                StatusCode::BAD_REQUEST,
                "send `initialize` first, and then its Mcp-Session-Id",
            ),
        }
    }

    async fn post_modern(self: &Arc<Self>, headers: &HeaderMap, message: Value) -> Response {
        if message.get("id").is_none() {
            return StatusCode::ACCEPTED.into_response();
        }
        match self
            .check_mirrored(headers, &message)
            .and_then(|()| Terms::of_modern_request(&message["params"]))
        {
            Ok(terms) => {
                self.exchange(
                    Client::new(self.gateway.clone(), mpsc::channel(1).0, true),
                    terms.agent,
                    message,
                    true,
                )
                .await
            }
            Err(error) => refuse(StatusCode::BAD_REQUEST, &message["id"], error),
        }
    }

    fn check_mirrored(&self, headers: &HeaderMap, message: &Value) -> Result<(), ErrorData> {
        let snapshot = self.gateway.engine.snapshot();
        let tool = message["params"]["name"]
            .as_str()
            .and_then(|name| snapshot.catalog.find(name));
        let mirrors = tool.and_then(|item| {
            Some((
                item.name.clone(),
                mirrored::of_schema(&item.tool.definition()["inputSchema"]).ok()?,
            ))
        });
        let expected = mirrored::headers(message, &mirrors.into_iter().collect());
        match expected.iter().find(|(name, value)| {
            headers.get(*name).and_then(mirrored::decode) != mirrored::decode(value)
        }) {
            Some((name, _)) => Err(ErrorData::new(
                ErrorCode::HEADER_MISMATCH,
                format!("the header {name} does not match the body"),
                None,
            )),
            None => Ok(()),
        }
    }

    async fn open_session(self: &Arc<Self>, message: Value) -> Response {
        let Ok(id) = crate::base::digest::random_token() else {
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        };
        let ((outlet, unasked), agent) = (
            mpsc::channel(16),
            Terms::of_initialize(&message["params"]).agent,
        );
        let client = Client::new(self.gateway.clone(), outlet, true);
        let mut response = self
            .exchange(client.clone(), agent.clone(), message, false)
            .await;
        response.headers_mut().extend(
            HeaderValue::from_str(&id).map(|id| (http::HeaderName::from_static(SESSION), id)),
        );
        let mut sessions = lock(&self.sessions);
        if sessions.len() >= MAX_SESSIONS {
            let idlest = sessions
                .iter()
                .min_by_key(|(_, session)| *lock(&session.last_used))
                .map(|(id, _)| id.clone());
            if let Some(session) = idlest.and_then(|id| sessions.remove(&id)) {
                session.client.close();
            }
        }
        let session = HttpSession {
            client,
            agent,
            unasked: Arc::new(unasked.into()),
            last_used: Instant::now().into(),
        };
        sessions.insert(id, Arc::new(session));
        response
    }

    /// Answers with plain JSON when the response is all there is, and with an event stream otherwise.
    async fn exchange(
        self: &Arc<Self>,
        client: Arc<Client>,
        agent: Arc<str>,
        message: Value,
        is_modern: bool,
    ) -> Response {
        self.note_presence(&agent);
        let ((outlet, mut queue), hung_up) = (mpsc::channel(64), CancellationToken::new());
        // Only a modern client cancels by hanging up.
        let cancel_on_drop = is_modern.then(|| hung_up.clone().drop_guard());
        tokio::spawn(hung_up.run_until_cancelled_owned(async move {
            if let Some(response) = client.receive(message, &outlet).await {
                let _ = outlet.send(response).await;
            }
        }));
        let first = match timeout(KEEP_ALIVE, queue.recv()).await {
            Ok(None) => return StatusCode::ACCEPTED.into_response(),
            Ok(Some(response)) if response.get("method").is_none() => {
                let status = match response["error"]["code"].as_i64().filter(|_| is_modern) {
                    Some(-32601) => StatusCode::NOT_FOUND,
                    Some(-32022..=-32020) => StatusCode::BAD_REQUEST,
                    _ => StatusCode::OK,
                };
                return json(status, &response);
            }
            first => first.ok().flatten(),
        };
        let rest = stream::poll_fn(move |context| {
            let _ = &cancel_on_drop;
            queue.poll_recv(context)
        });
        self.events(stream::iter(first).chain(rest), agent)
    }

    fn follow(self: &Arc<Self>, session: &HttpSession) -> Response {
        let Ok(mut unasked) = session.unasked.clone().try_lock_owned() else {
            return (
                StatusCode::CONFLICT,
                "this session already has a stream open",
            )
                .into_response();
        };
        self.events(
            stream::poll_fn(move |context| unasked.poll_recv(context)),
            session.agent.clone(),
        )
    }

    fn events(
        self: &Arc<Self>,
        messages: impl Stream<Item = Value> + Send + Unpin + 'static,
        agent: Arc<str>,
    ) -> Response {
        let events = stream::unfold(
            (messages, self.clone(), agent),
            |(mut messages, server, agent)| async move {
                server.note_presence(&agent);
                let event = match timeout(KEEP_ALIVE, messages.next()).await {
                    Ok(message) => format!("data: {}\n\n", message?),
                    Err(_) => ":\n\n".to_owned(),
                };
                Some((Ok::<_, Infallible>(event), (messages, server, agent)))
            },
        );
        (
            [
                (CONTENT_TYPE, "text/event-stream"),
                (CACHE_CONTROL, "no-cache"),
            ],
            Body::from_stream(events),
        )
            .into_response()
    }

    fn note_presence(&self, agent: &Arc<str>) {
        let mut presence = lock(&self.presence);
        presence
            .entry(agent.clone())
            .or_insert_with(|| (Instant::now(), self.gateway.announce(agent.clone())))
            .0 = Instant::now();
    }
}

fn refuse(status: StatusCode, id: &Value, error: ErrorData) -> Response {
    json(status, &protocol::response(id, Err(error)))
}

fn json(status: StatusCode, message: &Value) -> Response {
    (
        status,
        [(CONTENT_TYPE, "application/json")],
        serde_json::to_vec(message).unwrap_or_default(),
    )
        .into_response()
}
