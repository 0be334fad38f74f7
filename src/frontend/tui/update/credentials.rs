//! `a` and `F`: giving a server a secret, and forgetting what it was given.

use serde_json::{Value, json};

use super::ActionResult;
use super::forms::{Submitted, all_required};
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::ConfirmedAction;
use crate::frontend::tui::model::form::{Form, Purpose, SecretKind};
use crate::model::credentials::{CredentialSummary, SecretSlot};
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::snapshot::DisplayStatus;
use crate::ops::connections::{self, ConnectionChange};
use crate::ops::credentials::{self, Forget, NewSecret};

/// Who gets a secret or a sign-in that is given to the server.
pub fn who_gets_it(server: &ServerRow) -> String {
    match server.origin.agent() {
        Some(agent) => format!(
            "Only the copy that runs here gets it; {} keeps its own.",
            agent.title()
        ),
        None => "Only this server gets it, and it is not stored in the workspace.".to_owned(),
    }
}

impl App {
    /// On a plugin, `a` is for the first of its servers that waits for something.
    pub(super) fn give_credentials(&mut self) -> ActionResult {
        let is_waiting = |row: &&ServerRow| {
            self.snapshot.display_status(row) == DisplayStatus::NeedsAuth
                || self.snapshot.wanted_variable(row).is_some()
        };
        let row = match self.servers().iter().find(is_waiting) {
            Some(row) => row.clone(),
            None => self.require_server()?.clone(),
        };

        if row.earlier_secrets.is_some() {
            self.offer_to_keep_secrets(|other| *other == row);
            return Ok(());
        }
        self.give_new_credentials(row)
    }

    /// Asks about those of the changed servers whose secrets are withheld, if there are any.
    pub(super) fn offer_to_keep_secrets(&mut self, was_changed: impl Fn(&ServerRow) -> bool) {
        let mut servers = Vec::new();
        let mut lines = Vec::new();
        for row in self
            .snapshot
            .outline
            .servers
            .iter()
            .filter(|it| was_changed(it))
        {
            if let Some(earlier) = &row.earlier_secrets {
                let endpoint = row.endpoint.clone().unwrap_or_default();
                let label = if row.is_local() {
                    "Now runs"
                } else {
                    "Now dials"
                };
                lines.push(PreviewLine::new(PreviewMark::Warning, label, endpoint));
                lines.push(PreviewLine::new(
                    PreviewMark::Plain,
                    "Had",
                    earlier.describe(),
                ));
                servers.push(row.clone());
            }
        }

        if let Some(first) = servers.first() {
            self.confirm_unless_busy(
                format!("{} has changed", first.id),
                lines,
                "Give it the same secrets?".to_owned(),
                ConfirmedAction::KeepSecrets(servers),
            );
        }
    }

    pub(super) fn keep_secrets(&self, servers: Vec<ServerRow>) {
        let backend = self.backend.clone();
        self.change(async move {
            for server in &servers {
                credentials::keep(&backend, server).await?;
            }
            Ok(JobEvent::Say("It has its secrets again.".to_owned()))
        });
    }

    pub(super) fn give_new_credentials(&mut self, row: ServerRow) -> ActionResult {
        let introduction = who_gets_it(&row);
        match &row.eligibility {
            Eligibility::MissingVariables(names) => {
                let fields = names.iter().map(|name| (name.clone(), masked_field("")));
                let schema = all_required(fields.collect());
                let title = format!("Give {} what it needs", row.id);
                self.open_form(Form::new(
                    title,
                    &introduction,
                    schema,
                    Purpose::Variables(row),
                ));
            }
            Eligibility::Runnable if row.unallowed_helper().is_some() => self.ask_about_helper(row),
            Eligibility::Runnable if self.takes_variable(&row) => {
                self.ask_for_named_secret(row, SecretKind::Variable, &introduction);
            }
            Eligibility::Runnable => self.begin_sign_in(row),
            Eligibility::Unapproved(_) => {
                return Err("It needs your yes first; c asks for it.".to_owned());
            }
            _ => {
                let why = self.snapshot.summary(&row).unwrap_or_default();
                return Err(format!("It does not run. {why}"));
            }
        }
        Ok(())
    }

    fn ask_about_helper(&mut self, row: ServerRow) {
        let line = |label, text: &String| PreviewLine::new(PreviewMark::Plain, label, text);
        let runs = row
            .headers_helper
            .iter()
            .map(|it| line("Runs", &it.command));
        let sends = row.endpoint.iter().map(|url| line("Sends to", url));

        self.confirm(
            format!("Headers for {}", row.id),
            runs.chain(sends).collect(),
            "Run it, with your rights, at each connection?".to_owned(),
            ConfirmedAction::AllowHelper(Box::new(row)),
        );
    }

    pub(super) fn allow_helper(&self, row: ServerRow) {
        let backend = self.backend.clone();
        self.change(async move {
            credentials::allow_helper(&backend, &row).await?;
            Ok(JobEvent::Say(format!(
                "{} gets its headers from that command.",
                row.id
            )))
        });
    }

    /// A remote server that works without a sign-in may still have use for a variable.
    fn takes_variable(&self, row: &ServerRow) -> bool {
        let is_connected = self.snapshot.display_status(row) == DisplayStatus::Connected;
        let is_signed_in = row
            .credentials
            .as_ref()
            .is_some_and(|stored| stored.signed_in);
        let has_use = !row.optional_variables.is_empty() && is_connected && !is_signed_in;
        row.is_local() || has_use
    }

