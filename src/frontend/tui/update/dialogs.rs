//! Keys in the dialog that is on top, and the opening and closing of those that wait or ask.

use std::time::Instant;

use serde_json::json;

use super::ActionResult;
use crate::frontend::tui::jobs::{JobEvent, Reporter};
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{
    Confirm, ConfirmedAction, Dialog, ProgressDialog, Reader,
};
use crate::model::install::PreviewLine;
use crate::ops::OpResult;
use crate::ops::installs::DataFate;

impl App {
    pub(super) fn act_in_dialog(&mut self, action: Action) -> ActionResult {
        let Some(dialog) = self.dialogs.last_mut() else {
            return Ok(());
        };
        match (dialog, action) {
            (Dialog::Form(_), _) => return self.act_in_form(action),
            (
                Dialog::Help(cursor)
                | Dialog::Tool(_, cursor)
                | Dialog::Reader(Reader { cursor, .. })
                | Dialog::Confirm(Confirm { cursor, .. }),
                Action::Move(motion),
            ) => cursor.scroll(motion),
            (Dialog::Confirm(_), _) => return self.answer_question(action),
            (Dialog::Working(_) | Dialog::SignIn(_), Action::Back | Action::Quit) => {
                self.dialogs.pop();
                self.say("Cancelled.");
            }
            (Dialog::Working(_), _) => {
                return Err("It is still running; esc cancels it.".to_owned());
            }
            (Dialog::SignIn(_), _) => self.act_in_sign_in(action),
            (Dialog::Sources(sources), Action::Move(motion)) => {
                sources.cursor.go(motion, sources.offered().len())
            }
            (Dialog::Sources(_), Action::Enter) => return self.install_selected(),
            (Dialog::Reader(reader), Action::Copy) => {
                let text = reader.text();
                self.copy("the text", text);
            }
            (
                Dialog::Reader(Reader {
                    tool: Some(tool), ..
                }),
                Action::Restart,
            ) => {
                let item = self
                    .snapshot
                    .catalog
                    .find(tool)
                    .cloned()
                    .ok_or("Its server no longer offers it.")?;
                self.dialogs.pop();
                return self.open_call(item);
            }
            (Dialog::Reader(_), Action::Settings) => self.open_save(),
            (_, Action::Back | Action::Quit | Action::Enter | Action::Left)
            | (Dialog::Help(_), Action::Help) => _ = self.dialogs.pop(),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn confirm(
        &mut self,
        title: String,
        facts: Vec<PreviewLine>,
        question: String,
        then: ConfirmedAction,
    ) {
        self.dialogs.push(Dialog::Confirm(Confirm {
            title,
            facts,
            question,
            cursor: Default::default(),
            then,
        }));
    }

    /// Only `y` agrees: the enter that led here is too easily pressed twice.
    fn answer_question(&mut self, action: Action) -> ActionResult {
        let is_removal = matches!(
            self.dialogs.last(),
            Some(Dialog::Confirm(Confirm {
                then: ConfirmedAction::Remove(_),
                ..
            }))
        );
        let agrees = match action {
            Action::Agree => true,
            Action::AgreeAndPurge if is_removal => true,
            Action::Decline | Action::Back | Action::Quit => false,
            _ => return Err("Press y for yes, or n for no.".to_owned()),
        };
        let Some(Dialog::Confirm(Confirm { then, .. })) = self.dialogs.pop() else {
            return Ok(());
        };
        match (then, agrees) {
            (ConfirmedAction::Visit(address, answers), _) => {
                let _ = answers.try_send(Some(
                    json!({ "action": if agrees { "accept" } else { "decline" } }),
                ));
                if agrees && !crate::base::browser::open(&address, self.backend.host()) {
                    self.copy("the address", address);
                }
            }
            (ConfirmedAction::Call(item, _), false) => return self.open_call(item),
            (_, false) => {}
            (ConfirmedAction::Call(item, arguments), true) => self.call_tool(&item, arguments),
            (ConfirmedAction::Place(proposal), true) => self.accept(*proposal),
            (ConfirmedAction::Remove(name), true) => {
                let data = if action == Action::AgreeAndPurge {
                    DataFate::Delete
                } else {
                    DataFate::Keep
                };
                self.remove_plugin(name, data);
            }
            (ConfirmedAction::RemoveServer(id), true) => self.remove_server(id),
            (ConfirmedAction::Forget { server, what }, true) => self.forget(*server, what),
        }
        Ok(())
    }

    /// Starts work that a dialog waits for, and that `esc` cancels.
    pub(super) fn work<Work: Future<Output = JobEvent> + Send + 'static>(
        &mut self,
        title: String,
        status: &str,
        work: impl FnOnce(Reporter) -> Work,
    ) {
        let (status, job) = (status.to_owned(), self.jobs.start(work));
        self.dialogs.push(Dialog::Working(ProgressDialog {
            title,
            status,
            progress: None,
            started: Instant::now(),
            answers: None,
            tool: None,
            _job: job,
        }));
    }

    pub(super) fn working(&mut self) -> Option<&mut ProgressDialog> {
        self.dialogs.iter_mut().find_map(|dialog| {
            if let Dialog::Working(working) = dialog {
                Some(working)
            } else {
                None
            }
        })
    }

    /// Closes the dialog that waits, and any question above it.
    pub(super) fn close_working(&mut self) -> Option<ProgressDialog> {
        let at = self
            .dialogs
            .iter()
            .position(|dialog| matches!(dialog, Dialog::Working(_)))?;
        if let Some(Dialog::Working(working)) = self.dialogs.drain(at..).next() {
            Some(working)
        } else {
            None
        }
    }

    pub(super) fn on_finished(&mut self, outcome: OpResult<String>) {
        let title = match self.dialogs.pop() {
            Some(Dialog::Working(working)) => working.title,
            Some(Dialog::SignIn(sign_in)) => format!("Sign in to {}", sign_in.server.id),
            _ => String::new(),
        };
        match outcome {
            Ok(done) => self.say(done),
            Err(error) => {
                let text = crate::base::text::sentence(&format!("{error:#}"));
                self.dialogs.push(Dialog::Reader(Reader {
                    is_error: true,
                    ..Reader::of_text(title, text)
                }));
            }
        }
    }
}
