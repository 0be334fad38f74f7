//! One client's JSON-RPC conversation with the gateway, on any transport.

mod methods;
mod roots;
mod subscriptions;
mod visits;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use futures::future::join_all;
use rmcp::model::ErrorData;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::profile::ClientProfile;
use super::protocol::{self, Outbox};
use super::{Gateway, lock};
use crate::model::call::Question;

pub struct Client {
    pub gateway: Arc<Gateway>,

    /// Random, since the clients of several processes meet in one supervisor.
    pub id: u64,

    /// For a legacy client's notifications that belong to no request.
    notifications: Outbox,

    state: Mutex<ClientState>,
}

/// Who shows the agent on the screen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AnnouncedBy {
    /// The [`Client`], from its first request until it is closed.
    Client,

    /// The transport. Over HTTP, a [`Client`] may last for one request, or outlive its agent.
    Transport,
}

/// Dropping a guard in here cancels the work that it stands for.
#[derive(Default)]
struct ClientState {
    /// Set by `initialize`.
    legacy_profile: Option<ClientProfile>,

    is_announced: bool,

    /// The client's running requests, by a number of ours, since it may use one id twice.
    in_flight: HashMap<u64, RunningRequest>,

    last_request_number: u64,

    /// Our requests that the client has yet to answer, by their id.
    open_questions: HashMap<u64, oneshot::Sender<Option<Value>>>,

    last_question_id: u64,

    roots_request: Option<DropGuard>,

    /// The waits for the ends of the latest visits to an address.
    awaited_visits: VecDeque<DropGuard>,

    /// A legacy client's resource subscriptions, by URI.
    subscriptions: HashMap<String, DropGuard>,

    announcement: Option<DropGuard>,
    list_notifier: Option<DropGuard>,
}

struct RunningRequest {
    id: Value,
    method: String,
    _cancel_on_drop: DropGuard,
}

pub enum IncomingMessage {
    Request { id: Value, method: String },
    Notification,
    Response,
    Invalid { id: Value },
}

impl IncomingMessage {
    pub fn classify(message: &Value) -> Self {
        let id = message
            .get("id")
            .filter(|id| id.is_string() || id.is_number())
            .cloned();

        let Some(method) = message["method"].as_str() else {
            if message.get("result").is_some() || message.get("error").is_some() {
                return Self::Response;
            }
            let id = id.unwrap_or(Value::Null);
            return Self::Invalid { id };
        };
        if message.get("id").is_none() {
            return Self::Notification;
        }
        let Some(id) = id else {
            return Self::Invalid { id: Value::Null };
        };

        let params = &message["params"];
        if params.is_object() || params.is_null() {
            let method = method.to_owned();
            Self::Request { id, method }
        } else {
            Self::Invalid { id }
        }
    }
}

impl Client {
    pub fn new(
        gateway: Arc<Gateway>,
        notifications: Outbox,
        announced_by: AnnouncedBy,
    ) -> Arc<Self> {
        let state = ClientState {
            is_announced: announced_by == AnnouncedBy::Transport,
            ..ClientState::default()
        };

        Arc::new(Self {
            gateway,
            id: fastrand::u64(..),
            notifications,
            state: Mutex::new(state),
        })
    }

    /// Handles a message or, as revision 2025-03-26 allows, a batch of them.
    ///
    /// Everything that belongs to a request goes to `outbox`, its response last. A cancelled
    /// request gets no response.
    pub async fn reply_to(self: Arc<Self>, message: Value, outbox: Outbox) {
        let response = match message {
            Value::Array(batch) if !batch.is_empty() => self.receive_batch(batch, &outbox).await,
            message => self.receive_one(message, &outbox).await,
        };

        if let Some(response) = response {
            let _ = outbox.send(response).await;
        }
    }

    /// Cancels everything that the client has running.
    pub fn close(&self) {
        *lock(&self.state) = ClientState::default();
    }

