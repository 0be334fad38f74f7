//! The parts of a message that revision 2026-07-28 repeats in HTTP headers.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::IntoHeaderName;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::model::protocol::meta;

pub const VERSION_HEADER: &str = "mcp-protocol-version";
const ANNOTATION: &str = "x-mcp-header";

// These surround a header's value when it has to be sent as Base64.
const BASE64_PREFIX: &str = "=?base64?";
const BASE64_SUFFIX: &str = "?=";

/// An argument that a tool wants in a header as well.
pub struct Mirror {
    header: HeaderName,

    /// The keys that lead to it in the call's arguments.
    path: Vec<String>,
}

/// The mirrors that a tool's input schema asks for, or why the tool must be left out.
pub fn of_schema(schema: &Value) -> Result<Vec<Mirror>, String> {
    let mut mirrors = Vec::new();
    collect(schema, Some(&[]), &mut mirrors)?;
    Ok(mirrors)
}

/// `path` is `None` once the walk has passed through anything but `properties`.
fn collect(
    schema: &Value,
    path: Option<&[String]>,
    mirrors: &mut Vec<Mirror>,
) -> Result<(), &'static str> {
    for alternative in schema.as_array().into_iter().flatten() {
        collect(alternative, None, mirrors)?;
    }

    for (keyword, value) in entries(schema) {
        match keyword.as_str() {
            ANNOTATION => {
                let mirror = read_annotation(schema, path)?;
                if mirrors.iter().any(|other| other.header == mirror.header) {
                    return Err("it uses one `x-mcp-header` twice");
                }
                mirrors.push(mirror);
            }
            "properties" => {
                for (name, property) in entries(value) {
                    let property_path = path.map(|path| child_path(path, name));
                    collect(property, property_path.as_deref(), mirrors)?;
                }
            }
            "$defs" | "definitions" | "patternProperties" | "dependentSchemas" => {
                for (_, subschema) in entries(value) {
                    collect(subschema, None, mirrors)?;
                }
            }
            // These hold data, not schemas.
            "const" | "default" | "enum" | "examples" => {}
            _ => collect(value, None, mirrors)?,
        }
    }
    Ok(())
}

/// An object's entries; none for any other value.
fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn child_path(parent: &[String], name: &str) -> Vec<String> {
    let mut path = parent.to_vec();
    path.push(name.to_owned());
    path
}

fn read_annotation(schema: &Value, path: Option<&[String]>) -> Result<Mirror, &'static str> {
    let Some(path) = path.filter(|path| !path.is_empty()) else {
        return Err("its `x-mcp-header` is not on a plain property");
    };
    let Some(header) = header_name(&schema[ANNOTATION]) else {
        return Err("its `x-mcp-header` is not a header's name");
    };

    let type_name = schema["type"].as_str();
    if !matches!(type_name, Some("string" | "integer" | "boolean")) {
        return Err("its `x-mcp-header` is not on a string, integer or boolean");
    }

    Ok(Mirror {
        header,
        path: path.to_vec(),
    })
}

fn header_name(annotation: &Value) -> Option<HeaderName> {
    let name = annotation.as_str().filter(|name| !name.is_empty())?;
    HeaderName::try_from(format!("mcp-param-{name}")).ok()
}

/// The headers for a modern request; none for any other message.
pub fn headers(message: &Value, by_tool: &HashMap<String, Vec<Mirror>>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let params = &message["params"];
    let Some(version) = params["_meta"][meta::VERSION].as_str() else {
        return headers;
    };
    let Some(method) = message["method"].as_str() else {
        return headers;
    };
    append(&mut headers, VERSION_HEADER, version);
    append(&mut headers, "mcp-method", method);

    let name = match method {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ => None,
    };
    let Some(name) = name else {
        return headers;
    };
    append(&mut headers, "mcp-name", name);

    if method == "tools/call"
        && let Some(mirrors) = by_tool.get(name)
    {
        for mirror in mirrors {
            mirror.append_to(&mut headers, &params["arguments"]);
        }
    }
    headers
}

impl Mirror {
    /// Adds the header, if the arguments have a plain value for it.
    fn append_to(&self, headers: &mut HeaderMap, arguments: &Value) {
        let mut value = arguments;
        for key in &self.path {
            value = &value[key];
        }

        match value {
            Value::String(text) => append(headers, &self.header, text),
            Value::Bool(_) | Value::Number(_) => append(headers, &self.header, &value.to_string()),
            _ => {}
        }
    }
}

fn append(headers: &mut HeaderMap, name: impl IntoHeaderName, text: &str) {
    if let Some(value) = encode(text) {
        headers.append(name, value);
    }
}

fn encode(text: &str) -> Option<HeaderValue> {
    let is_printable_ascii = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    let is_plain = is_printable_ascii && text.trim() == text && base64_payload(text).is_none();
    if is_plain {
        return HeaderValue::try_from(text).ok();
    }

    let payload = BASE64_STANDARD.encode(text);
    HeaderValue::try_from(format!("{BASE64_PREFIX}{payload}{BASE64_SUFFIX}")).ok()
}

pub fn decode(value: &HeaderValue) -> Option<String> {
    let text = value.to_str().ok()?;
    let Some(payload) = base64_payload(text) else {
        return Some(text.to_owned());
    };

    let bytes = BASE64_STANDARD.decode(payload).ok()?;
    String::from_utf8(bytes).ok()
}

fn base64_payload(text: &str) -> Option<&str> {
    text.strip_prefix(BASE64_PREFIX)?
        .strip_suffix(BASE64_SUFFIX)
}
