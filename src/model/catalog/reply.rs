//! The result of a tool, resource or prompt as parts that a person can read or save.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::base::text;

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
    pub fn readable(&self) -> std::borrow::Cow<'_, str> {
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
        let total = params["total"].as_f64().filter(|total| *total > 0.0);
        Self {
            done: params["progress"].as_f64().unwrap_or_default(),
            total,
            message: owned(&params["message"]),
        }
    }
}

impl std::fmt::Display for Progress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.done)?;
        if let Some(total) = &self.total {
            write!(formatter, " of {total}")?;
        }
        self.message.as_ref().map_or(Ok(()), |message| {
            write!(formatter, ": {}", text::clip(message, 200))
        })
    }
}

pub fn pretty(value: &Value) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default()
}

pub fn parts(result: &Value) -> Vec<Part> {
    let list = |key| result[key].as_array().into_iter().flatten();
    let messages = list("messages").map(|message| Part {
        heading: owned(&message["role"]),
        ..content(&message["content"])
    });
    let mut parts: Vec<Part> = list("content")
        .map(content)
        .chain(list("contents").map(resource))
        .chain(messages)
        .collect();
    if let Some(structured) = result
        .get("structuredContent")
        .filter(|value| !value.is_null())
    {
        // Servers are asked to repeat it as text for older clients.
        let repeats = |part: &Part| {
            serde_json::from_str::<Value>(&part.body.readable()).is_ok_and(|it| it == *structured)
        };
        parts.retain(|part| !repeats(part));
        parts.push(Part {
            heading: Some("structured content".to_owned()),
            body: Body::Text(pretty(structured)),
        });
    }
    parts
}

fn content(item: &Value) -> Part {
    let (heading, body) = match item["type"].as_str().unwrap_or("unknown") {
        "text" => (None, Body::Text(owned(&item["text"]).unwrap_or_default())),
        "image" | "audio" => (None, binary(item, "data")),
        "resource" => return resource(&item["resource"]),
        "resource_link" => (
            None,
            Body::Text(format!(
                "[link to {}]",
                item["uri"].as_str().unwrap_or_default()
            )),
        ),
        other => (
            None,
            Body::Binary {
                media_type: format!("{other} content"),
                bytes: item.to_string().into_bytes(),
            },
        ),
    };
    Part { heading, body }
}

fn resource(item: &Value) -> Part {
    Part {
        heading: owned(&item["uri"]),
        body: owned(&item["text"]).map_or_else(|| binary(item, "blob"), Body::Text),
    }
}

fn binary(item: &Value, key: &str) -> Body {
    let (encoded, declared) = (
        item[key].as_str().unwrap_or_default(),
        item["mimeType"].as_str().unwrap_or("binary data"),
    );
    match BASE64_STANDARD.decode(encoded) {
        Ok(bytes) => Body::Binary {
            media_type: declared.to_owned(),
            bytes,
        },
        Err(_) => Body::Binary {
            media_type: format!("{declared} that is not valid Base64"),
            bytes: encoded.into(),
        },
    }
}

fn owned(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
