//! What passes between a link and rmcp. It records the traffic, routes notifications to the calls that they belong
//! to, and hands rmcp only answers that it waits for, untouched.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rmcp::model::{
    CustomRequest, CustomResult, ErrorCode, ErrorData, RequestId, ServerJsonRpcMessage,
    ServerRequest, ServerResult,
};
use serde_json::Value;
use tokio::sync::{Notify, broadcast, mpsc, oneshot};
use tokio::time::Instant;

use crate::base::{framing, text};
use crate::model::call::{CallNotification, Question};
use crate::model::failure::{Failure, Remedy};
use crate::model::journal::{EntryKind, TrafficMessage};
use crate::runtime::journal::Journal;

/// Marks an error that plugdeck made in the server's place. It lies outside the range that JSON-RPC reserves.
pub const TOO_LARGE: ErrorCode = ErrorCode(-40_000);
/// A server that floods us with requests gets no more answers than this at a time.
const MAX_OPEN_REQUESTS: usize = 64;
pub const LISTEN: &str = "subscriptions/listen";

pub struct Wire {
    pub journal: Arc<Journal>,
    to_rmcp: mpsc::UnboundedSender<ServerJsonRpcMessage>,
    /// Shared, so that a second handshake can run on the same link.
    pub inbox: tokio::sync::Mutex<mpsc::UnboundedReceiver<ServerJsonRpcMessage>>,
    state: Mutex<WireState>,
    open_requests: AtomicUsize,
    pub tools_changed: Notify,
    pub other_lists_changed: Notify,
    /// Something went wrong that a liveness check should look into now.
    pub doubt: Notify,
    pub call_ended: Notify,
    /// The URIs of resources that changed; made when the first is watched.
    pub resource_updates: OnceLock<broadcast::Sender<String>>,
    broken: OnceLock<Failure>,
    breakage: tokio_util::sync::CancellationToken,
}

struct WireState {
    sent: HashMap<i64, Sent>,
    calls: HashMap<i64, Call>,
    is_established: bool,
    negotiated_version: Option<String>,
    last_heard: Instant,
}

struct Sent {
    at: Instant,
    title: String,
    kind: MessageKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MessageKind {
    Handshake,
    /// Left out of the traffic, which it would fill.
    Probe,
    Listen,
    Other,
}

/// A request made for someone who wants its progress and can answer its questions.
pub struct Call {
    pub started: Instant,
    pub progress_token: Value,
    pub client: u64,
    pub agent: Option<Arc<str>>,
    pub signals: mpsc::Sender<Signal>,
    pub is_asking: bool,
}

pub enum Signal {
    Notice(CallNotification),
    Question(Question, oneshot::Sender<Option<Value>>),
}

/// The request on whose response stream a server's own request arrived.
#[derive(Clone, Copy)]
pub struct During(pub i64);

impl Wire {
    pub fn new(journal: Arc<Journal>) -> Arc<Self> {
        let (to_rmcp, inbox) = mpsc::unbounded_channel();
        let (sent, calls) = Default::default();
        let state = WireState {
            sent,
            calls,
            is_established: false,
            negotiated_version: None,
            last_heard: Instant::now(),
        };
        Arc::new(Self {
            journal,
            to_rmcp,
            inbox: inbox.into(),
            state: state.into(),
            open_requests: AtomicUsize::new(0),
            tools_changed: Notify::new(),
            other_lists_changed: Notify::new(),
            doubt: Notify::new(),
            call_ended: Notify::new(),
            resource_updates: OnceLock::new(),
            broken: OnceLock::new(),
            breakage: Default::default(),
        })
    }

    fn state(&self) -> MutexGuard<'_, WireState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the connection for this reason, unless it has already ended for another.
    pub fn break_with(&self, failure: Failure) {
        let _ = self.broken.set(failure);
        self.breakage.cancel();
    }

    /// Weighs a request's failure: a 401 ends the connection, and anything else gets a liveness check.
    pub fn suspect(&self, failure: &Failure) {
        let wants_more_scope = failure
            .challenge
            .as_ref()
            .is_some_and(|it| it.contains("insufficient_scope"));
        if failure.remedy == Remedy::Credentials && !wants_more_scope {
            self.break_with(failure.clone());
        } else {
            self.doubt.notify_one();
        }
    }

    pub async fn broken(&self) -> Failure {
        self.breakage.cancelled().await;
        self.broken.wait().clone()
    }

    /// Begins or ends a handshake. A late answer to an earlier one is dropped.
    pub fn set_established(&self, is_established: bool) {
        let mut state = self.state();
        state.sent.clear();
        state.is_established = is_established;
    }

    /// What `initialize` settled on; a modern server never has one.
    pub fn negotiated_version(&self) -> Option<String> {
        self.state().negotiated_version.clone()
    }

    pub fn last_heard(&self) -> Instant {
        self.state().last_heard
    }

