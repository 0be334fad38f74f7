//! Keys in a form, and what becomes of its values.

use std::io::Write;

use anyhow::Context;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use tui_input::InputRequest;

use super::ActionResult;
use crate::base::document::Document;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::keys::{Action, Motion};
use crate::frontend::tui::model::dialog::{Attachment, Dialog, Reader};
use crate::frontend::tui::model::form::{Form, Line, Purpose, SecretKind};
use crate::frontend::tui::model::{App, TerminalTask};
use crate::model::catalog::reply::{self, Body};
use crate::model::credentials::SecretSlot;
use crate::ops::credentials::NewSecret;
use crate::ops::{OpError, OpResult, calls};

/// What has become of a form's values.
pub enum Submitted {
    Done,
    /// An operation is under way, and the form comes back if it fails.
    Pending(BoxFuture<'static, OpResult<JobEvent>>),
}

impl Submitted {
    pub fn pending(operation: impl Future<Output = OpResult<JobEvent>> + Send + 'static) -> Self {
        Self::Pending(Box::pin(operation))
    }
}

pub fn all_required(properties: Value) -> Value {
    let required: Vec<&String> = properties
        .as_object()
        .into_iter()
        .flat_map(|properties| properties.keys())
        .collect();
    json!({ "required": required, "properties": properties })
}

/// In a choice, the arrows and space go through the choices, and a letter jumps to one.
pub fn type_in(line: &mut Line, requests: &[InputRequest]) {
    line.fault = None;
    for request in requests {
        match (line.choices().is_some(), request) {
            (false, request) => _ = line.input.handle(*request),
            (true, InputRequest::GoToPrevChar) => line.cycle(false, |_| true),
            (true, InputRequest::GoToNextChar | InputRequest::InsertChar(' ')) => {
                line.cycle(true, |_| true)
            }
            (true, InputRequest::InsertChar(letter)) => line.cycle(true, |choice| {
                choice
                    .to_lowercase()
                    .starts_with(letter.to_ascii_lowercase())
            }),
            (true, InputRequest::DeletePrevChar) => line.cycle(true, str::is_empty),
            (true, _) => {}
        }
    }
}

impl App {
    pub(super) fn act_in_form(&mut self, action: Action) -> ActionResult {
        let Some(Dialog::Form(form)) = self.dialogs.last_mut() else {
            return Ok(());
        };
        let count = form.lines.len().max(1);
        match action {
            Action::OtherPane | Action::Move(Motion::Down) => form.focus = (form.focus + 1) % count,
            Action::Move(Motion::Up) => form.focus = (form.focus + count - 1) % count,
            Action::Edit if matches!(form.purpose, Purpose::Call(_) | Purpose::Answer(_)) => {
                let draft = write_draft(&form.draft())
                    .map_err(|error| format!("Cannot write a draft: {}.", text::cause(&error)))?;
                self.terminal_task = Some(TerminalTask::Edit {
                    file: draft.to_path_buf(),
                    line: None,
                    draft: Some(draft),
                });
            }
            Action::Edit => return Err("Only arguments can be written in the editor.".to_owned()),
            Action::Enter => {
                if let Some(values) = form.validate() {
                    self.submit(values);
                }
            }
            Action::Back => {
                if let Purpose::Answer(answers) = &form.purpose {
                    let _ = answers.try_send(Some(json!({ "action": "cancel" })));
                }
                self.dialogs.pop();
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn open_form(&mut self, form: Form) {
        self.dialogs.push(Dialog::Form(Box::new(form)));
    }

    pub(super) fn reopen_form(&mut self, mut form: Box<Form>, error: &anyhow::Error) {
        form.fault = Some(format!("{error:#}"));
        self.dialogs.push(Dialog::Form(form));
    }

    pub(super) fn on_form_refused(&mut self, form: Box<Form>, depth: usize, error: OpError) {
        // The form must not jump on top of whatever the user has opened since.
        if self.dialogs.len() == depth && !self.is_quitting {
            self.reopen_form(form, &error.into());
        } else {
            self.complain(&error);
        }
    }

    /// Closes the form. It comes back, as it was filled in, if its values are refused.
    fn submit(&mut self, values: Value) {
        let Some(Dialog::Form(form)) = self.dialogs.pop() else {
            return;
        };

        match self.carry_out(&form, values) {
            Ok(Submitted::Done) => {}
            Ok(Submitted::Pending(operation)) => {
                let depth = self.dialogs.len();
                self.jobs.change(async move {
                    let refused = |error| JobEvent::FormRefused { form, depth, error };
                    operation.await.unwrap_or_else(refused)
                });
            }
            Err(error) => self.reopen_form(form, &error),
        }
    }

    fn carry_out(&mut self, form: &Form, values: Value) -> anyhow::Result<Submitted> {
        let typed = |key: &str| values[key].as_str().unwrap_or_default().to_owned();

        match &form.purpose {
            Purpose::Call(item) => self.submit_call(item.clone(), values),
            Purpose::Answer(answers) => {
                let _ = answers.try_send(Some(json!({ "action": "accept", "content": values })));
            }
            Purpose::Prompt(server, name) => {
                let params = json!({ "name": name, "arguments": values });
                self.request(name.clone(), server.clone(), "prompts/get", params);
            }
            Purpose::Template(server) => {
                self.request(typed("uri"), server.clone(), "resources/read", values)
            }
            Purpose::Forget { server, choices } => {
                self.on_chosen_to_forget(server, choices, &values)
            }
            Purpose::NewMarketplace => self.add_marketplace(Box::new(form.clone()), &values),
            Purpose::NewServer => return self.add_server(&values),
            Purpose::Settings(server) => return Ok(self.save_settings(server, &values)),
            Purpose::Variables(server) => {
                let secret = |line: &Line| NewSecret {
                    slot: SecretSlot::Variable(line.field.name.clone()),
                    value: typed(&line.field.name),
                };
                return Ok(self.store_secrets(server, form.lines.iter().map(secret).collect()));
            }
            Purpose::NamedSecret { server, kind } => {
                let slot = match kind {
                    SecretKind::Variable => SecretSlot::Variable(typed("name")),
                    SecretKind::Header => SecretSlot::Header(typed("name")),
                };
                let value = typed("value");
                return Ok(self.store_secrets(server, vec![NewSecret { slot, value }]));
            }
            Purpose::Save(attachments) => {
                return self.save(attachments, &typed("what"), &typed("file"));
            }
        }
        Ok(Submitted::Done)
    }

    pub fn on_edited(&mut self, outcome: anyhow::Result<()>, draft: Option<tempfile::TempPath>) {
        if let Err(error) = outcome {
            return self.complain(&error);
        }
        let Some(draft) = draft else {
            return self.rescan(JobEvent::Done);
        };
        let Some(Dialog::Form(form)) = self.dialogs.last_mut() else {
            return;
        };
        let document = Document::read(&draft).map_err(|problem| problem.into_error());
        match document.and_then(|document| {
            document
                .require_unique_keys()
                .and(document.deserialize::<serde_json::Map<_, _>>())
        }) {
            // Its blanks were not typed by anyone, and must not become arguments.
            Ok(values) if form.draft().as_object() == Some(&values) => {}
            Ok(values) => {
                form.fill(&values.into());
                form.validate();
            }
            // The draft is kept, so that a typo does not cost what was written.
            Err(error) => {
                let kept = draft
                    .keep()
                    .map_or("", |_| ". What you wrote stays in that file");
                form.fault = Some(format!("{error:#}{kept}"));
            }
        }
    }

    pub(super) fn open_save(&mut self) {
        let Some(Dialog::Reader(reader)) = self.dialogs.last() else {
            return;
        };
        let attachments = attachments(reader);
        let labels: Vec<&String> = attachments
            .iter()
            .map(|attachment| &attachment.label)
            .collect();
        let file = json!({
            "type": "string",
            "default": "result",
            "description": "Without an extension, it gets the right one.",
        });
        let schema = all_required(
            json!({ "file": file, "what": { "enum": labels, "default": labels.first() } }),
        );
        self.dialogs.push(Dialog::Form(Box::new(Form::new(
            "Save".to_owned(),
            "",
            schema,
            Purpose::Save(attachments),
        ))));
    }

    fn save(
        &self,
        attachments: &[Attachment],
        label: &str,
        typed: &str,
    ) -> anyhow::Result<Submitted> {
        let attachment = attachments
            .iter()
            .find(|attachment| attachment.label == label)
            .context("there is nothing to save")?;

        let host = self.backend.host();
        let mut path = std::path::absolute(host.expand_home(typed))?;
        if path.extension().is_none() {
            path.set_extension(&attachment.extension);
        }

        let done = format!("Saved {}.", host.abbreviate(&path));
        let bytes = attachment.bytes.clone();
        Ok(Submitted::pending(async move {
            calls::save_result(path, bytes).await?;
            Ok(JobEvent::Say(done))
        }))
    }
}

fn write_draft(values: &Value) -> std::io::Result<tempfile::TempPath> {
    let mut file = tempfile::Builder::new()
        .prefix("arguments-")
        .suffix(".json")
        .tempfile()?;
    writeln!(file, "{}", reply::pretty(values))?;
    Ok(file.into_temp_path())
}

fn attachments(reader: &Reader) -> Vec<Attachment> {
    let attachment = |label: String, extension: &str, bytes: &[u8]| Attachment {
        label,
        extension: extension.to_owned(),
        bytes: bytes.to_vec(),
    };
    let binary = reader.parts.iter().enumerate().filter_map(|(at, part)| {
        let Body::Binary { media_type, bytes } = &part.body else {
            return None;
        };
        let subtype = media_type
            .split(['/', '+', ';'])
            .nth(1)
            .filter(|it| it.len() <= 5 && it.chars().all(|c| c.is_ascii_alphanumeric()));
        Some(attachment(
            format!("part {}: {media_type}", at + 1),
            subtype.unwrap_or("bin"),
            bytes,
        ))
    });
    let has_text = reader
        .parts
        .iter()
        .any(|part| matches!(part.body, Body::Text(_)));
    let text = has_text.then(|| attachment("text".to_owned(), "txt", reader.text().as_bytes()));
    let whole = reader.json.as_ref().map(|json| {
        attachment(
            "whole result as JSON".to_owned(),
            "json",
            reply::pretty(json).as_bytes(),
        )
    });
    binary.chain(text).chain(whole).collect()
}
