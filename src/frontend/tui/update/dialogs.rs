//! Which key does what in the dialog that is on top.

use super::{ActionResult, save};
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{Dialog, Reader};

impl App {
    pub(super) fn open_reader(&mut self, reader: Reader) {
        self.dialogs.push(Dialog::Reader(reader));
    }

    pub(super) fn act_in_dialog(&mut self, action: Action) -> ActionResult {
        let Some(dialog) = self.dialogs.last_mut() else {
            return Ok(());
        };

        match (dialog, action) {
            (Dialog::Form(_), _) => self.act_in_form(action)?,
            (Dialog::Confirm(_), _) => self.act_in_confirm(action)?,
            (Dialog::Reader(_), _) => self.act_in_reader(action)?,

            (Dialog::Progress(dialog), Action::Back | Action::Quit) if dialog.outlives_dialog => {
                self.dialogs.pop();
                self.say("It goes on in the background.");
            }
            (Dialog::Progress(_) | Dialog::SignIn(_), Action::Back | Action::Quit) => {
                self.dialogs.pop();
                self.say("Cancelled.");
            }
            (Dialog::Progress(_), _) => {
                return Err("It is still running; esc cancels it.".to_owned());
            }
            (Dialog::SignIn(_), _) => self.act_in_sign_in(action),

            (Dialog::Install(dialog), Action::Move(motion)) => {
                let length = dialog.choices().len();
                dialog.cursor.go(motion, length);
            }
            (Dialog::Install(_), Action::Enter) => self.install_selected()?,

            (Dialog::Help(cursor) | Dialog::Tool(_, cursor), Action::Move(motion)) => {
                cursor.scroll(motion);
            }
            (Dialog::Help(_), Action::Help) => {
                self.dialogs.pop();
            }

            _ => self.close_dialog_on(action),
        }
        Ok(())
    }

    fn act_in_reader(&mut self, action: Action) -> ActionResult {
        let Some(Dialog::Reader(reader)) = self.dialogs.last_mut() else {
            return Ok(());
        };

        match action {
            Action::Move(motion) => reader.cursor.scroll(motion),
            Action::Copy => {
                let text = reader.text();
                self.copy("the text", text);
            }
            Action::Settings => {
                let form = save::form(reader);
                self.open_form(form);
            }
            Action::Restart => {
                if let Some(name) = reader.tool.clone() {
                    self.call_again(&name)?;
                }
            }
            _ => self.close_dialog_on(action),
        }
        Ok(())
    }

    /// Replaces a tool's result with the form for its arguments.
    fn call_again(&mut self, name: &str) -> ActionResult {
        let tool = self.snapshot.catalog.find(name).cloned();
        let tool = tool.ok_or("Its server no longer offers it.")?;

        self.dialogs.pop();
        self.open_call(tool)
    }

    /// These keys close a dialog that has no other use for them.
    fn close_dialog_on(&mut self, action: Action) {
        if let Action::Back | Action::Quit | Action::Enter | Action::Left = action {
            self.dialogs.pop();
        }
    }
}
