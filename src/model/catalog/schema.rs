//! A JSON Schema as the fields that a person fills in, and the check of what they gave.

use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use crate::base::text;

const MAX_FAULTS: usize = 10;
const MAX_REFERENCE_HOPS: usize = 8;

#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub description: String,
    pub kind: FieldKind,
    pub is_required: bool,
    pub default: Option<Value>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum FieldKind {
    Text,
    Integer,
    Number,
    Boolean,
    Choice(Vec<Value>),
    /// Anything nested or mixed, with a word for it.
    Json(String),
}

impl FieldKind {
    /// The value that typed text stands for, or how it falls short.
    pub fn parse(&self, typed: &str) -> Result<Value, &'static str> {
        let json = serde_json::from_str::<Value>(typed).ok();
        match self {
            Self::Text => Ok(typed.into()),
            Self::Integer => json
                .filter(|it| it.is_i64() || it.is_u64())
                .ok_or("must be a whole number"),
            Self::Number => json.filter(Value::is_number).ok_or("must be a number"),
            Self::Boolean => json
                .filter(Value::is_boolean)
                .ok_or("must be true or false"),
            Self::Choice(choices) => choices
                .iter()
                .find(|it| plain(it) == typed)
                .cloned()
                .ok_or("must be one of its choices"),
            Self::Json(word) if word == "any" => Ok(json.unwrap_or_else(|| typed.into())),
            Self::Json(word) if word.starts_with("list") => {
                json.ok_or("must be JSON, such as [\"a\", \"b\"]")
            }
            Self::Json(_) => json.ok_or("must be JSON, such as {\"key\": \"value\"}"),
        }
    }

    /// A value of the right shape, to start from.
    pub fn blank(&self) -> Value {
        match self {
            Self::Integer | Self::Number => 0.into(),
            Self::Boolean => false.into(),
            Self::Choice(choices) => choices.first().cloned().unwrap_or_default(),
            Self::Json(word) if word.starts_with("list") => Value::Array(Vec::new()),
            Self::Json(word) if word == "object" => Value::Object(Default::default()),
            Self::Text | Self::Json(_) => "".into(),
        }
    }

    /// What an empty field shows: its kind and, where that is typed as JSON, how.
    pub fn placeholder(&self) -> String {
        match self {
            Self::Json(word) if word.starts_with("list") => format!("{word}, as JSON: […, …]"),
            Self::Json(word) if word == "object" => format!("{word}, as JSON: {{\"key\": …}}"),
            _ => self.describe(),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Text => "string".to_owned(),
            Self::Integer => "integer".to_owned(),
            Self::Number => "number".to_owned(),
            Self::Boolean => "boolean".to_owned(),
            Self::Choice(choices) => choices.iter().map(plain).collect::<Vec<_>>().join(" | "),
            Self::Json(word) => word.clone(),
        }
    }
}

