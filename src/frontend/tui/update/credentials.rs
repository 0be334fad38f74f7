//! `a`: signing in, and giving a server a secret.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use super::ActionResult;
use super::forms::all_required;
use crate::base::text;
use crate::engine::{self, Command, Engine, sign_in};
use crate::frontend::tui::jobs::{JobEvent, Reporter};
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{Dialog, SignInDialog};
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::credentials::SecretSlot;
use crate::model::outline::Eligibility;
use crate::model::server::{ServerId, Transport};
use crate::model::snapshot::DisplayStatus;
use crate::plan::Target;
use crate::runtime::Context;
use crate::runtime::auth::CannotRegister;

const SIGN_IN_PATIENCE: Duration = Duration::from_secs(300);
const ONLY_THIS_SERVER: &str = "Only this server gets it, and it is not stored in the workspace.";

fn masked(description: &str) -> Value {
    json!({ "type": "string", "writeOnly": true, "description": description })
}

impl App {
    pub(super) fn give_credentials(&mut self) -> ActionResult {
        let waiting = self
            .servers()
            .iter()
            .find(|row| self.snapshot.display_status(row) == DisplayStatus::NeedsAuth);
        let row = waiting.map_or_else(|| self.require_server(), Ok)?;
        let id = row.id.clone();
        match &row.eligibility {
            Eligibility::MissingVariables(names) => {
                let schema = all_required(
                    names
                        .iter()
                        .map(|name| (name.clone(), masked("")))
                        .collect(),
                );
                self.dialogs.push(Dialog::Form(Box::new(Form::new(
                    format!("Give {id} what it needs"),
                    ONLY_THIS_SERVER,
                    schema,
                    Purpose::Variables(id),
                ))));
            }
            Eligibility::Runnable if row.transport == Some(Transport::Stdio) => {
                self.ask_for_named_secret(id, false, ONLY_THIS_SERVER)
            }
            Eligibility::Runnable => {
                let ((paste, pasted), engine, context) =
                    (mpsc::channel(1), self.engine.clone(), self.context.clone());
                let job = self
                    .jobs
                    .start(|reporter| sign_in(id.clone(), engine, context, pasted, reporter));
                self.dialogs.push(Dialog::SignIn(SignInDialog {
                    server: id,
                    address: None,
                    is_browser_open: false,
                    input: Default::default(),
                    paste,
                    _job: job,
                }));
            }
            _ => {
                return Err(format!(
                    "It does not run. {}",
                    self.snapshot.summary(row).unwrap_or_default()
                ));
            }
        }
        Ok(())
    }

    fn ask_for_named_secret(&mut self, server: ServerId, is_header: bool, introduction: &str) {
        let (kind, hint) = if is_header {
            ("header", "For a token, type `Bearer ` before it.")
        } else {
            ("variable", "")
        };
        let name =
            json!({ "type": "string", "default": if is_header { "Authorization" } else { "" } });
        let (title, schema) = (
            format!("Give {server} a {kind}"),
            all_required(json!({ "name": name, "value": masked(hint) })),
        );
        let mut form = Form::new(
            title,
            introduction,
            schema,
            Purpose::NamedSecret { server, is_header },
        );
        form.focus = usize::from(is_header);
        self.dialogs.push(Dialog::Form(Box::new(form)));
    }

