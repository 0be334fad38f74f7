//! The parts of a message that revision 2026-07-28 repeats in HTTP headers.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::model::protocol::meta;

pub const VERSION_HEADER: &str = "mcp-protocol-version";
const ANNOTATION: &str = "x-mcp-header";

/// An argument that a tool wants in a header as well.
pub struct Mirror {
    header: HeaderName,
    path: Vec<String>,
}

/// The mirrors that a tool's input schema asks for, or why the tool must be left out.
pub fn of_schema(schema: &Value) -> Result<Vec<Mirror>, String> {
    let mut mirrors = Vec::new();
    collect(schema, Some(Vec::new()), &mut mirrors).map(|()| mirrors)
}

/// `path` is `None` once anything but `properties` has been passed through.
fn collect(
    schema: &Value,
    path: Option<Vec<String>>,
    mirrors: &mut Vec<Mirror>,
) -> Result<(), String> {
    if let Some(alternatives) = schema.as_array() {
        return alternatives
            .iter()
            .try_for_each(|schema| collect(schema, None, mirrors));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match keyword.as_str() {
            ANNOTATION => {
                let path = path.clone().filter(|path| !path.is_empty());
                let path = path.ok_or("its `x-mcp-header` is not on a plain property")?;
                let name = value.as_str().filter(|name| !name.is_empty());
                let header =
                    name.and_then(|name| HeaderName::try_from(format!("mcp-param-{name}")).ok());
                let header = header.ok_or("its `x-mcp-header` is not a header's name")?;
                if !matches!(
                    schema["type"].as_str(),
                    Some("string" | "integer" | "boolean")
                ) {
                    return Err(
                        "its `x-mcp-header` is not on a string, integer or boolean".to_owned()
                    );
                } else if mirrors.iter().any(|mirror| mirror.header == header) {
                    return Err("it uses one `x-mcp-header` twice".to_owned());
                }
                mirrors.push(Mirror { header, path });
            }
            "properties" | "$defs" | "definitions" | "patternProperties" | "dependentSchemas" => {
                for (name, inner) in value.as_object().into_iter().flatten() {
                    let outer = path.as_ref().filter(|_| keyword == "properties");
                    collect(
                        inner,
                        outer.map(|outer| [&outer[..], std::slice::from_ref(name)].concat()),
                        mirrors,
                    )?;
                }
            }
            "const" | "default" | "enum" | "examples" => {}
            _ => collect(value, None, mirrors)?,
        }
    }
    Ok(())
}

/// The headers for a modern request; none for any other message.
pub fn headers(message: &Value, by_tool: &HashMap<String, Vec<Mirror>>) -> HeaderMap {
    let params = &message["params"];
    let (Some(version), Some(method)) = (
        params["_meta"][meta::VERSION].as_str(),
        message["method"].as_str(),
    ) else {
        return HeaderMap::new();
    };
    let name = match method {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ => None,
    };
    let standard = [
        (VERSION_HEADER, Some(version)),
        ("mcp-method", Some(method)),
        ("mcp-name", name),
    ];
    let standard = standard
        .into_iter()
        .filter_map(|(header, text)| Some((HeaderName::from_static(header), encode(text?)?)));
    let mirrors = name
        .filter(|_| method == "tools/call")
        .and_then(|tool| by_tool.get(tool))
        .into_iter()
        .flatten();
    let arguments = mirrors.filter_map(|mirror| {
        let value = match mirror
            .path
            .iter()
            .fold(&params["arguments"], |value, key| &value[key])
        {
            Value::String(text) => encode(text),
            value @ (Value::Bool(_) | Value::Number(_)) => encode(&value.to_string()),
            _ => None,
        };
        Some((mirror.header.clone(), value?))
    });
    standard.chain(arguments).collect()
}

fn encode(text: &str) -> Option<HeaderValue> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && wrapped(text).is_none();
    if is_plain {
        text.try_into().ok()
    } else {
        format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
            .try_into()
            .ok()
    }
}

pub fn decode(value: &HeaderValue) -> Option<String> {
    let text = value.to_str().ok()?;
    wrapped(text).map_or(Some(text.to_owned()), |inner| {
        String::from_utf8(BASE64_STANDARD.decode(inner).ok()?).ok()
    })
}

fn wrapped(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}