/// A string without its quotes, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// The properties of `object`, a schema inside `root`, with the required ones first.
pub fn fields(object: &Value, root: &Value) -> Vec<Field> {
    let object = simplify(object, root);
    let required = object["required"].as_array().map_or(&[][..], Vec::as_slice);
    let field = |(name, declared): (&String, &Value)| {
        let schema = simplify(declared, root);
        let either = |key| {
            declared
                .get(key)
                .or(schema.get(key))
                .filter(|value| !value.is_null())
        };
        Field {
            name: name.clone(),
            description: either("description")
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned(),
            kind: kind(schema, root),
            is_required: required.iter().any(|required| required == name),
            default: either("default").cloned(),
        }
    };
    let mut fields: Vec<Field> = object["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(field)
        .collect();
    fields.sort_by_key(|field| !field.is_required);
    fields
}

/// The schema of what a nested field holds: the object itself, or a list's items.
pub fn inner<'a>(object: &'a Value, name: &str, root: &'a Value) -> &'a Value {
    let schema = simplify(&simplify(object, root)["properties"][name], root);
    schema.get("items").unwrap_or(schema)
}

/// Follows local references, and sees through the "or null" that generators put around optional values.
fn simplify<'a>(mut schema: &'a Value, root: &'a Value) -> &'a Value {
    for _ in 0..MAX_REFERENCE_HOPS {
        let referred = schema["$ref"]
            .as_str()
            .and_then(|reference| root.pointer(reference.strip_prefix('#')?));
        let alternatives = ["anyOf", "oneOf", "allOf"]
            .iter()
            .find_map(|keyword| schema[keyword].as_array());
        let real: Vec<_> = alternatives
            .into_iter()
            .flatten()
            .filter(|it| it["type"] != "null")
            .take(2)
            .collect();
        schema = match (referred, &real[..]) {
            (Some(referred), _) => referred,
            (None, [only]) if schema.get("properties").is_none() => only,
            _ => break,
        };
    }
    schema
}

fn type_name(schema: &Value) -> Option<&str> {
    let Some(listed) = schema["type"].as_array() else {
        return schema["type"].as_str();
    };
    let mut real = listed.iter().filter(|name| *name != "null");
    real.next().filter(|_| real.next().is_none())?.as_str()
}

fn kind(schema: &Value, root: &Value) -> FieldKind {
    let constants = |keyword| {
        schema
            .get(keyword)?
            .as_array()?
            .iter()
            .map(|it| it.get("const").cloned())
            .collect()
    };
    let choices = schema["enum"]
        .as_array()
        .cloned()
        .or_else(|| constants("oneOf"))
        .or_else(|| constants("anyOf"));
    if let Some(choices) = choices
        .or_else(|| Some(vec![schema.get("const")?.clone()]))
        .filter(|it| !it.is_empty())
    {
        return FieldKind::Choice(choices);
    }
    match type_name(schema) {
        Some("string") => FieldKind::Text,
        Some("integer") => FieldKind::Integer,
        Some("number") => FieldKind::Number,
        Some("boolean") => FieldKind::Boolean,
        Some("array") => FieldKind::Json(
            type_name(simplify(&schema["items"], root))
                .map_or("list".to_owned(), |item| format!("list of {item}")),
        ),
        other => FieldKind::Json(other.unwrap_or("any").to_owned()),
    }
}

#[derive(Debug, PartialEq)]
pub struct SchemaError {
    /// The top-level field that it concerns, if any.
    pub field: Option<String>,
    pub message: String,
}

/// What is wrong with `arguments`. A schema that cannot be compiled offline leaves the judgement to the server.
pub fn check(schema: &Value, arguments: &Value) -> Vec<SchemaError> {
    let Ok(validator) = jsonschema::validator_for(schema) else {
        return Vec::new();
    };
    let fault = |error: jsonschema::ValidationError<'_>| {
        let mut path: Vec<String> = error
            .instance_path()
            .iter()
            .map(|segment| segment.to_string())
            .collect();
        let words = match error.kind() {
            ValidationErrorKind::Required { property } => {
                path.push(plain(property));
                "is required".to_owned()
            }
            // The value itself may be a password.
            _ => error.masked_with("the value").to_string(),
        };
        let message = match (path.is_empty(), words.strip_prefix("the value ")) {
            (true, _) => words,
            (false, rest) => format!("`{}` {}", path.join("."), rest.unwrap_or(&words)),
        };
        SchemaError {
            field: path.into_iter().next(),
            message: text::clip(&message, 300).into_owned(),
        }
    };
    validator
        .iter_errors(arguments)
        .take(MAX_FAULTS)
        .map(fault)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn generated_schemas_become_simple_fields() {
        let schema = json!({
            "properties": {
                "limit": { "anyOf": [{ "type": "integer" }, { "type": "null" }], "default": null },
                "unit": { "$ref": "#/$defs/unit", "default": "km" },
                "tags": { "type": "array", "items": { "type": "string" } },
                "loop": { "$ref": "#/properties/loop" },
            },
            "required": ["tags"],
            "$defs": { "unit": { "enum": ["km", "mi"] } },
        });
        let seen: Vec<_> = fields(&schema, &schema)
            .into_iter()
            .map(|it| (it.name, it.kind.describe(), it.default))
            .collect();
        let expected = [
            ("tags", "list of string", None),
            ("limit", "integer", None),
            ("unit", "km | mi", Some(json!("km"))),
            ("loop", "any", None),
        ];
        assert_eq!(
            seen,
            expected.map(|(name, kind, default)| (name.to_owned(), kind.to_owned(), default))
        );
    }

    #[test]
    fn a_fault_names_its_field_and_not_its_value() {
        let schema = json!({ "properties": { "a": { "properties": { "b": { "type": "integer" } } } }, "required": ["c"] });
        let mut messages: Vec<_> = check(&schema, &json!({ "a": { "b": "pw" } }))
            .into_iter()
            .map(|it| it.message)
            .collect();
        messages.sort();
        assert_eq!(
            messages,
            ["`a.b` is not of type \"integer\"", "`c` is required"]
        );
    }
}
