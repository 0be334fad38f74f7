//! A form made from a JSON Schema: the same one for a tool's arguments, a server's question, settings and secrets.

use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tui_input::Input;

use super::dialog::Attachment;
use crate::model::catalog::CatalogTool;
use crate::model::catalog::schema::{self, Field, FieldKind};
use crate::model::outline::ServerRow;
use crate::model::server::ServerId;
use crate::ops::credentials::Forget;

#[derive(Clone)]
pub struct Form {
    pub title: String,
    pub introduction: String,
    pub schema: Value,
    pub lines: Vec<Line>,
    pub focus: usize,
    /// Values from the editor that no line stands for.
    extras: Map<String, Value>,
    /// A fault that belongs to no line.
    pub fault: Option<String>,
    pub purpose: Purpose,
}

#[derive(Clone)]
pub struct Line {
    pub field: Field,
    pub input: Input,
    pub is_masked: bool,
    pub fault: Option<String>,
}

#[derive(Clone)]
pub enum Purpose {
    Call(CatalogTool),
    Answer(mpsc::Sender<Option<Value>>),
    Prompt(ServerId, String),
    Template(ServerId),
    /// With the row that it opened on, so that only changes are written.
    Settings(ServerRow),
    /// Each line is a variable of that name.
    Variables(ServerRow),
    /// A `name` and a `value`.
    NamedSecret {
        server: ServerRow,
        kind: SecretKind,
    },
    Forget {
        server: ServerRow,
        choices: Vec<Forget>,
    },
    NewServer,
    NewMarketplace,
    Save(Vec<Attachment>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SecretKind {
    Variable,
    Header,
}

impl Line {
    /// What `←` and `→` go through; the empty one leaves an optional field out.
    pub fn choices(&self) -> Option<Vec<String>> {
        let choices = match &self.field.kind {
            FieldKind::Boolean => vec!["true".to_owned(), "false".to_owned()],
            FieldKind::Choice(choices) => choices.iter().map(schema::plain).collect(),
            _ => return None,
        };
        let may_be_empty = !self.field.is_required && self.field.default.is_none();
        Some(
            may_be_empty
                .then(String::new)
                .into_iter()
                .chain(choices)
                .collect(),
        )
    }

    /// Goes to the next choice in that direction that `fits`.
    pub fn cycle(&mut self, forwards: bool, fits: impl Fn(&str) -> bool) {
        let mut choices = self.choices().unwrap_or_default();
        if !forwards {
            choices.reverse();
        }
        let after = choices
            .iter()
            .position(|choice| choice == self.input.value())
            .map_or(0, |at| at + 1);
        if let Some(next) = choices
            .iter()
            .cycle()
            .skip(after)
            .take(choices.len())
            .find(|choice| fits(choice))
        {
            self.input = Input::new(next.clone());
        }
    }
}

impl Form {
    pub fn new(title: String, introduction: &str, schema: Value, purpose: Purpose) -> Self {
        let line = |field: Field| {
            let declared = &schema["properties"][&field.name];
            let is_masked = declared["writeOnly"] == true || declared["format"] == "password";
            Line {
                input: Input::new(
                    field
                        .default
                        .as_ref()
                        .map(schema::plain)
                        .unwrap_or_default(),
                ),
                is_masked,
                field,
                fault: None,
            }
        };
        let lines = schema::fields(&schema, &schema)
            .into_iter()
            .map(line)
            .collect();
        Self {
            title,
            introduction: introduction.to_owned(),
            schema,
            lines,
            focus: 0,
            extras: Map::new(),
            fault: None,
            purpose,
        }
    }

    pub fn fill(&mut self, values: &Value) {
        self.extras = values.as_object().cloned().unwrap_or_default();
        for line in &mut self.lines {
            let value = self
                .extras
                .shift_remove(&line.field.name)
                .filter(|value| !value.is_null());
            let spell = |value: &Value| {
                if matches!(line.field.kind, FieldKind::Json(_)) {
                    value.to_string()
                } else {
                    schema::plain(value)
                }
            };
            line.input = Input::new(value.as_ref().map(spell).unwrap_or_default());
            // An empty line means "left out", so these two can only be kept on the side.
            self.extras.extend(
                values
                    .get(&line.field.name)
                    .filter(|it| it.is_null() || *it == "")
                    .map(|it| (line.field.name.clone(), it.clone())),
            );
        }
    }

    /// Everything typed so far, right or not, for the editor.
    pub fn draft(&self) -> Value {
        let mut values = self.extras.clone();
        for Line { field, input, .. } in &self.lines {
            let value = match input.value() {
                "" if !field.is_required || values.contains_key(&field.name) => continue,
                "" => field.kind.blank(),
                typed => field.kind.parse(typed).unwrap_or_else(|_| typed.into()),
            };
            values.insert(field.name.clone(), value);
        }
        values.into()
    }

    /// The values if they fit the schema. Otherwise the faults are marked, and the first one has the focus.
    pub fn validate(&mut self) -> Option<Value> {
        let mut values = self.extras.clone();
        for line in &mut self.lines {
            let parsed = Some(line.input.value())
                .filter(|typed| !typed.is_empty())
                .map(|typed| line.field.kind.parse(typed));
            line.fault = parsed
                .clone()
                .and_then(Result::err)
                .map(|why| format!("`{}` {why}", line.field.name));
            values.extend(
                parsed
                    .and_then(Result::ok)
                    .map(|value| (line.field.name.clone(), value)),
            );
        }
        let values = Value::Object(values);
        self.fault = None;
        for fault in schema::check(&self.schema, &values) {
            let line = self
                .lines
                .iter_mut()
                .find(|line| Some(&line.field.name) == fault.field.as_ref());
            line.map_or(&mut self.fault, |line| &mut line.fault)
                .get_or_insert(fault.message);
        }
        let first_fault = self.lines.iter().position(|line| line.fault.is_some());
        self.focus = first_fault.unwrap_or(self.focus);
        (first_fault.is_none() && self.fault.is_none()).then_some(values)
    }

    pub fn extras(&self) -> impl Iterator<Item = &String> {
        self.extras
            .keys()
            .filter(|name| self.lines.iter().all(|line| line.field.name != **name))
    }
}
