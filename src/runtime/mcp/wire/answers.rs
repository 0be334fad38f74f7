//! Matches the server's answers to the requests that wait for them.

use rmcp::model::{
    CustomResult, ErrorCode, ErrorData, RequestId, ServerJsonRpcMessage, ServerResult,
};
use serde::Deserialize;
use serde_json::Value;

use super::{AwaitedKind, AwaitedRequest, ParentRequest, Wire, WireState};
use crate::model::failure::Failure;
use crate::model::journal::TrafficMessage;

/// Marks an error that plugdeck made in the server's place. It is outside JSON-RPC's own range.
pub const TOO_LARGE: ErrorCode = ErrorCode(-40_000);

/// Another such, for a subscription that the server has cancelled.
pub const CANCELLED: ErrorCode = ErrorCode(-40_001);

impl Wire {
    /// Ends the request of this id if it is a subscription, and says whether it was.
    pub(super) fn end_subscription(&self, id: i64) -> bool {
        let mut state = self.state();
        let request = state.awaited.get(&id);
        if request.is_none_or(|request| request.kind != AwaitedKind::Listen) {
            return false;
        }

        state.awaited.remove(&id);
        let error = ErrorData::new(CANCELLED, "cancelled", None);
        self.pass_to_rmcp(ServerJsonRpcMessage::error(
            error,
            Some(RequestId::Number(id)),
        ));
        true
    }

    pub(super) fn handle_answer(&self, message: Value, text: &str, parent: Option<ParentRequest>) {
        let mut state = self.state();

        let id = state.addressee(&message, parent);
        let request = id.and_then(|id| state.take_awaited(id));

        let kind = request.as_ref().map(|request| request.kind);
        if kind != Some(AwaitedKind::Probe) {
            let mut entry = traffic_entry(&message, request);
            entry.agent = id.and_then(|id| state.agent_of(id));
            self.record(entry, text);
        }

        if let Some(id) = id
            && let Some(kind) = kind
        {
            self.pass_answer(&mut state, id, kind, message);
        } else if is_unaddressed_failure(&message) {
            let open = state.open_requests().collect();
            state.unaddressed.hold(message, open);
        }

        if let Some(held) = state.unaddressed.take_addressed()
            && let Some(request) = state.take_awaited(held.id)
        {
            self.pass_answer(&mut state, held.id, request.kind, held.answer);
        }
    }

    fn pass_answer(&self, state: &mut WireState, id: i64, kind: AwaitedKind, mut message: Value) {
        let id = RequestId::Number(id);

        if !message["error"].is_null() {
            let error = parse_error(&message["error"]);
            self.pass_to_rmcp(ServerJsonRpcMessage::error(error, Some(id)));
            return;
        }

        let result = message["result"].take();
        let result = if kind == AwaitedKind::Handshake {
            state.negotiated_version = result["protocolVersion"].as_str().map(str::to_owned);
            parse_handshake_result(result)
        } else {
            // rmcp's types would drop unknown fields, and refuse a whole list over one bad item.
            ServerResult::CustomResult(CustomResult(result))
        };
        self.pass_to_rmcp(ServerJsonRpcMessage::response(result, id));
    }

    /// Fails the request that an overlong message answered.
    ///
    /// Without an id, that is known only when a single request is waiting.
    pub fn refuse_overlong(&self, id: Option<i64>) {
        let mut state = self.state();
        if !state.is_established {
            self.break_with(Failure::too_large());
            return;
        }

        if let Some(id) = id.or_else(|| state.only_awaited_request())
            && state.awaited.remove(&id).is_some()
        {
            let error = ErrorData::new(TOO_LARGE, Failure::too_large().cause, None);
            let id = RequestId::Number(id);
            self.pass_to_rmcp(ServerJsonRpcMessage::error(error, Some(id)));
        }
    }
}

impl WireState {
    /// The request that an answer is for, if that is plain from its id or from how it came.
    fn addressee(&self, answer: &Value, parent: Option<ParentRequest>) -> Option<i64> {
        if !answer["id"].is_null() {
            return answered_id(answer);
        }

        // Old servers refuse a method that they do not know without saying which request they mean.
        match parent {
            Some(parent) => Some(parent.id),
            None => self.newest_handshake_request(),
        }
    }

    /// Takes note that a request was answered. `None` if nothing waits for that.
    fn take_awaited(&mut self, id: i64) -> Option<AwaitedRequest> {
        self.release_abandoned(id);

        let request = self.awaited.remove(&id)?;
        self.unaddressed.note_answered(id, request.sent_at);
        Some(request)
    }

    fn newest_handshake_request(&self) -> Option<i64> {
        self.awaited
            .iter()
            .filter(|(_, request)| request.kind == AwaitedKind::Handshake)
            .map(|(id, _)| *id)
            .max()
    }

    /// Subscriptions do not count, since they stay open.
    fn open_requests(&self) -> impl Iterator<Item = i64> {
        self.awaited
            .iter()
            .filter(|(_, request)| request.kind != AwaitedKind::Listen)
            .map(|(id, _)| *id)
    }

    fn only_awaited_request(&self) -> Option<i64> {
        let mut ids = self.open_requests();
        let first = ids.next()?;
        ids.next().is_none().then_some(first)
    }
}

fn is_unaddressed_failure(answer: &Value) -> bool {
    answer["id"].is_null() && !answer["result"].is_object()
}

/// Some servers send a numeric id back as a string.
pub fn answered_id(message: &Value) -> Option<i64> {
    match &message["id"] {
        Value::String(digits) => digits.parse().ok(),
        other => other.as_i64(),
    }
}

fn traffic_entry(answer: &Value, request: Option<AwaitedRequest>) -> TrafficMessage {
    let took = request.as_ref().map(|request| request.sent_at.elapsed());
    let title = match request {
        Some(request) => request.title,
        None => "(answers no open request)".to_owned(),
    };

    TrafficMessage {
        is_outgoing: false,
        is_error: !answer["error"].is_null() || answer["result"]["isError"] == true,
        title,
        took,
        agent: None,
    }
}

/// Accepts any shape, so that a malformed error still ends its request.
fn parse_error(error: &Value) -> ErrorData {
    let code = error["code"]
        .as_i64()
        .and_then(|code| i32::try_from(code).ok())
        .map_or(ErrorCode::INTERNAL_ERROR, ErrorCode);
    let message = error["message"]
        .as_str()
        .or(error.as_str())
        .unwrap_or("(no message)");

    ErrorData::new(code, message.to_owned(), error.get("data").cloned())
}

/// rmcp reads the handshake's result itself, so it gets that one typed where it parses.
fn parse_handshake_result(result: Value) -> ServerResult {
    let typed = if result.get("supportedVersions").is_some() {
        Deserialize::deserialize(&result).map(ServerResult::DiscoverResult)
    } else {
        Deserialize::deserialize(&result).map(ServerResult::InitializeResult)
    };
    typed.unwrap_or(ServerResult::CustomResult(CustomResult(result)))
}