    /// Sends a server's question to a legacy client as a request of ours, and waits for the answer.
    pub async fn ask(&self, question: Question, outbox: &Outbox) -> Option<Value> {
        let (answer_sender, answer) = oneshot::channel();
        let id = self.register_question(answer_sender);

        let params = protocol::object_or_empty(question.params);
        let request = protocol::request(id, &question.method, params);
        outbox.send(request).await.ok()?;

        answer.await.ok()?
    }

    /// Returns the id for the question's request.
    fn register_question(&self, answer_sender: oneshot::Sender<Option<Value>>) -> u64 {
        let mut state = lock(&self.state);

        // Forgets the questions of calls that ended without an answer.
        state.open_questions.retain(|_, sender| !sender.is_closed());

        state.last_question_id += 1;
        let id = state.last_question_id;
        state.open_questions.insert(id, answer_sender);
        id
    }

    async fn receive_batch(&self, batch: Vec<Value>, outbox: &Outbox) -> Option<Value> {
        let pending = batch
            .into_iter()
            .map(|message| self.receive_in_batch(message, outbox));
        let responses: Vec<Value> = join_all(pending).await.into_iter().flatten().collect();

        if responses.is_empty() {
            return None;
        }
        Some(Value::Array(responses))
    }

    async fn receive_in_batch(&self, message: Value, outbox: &Outbox) -> Option<Value> {
        // It never ends, so the rest of its batch would never be answered.
        if message["method"] == "subscriptions/listen"
            && let Some(id) = message.get("id")
        {
            let error = ErrorData::invalid_request("a subscription cannot be in a batch", None);
            return Some(protocol::response(id, Err(error)));
        }

        self.receive_one(message, outbox).await
    }

    async fn receive_one(&self, message: Value, outbox: &Outbox) -> Option<Value> {
        match IncomingMessage::classify(&message) {
            IncomingMessage::Request { id, method } => {
                self.receive_request(&id, &method, message, outbox).await
            }
            IncomingMessage::Notification => {
                self.receive_notification(&message);
                None
            }
            IncomingMessage::Response => {
                self.receive_response(message);
                None
            }
            IncomingMessage::Invalid { id } => {
                Some(protocol::response(&id, Err(protocol::not_a_request())))
            }
        }
    }

    /// `None` if the request is cancelled.
    async fn receive_request(
        &self,
        id: &Value,
        method: &str,
        message: Value,
        outbox: &Outbox,
    ) -> Option<Value> {
        let cancellation = CancellationToken::new();
        let number = self.register_request(RunningRequest {
            id: id.clone(),
            method: method.to_owned(),
            _cancel_on_drop: cancellation.clone().drop_guard(),
        });

        let handling = self.handle_request(method, message, outbox);
        let outcome = cancellation.run_until_cancelled(handling).await?;

        lock(&self.state).in_flight.remove(&number);
        Some(protocol::response(id, outcome))
    }

    fn register_request(&self, request: RunningRequest) -> u64 {
        let mut state = lock(&self.state);

        state.last_request_number += 1;
        let number = state.last_request_number;
        state.in_flight.insert(number, request);
        number
    }

    fn receive_notification(&self, message: &Value) {
        match message["method"].as_str() {
            Some("notifications/cancelled") => {
                let cancelled_id = &message["params"]["requestId"];
                let in_flight = &mut lock(&self.state).in_flight;
                in_flight.retain(|_, request| request.id != *cancelled_id);
            }
            Some("notifications/initialized" | "notifications/roots/list_changed") => {
                self.ask_for_roots();
            }
            _ => {}
        }
    }

    /// Hands the answer to the [`Self::ask`] that waits for it. An error counts as no answer.
    fn receive_response(&self, mut message: Value) {
        let Some(id) = message["id"].as_u64() else {
            return;
        };
        let Some(answer_sender) = lock(&self.state).open_questions.remove(&id) else {
            return;
        };

        let answer = message.get_mut("result").map(Value::take);
        let _ = answer_sender.send(answer);
    }
}
