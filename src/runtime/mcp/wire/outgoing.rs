//! Takes note of each message that is sent to the server.

use serde_json::Value;
use tokio::time::Instant;

use super::{AwaitedKind, AwaitedRequest, LISTEN, Wire};
use crate::model::journal::TrafficMessage;

impl Wire {
    /// `text` is `message` as it will be sent.
    pub fn outgoing(&self, message: &Value, text: &str) {
        let title = self.title(message);
        let mut agent = None;

        match (message["method"].as_str(), message["id"].as_i64()) {
            // A request.
            (Some(method), Some(id)) => {
                let kind = self.await_answer(id, method, title.clone());
                if kind == AwaitedKind::Probe {
                    return;
                }

                let mut state = self.state();
                let wanted = &message["params"]["notifications"];
                if kind == AwaitedKind::Listen && wanted["toolsListChanged"] == true {
                    state.tools_subscription = Some(id);
                }
                agent = state.agent_of(id);
            }
            // A notification, which may cancel a request.
            (Some(_), None) => {
                let mut state = self.state();
                state.unaddressed.note_stray();
                if let Some(cancelled) = message["params"]["requestId"].as_i64() {
                    state.awaited.remove(&cancelled);
                }
            }
            // An answer to a request of the server's.
            (None, _) => {
                self.state().unaddressed.note_stray();
                self.close_server_request();
            }
        }

        let entry = TrafficMessage {
            is_outgoing: true,
            is_error: message.get("error").is_some(),
            title,
            took: None,
            agent,
        };
        self.record(entry, text);
    }

    fn await_answer(&self, id: i64, method: &str, title: String) -> AwaitedKind {
        let mut state = self.state();
        let kind = match method {
            _ if !state.is_established => AwaitedKind::Handshake,
            "ping" | "server/discover" => AwaitedKind::Probe,
            LISTEN => AwaitedKind::Listen,
            _ => AwaitedKind::Other,
        };

        if kind == AwaitedKind::Listen {
            state.unaddressed.note_stray();
        }

        let request = AwaitedRequest {
            sent_at: Instant::now(),
            title,
            kind,
        };
        state.awaited.insert(id, request);
        kind
    }
}
