//! Keys in a form, and what becomes of its values.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use serde_json::{Value, json};
use tui_input::InputRequest;

use super::ActionResult;
use crate::base::document::Document;
use crate::base::{disk, text};
use crate::engine::Command;
use crate::frontend::tui::keys::{Action, Motion};
use crate::frontend::tui::model::dialog::{Attachment, Dialog, Reader};
use crate::frontend::tui::model::form::{Form, Line, Purpose};
use crate::frontend::tui::model::{App, TerminalTask};
use crate::model::catalog::reply::{self, Body};
use crate::model::credentials::SecretSlot;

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

    /// Closes the form, unless its values are refused.
    fn submit(&mut self, values: Value) {
        let Some(Dialog::Form(mut form)) = self.dialogs.pop() else {
            return;
        };
        if let Err(error) = self.carry_out(&form, values) {
            form.fault = Some(format!("{error:#}"));
            self.dialogs.push(Dialog::Form(form));
        }
    }

    fn carry_out(&mut self, form: &Form, values: Value) -> anyhow::Result<()> {
        let text = |key: &str| values[key].as_str().unwrap_or_default().to_owned();
        match &form.purpose {
            Purpose::Call(item) => self.submit_call(item.clone(), values),
            Purpose::Answer(answers) => {
                _ = answers.try_send(Some(json!({ "action": "accept", "content": values })))
            }
            Purpose::Prompt(server, name) => self.request(
                name.clone(),
                server.clone(),
                "prompts/get",
                json!({ "name": name, "arguments": values }),
            ),
            Purpose::Template(server) => {
                self.request(text("uri"), server.clone(), "resources/read", values)
            }
            Purpose::Settings(server, before) => self.save_settings(server, before, &values),
            Purpose::Variables(server) => {
                let names = form.lines.iter().map(|line| &line.field.name);
                self.store_secrets(
                    server,
                    names
                        .map(|name| (SecretSlot::Variable(name.clone()), text(name)))
                        .collect(),
                )?;
            }
            Purpose::NamedSecret { server, is_header } => {
                let slot = if *is_header {
                    SecretSlot::Header
                } else {
                    SecretSlot::Variable
                }(text("name"));
                self.store_secrets(server, vec![(slot, text("value"))])?;
            }
            Purpose::Save(attachments) => self.save(attachments, &text("what"), &text("file"))?,
        }
        Ok(())
    }

    pub fn on_edited(&mut self, outcome: anyhow::Result<()>, draft: Option<tempfile::TempPath>) {
        if let Err(error) = outcome {
            return self.complain(&error);
        }
        let Some(draft) = draft else {
            return self.command(Command::Rescan, String::new());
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

    fn save(&mut self, attachments: &[Attachment], label: &str, typed: &str) -> anyhow::Result<()> {
        let attachment = attachments
            .iter()
            .find(|attachment| attachment.label == label)
            .context("there is nothing to save")?;
        let mut path = std::path::absolute(typed.strip_prefix("~/").map_or_else(
            || PathBuf::from(typed),
            |rest| self.context.host.home.join(rest),
        ))?;
        if path.extension().is_none() {
            path.set_extension(&attachment.extension);
        }
        std::fs::File::create_new(&path)
            .and_then(|mut file| file.write_all(&attachment.bytes))
            .map_err(disk::failed("write", &path))?;
        self.say(format!("Saved {}.", self.context.host.abbreviate(&path)));
        Ok(())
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
