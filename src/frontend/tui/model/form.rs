//! A form made from a JSON Schema.
//!
//! The same form serves for a tool's arguments, a server's question, settings and secrets.

use serde_json::{Map, Value};
use tui_input::{Input, InputRequest};

use super::dialog::{AnswerSender, Attachment};
use super::offers::Offer;
use crate::model::agent::{AgentName, DoubledPlugin};
use crate::model::catalog::CatalogTool;
use crate::model::catalog::schema::{self, Field, FieldKind, SchemaError};
use crate::model::outline::ServerRow;
use crate::model::plugin::PluginInfo;
use crate::model::server::{ServerDraft, ServerId};
use crate::ops::credentials::Forget;

#[derive(Clone)]
pub struct Form {
    pub title: String,
    pub introduction: String,
    pub schema: Value,
    pub fields: Vec<FormField>,

    /// An index into `fields`.
    pub focus: usize,

    /// Values from the editor that no field can hold.
    extras: Map<String, Value>,

    /// An error that belongs to no field.
    pub error: Option<String>,

    pub purpose: Purpose,
}

#[derive(Clone)]
pub struct FormField {
    pub definition: Field,
    pub label: String,
    pub input: Input,
    pub is_masked: bool,
    pub error: Option<String>,
}

/// What a form's values are for.
#[derive(Clone)]
pub enum Purpose {
    Call(CatalogTool),
    Answer(AnswerSender),
    Prompt {
        server: ServerId,
        prompt: Offer,
    },
    Template {
        server: ServerId,
        template: Offer,
    },

    /// With the row that it opened on, so that only changes are written.
    Settings(ServerRow),

    PluginSettings(Box<PluginInfo>),

    /// What the servers of a pasted snippet still lack.
    Blanks(Vec<ServerDraft>),

    NewPlugin,

    /// Each field is a variable of that name.
    Variables(ServerRow),

    /// The fields are a `name` and a `value`.
    NamedSecret {
        server: ServerRow,
        kind: SecretKind,
    },

