//! Opening a form, the keys in it, and submitting its values.

use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::ActionResult;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::keys::{Action, Motion};
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::Dialog;
use crate::frontend::tui::model::form::{Form, Purpose, SecretKind};
use crate::model::credentials::SecretSlot;
use crate::ops::credentials::NewSecret;
use crate::ops::{OpError, OpResult};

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

/// The schema of an object that must have each of these properties.
pub fn all_required(properties: Value) -> Value {
    let required: Vec<&String> = match properties.as_object() {
        Some(properties) => properties.keys().collect(),
        None => Vec::new(),
    };
    json!({ "required": required, "properties": properties })
}

impl App {
    pub(super) fn open_form(&mut self, form: Form) {
        self.dialogs.push(Dialog::Form(Box::new(form)));
    }

    pub(super) fn reopen_form(&mut self, mut form: Box<Form>, error: &anyhow::Error) {
        form.error = Some(format!("{error:#}"));
        self.dialogs.push(Dialog::Form(form));
    }

    pub(super) fn act_in_form(&mut self, action: Action) -> ActionResult {
        let Some(Dialog::Form(form)) = self.dialogs.last_mut() else {
            return Ok(());
        };

        let count = form.fields.len().max(1);
        match action {
            Action::OtherPane | Action::Move(Motion::Down) => form.focus = (form.focus + 1) % count,
            Action::Move(Motion::Up) => form.focus = (form.focus + count - 1) % count,
            Action::Edit if form.allows_editor() => {
                let values = form.draft();
                self.edit_draft(&values)?;
            }
            Action::Edit => return Err("Only arguments can be written in the editor.".to_owned()),
            Action::Enter => {
                if let Some(next) = form.next_question() {
                    form.focus = next;
                } else if let Some(values) = form.validate() {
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
        match &form.purpose {
            Purpose::Call(tool) => self.submit_call(tool.clone(), values),
            Purpose::Answer(answers) => {
                let answer = json!({ "action": "accept", "content": values });
                let _ = answers.try_send(Some(answer));
            }
            Purpose::Prompt { server, prompt } => self.get_prompt(server.clone(), prompt, &values),
            Purpose::Template { server, template } => {
                self.read_resource(server.clone(), template, typed(&values, "uri"));
            }
            Purpose::Forget { server, choices } => {
                self.on_chosen_to_forget(server, choices, &values);
            }
            Purpose::NewMarketplace => self.add_marketplace(Box::new(form.clone()), &values),
            Purpose::NewServer => return self.add_server(&values),
            Purpose::NewServerIn(agent) => return self.add_to_agent(*agent, &values),
            Purpose::KeepOne(doubles) => return Ok(self.keep_one(doubles, &values)),
            Purpose::Settings(server) => return self.save_settings(server, &values),
            Purpose::PluginSettings(plugin) => return self.save_plugin_settings(plugin, &values),
            Purpose::Blanks(drafts) => return Ok(self.add_drafts(drafts.clone(), &values)),
            Purpose::NewPlugin => return self.write_plugin(&values),
            Purpose::Variables(server) => {
                return self.store_secrets(server, typed_variables(form, &values));
            }
            Purpose::NamedSecret { server, kind } => {
                let secret = typed_secret(*kind, &values);
                return self.store_secrets(server, vec![secret]);
            }
            Purpose::Save(attachments) => {
                return self.save(attachments, typed(&values, "what"), typed(&values, "file"));
            }
        }
        Ok(Submitted::Done)
    }

    pub(super) fn on_form_refused(&mut self, form: Box<Form>, depth: usize, error: OpError) {
        // The form must not jump on top of whatever the user has opened since.
        if self.dialogs.len() == depth && !self.is_quitting {
            self.reopen_form(form, &error.into());
        } else {
            self.show_error(&error);
        }
    }
}

pub fn typed<'a>(values: &'a Value, name: &str) -> &'a str {
    values[name].as_str().unwrap_or_default()
}

fn typed_variables(form: &Form, values: &Value) -> Vec<NewSecret> {
    let mut secrets = Vec::new();
    for field in &form.fields {
        let name = &field.definition.name;
        secrets.push(NewSecret {
            slot: SecretSlot::Variable(name.clone()),
            value: typed(values, name).to_owned(),
        });
    }
    secrets
}

fn typed_secret(kind: SecretKind, values: &Value) -> NewSecret {
    let name = typed(values, "name").to_owned();
    let slot = match kind {
        SecretKind::Variable => SecretSlot::Variable(name),
        SecretKind::Header => SecretSlot::Header(name),
    };

    let value = typed(values, "value").to_owned();
    NewSecret { slot, value }
}
