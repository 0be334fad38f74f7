//! The result of a tool, resource or prompt as parts that a person can read or save.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::base::text;

const MAX_PROGRESS_MESSAGE_BYTES: usize = 200;

pub struct Part {
    /// A role, a URI, or what kind of content it is; nothing for a tool's plain text.
    pub heading: Option<String>,

    pub body: Body,
}

pub enum Body {
    Text(String),
    Binary { media_type: String, bytes: Vec<u8> },
}

impl Body {
    /// The text itself, or else its type and size.
    pub fn readable(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Binary { media_type, bytes } => {
                format!("[{media_type}, {}]", text::size(bytes.len())).into()
            }
        }
    }
}

/// How far a call has come.
pub struct Progress {
    pub done: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

impl Progress {
    pub fn of(params: &Value) -> Self {
        Self {
            done: params["progress"].as_f64().unwrap_or_default(),
            total: params["total"].as_f64().filter(|total| *total > 0.0),
            message: owned_string(&params["message"]),
        }
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.done)?;
        if let Some(total) = &self.total {
            write!(formatter, " of {total}")?;
        }
        if let Some(message) = &self.message {
            let message = text::clip(message, MAX_PROGRESS_MESSAGE_BYTES);
            write!(formatter, ": {message}")?;
        }
        Ok(())
    }
}

pub fn pretty(value: &Value) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default()
}

/// The parts of a tool's `content`, a resource's `contents` or a prompt's `messages`.
pub fn parts(result: &Value) -> Vec<Part> {
    let items = |key| result[key].as_array().into_iter().flatten();

    let mut parts = Vec::new();
    parts.extend(items("content").map(content_part));
    parts.extend(items("contents").map(resource_part));
    parts.extend(items("messages").map(message_part));

    let structured = &result["structuredContent"];
    if !structured.is_null() {
        // Servers are asked to repeat it as text for older clients.
        parts.retain(|part| !repeats(part, structured));
        parts.push(Part {
            heading: Some("structured content".to_owned()),
            body: Body::Text(pretty(structured)),
        });
    }
    parts
}

fn repeats(part: &Part, structured: &Value) -> bool {
    let parsed = serde_json::from_str::<Value>(&part.body.readable());
    parsed.is_ok_and(|json| json == *structured)
}

fn content_part(item: &Value) -> Part {
    let body = match item["type"].as_str().unwrap_or("unknown") {
        "text" => Body::Text(owned_string(&item["text"]).unwrap_or_default()),
        "image" | "audio" => binary_body(item, "data"),
        "resource" => return resource_part(&item["resource"]),
        "resource_link" => {
            let uri = item["uri"].as_str().unwrap_or_default();
            Body::Text(format!("[link to {uri}]"))
        }
        other => Body::Binary {
            media_type: format!("{other} content"),
            bytes: item.to_string().into_bytes(),
        },
    };

    Part {
        heading: None,
        body,
    }
}

fn resource_part(item: &Value) -> Part {
    let body = match owned_string(&item["text"]) {
        Some(text) => Body::Text(text),
        None => binary_body(item, "blob"),
    };

    Part {
        heading: owned_string(&item["uri"]),
        body,
    }
}

fn message_part(message: &Value) -> Part {
    Part {
        heading: owned_string(&message["role"]),
        body: content_part(&message["content"]).body,
    }
}

/// Decodes the Base64 under `key`.
fn binary_body(item: &Value, key: &str) -> Body {
    let encoded = item[key].as_str().unwrap_or_default();
    let media_type = item["mimeType"].as_str().unwrap_or("binary data");

    match BASE64_STANDARD.decode(encoded) {
        Ok(bytes) => Body::Binary {
            media_type: media_type.to_owned(),
            bytes,
        },
        Err(_) => Body::Binary {
            media_type: format!("{media_type} that is not valid Base64"),
            bytes: encoded.into(),
        },
    }
}

fn owned_string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
