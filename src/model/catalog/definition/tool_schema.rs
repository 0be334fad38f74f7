//! Repairs the top level of a tool's schemas, which is as far as clients check them in a list.

use serde_json::{Map, Value, json};

use super::{Flaw, is_nothing};

pub const TYPE_NAMES: [&str; 7] = [
    "string", "number", "integer", "boolean", "object", "array", "null",
];

pub fn repair_input(schema: &mut Map<String, Value>) -> Result<(), Flaw> {
    // Arguments are always an object, so a schema that allows one can mean nothing else.
    if !schema.get("type").is_none_or(allows_object) {
        return Err("its `inputSchema` has a `type` other than `object`");
    }
    schema.insert("type".to_owned(), "object".into());

    repair_keywords(schema)
}

/// False if it cannot be repaired.
pub fn repair_output(schema: &mut Value) -> bool {
    let keywords = schema.as_object_mut();
    keywords.is_some_and(|keywords| repair_keywords(keywords).is_ok())
}

fn allows_object(declared: &Value) -> bool {
    match declared {
        Value::Null => true,
        Value::String(name) => name.is_empty() || name.eq_ignore_ascii_case("object"),
        Value::Array(names) => names.iter().any(|name| name == "object"),
        _ => false,
    }
}

fn repair_keywords(schema: &mut Map<String, Value>) -> Result<(), Flaw> {
    schema.retain(|keyword, value| match keyword.as_str() {
        "$schema" => value.is_string(),
        "properties" => !value.is_null(),
        // As a boolean it is about the schema itself, as in draft 3, and names no property.
        "required" => value.is_array() || !(is_nothing(value) || value.is_boolean()),
        _ => true,
    });

    if let Some(properties) = schema.get_mut("properties") {
        repair_properties(properties)?;
    }
    if let Some(required) = schema.get_mut("required") {
        repair_required(required)?;
    }
    Ok(())
}

fn repair_properties(properties: &mut Value) -> Result<(), Flaw> {
    if is_nothing(properties) {
        *properties = json!({});
    }
    let Some(properties) = properties.as_object_mut() else {
        return Err("the `properties` of its `inputSchema` is not an object");
    };

    for property in properties.values_mut() {
        match &*property {
            Value::Object(_) | Value::Bool(_) => {}
            Value::String(name) if TYPE_NAMES.contains(&name.as_str()) => {
                *property = json!({ "type": name });
            }
            other if is_nothing(other) => *property = json!({}),
            _ => return Err("a property of its `inputSchema` is not a schema"),
        }
    }
    Ok(())
}

fn repair_required(required: &mut Value) -> Result<(), Flaw> {
    if required.is_string() {
        *required = json!([required]);
    }

    if let Some(names) = required.as_array_mut() {
        names.retain(|name| !name.is_null());
        if names.iter().all(Value::is_string) {
            return Ok(());
        }
    }
    Err("the `required` of its `inputSchema` is not a list of names")
}