    Forget {
        server: ServerRow,
        choices: Vec<Forget>,
    },
    NewServer,
    NewServerIn(AgentName),
    NewMarketplace,
    KeepOne(Vec<DoubledPlugin>),
    Save(Vec<Attachment>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SecretKind {
    Variable,
    Header,
}

impl Form {
    pub fn new(title: String, introduction: &str, schema: Value, purpose: Purpose) -> Self {
        let fields = schema::fields(&schema, &schema)
            .into_iter()
            .map(|definition| FormField::new(definition, &schema))
            .collect();

        Self {
            title,
            introduction: introduction.to_owned(),
            schema,
            fields,
            focus: 0,
            extras: Map::new(),
            error: None,
            purpose,
        }
    }

    /// One whose fields go by their `title`. A tool's go by the names that a model sees.
    pub fn labelled(title: String, introduction: &str, schema: Value, purpose: Purpose) -> Self {
        let mut form = Self::new(title, introduction, schema, purpose);
        for field in &mut form.fields {
            let property = &form.schema["properties"][&field.definition.name];
            if let Some(label) = property["title"].as_str() {
                field.label = label.to_owned();
            }
        }
        form
    }

    /// In a form that asks questions, enter goes to the next open one before it submits.
    pub fn next_question(&self) -> Option<usize> {
        let asks = matches!(
            self.purpose,
            Purpose::PluginSettings(_) | Purpose::Blanks(_)
        );
        let is_open = |index: &usize| self.fields[*index].input.value().is_empty();
        (self.focus + 1..self.fields.len())
            .find(is_open)
            .filter(|_| asks)
    }

    /// Whether its values can be written in the user's editor.
    pub fn allows_editor(&self) -> bool {
        matches!(self.purpose, Purpose::Call(_) | Purpose::Answer(_))
    }

    /// Replaces all that was typed.
    pub fn fill(&mut self, values: &Value) {
        self.extras = values.as_object().cloned().unwrap_or_default();

        for field in &mut self.fields {
            let Some(value) = self.extras.shift_remove(&field.definition.name) else {
                field.input = Input::default();
                continue;
            };
            field.set_value(&value);

            // An empty field means "left out", so these two can only be kept on the side.
            if value.is_null() || value == "" {
                self.extras.insert(field.definition.name.clone(), value);
            }
        }
    }

    /// Everything typed so far, valid or not, for the editor.
    pub fn draft(&self) -> Value {
        let mut values = self.extras.clone();

        for field in &self.fields {
            let Field { name, kind, .. } = &field.definition;
            let typed = field.input.value();
            if !typed.is_empty() {
                let value = kind.parse(typed).unwrap_or_else(|_| typed.into());
                values.insert(name.clone(), value);
            } else if field.definition.is_required && !values.contains_key(name) {
                values.insert(name.clone(), kind.blank());
            }
        }
        Value::Object(values)
    }

    /// The values, if they fit the schema. Otherwise marks the errors, and focuses the first.
    pub fn validate(&mut self) -> Option<Value> {
        let values = self.parse_fields();

        self.error = None;
        for error in schema::check(&self.schema, &values) {
            self.mark_error(error);
        }

        if let Some(index) = self.fields.iter().position(|field| field.error.is_some()) {
            self.focus = index;
            return None;
        }
        if self.error.is_some() {
            return None;
        }
        Some(values)
    }

    /// The values of the fields that can be parsed. The others get an error.
    fn parse_fields(&mut self) -> Value {
        let mut values = self.extras.clone();

        for field in &mut self.fields {
            field.error = None;
            let typed = field.input.value();
            if typed.is_empty() {
                continue;
            }

            let Field { name, kind, .. } = &field.definition;
            match kind.parse(typed) {
                Ok(value) => {
                    values.insert(name.clone(), value);
                }
                Err(why) => field.error = Some(format!("`{name}` {why}")),
            }
        }
        Value::Object(values)
    }

    /// Puts an error on its field, or else on the form. Each keeps the first that it gets.
    fn mark_error(&mut self, error: SchemaError) {
        let name = error.field.as_ref();
        let mut fields = self.fields.iter_mut();
        let slot = match fields.find(|field| name == Some(&field.definition.name)) {
            Some(field) => &mut field.error,
            None => &mut self.error,
        };
        slot.get_or_insert(error.message);
    }

    /// The names of the values that are sent although the form has no field for them.
    pub fn extras(&self) -> impl Iterator<Item = &String> {
        self.extras.keys().filter(|name| !self.has_field(name))
    }

    fn has_field(&self, name: &str) -> bool {
        self.fields
            .iter()
            .any(|field| field.definition.name == name)
    }
}

impl FormField {
    fn new(definition: Field, form_schema: &Value) -> Self {
        let property = &form_schema["properties"][&definition.name];
        let is_masked = property["writeOnly"] == true || property["format"] == "password";
        let default = definition.default.as_ref().map(schema::plain);

        Self {
            label: definition.name.clone(),
            definition,
            input: Input::new(default.unwrap_or_default()),
            is_masked,
            error: None,
        }
    }

    /// What `←` and `→` go through. The empty choice leaves an optional field out.
    pub fn choices(&self) -> Option<Vec<String>> {
        let mut choices = match &self.definition.kind {
            FieldKind::Boolean => vec!["true".to_owned(), "false".to_owned()],
            FieldKind::Choice(values) => values.iter().map(schema::plain).collect(),
            _ => return None,
        };

        if !self.definition.is_required && self.definition.default.is_none() {
            choices.insert(0, String::new());
        }
        Some(choices)
    }

    /// Handles a typed key.
    ///
    /// In a field of choices, the arrows and space go through them, and a letter jumps to one.
    pub fn edit(&mut self, request: InputRequest) {
        let Some(mut choices) = self.choices() else {
            self.input.handle(request);
            return;
        };

        match request {
            InputRequest::GoToNextChar | InputRequest::InsertChar(' ') => {
                self.choose_next(&choices, |_| true);
            }
            InputRequest::GoToPrevChar => {
                choices.reverse();
                self.choose_next(&choices, |_| true);
            }
            InputRequest::InsertChar(letter) => {
                let letter = letter.to_ascii_lowercase();
                self.choose_next(&choices, |choice| choice.to_lowercase().starts_with(letter));
            }
            InputRequest::DeletePrevChar => self.choose_next(&choices, str::is_empty),
            _ => {}
        }
    }

    /// Takes the first choice after the current one that `is_wanted`, and wraps around at the end.
    fn choose_next(&mut self, choices: &[String], is_wanted: impl Fn(&str) -> bool) {
        let current = self.input.value();
        let start = match choices.iter().position(|choice| choice == current) {
            Some(index) => index + 1,
            None => 0,
        };

        let (before, after) = choices.split_at(start);
        if let Some(next) = after.iter().chain(before).find(|choice| is_wanted(choice)) {
            self.input = Input::new(next.clone());
        }
    }

    fn set_value(&mut self, value: &Value) {
        let text = match self.definition.kind {
            _ if value.is_null() => String::new(),
            FieldKind::Json(_) => value.to_string(),
            _ => schema::plain(value),
        };
        self.input = Input::new(text);
    }
}
