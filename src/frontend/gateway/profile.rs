//! What a client has said about itself, and how results and errors are adapted to it.

use std::sync::Arc;

use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Map, Value, json};

use super::protocol::{self, ClientEra, MODERN_VERSION};
use crate::base::text;
use crate::model::call::Question;
use crate::model::protocol::meta;

const MAX_AGENT_NAME_LENGTH: usize = 60;

/// From the least severe to the most.
const LOG_LEVELS: [&str; 8] = [
    "debug",
    "info",
    "notice",
    "warning",
    "error",
    "critical",
    "alert",
    "emergency",
];

/// Read once from a legacy client's `initialize`, or from each request of a modern client.
#[derive(Clone)]
pub struct ClientProfile {
    pub era: ClientEra,

    /// The agent's name, for the screen.
    pub agent: Arc<str>,

    pub capabilities: Value,

    /// The least severe level of log messages that the client has asked for.
    pub log_level: Option<String>,
}

impl ClientProfile {
    pub fn from_initialize(params: &Value) -> Self {
        Self {
            era: ClientEra::Legacy,
            agent: agent_name(&params["clientInfo"]),
            capabilities: protocol::object_or_empty(params["capabilities"].clone()),
            log_level: None,
        }
    }

    pub fn from_modern_request(params: &Value) -> Result<Self, ErrorData> {
        let request_meta = &params["_meta"];

        let Some(version) = request_meta[meta::VERSION].as_str() else {
            return Err(missing_meta_key(meta::VERSION));
        };
        if version != MODERN_VERSION {
            return Err(unsupported_version(version));
        }

        let capabilities = &request_meta[meta::CAPABILITIES];
        if !capabilities.is_object() {
            return Err(missing_meta_key(meta::CAPABILITIES));
        }

        Ok(Self {
            era: ClientEra::Modern,
            agent: agent_name(&request_meta[meta::CLIENT]),
            capabilities: capabilities.clone(),
            log_level: request_meta[meta::LOG_LEVEL].as_str().map(str::to_owned),
        })
    }

    pub fn is_modern(&self) -> bool {
        self.era == ClientEra::Modern
    }

    /// Until it names a level, a legacy client gets every log message and a modern one gets none.
    pub fn wants_log(&self, level: &Value) -> bool {
        match &self.log_level {
            Some(minimum) => level.as_str().and_then(severity) >= severity(minimum),
            None => !self.is_modern(),
        }
    }

    pub fn can_answer(&self, question: &Question) -> bool {
        let modes = &self.capabilities["elicitation"];
        let has_mode = |mode| modes.get(mode).is_some();

        // A client that names no mode takes forms.
        match question.method.as_str() {
            Question::ELICIT if question.is_visit() => has_mode("url"),
            Question::ELICIT if has_mode("url") => has_mode("form"),
            method => self.takes(method),
        }
    }

    /// Whether the client takes a request such as `roots/list`.
    fn takes(&self, method: &str) -> bool {
        let capability = method.split('/').next().unwrap_or_default();
        self.capabilities.get(capability).is_some()
    }

    /// A modern client takes no requests.
    pub fn can_be_asked_for_roots(&self) -> bool {
        !self.is_modern() && self.takes(Question::LIST_ROOTS)
    }

    /// Adds what the client's era requires of a result, and drops what it would refuse.
    pub fn adapt_result(&self, method: &str, mut result: Value, identity: Value) -> Value {
        if let Some(fields) = result.as_object_mut() {
            match self.era {
                ClientEra::Modern => add_modern_fields(method, fields, identity),
                ClientEra::Legacy => remove_modern_fields(fields),
            }
        }
        result
    }

    /// The modern revision has retired "resource not found" in favour of "invalid params".
    pub fn adapt_error(&self, mut error: ErrorData) -> ErrorData {
        if self.is_modern() && error.code == ErrorCode::RESOURCE_NOT_FOUND {
            error.code = ErrorCode::INVALID_PARAMS;
        }
        error
    }
}

fn add_modern_fields(method: &str, fields: &mut Map<String, Value>, identity: Value) {
    let result_type = fields.entry("resultType").or_insert(json!("complete"));
    let is_complete = *result_type == "complete";

    if is_complete && is_cacheable(method) {
        fields.entry("ttlMs").or_insert(json!(0));
        fields.entry("cacheScope").or_insert(json!("private"));
    }

    let result_meta = fields.entry("_meta").or_insert(json!({}));
    if let Some(result_meta) = result_meta.as_object_mut() {
        result_meta.insert(meta::SERVER.to_owned(), identity);
    }
}

fn remove_modern_fields(fields: &mut Map<String, Value>) {
    fields.retain(|key, value| match key.as_str() {
        "resultType" | "ttlMs" | "cacheScope" => false,
        // Only the modern revision allows other JSON values here.
        "structuredContent" => value.is_object(),
        _ => true,
    });
}

fn is_cacheable(method: &str) -> bool {
    method.ends_with("/list")
        || matches!(method, "resources/read" | "skills/get" | "server/discover")
}

/// `None` for an unknown level, which compares below every known one.
fn severity(level: &str) -> Option<usize> {
    LOG_LEVELS.iter().position(|known| *known == level)
}

fn agent_name(client_info: &Value) -> Arc<str> {
    let name = client_info["name"].as_str().unwrap_or("unnamed agent");
    text::clip(name, MAX_AGENT_NAME_LENGTH).into()
}

fn missing_meta_key(key: &str) -> ErrorData {
    let message = format!("send `initialize` first, or `{key}` in `_meta`");
    ErrorData::invalid_params(message, None)
}

fn unsupported_version(requested: &str) -> ErrorData {
    let data = json!({ "supported": protocol::supported_versions(), "requested": requested });
    ErrorData::new(
        ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
        "Unsupported protocol version",
        Some(data),
    )
}
