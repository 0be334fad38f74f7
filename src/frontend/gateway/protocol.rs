//! The protocol revisions that the gateway speaks, and the JSON-RPC messages that it builds.

use rmcp::model::{ErrorData, ProtocolVersion};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::mode::SelfDescription;
use crate::model::protocol::meta;

pub const MODERN_VERSION: &str = "2026-07-28";
const NEWEST_LEGACY_VERSION: &str = "2025-11-25";

/// A queue of messages on their way to a client.
pub type Outbox = mpsc::Sender<Value>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClientEra {
    /// Describes itself once, in `initialize`.
    Legacy,

    /// Describes itself in the `_meta` of every request.
    Modern,
}

pub fn is_modern(message: &Value) -> bool {
    message["params"]["_meta"].get(meta::VERSION).is_some()
}

/// Newest first.
pub fn supported_versions() -> Vec<&'static str> {
    ProtocolVersion::KNOWN_VERSIONS
        .iter()
        .rev()
        .map(ProtocolVersion::as_str)
        .collect()
}

pub fn is_supported(version: &str) -> bool {
    supported_versions().contains(&version)
}

/// The version that answers an `initialize`. Never the modern one, which has no such request.
pub fn negotiate_version(params: &Value) -> &str {
    match params["protocolVersion"].as_str() {
        Some(requested) if requested != MODERN_VERSION && is_supported(requested) => requested,
        _ => NEWEST_LEGACY_VERSION,
    }
}

pub fn initialize_result(version: &str, description: SelfDescription) -> Value {
    let result = json!({
        "protocolVersion": version,
        "capabilities": description.capabilities,
        "serverInfo": description.identity,
    });
    with_instructions(result, description.instructions)
}

pub fn discover_result(description: SelfDescription) -> Value {
    let result = json!({
        "supportedVersions": supported_versions(),
        "capabilities": description.capabilities,
    });
    with_instructions(result, description.instructions)
}

fn with_instructions(mut result: Value, instructions: Option<String>) -> Value {
    if let Some(instructions) = instructions {
        result["instructions"] = instructions.into();
    }
    result
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params, "id": id })
}

pub fn response(id: &Value, outcome: Result<Value, ErrorData>) -> Value {
    let mut response = json!({ "jsonrpc": "2.0", "id": id });
    match outcome {
        Ok(result) => response["result"] = result,
        Err(error) => response["error"] = json!(error),
    }
    response
}

pub fn not_a_request() -> ErrorData {
    ErrorData::invalid_request("this is not a JSON-RPC request", None)
}

pub fn object_or_empty(value: Value) -> Value {
    if value.is_object() { value } else { json!({}) }
}