    pub(super) fn ask_for_named_secret(
        &mut self,
        server: ServerRow,
        kind: SecretKind,
        introduction: &str,
    ) {
        let title;
        let properties = match kind {
            SecretKind::Variable => {
                title = format!("Give {} a variable", server.id);
                let name = match self.snapshot.wanted_variable(&server) {
                    Some(wanted) => json!({ "type": "string", "default": wanted }),
                    None => variable_name_field(&server),
                };
                json!({ "name": name, "value": masked_field("") })
            }
            SecretKind::Header => {
                title = format!("Give {} a header", server.id);
                json!({
                    "name": { "type": "string", "default": "Authorization" },
                    "value": masked_field("For a token, type `Bearer ` before it."),
                })
            }
        };

        let purpose = Purpose::NamedSecret { server, kind };
        let mut form = Form::new(title, introduction, all_required(properties), purpose);

        // With the name filled in, the user types the secret at once, and it must not land in there.
        let has_name = form
            .fields
            .first()
            .is_some_and(|name| !name.input.value().is_empty());
        form.focus = usize::from(has_name);
        self.open_form(form);
    }

    pub(super) fn store_secrets(
        &self,
        server: &ServerRow,
        secrets: Vec<NewSecret>,
    ) -> anyhow::Result<Submitted> {
        // The operation checks these too, but a typo should not close the form even for a moment.
        for secret in &secrets {
            secret.slot.check(&secret.value)?;
        }

        let backend = self.backend.clone();
        let engine = self.engines.of(&server.id).clone();
        let server = server.clone();

        Ok(Submitted::pending(async move {
            let stored = credentials::store(&backend, &server, secrets).await?;
            connections::begin(&engine, vec![server.id], ConnectionChange::Connect).await?;
            Ok(JobEvent::Say(format!(
                "Stored in {}.",
                stored.store.describe()
            )))
        }))
    }

    pub(super) fn choose_what_to_forget(&mut self) -> ActionResult {
        let row = self.require_server()?.clone();
        let choices = match &row.credentials {
            Some(stored) => forgettable(stored),
            None if row.headers_helper.as_ref().is_some_and(|it| it.is_allowed) => {
                vec![Forget::SignIn]
            }
            // What was given to its earlier command or URL can only go as a whole.
            None if row.withheld.is_some() => vec![Forget::Everything],
            None => return Err("Nothing is stored for it.".to_owned()),
        };

        if let [only] = &choices[..] {
            self.ask_to_forget(row, only.clone());
            return Ok(());
        }

        let labels: Vec<String> = choices.iter().map(describe).collect();
        let schema = all_required(json!({ "forget": { "enum": labels, "default": labels[0] } }));
        let title = format!("Credentials of {}", row.id);
        let purpose = Purpose::Forget {
            server: row,
            choices,
        };
        self.open_form(Form::new(title, "", schema, purpose));
        Ok(())
    }

    pub(super) fn on_chosen_to_forget(
        &mut self,
        server: &ServerRow,
        choices: &[Forget],
        values: &Value,
    ) {
        if let Some(chosen) = choices
            .iter()
            .find(|choice| values["forget"] == describe(choice))
        {
            self.ask_to_forget(server.clone(), chosen.clone());
        }
    }

    fn ask_to_forget(&mut self, server: ServerRow, what: Forget) {
        let lines = vec![
            PreviewLine::new(PreviewMark::Removed, "Forget", describe(&what)),
            PreviewLine::new(
                PreviewMark::Plain,
                "Server",
                "restarts without it, if it is running",
            ),
        ];

        self.confirm(
            format!("Credentials of {}", server.id),
            lines,
            "Forget it? It cannot be brought back.".to_owned(),
            ConfirmedAction::Forget {
                server: Box::new(server),
                what,
            },
        );
    }

    pub(super) fn forget(&self, server: ServerRow, what: Forget) {
        let backend = self.backend.clone();
        self.change(async move {
            let done = format!("Forgot {} of {}.", describe(&what), server.id);
            if credentials::forget(&backend, &server, what).await? {
                Ok(JobEvent::Say(done))
            } else {
                Ok(JobEvent::Say("Nothing is stored for it.".to_owned()))
            }
        });
    }
}

fn masked_field(description: &str) -> Value {
    json!({ "type": "string", "writeOnly": true, "description": description })
}

/// Each thing that is stored and, when there are several, all of them at once.
fn forgettable(stored: &CredentialSummary) -> Vec<Forget> {
    let variables = stored.variables.iter().cloned().map(SecretSlot::Variable);
    let headers = stored.headers.iter().cloned().map(SecretSlot::Header);
    let mut choices: Vec<Forget> = variables.chain(headers).map(Forget::Secret).collect();

    if stored.client_secret {
        choices.push(Forget::Secret(SecretSlot::ClientSecret));
    }
    if stored.signed_in {
        choices.push(Forget::SignIn);
    }
    if choices.len() != 1 {
        choices.push(Forget::Everything);
    }
    choices
}

fn describe(what: &Forget) -> String {
    match what {
        Forget::Everything => "all the credentials".to_owned(),
        Forget::SignIn => "the sign-in".to_owned(),
        Forget::Secret(slot) => format!("the {slot}"),
    }
}

/// Names the variables that the entry can use, and starts with the only one.
fn variable_name_field(server: &ServerRow) -> Value {
    match &server.optional_variables[..] {
        [] => json!({ "type": "string", "default": "" }),
        [only] => json!({ "type": "string", "default": only }),
        several => {
            let description = format!("It can use {}.", several.join(", "));
            json!({ "type": "string", "default": "", "description": description })
        }
    }
}
