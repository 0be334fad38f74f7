//! A request to a server, and all that can come of it.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ErrorCode, ErrorData};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::text;
use crate::model::failure::Failure;
use crate::model::journal::JournalEntry;
use crate::model::project::Project;

/// Only revision 2025-11-25 has this error.
pub const VISIT_REQUIRED: ErrorCode = ErrorCode(-32042);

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
    pub const SAMPLE: &str = "sampling/createMessage";

    /// Whether it asks the user to visit an address, and not to fill in a form.
    pub fn is_visit(&self) -> bool {
        self.method == Self::ELICIT && self.params["mode"] == "url"
    }

    /// The visits that a legacy server demands before it will take a request.
    pub fn demanded_by(error: &ErrorData) -> Vec<Self> {
        let data = error.data.as_ref().filter(|_| error.code == VISIT_REQUIRED);
        let visits = data.and_then(|data| data["elicitations"].as_array());

        let question = |params: &Value| Self {
            method: Self::ELICIT.to_owned(),
            params: params.clone(),
        };
        let questions = visits.into_iter().flatten().map(question);
        questions.filter(Self::is_visit).collect()
    }
}

fn describe_refusal(error: &ErrorData) -> String {
    let mut description = format!(
        "the server answered with error {}: {}",
        error.code.0, error.message
    );
    for visit in Question::demanded_by(error) {
        let url = visit.params["url"].as_str().unwrap_or_default();
        description += &format!("; open {url} and then try again");
    }
    description
}

#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
pub enum CallError {
    #[error("{}", describe_refusal(.0))]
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
