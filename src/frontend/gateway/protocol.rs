//! What differs between the two eras on the server's side: how a request names its terms, and how a result is shaped.

use std::sync::Arc;

use rmcp::model::{ErrorCode, ErrorData, ProtocolVersion};
use serde_json::{Value, json};

use crate::model::protocol::meta;

pub const MODERN: &str = "2026-07-28";
const NEWEST_LEGACY: &str = "2025-11-25";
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

/// What a client has said of itself: once in `initialize`, or in each modern request.
#[derive(Clone)]
pub struct Terms {
    pub is_modern: bool,
    pub agent: Arc<str>,
    pub capabilities: Value,
    pub log_level: Option<String>,
}

impl Terms {
    pub fn of_initialize(params: &Value) -> Self {
        Self {
            is_modern: false,
            agent: name(&params["clientInfo"]),
            capabilities: object(&params["capabilities"]),
            log_level: None,
        }
    }

    pub fn of_modern_request(params: &Value) -> Result<Self, ErrorData> {
        let given = &params["_meta"];
        let missing = |key| {
            ErrorData::invalid_params(
                format!("send `initialize` first, or `{key}` in `_meta`"),
                None,
            )
        };
        let version = given[meta::VERSION]
            .as_str()
            .ok_or_else(|| missing(meta::VERSION))?;
        if version != MODERN {
            let data = json!({ "supported": versions(), "requested": version });
            return Err(ErrorData::new(
                ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
                "Unsupported protocol version",
                Some(data),
            ));
        }
        let capabilities = Some(&given[meta::CAPABILITIES])
            .filter(|it| it.is_object())
            .ok_or_else(|| missing(meta::CAPABILITIES))?;
        let log_level = given[meta::LOG_LEVEL].as_str().map(str::to_owned);
        Ok(Self {
            is_modern: true,
            agent: name(&given[meta::CLIENT]),
            capabilities: capabilities.clone(),
            log_level,
        })
    }

    pub fn wants_log(&self, level: &Value) -> bool {
        let rank = |level: &str| LOG_LEVELS.iter().position(|known| *known == level);
        self.log_level.as_deref().map_or(!self.is_modern, |least| {
            level.as_str().and_then(rank) >= rank(least)
        })
    }

    /// Whether the client can answer a request such as `elicitation/create`.
    pub fn can_answer(&self, method: &str) -> bool {
        self.capabilities
            .get(method.split('/').next().unwrap_or_default())
            .is_some()
    }

    /// Adds what the client's era requires of a result, and drops what it would refuse.
    pub fn shape(&self, method: &str, mut result: Value) -> Value {
        let Some(fields) = result.as_object_mut() else {
            return result;
        };
        if self.is_modern {
            let is_complete =
                *fields.entry("resultType").or_insert(json!("complete")) == "complete";
            if is_complete
                && (method.ends_with("/list")
                    || ["resources/read", "server/discover"].contains(&method))
            {
                fields.entry("ttlMs").or_insert(json!(0));
                fields.entry("cacheScope").or_insert(json!("private"));
            }
            if let Some(given) = fields.entry("_meta").or_insert(json!({})).as_object_mut() {
                given.insert(meta::SERVER.to_owned(), implementation());
            }
        } else {
            let is_modern_only = |key: &str| ["resultType", "ttlMs", "cacheScope"].contains(&key);
            fields.retain(|key, value| {
                !is_modern_only(key) && (key != "structuredContent" || value.is_object())
            });
        }
        result
    }
}

pub fn is_modern(message: &Value) -> bool {
    message["params"]["_meta"].get(meta::VERSION).is_some()
}

pub fn versions() -> Vec<&'static str> {
    ProtocolVersion::KNOWN_VERSIONS
        .iter()
        .rev()
        .map(ProtocolVersion::as_str)
        .collect()
}

pub fn initialize_result(params: &Value) -> Value {
    let asked = params["protocolVersion"]
        .as_str()
        .filter(|asked| *asked != MODERN && versions().contains(asked));
    json!({
        "protocolVersion": asked.unwrap_or(NEWEST_LEGACY),
        "capabilities": capabilities(),
        "serverInfo": implementation(),
    })
}

pub fn discover_result() -> Value {
    json!({ "supportedVersions": versions(), "capabilities": capabilities() })
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

pub fn response(id: &Value, outcome: Result<Value, ErrorData>) -> Value {
    let mut response = json!({ "jsonrpc": "2.0", "id": id });
    match outcome {
        Ok(result) => response["result"] = result,
        Err(error) => response["error"] = json!(error),
    }
    response
}

fn capabilities() -> Value {
    json!({
        "tools": { "listChanged": true },
        "prompts": { "listChanged": true },
        "resources": { "listChanged": true, "subscribe": true },
        "completions": {},
        "logging": {},
    })
}

fn implementation() -> Value {
    json!({ "name": "plugdeck", "version": env!("CARGO_PKG_VERSION") })
}

fn name(info: &Value) -> Arc<str> {
    crate::base::text::clip(info["name"].as_str().unwrap_or("unnamed agent"), 60).into()
}

fn object(value: &Value) -> Value {
    if value.is_object() {
        value.clone()
    } else {
        json!({})
    }
}