    pub fn is_awaited(&self, id: i64) -> bool {
        self.state().sent.contains_key(&id)
    }

    pub fn with_calls<T>(&self, access: impl FnOnce(&mut HashMap<i64, Call>) -> T) -> T {
        access(&mut self.state().calls)
    }

    /// Whether the server has as many questions open as it has calls.
    pub fn every_call_is_asking(&self) -> bool {
        self.open_requests.load(Ordering::Relaxed) >= self.state().calls.len()
    }

    /// Stops waiting for an answer.
    pub fn forget(&self, id: i64) {
        self.state().sent.remove(&id);
    }

    pub fn outgoing(&self, message: &Value, text: &str) {
        let mut state = self.state();
        let title = self.title(message);
        let mut agent = None;
        match (message["method"].as_str(), message["id"].as_i64()) {
            (Some(method), Some(id)) => {
                let kind = match method {
                    _ if !state.is_established => MessageKind::Handshake,
                    "ping" | "server/discover" => MessageKind::Probe,
                    LISTEN => MessageKind::Listen,
                    _ => MessageKind::Other,
                };
                state.sent.insert(
                    id,
                    Sent {
                        at: Instant::now(),
                        title: title.clone(),
                        kind,
                    },
                );
                if kind == MessageKind::Probe {
                    return;
                }
                agent = state.calls.get(&id).and_then(|call| call.agent.clone());
            }
            (Some(_), None) => {
                if let Some(cancelled) = message["params"]["requestId"].as_i64() {
                    state.sent.remove(&cancelled);
                }
            }
            (None, _) => self.close_request(),
        }
        let is_error = message.get("error").is_some();
        self.record(
            TrafficMessage {
                is_outgoing: true,
                is_error,
                title,
                took: None,
                agent,
            },
            text,
        );
    }

    /// Takes in a line of stdout, an event's data or a response's body. False when it held no message.
    pub fn incoming(&self, text: &str, during: Option<i64>) -> bool {
        let messages = framing::messages(text);
        let held_any = !messages.is_empty();
        messages
            .into_iter()
            .for_each(|message| self.deliver(message, text, during));
        held_any
    }

    pub fn deliver(&self, message: Value, text: &str, during: Option<i64>) {
        self.state().last_heard = Instant::now();
        let Some(method) = message["method"].as_str() else {
            return self.answer(message, text);
        };
        let title = self.title(&message);
        self.record(
            TrafficMessage {
                is_outgoing: false,
                is_error: false,
                title,
                took: None,
                agent: None,
            },
            text,
        );
        match message.get("id").filter(|id| !id.is_null()) {
            None => self.notification(method, &message, during),
            Some(id) => self.request(method, id, &message["params"], during),
        }
    }

    /// Fails the request that an overlong message answered. With no id, that is the only one awaited.
    pub fn refuse_overlong(&self, id: Option<i64>) {
        let mut state = self.state();
        if !state.is_established {
            return self.break_with(Failure::too_large());
        }
        let awaited: Vec<i64> = state
            .sent
            .iter()
            .filter(|(_, sent)| sent.kind != MessageKind::Listen)
            .map(|(id, _)| *id)
            .collect();
        let only = if let [only] = awaited[..] {
            Some(only)
        } else {
            None
        };
        if let Some(id) = id.or(only).filter(|id| state.sent.remove(id).is_some()) {
            let error = ErrorData::new(TOO_LARGE, Failure::too_large().cause, None);
            let _ = self.to_rmcp.send(ServerJsonRpcMessage::error(
                error,
                Some(RequestId::Number(id)),
            ));
        }
    }

    fn answer(&self, mut message: Value, text: &str) {
        let mut state = self.state();
        // Old servers refuse a method that they do not know without saying which request they mean.
        let handshake = || {
            state
                .sent
                .iter()
                .filter(|(_, sent)| sent.kind == MessageKind::Handshake)
                .map(|(id, _)| *id)
                .max()
        };
        let id = if message["id"].is_null() {
            handshake()
        } else {
            answered_id(&message)
        };
        let sent = id.and_then(|id| state.sent.remove(&id));
        let error = message.get("error").filter(|error| !error.is_null());
        if sent
            .as_ref()
            .is_none_or(|sent| sent.kind != MessageKind::Probe)
        {
            let entry = TrafficMessage {
                is_outgoing: false,
                is_error: error.is_some() || message["result"]["isError"] == true,
                title: sent
                    .as_ref()
                    .map_or("(answers no open request)".to_owned(), |sent| {
                        sent.title.clone()
                    }),
                took: sent.as_ref().map(|sent| sent.at.elapsed()),
                agent: id.and_then(|id| state.calls.get(&id)?.agent.clone()),
            };
            self.record(entry, text);
        }
        let (Some(id), Some(sent)) = (id.map(RequestId::Number), sent) else {
            return;
        };
        let reply = match error {
            Some(error) => ServerJsonRpcMessage::error(error_data(error), Some(id)),
            None if sent.kind == MessageKind::Handshake => {
                state.negotiated_version = message["result"]["protocolVersion"]
                    .as_str()
                    .map(str::to_owned);
                ServerJsonRpcMessage::response(handshake_result(message["result"].take()), id)
            }
            // rmcp's own types would drop unknown fields, and refuse a whole list over one bad item.
            None => ServerJsonRpcMessage::response(
                ServerResult::CustomResult(CustomResult(message["result"].take())),
                id,
            ),
        };
        let _ = self.to_rmcp.send(reply);
    }

