//! A tool as its server describes it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::digest::sha256_hex;
use crate::base::redact::Redactor;
use crate::model::catalog::definition;
use crate::model::review::REVIEWED_KEYS;
use crate::model::stand_ins::StandIns;

/// In hexadecimal digits: enough that a server cannot craft two definitions with one digest.
const DIGEST_LENGTH: usize = 40;

/// Anthropic's API refuses the first three at the top of an input schema, and OpenAI's all five.
const REFUSED_KEYWORDS: [&str; 5] = ["oneOf", "anyOf", "allOf", "enum", "not"];

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,

    /// With secrets hidden.
    pub description: String,

    pub is_read_only: bool,
    pub is_destructive: bool,

    /// Its server takes a call to it only as a task.
    pub requires_task: bool,

    /// Of what a review compares, with secrets hidden, and whatever the order of its keys.
    pub digest: String,

    /// A keyword at the top of its input schema that some model APIs refuse.
    pub refused_keyword: Option<String>,

    /// The server's JSON, repaired. As text it takes a tenth of the memory of a tree.
    definition: Box<str>,

    /// The same for people to see, where that differs.
    without_secrets: Option<Box<str>>,

    pub stand_ins: StandIns,
}

impl Tool {
    pub fn from_definition(listed: &Value, redactor: &Redactor) -> Result<Self, String> {
        let mut definition = listed.clone();
        definition::repair_tool(&mut definition)?;
        Ok(Self::new(&definition, redactor))
    }

    /// With nothing repaired, for an agent that would otherwise have got it from the server.
    pub fn as_listed(listed: &Value, redactor: &Redactor) -> Result<Self, String> {
        if listed["name"].is_string() {
            Ok(Self::new(listed, redactor))
        } else {
            Self::from_definition(listed, redactor)
        }
    }

    fn new(definition: &Value, redactor: &Redactor) -> Self {
        let text = definition.to_string();
        let mut stand_ins = StandIns::default();
        let mut without_secrets = None;
        let mut digest = None;
        if redactor.finds_secret(&text) {
            let mut shown = definition.clone();
            remove_secret_defaults(&mut shown["inputSchema"], redactor);
            stand_ins.mask_schema(&mut shown, redactor);
            without_secrets = Some(shown.to_string().into());
            digest = Some(review_digest(&shown));
        }

        let is_at_top = |keyword: &&str| definition["inputSchema"].get(keyword).is_some();
        let refused_keyword = REFUSED_KEYWORDS.into_iter().find(is_at_top);

        let description = definition["description"].as_str().unwrap_or_default();
        Self {
            name: definition["name"].as_str().unwrap_or_default().to_owned(),
            description: redactor.apply(description).into_owned(),
            is_read_only: definition["annotations"]["readOnlyHint"] == true,
            is_destructive: definition["annotations"]["destructiveHint"] == true,
            requires_task: definition["execution"]["taskSupport"] == "required",
            digest: digest.unwrap_or_else(|| review_digest(definition)),
            refused_keyword: refused_keyword.map(str::to_owned),
            definition: text.into(),
            without_secrets,
            stand_ins,
        }
    }

    pub fn definition(&self) -> Value {
        serde_json::from_str(&self.definition).unwrap_or_default()
    }

    /// The definition for people to see, with secrets hidden.
    pub fn shown_definition(&self) -> Value {
        let text = self.without_secrets.as_ref().unwrap_or(&self.definition);
        serde_json::from_str(text).unwrap_or_default()
    }

    pub fn holds_secret(&self) -> bool {
        self.without_secrets.is_some()
    }

    /// What to send for `values` from a form that was made from the shown definition.
    pub fn real_arguments(&self, mut values: Value) -> Value {
        let shown_schema = &self.shown_definition()["inputSchema"];
        self.stand_ins.reveal_form(shown_schema, &mut values);
        values
    }

    /// The definition's length in bytes.
    pub fn size(&self) -> usize {
        self.definition.len()
    }

    pub fn estimated_tokens(&self) -> usize {
        estimate_tokens(self.definition.len())
    }
}

/// A rough size in a model's context, at four bytes a token.
pub fn estimate_tokens(bytes: usize) -> usize {
    bytes.div_ceil(4)
}

fn review_digest(definition: &Value) -> String {
    let mut reviewed = Value::from_iter(REVIEWED_KEYS.map(|key| definition[key].clone()));
    reviewed.sort_all_objects();

    let mut digest = sha256_hex(reviewed.to_string().as_bytes());
    digest.truncate(DIGEST_LENGTH);
    digest
}

/// Generators copy a server's settings into its schemas as defaults. Where such an argument may
/// be left out, a form leaves it to the server.
fn remove_secret_defaults(schema: &mut Value, redactor: &Redactor) {
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return;
    };

    for (name, property) in properties {
        if !required.iter().any(|listed| listed == name)
            && let Some(keywords) = property.as_object_mut()
            && let Some(default) = keywords.get("default")
            && redactor.finds_secret(&default.to_string())
        {
            keywords.shift_remove("default");
        }
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolList {
    pub tools: Vec<Arc<Tool>>,

    pub malformed: Vec<UnusableTool>,
}

/// A listed tool that cannot be offered.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct UnusableTool {
    pub name: String,
    pub reason: String,
}
