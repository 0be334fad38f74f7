//! A tool as its server describes it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::redact::Redactor;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    /// With secrets hidden.
    pub description: String,
    pub is_read_only: bool,
    /// The JSON as the server sent it. As text it takes a tenth of the memory of a tree.
    definition: Box<str>,
    /// The same for people to see, where that differs.
    without_secrets: Option<Box<str>>,
}

impl Tool {
    pub fn from_definition(definition: &Value, redactor: &Redactor) -> Result<Self, String> {
        let name = definition["name"]
            .as_str()
            .filter(|name| !name.is_empty())
            .ok_or("it has no name")?;
        if !definition["inputSchema"].is_object() {
            return Err("its `inputSchema` is missing or not an object".to_owned());
        }
        let text = definition.to_string();
        let without_secrets = redactor.finds_secret(&text).then(|| {
            let mut shown = definition.clone();
            hide_secrets(&mut shown, redactor);
            shown.to_string().into()
        });
        Ok(Self {
            name: name.to_owned(),
            description: redactor
                .apply(definition["description"].as_str().unwrap_or_default())
                .into_owned(),
            is_read_only: definition["annotations"]["readOnlyHint"] == true,
            definition: text.into(),
            without_secrets,
        })
    }

    pub fn definition(&self) -> Value {
        serde_json::from_str(&self.definition).unwrap_or_default()
    }

    pub fn shown_definition(&self) -> Value {
        serde_json::from_str(self.without_secrets.as_ref().unwrap_or(&self.definition))
            .unwrap_or_default()
    }

    pub fn size(&self) -> usize {
        self.definition.len()
    }

    /// A rough size in a model's context, at four bytes a token.
    pub fn estimated_tokens(&self) -> usize {
        self.definition.len().div_ceil(4)
    }
}

/// Generators copy a server's settings into its schemas. A default goes whole, so that no form sends `[hidden]`.
fn hide_secrets(schema: &mut Value, redactor: &Redactor) {
    match schema {
        Value::Array(schemas) => schemas
            .iter_mut()
            .for_each(|schema| hide_secrets(schema, redactor)),
        Value::Object(keywords) => {
            keywords.retain(|keyword, value| {
                keyword != "default" || !redactor.finds_secret(&value.to_string())
            });
            for (keyword, value) in keywords {
                match (keyword.as_str(), value) {
                    ("description", text @ Value::String(_)) => redactor.apply_to_json(text),
                    ("properties", Value::Object(named)) => {
                        named.values_mut().for_each(|it| hide_secrets(it, redactor))
                    }
                    (_, value) => hide_secrets(value, redactor),
                }
            }
        }
        _ => {}
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolList {
    pub tools: Vec<Arc<Tool>>,
    /// The name and fault of each tool that cannot be used.
    pub malformed: Vec<(String, String)>,
}
