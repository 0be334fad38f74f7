//! Takes in what the server sends, and handles its notifications and requests.

use std::sync::atomic::Ordering;

use rmcp::model::{CustomRequest, ServerJsonRpcMessage, ServerRequest};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{ActiveCall, CallSignal, ParentRequest, Wire, answered_id};
use crate::base::framing;
use crate::model::call::CallNotification;
use crate::model::journal::{EntryKind, TrafficMessage};

/// A server that floods us with requests gets no more answers than this at a time.
const MAX_OPEN_SERVER_REQUESTS: usize = 64;

const MAX_EMPTY_ANSWER_BYTES: usize = 100;
const MAX_ENDED_VISITS: usize = 32;
const MAX_VISIT_ID_BYTES: usize = 1024;

impl Wire {
    /// Takes in a line of stdout, an event's data or a response's body.
    ///
    /// Returns whether it held any message.
    pub fn incoming(&self, text: &str, parent: Option<ParentRequest>) -> bool {
        let mut messages = framing::messages(text);
        if messages.is_empty() {
            messages.extend(self.empty_answer(text));
        }
        let held_any = !messages.is_empty();

        for message in messages {
            self.deliver(message, text, parent);
        }
        held_any
    }

    /// An answer with neither result nor error, which JavaScript writes for `result: undefined`.
    fn empty_answer(&self, text: &str) -> Option<Value> {
        if text.len() > MAX_EMPTY_ANSWER_BYTES {
            return None;
        }

        let answer: Value = serde_json::from_str(text).ok()?;
        let is_empty = answer == json!({ "jsonrpc": "2.0", "id": answer["id"] });
        (is_empty && self.is_awaited(answered_id(&answer)?)).then_some(answer)
    }

    /// Takes in one message. `text` is what the traffic shows for it.
    pub fn deliver(&self, message: Value, text: &str, parent: Option<ParentRequest>) {
        self.state().last_heard = Instant::now();

        let Some(method) = message["method"].as_str() else {
            self.handle_answer(message, text, parent);
            return;
        };

        let entry = TrafficMessage {
            is_outgoing: false,
            is_error: false,
            title: self.title(&message),
            took: None,
            agent: None,
        };
        self.record(entry, text);

        if message["id"].is_null() {
            self.handle_notification(method, &message, parent);
        } else {
            self.handle_request(method, &message, parent);
        }
    }

    fn handle_notification(&self, method: &str, message: &Value, parent: Option<ParentRequest>) {
        let params = &message["params"];
        match method {
            "notifications/tools/list_changed" => self.tools_changed.notify_one(),
            "notifications/prompts/list_changed" | "notifications/resources/list_changed" => {
                self.other_lists_changed.notify_one();
            }
            "notifications/resources/updated" => self.handle_resource_update(params),
            "notifications/progress" => self.handle_progress(params),
            "notifications/message" => self.handle_log_message(params, parent),
            "notifications/cancelled" => self.handle_cancellation(message),
            "notifications/subscriptions/acknowledged" => self.handle_acknowledgement(params),
            "notifications/elicitation/complete" => self.handle_end_of_visit(params),
            _ => {}
        }
    }

    fn handle_acknowledgement(&self, params: &Value) {
        let id = params["_meta"]["io.modelcontextprotocol/subscriptionId"].as_i64();
        let is_for_tools = id.is_some() && id == self.state().tools_subscription;

        if is_for_tools && params["notifications"]["toolsListChanged"] != true {
            self.tools_unannounced.notify_one();
        }
    }

    fn handle_end_of_visit(&self, params: &Value) {
        let id = params["elicitationId"].as_str();
        let Some(id) = id.filter(|id| id.len() <= MAX_VISIT_ID_BYTES) else {
            return;
        };

        let ended_visits = &mut self.state().ended_visits;
        ended_visits.push_front(id.to_owned());
        ended_visits.truncate(MAX_ENDED_VISITS);
        self.visit_ended.notify_waiters();
    }

    fn handle_resource_update(&self, params: &Value) {
        if let Some(updates) = self.resource_updates.get()
            && let Some(uri) = params["uri"].as_str()
        {
            let _ = updates.send(uri.to_owned());
        }
    }

    fn handle_progress(&self, params: &Value) {
        let state = self.state();
        let token = &params["progressToken"];
        let mut calls = state.calls.values();

        if let Some(call) = calls.find(|call| call.progress_token == *token) {
            notify_caller(call, CallNotification::Progress(params.clone()));
        }
    }

    /// Adds the message to the log, and passes it to a caller if it is clear whose it is.
    fn handle_log_message(&self, params: &Value, parent: Option<ParentRequest>) {
        let level = params["level"].as_str().unwrap_or("log");
        let line = match &params["data"] {
            Value::String(text) => format!("{level}: {text}"),
            other => format!("{level}: {other}"),
        };
        self.journal.add(EntryKind::Notification, &line);

        let state = self.state();
        let call = match parent {
            Some(parent) => state.calls.get(&parent.id),
            None if state.calls.len() == 1 => state.calls.values().next(),
            None => None,
        };
        if let Some(call) = call {
            notify_caller(call, CallNotification::Log(params.clone()));
        }
    }

    /// The server ends a subscription of ours, or takes back a request of its own.
    fn handle_cancellation(&self, message: &Value) {
        let id = message["params"]["requestId"].as_i64();
        if id.is_some_and(|id| self.end_subscription(id)) || self.open_server_requests() == 0 {
            return;
        }

        if let Ok(cancellation) = serde_json::from_value(message.clone()) {
            self.close_server_request();
            self.pass_to_rmcp(cancellation);
        }
    }

    fn handle_request(&self, method: &str, message: &Value, parent: Option<ParentRequest>) {
        let Ok(id) = serde_json::from_value(message["id"].clone()) else {
            return;
        };
        if self.open_server_requests() >= MAX_OPEN_SERVER_REQUESTS {
            return;
        }
        self.open_server_requests.fetch_add(1, Ordering::Relaxed);

        let request = if method == "ping" {
            ServerRequest::PingRequest(Default::default())
        } else {
            let mut request = CustomRequest::new(method, Some(message["params"].clone()));
            if let Some(parent) = parent {
                request.extensions.insert(parent);
            }
            ServerRequest::CustomRequest(request)
        };
        self.pass_to_rmcp(ServerJsonRpcMessage::request(request, id));
    }
}

/// What a caller is too slow for is dropped, rather than holding up the server's other callers.
fn notify_caller(call: &ActiveCall, notification: CallNotification) {
    let signal = CallSignal::Notification(notification);
    let _ = call.signals.try_send(signal);
}
