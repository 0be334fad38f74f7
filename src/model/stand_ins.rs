//! Hides secrets in what a person picks from or edits, and puts them back in what is sent.
//!
//! A server's settings turn up in its URIs, prompt names and schemas. It must get those back whole.

use std::collections::BTreeSet;
use std::{fmt, mem};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::redact::{HIDDEN, Redactor};
use crate::model::catalog::schema;

/// These hold data or prose. Hiding part of any other keyword would change what the schema means.
const SHOWN_KEYWORDS: [&str; 7] = [
    "const",
    "default",
    "description",
    "enum",
    "enumNames",
    "examples",
    "title",
];

/// The members of these are named by the schema's author, and may be called like a keyword.
const SCHEMA_MAPS: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];

/// A stand-in need not meet these, though its secret does.
const TEXT_CONSTRAINTS: [&str; 4] = ["pattern", "format", "minLength", "maxLength"];

/// The secrets behind `[hidden]`, `[hidden 2]` and so on, in one definition, question or list.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StandIns {
    secrets: Vec<String>,

    /// Each text that has a stand-in, as it is shown.
    masked_texts: BTreeSet<String>,
}

/// JSON for people to see, and the way back.
#[derive(Serialize, Deserialize)]
pub struct Masked {
    pub shown: Value,
    pub stand_ins: StandIns,
}

impl Masked {
    pub fn new(mut value: Value, redactor: &Redactor) -> Self {
        let mut stand_ins = StandIns::default();
        stand_ins.mask(&mut value, redactor);

        Self {
            shown: value,
            stand_ins,
        }
    }
}

impl StandIns {
    /// Masks each string in `value`. Keys are left alone.
    fn mask(&mut self, value: &mut Value, redactor: &Redactor) {
        for_each_text(value, &mut |text| {
            let secrets = redactor.secrets_in(text);
            if !secrets.is_empty() {
                *text = self.replace_secrets(text, &secrets);
                self.masked_texts.insert(text.clone());
            }
        });
    }

    /// Masks a JSON Schema so that it accepts the masked form of what it accepted.
    pub fn mask_schema(&mut self, schema: &mut Value, redactor: &Redactor) {
        match schema {
            Value::Array(schemas) => {
                for schema in schemas {
                    self.mask_schema(schema, redactor);
                }
            }
            Value::Object(keywords) => self.mask_keywords(keywords, redactor),
            _ => {}
        }
    }

    fn mask_keywords(&mut self, keywords: &mut Map<String, Value>, redactor: &Redactor) {
        let has_secret = |keyword: &str| {
            let value = keywords.get(keyword);
            value.is_some_and(|value| redactor.finds_secret(&value.to_string()))
        };
        if ["const", "default", "enum", "pattern"]
            .into_iter()
            .any(has_secret)
        {
            keywords.retain(|keyword, value| {
                !TEXT_CONSTRAINTS.contains(&keyword.as_str()) || value == "password"
            });
        }

        for (keyword, value) in keywords {
            match value {
                _ if SHOWN_KEYWORDS.contains(&keyword.as_str()) => self.mask(value, redactor),
                Value::Object(schemas) if SCHEMA_MAPS.contains(&keyword.as_str()) => {
                    for schema in schemas.values_mut() {
                        self.mask_schema(schema, redactor);
                    }
                }
                _ => self.mask_schema(value, redactor),
            }
        }
    }

    /// Goes through the pieces between secrets, so that no stand-in is itself searched.
    fn replace_secrets(&mut self, text: &str, secrets: &[String]) -> String {
        let Some((secret, shorter)) = secrets.split_first() else {
            return text.to_owned();
        };
        if !text.contains(secret) {
            return self.replace_secrets(text, shorter);
        }

        let known = self.secrets.iter().position(|known| known == secret);
        let index = known.unwrap_or(self.secrets.len());
        if known.is_none() {
            self.secrets.push(secret.clone());
        }

        let pieces: Vec<String> = text
            .split(secret)
            .map(|piece| self.replace_secrets(piece, shorter))
            .collect();
        pieces.join(&stand_in(index))
    }

    /// `text` with the secret for each stand-in. It is for the server, and never to be shown.
    pub fn reveal(&self, text: &str) -> String {
        let mut revealed = text.to_owned();
        for (index, secret) in self.secrets.iter().enumerate() {
            revealed = revealed.replace(&stand_in(index), secret);
        }
        revealed
    }

    /// Reveals `text` only if the whole of it is something that was masked.
    pub fn reveal_if_masked(&self, text: &str) -> String {
        if self.masked_texts.contains(text) {
            self.reveal(text)
        } else {
            text.to_owned()
        }
    }

    /// Reveals the choices and defaults among a form's `values`, also a default that was edited.
    ///
    /// Other text stays as typed: a pasted log that says `[hidden]` must not carry a secret off.
    pub fn reveal_form(&self, shown_schema: &Value, values: &mut Value) {
        let fields = schema::fields(shown_schema, shown_schema);

        for (name, value) in values.as_object_mut().into_iter().flatten() {
            let field = fields.iter().find(|field| field.name == *name);
            let default = field.and_then(|field| field.default.as_ref()?.as_str());

            if default.is_some_and(|default| self.masked_texts.contains(default)) {
                for_each_text(value, &mut |text| *text = self.reveal(text));
            } else {
                for_each_text(value, &mut |text| *text = self.reveal_if_masked(text));
            }
        }
    }

    /// `text` with these secrets hidden, for a message that may quote the real schema.
    pub fn conceal(&self, text: &str) -> String {
        let redactor = Redactor::default();
        for secret in &self.secrets {
            redactor.hide_secret(secret);
        }
        redactor.apply(text).into_owned()
    }
}

impl fmt::Debug for StandIns {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("StandIns").finish_non_exhaustive()
    }
}

/// A server's request for input, masked for the person who answers it.
#[derive(Default)]
pub struct MaskedQuestion {
    shown_schema: Value,
    stand_ins: StandIns,
}

impl MaskedQuestion {
    /// Hides the secrets in the question's `params`.
    pub fn mask(params: &mut Value, redactor: &Redactor) -> Self {
        let mut masked = Self::default();
        if let Some(schema) = params.get_mut("requestedSchema") {
            masked.shown_schema = mem::take(schema);
        }
        redactor.apply_to_json(params);

        masked
            .stand_ins
            .mask_schema(&mut masked.shown_schema, redactor);
        if let Some(schema) = params.get_mut("requestedSchema") {
            schema.clone_from(&masked.shown_schema);
        }
        masked
    }

    pub fn reveal(&self, answer: &mut Value) {
        if let Some(content) = answer.get_mut("content") {
            self.stand_ins.reveal_form(&self.shown_schema, content);
        }
    }
}

fn stand_in(index: usize) -> String {
    match index {
        0 => HIDDEN.to_owned(),
        _ => format!("[hidden {}]", index + 1),
    }
}

fn for_each_text(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => {
            for item in items {
                for_each_text(item, visit);
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                for_each_text(member, visit);
            }
        }
        _ => {}
    }
}
