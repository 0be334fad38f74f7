//! A tool as its server describes it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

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
        let mut without_secrets = None;
        if redactor.finds_secret(&text) {
            let mut redacted = definition.clone();
            hide_secrets(&mut redacted, redactor);
            without_secrets = Some(redacted.to_string().into());
        }

        let description = definition["description"].as_str().unwrap_or_default();
        Ok(Self {
            name: name.to_owned(),
            description: redactor.apply(description).into_owned(),
            is_read_only: definition["annotations"]["readOnlyHint"] == true,
            definition: text.into(),
            without_secrets,
        })
    }

    pub fn definition(&self) -> Value {
        serde_json::from_str(&self.definition).unwrap_or_default()
    }

    /// The definition for people to see, with secrets hidden.
    pub fn shown_definition(&self) -> Value {
        let text = self.without_secrets.as_ref().unwrap_or(&self.definition);
        serde_json::from_str(text).unwrap_or_default()
    }

    /// The definition's length in bytes.
    pub fn size(&self) -> usize {
        self.definition.len()
    }

    /// A rough size in a model's context, at four bytes a token.
    pub fn estimated_tokens(&self) -> usize {
        self.definition.len().div_ceil(4)
    }
}

/// Generators copy a server's settings into its schemas, as defaults and in descriptions.
fn hide_secrets(schema: &mut Value, redactor: &Redactor) {
    match schema {
        Value::Array(schemas) => {
            for schema in schemas {
                hide_secrets(schema, redactor);
            }
        }
        Value::Object(keywords) => hide_secrets_in_keywords(keywords, redactor),
        _ => {}
    }
}

fn hide_secrets_in_keywords(keywords: &mut Map<String, Value>, redactor: &Redactor) {
    // A secret default is removed whole, so that no form sends `[hidden]`.
    keywords.retain(|keyword, value| {
        let is_secret_default = keyword == "default" && redactor.finds_secret(&value.to_string());
        !is_secret_default
    });

    for (keyword, value) in keywords {
        match value {
            Value::String(_) if keyword == "description" => redactor.apply_to_json(value),
            // These keys are names of properties, which may happen to be `default`.
            Value::Object(properties) if keyword == "properties" => {
                for property in properties.values_mut() {
                    hide_secrets(property, redactor);
                }
            }
            _ => hide_secrets(value, redactor),
        }
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolList {
    pub tools: Vec<Arc<Tool>>,

    /// The name of each tool that cannot be used, and what is wrong with it.
    pub malformed: Vec<(String, String)>,
}