    pub(super) fn act_in_sign_in(&mut self, action: Action) -> ActionResult {
        let Some(Dialog::SignIn(sign_in)) = self.dialogs.last_mut() else {
            return Ok(());
        };
        match (action, sign_in.address.clone()) {
            (Action::Copy, Some(address)) => self.copy("the address", address),
            (Action::Enter, Some(_)) if !sign_in.input.value().is_empty() => {
                _ = sign_in.paste.try_send(sign_in.input.value_and_reset())
            }
            (Action::OtherPane, _) => {
                let server = sign_in.server.clone();
                self.dialogs.pop();
                self.ask_for_named_secret(server, true, ONLY_THIS_SERVER);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn on_sign_in_address(&mut self, address: String) {
        if let Some(Dialog::SignIn(sign_in)) = self.dialogs.last_mut() {
            sign_in.is_browser_open = crate::base::browser::open(&address, &self.context.host);
            sign_in.address = Some(address);
        }
    }

    /// A server that has no OAuth may still take a key.
    pub(super) fn on_sign_in_impossible(&mut self, error: &anyhow::Error) {
        if let Some(Dialog::SignIn(sign_in)) = self.dialogs.pop() {
            let why = if error.is::<CannotRegister>() {
                "It offers plugdeck no sign-in, so give its key here. \
                 If you have an OAuth client for it, set `oauthClientId` in plugdeck.json instead."
                    .to_owned()
            } else {
                format!(
                    "{} If it takes a key, give that here.",
                    text::sentence(&format!("{error:#}"))
                )
            };
            self.ask_for_named_secret(sign_in.server, true, &why);
        }
    }

    pub(super) fn store_secrets(
        &mut self,
        server: &ServerId,
        secrets: Vec<(SecretSlot, String)>,
    ) -> anyhow::Result<()> {
        secrets
            .iter()
            .try_for_each(|(slot, value)| slot.check(value))?;
        let (server, engine, context) = (server.clone(), self.engine.clone(), self.context.clone());
        let store = async move {
            let binding = shown_target(&server, &engine, &context)
                .await?
                .launch
                .binding();
            let put_all = |stored: &mut _| {
                for (slot, value) in secrets {
                    slot.put(stored, Some(value));
                }
            };
            let ((), place) =
                spawn_blocking(move || context.vault.change(&binding, put_all)).await??;
            reconnect(&server, &engine).await?;
            Ok(format!("Stored in {}.", place.describe()))
        };
        self.jobs
            .detach(async move { JobEvent::Flash(store.await) });
        Ok(())
    }
}

/// The snapshot holds no secret, so the server's whole declaration is read anew, and must be the one on the screen.
async fn shown_target(
    id: &ServerId,
    engine: &Engine,
    context: &Arc<Context>,
) -> anyhow::Result<Arc<Target>> {
    let (shown, context) = (engine.snapshot().outline.clone(), context.clone());
    let workspace = shown.workspace.clone();
    let plan = spawn_blocking(move || engine::plan_once(&workspace, &context.host)).await?;
    let rows = plan
        .outline
        .server(id.as_str())
        .zip(shown.server(id.as_str()));
    let same =
        rows.filter(|(now, then)| (&now.origin, &now.endpoint) == (&then.origin, &then.endpoint));
    same.and_then(|(now, _)| plan.target_of(now))
        .context("the server has just changed; look at it, and try again")
}

async fn reconnect(id: &ServerId, engine: &Engine) -> anyhow::Result<()> {
    engine.send(Command::Rescan).await?;
    engine.send(Command::Connect(vec![id.clone()])).await?;
    Ok(())
}

async fn sign_in(
    id: ServerId,
    engine: Engine,
    context: Arc<Context>,
    mut pasted: mpsc::Receiver<String>,
    reporter: Reporter,
) -> JobEvent {
    let begun = async {
        sign_in::begin(
            &*shown_target(&id, &engine, &context).await?,
            context.clone(),
        )
        .await
    };
    let flow = match begun.await {
        Ok(flow) => flow,
        Err(error) => return JobEvent::SignInImpossible(error),
    };
    reporter
        .send(JobEvent::SignInAddress(flow.address().to_owned()))
        .await;
    let finished = async {
        let place = flow.finish(&mut pasted, SIGN_IN_PATIENCE).await?;
        reconnect(&id, &engine)
            .await
            .map(|()| format!("Signed in. The tokens are in {}.", place.describe()))
    };
    JobEvent::Finished(finished.await)
}
