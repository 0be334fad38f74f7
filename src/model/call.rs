//! A request to a server, and all that can come of it.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ErrorData;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::text;
use crate::model::failure::Failure;
use crate::model::journal::JournalEntry;
use crate::model::project::Project;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CallRequest {
    pub method: String,
    pub params: Map<String, Value>,

    /// The caller's capabilities, for a modern server; without them, plugdeck's own.
    pub capabilities: Option<Value>,

    /// The caller handles an `input_required` result itself.
    pub relays_input: bool,

    /// Calls of one client share this.
    pub client: u64,

    pub agent: Option<Arc<str>>,

    /// The caller's, which the supervisor fills in.
    #[serde(skip)]
    pub project: Project,

    /// Its first instance turned out to be another project's.
    #[serde(skip)]
    pub is_rerouted: bool,
}

impl CallRequest {
    pub fn new(method: &str, params: Value) -> Self {
        let params = match params {
            Value::Object(params) => params,
            _ => Map::new(),
        };

        Self {
            method: method.to_owned(),
            params,
            ..Self::default()
        }
    }
}

/// A notification that belongs to a call, with its parameters.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum CallNotification {
    Progress(Value),
    Log(Value),
}

/// A server's request for input.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    pub method: String,
    #[serde(default)]
    pub params: Value,
}

impl Question {
    pub const ELICIT: &str = "elicitation/create";
    pub const LIST_ROOTS: &str = "roots/list";
}

#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
pub enum CallError {
    #[error("the server answered with error {}: {}", .0.code.0, .0.message)]
    Refused(ErrorData),
    #[error(
        "the call timed out after {}; `callTimeoutSeconds` in plugdeck.json raises the limit",
        text::duration(*.0)
    )]
    TimedOut(Duration),
    #[error("{}", .0.explain_for_call())]
    Broken(Box<Failure>),

    /// The connection ended, and the server has not read the request. It can be sent again.
    #[error("{}", .0.explain_for_call())]
    Unread(Box<Failure>),

    #[error("{0}")]
    Other(String),
}

pub type Outcome = Result<Value, CallError>;

/// What the sender of a command hears back.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Notice(CallNotification),
    Question(Question),

    /// A watched resource has changed.
    Updated,

    /// The answer to a read of a server's log or traffic.
    Entries(Vec<JournalEntry>),

    Done(Outcome),
}

impl Event {
    pub fn is_last(&self) -> bool {
        matches!(self, Self::Entries(_) | Self::Done(_))
    }
}
