//! Checks a call's arguments against a JSON Schema.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::field::plain;
use crate::base::text;

const MAX_ERRORS: usize = 10;
const MAX_MESSAGE_BYTES: usize = 300;

#[derive(Debug, PartialEq)]
pub struct SchemaError {
    /// The top-level field that it concerns, if any.
    pub field: Option<String>,

    pub message: String,
}

/// What is wrong with `arguments`.
///
/// A schema that cannot be compiled offline leaves the judgement to the server.
pub fn check(schema: &Value, arguments: &Value) -> Vec<SchemaError> {
    let Ok(validator) = jsonschema::validator_for(schema) else {
        return Vec::new();
    };

    validator
        .iter_errors(arguments)
        .take(MAX_ERRORS)
        .map(describe)
        .collect()
}

fn describe(error: ValidationError<'_>) -> SchemaError {
    let segments = error.instance_path().iter();
    let mut path: Vec<String> = segments.map(|segment| segment.to_string()).collect();

    let mut message = match error.kind() {
        ValidationErrorKind::Required { property } => {
            path.push(plain(property));
            "is required".to_owned()
        }
        // The value itself may be a password.
        _ => error.masked_with("the value").to_string(),
    };

    if !path.is_empty() {
        let problem = message.strip_prefix("the value ").unwrap_or(&message);
        message = format!("`{}` {problem}", path.join("."));
    }

    SchemaError {
        field: path.into_iter().next(),
        message: text::clip(&message, MAX_MESSAGE_BYTES).into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_names_its_field_and_not_its_value() {
        let schema = json!({
            "properties": { "a": { "properties": { "b": { "type": "integer" } } } },
            "required": ["c"],
        });
        let errors = check(&schema, &json!({ "a": { "b": "pw" } }));

        let mut messages: Vec<String> = errors.into_iter().map(|error| error.message).collect();
        messages.sort();
        assert_eq!(
            messages,
            ["`a.b` is not of type \"integer\"", "`c` is required"]
        );
    }
}
