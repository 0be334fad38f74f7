//! The dialog that waits while the user signs in to a remote server.

use std::time::Duration;

use tokio::sync::mpsc;
use tui_input::Input;

use super::credentials::who_gets_it;
use crate::base::{browser, text};
use crate::frontend::tui::jobs::{JobEvent, Reporter};
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{Dialog, SignInDialog};
use crate::frontend::tui::model::form::SecretKind;
use crate::model::outline::ServerRow;
use crate::ops::connections::{self, ConnectionChange};
use crate::ops::{Backend, Engine, OpError, OpResult, credentials};

const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(300);

impl App {
    pub(super) fn begin_sign_in(&mut self, server: ServerRow) {
        let (paste, pasted) = mpsc::channel(1);
        let backend = self.backend.clone();
        let engine = self.engines.of(&server.id).clone();
        let job = self
            .jobs
            .start(|reporter| sign_in(backend, engine, server.clone(), pasted, reporter));

        self.dialogs.push(Dialog::SignIn(SignInDialog {
            server: Box::new(server),
            address: None,
            is_browser_open: false,
            input: Input::default(),
            paste,
            _job: job,
        }));
    }

    pub(super) fn act_in_sign_in(&mut self, action: Action) {
        let Some(Dialog::SignIn(dialog)) = self.dialogs.last_mut() else {
            return;
        };

        match action {
            Action::Copy => {
                if let Some(address) = dialog.address.clone() {
                    self.copy("the address", address);
                }
            }
            Action::Enter if dialog.address.is_some() && !dialog.input.value().is_empty() => {
                let _ = dialog.paste.try_send(dialog.input.value_and_reset());
            }
            Action::OtherPane => {
                let introduction = who_gets_it(&dialog.server);
                self.ask_for_key_instead(&introduction);
            }
            _ => {}
        }
    }

    pub(super) fn on_sign_in_address(&mut self, address: String) {
        if let Some(Dialog::SignIn(dialog)) = self.dialogs.last_mut() {
            dialog.is_browser_open = browser::open(&address, self.backend.host());
            dialog.address = Some(address);
        }
    }

    /// A server that has no OAuth may still take a key.
    pub(super) fn on_sign_in_impossible(&mut self, error: &OpError) {
        let Some(Dialog::SignIn(dialog)) = self.dialogs.last() else {
            return;
        };

        let why = match error {
            _ if dialog.server.agent_item.is_some() => {
                let cause = text::sentence(&format!("{error:#}"));
                let reach = who_gets_it(&dialog.server);
                format!("{cause} If it takes a key, give that here. {reach}")
            }
            OpError::NoSignIn(_) => "It offers plugdeck no sign-in, so give its key here. \
                If you have an OAuth client for it, set `oauthClientId` in plugdeck.json instead."
                .to_owned(),
            _ => {
                let cause = text::sentence(&format!("{error:#}"));
                format!("{cause} If it takes a key, give that here.")
            }
        };
        self.ask_for_key_instead(&why);
    }

    fn ask_for_key_instead(&mut self, introduction: &str) {
        if let Some(Dialog::SignIn(dialog)) = self.dialogs.pop() {
            self.ask_for_named_secret(*dialog.server, SecretKind::Header, introduction);
        }
    }
}

async fn sign_in(
    backend: Backend,
    engine: Engine,
    server: ServerRow,
    mut pasted: mpsc::Receiver<String>,
    reporter: Reporter,
) -> JobEvent {
    let pending = match credentials::begin_sign_in(&backend, &server).await {
        Ok(pending) => pending,
        Err(error) => return JobEvent::SignInImpossible(error),
    };
    let address = pending.address().to_owned();
    reporter.send(JobEvent::SignInAddress(address)).await;

    let outcome: OpResult<String> = async {
        let store = pending.finish(&mut pasted, SIGN_IN_TIMEOUT).await?;
        connections::begin(&engine, vec![server.id], ConnectionChange::Connect).await?;
        Ok(format!(
            "Signed in. The tokens are in {}.",
            store.describe()
        ))
    }
    .await;
    JobEvent::Finished(outcome)
}
