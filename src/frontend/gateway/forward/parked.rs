//! Holds a legacy server's call open while a modern client answers its question.
//!
//! A legacy server asks in the middle of a call, but a modern client takes no requests. It gets an
//! `input_required` result instead, and repeats its request with the answer and our `requestState`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::ErrorData;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::base::digest::random_token;
use crate::frontend::gateway::lock;
use crate::model::call::Question;
use crate::model::server::ServerId;
use crate::ops::Exchange;

/// A call is dropped when its client has not come back after this long.
const PARKED_CALL_TIMEOUT: Duration = Duration::from_secs(600);

/// Tells our `requestState` from that of a modern server, which is passed through.
const REQUEST_STATE_PREFIX: &str = "plugdeck:";

/// The key of the one question in `inputRequests`, and of its answer in `inputResponses`.
const QUESTION_KEY: &str = "question";

pub struct ParkedCall {
    pub server: ServerId,
    pub exchange: Exchange,
}

#[derive(Default)]
pub struct ParkedCalls {
    by_request_state: Arc<Mutex<HashMap<String, ParkedCall>>>,
}

impl ParkedCalls {
    /// Keeps the call, and returns the result that puts `question` to the client.
    pub fn park(&self, call: ParkedCall, question: Question) -> Result<Value, ErrorData> {
        let token =
            random_token().map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let request_state = format!("{REQUEST_STATE_PREFIX}{token}");

        let result = json!({
            "resultType": "input_required",
            "inputRequests": { QUESTION_KEY: question },
            "requestState": request_state,
        });

        lock(&self.by_request_state).insert(request_state.clone(), call);
        self.expire_later(request_state);
        Ok(result)
    }

    /// Gives the answer in `params` to its parked call. `None` if `params` is not for such a call.
    pub fn resume(&self, params: &Value) -> Result<Option<ParkedCall>, ErrorData> {
        let request_state = params["requestState"].as_str().unwrap_or_default();
        if !request_state.starts_with(REQUEST_STATE_PREFIX) {
            return Ok(None);
        }

        let Some(call) = lock(&self.by_request_state).remove(request_state) else {
            let message = "this `requestState` is unknown or has expired";
            return Err(ErrorData::invalid_params(message, None));
        };

        let answer = params["inputResponses"].get(QUESTION_KEY).cloned();
        call.exchange.answer(answer);
        Ok(Some(call))
    }

    fn expire_later(&self, request_state: String) {
        let calls = self.by_request_state.clone();
        tokio::spawn(async move {
            sleep(PARKED_CALL_TIMEOUT).await;
            lock(&calls).remove(&request_state);
        });
    }
}
