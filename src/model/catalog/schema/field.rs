//! One field of a form, and how typed text becomes its value.

use serde_json::{Map, Value};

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

    /// Anything nested or mixed, with a label such as `object`, `list of string` or `any`.
    Json(String),
}

impl FieldKind {
    /// The value that typed text stands for, or what is wrong with the text.
    pub fn parse(&self, typed: &str) -> Result<Value, &'static str> {
        let json = serde_json::from_str::<Value>(typed).ok();

        match self {
            Self::Text => Ok(typed.into()),
            Self::Integer => json.filter(is_integer).ok_or("must be a whole number"),
            Self::Number => json.filter(Value::is_number).ok_or("must be a number"),
            Self::Boolean => json
                .filter(Value::is_boolean)
                .ok_or("must be true or false"),
            Self::Choice(choices) => {
                let chosen = choices.iter().find(|choice| plain(choice) == typed);
                chosen.cloned().ok_or("must be one of its choices")
            }
            Self::Json(label) if label == "any" => Ok(json.unwrap_or_else(|| typed.into())),
            Self::Json(label) if label.starts_with("list") => {
                json.ok_or(r#"must be JSON, such as ["a", "b"]"#)
            }
            Self::Json(_) => json.ok_or(r#"must be JSON, such as {"key": "value"}"#),
        }
    }

    /// A value of the right shape, to start from.
    pub fn blank(&self) -> Value {
        match self {
            Self::Integer | Self::Number => 0.into(),
            Self::Boolean => false.into(),
            Self::Choice(choices) => choices.first().cloned().unwrap_or_default(),
            Self::Json(label) if label.starts_with("list") => Value::Array(Vec::new()),
            Self::Json(label) if label == "object" => Value::Object(Map::new()),
            Self::Text | Self::Json(_) => "".into(),
        }
    }

    /// What an empty field shows: its kind and, where that is typed as JSON, how.
    pub fn placeholder(&self) -> String {
        match self {
            Self::Json(label) if label.starts_with("list") => format!("{label}, as JSON: […, …]"),
            Self::Json(label) if label == "object" => format!("{label}, as JSON: {{\"key\": …}}"),
            _ => self.describe(),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Text => "string".to_owned(),
            Self::Integer => "integer".to_owned(),
            Self::Number => "number".to_owned(),
            Self::Boolean => "boolean".to_owned(),
            Self::Choice(choices) => {
                let choices: Vec<String> = choices.iter().map(plain).collect();
                choices.join(" | ")
            }
            Self::Json(label) => label.clone(),
        }
    }
}

/// A string without its quotes, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn is_integer(value: &Value) -> bool {
    value.is_i64() || value.is_u64()
}