    fn notification(&self, method: &str, message: &Value, during: Option<i64>) {
        let params = &message["params"];
        match method {
            "notifications/tools/list_changed" => self.tools_changed.notify_one(),
            "notifications/prompts/list_changed" | "notifications/resources/list_changed" => {
                self.other_lists_changed.notify_one();
            }
            "notifications/resources/updated" => {
                if let (Some(updates), Some(uri)) =
                    (self.resource_updates.get(), params["uri"].as_str())
                {
                    let _ = updates.send(uri.to_owned());
                }
            }
            "notifications/progress" => {
                let state = self.state();
                let call = state
                    .calls
                    .values()
                    .find(|call| call.progress_token == params["progressToken"]);
                notify(call, CallNotification::Progress(params.clone()));
            }
            "notifications/message" => {
                let data = params["data"]
                    .as_str()
                    .map_or_else(|| params["data"].to_string(), str::to_owned);
                self.journal.add(
                    EntryKind::Notification,
                    &format!("{}: {data}", params["level"].as_str().unwrap_or("log")),
                );
                let state = self.state();
                let only = state
                    .calls
                    .values()
                    .next()
                    .filter(|_| state.calls.len() == 1);
                notify(
                    during.map_or(only, |id| state.calls.get(&id)),
                    CallNotification::Log(params.clone()),
                );
            }
            "notifications/cancelled" if self.open_requests.load(Ordering::Relaxed) > 0 => {
                if let Ok(cancellation) = serde_json::from_value(message.clone()) {
                    self.close_request();
                    let _ = self.to_rmcp.send(cancellation);
                }
            }
            _ => {}
        }
    }

    fn request(&self, method: &str, id: &Value, params: &Value, during: Option<i64>) {
        let Ok(id) = serde_json::from_value(id.clone()) else {
            return;
        };
        if self.open_requests.load(Ordering::Relaxed) >= MAX_OPEN_REQUESTS {
            return;
        }
        self.open_requests.fetch_add(1, Ordering::Relaxed);
        let request = if method == "ping" {
            ServerRequest::PingRequest(Default::default())
        } else {
            let mut request = CustomRequest::new(method, Some(params.clone()));
            during.map(|id| request.extensions.insert(During(id)));
            ServerRequest::CustomRequest(request)
        };
        let _ = self
            .to_rmcp
            .send(ServerJsonRpcMessage::request(request, id));
    }

    fn close_request(&self) {
        let _ = self
            .open_requests
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |open| {
                open.checked_sub(1)
            });
    }

    fn title(&self, message: &Value) -> String {
        let method = message["method"].as_str().unwrap_or("(answer)");
        let name = message["params"]["name"]
            .as_str()
            .or(message["params"]["uri"].as_str())
            .unwrap_or_default();
        self.journal
            .redactor
            .apply_clipped(text::line(&format!("{method} {name}")).trim_end(), 120)
    }

    fn record(&self, message: TrafficMessage, text: &str) {
        self.journal
            .add(EntryKind::Message(Box::new(message)), text);
    }
}

/// Some servers send a numeric id back as a string.
pub fn answered_id(message: &Value) -> Option<i64> {
    message["id"]
        .as_i64()
        .or_else(|| message["id"].as_str()?.parse().ok())
}

/// A notice that its caller is too slow for is dropped, rather than holding up the server's other callers.
fn notify(call: Option<&Call>, notice: CallNotification) {
    if let Some(call) = call {
        let _ = call.signals.try_send(Signal::Notice(notice));
    }
}

fn error_data(error: &Value) -> ErrorData {
    let code = error["code"]
        .as_i64()
        .and_then(|code| i32::try_from(code).ok())
        .map_or(ErrorCode::INTERNAL_ERROR, ErrorCode);
    let message = error["message"]
        .as_str()
        .or(error.as_str())
        .unwrap_or("(no message)")
        .to_owned();
    ErrorData::new(code, message, error.get("data").cloned())
}

fn handshake_result(result: Value) -> ServerResult {
    let typed = if result.get("supportedVersions").is_some() {
        serde::Deserialize::deserialize(&result).map(ServerResult::DiscoverResult)
    } else {
        serde::Deserialize::deserialize(&result).map(ServerResult::InitializeResult)
    };
    typed.unwrap_or(ServerResult::CustomResult(CustomResult(result)))
}
