//! The dialog that asks for a yes or a no, and what each answer does.

use serde_json::json;

use super::ActionResult;
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::model::dialog::{Confirm, ConfirmedAction, Dialog};
use crate::model::install::PreviewLine;
use crate::ops::installs::DataFate;

impl App {
    pub(super) fn confirm(
        &mut self,
        title: String,
        preview: Vec<PreviewLine>,
        question: String,
        action: ConfirmedAction,
    ) {
        self.dialogs.push(Dialog::Confirm(Confirm {
            title,
            preview,
            question,
            cursor: Cursor::default(),
            action,
        }));
    }

    /// For a question that a job has prepared. On top of what the user has opened since, it would
    /// take a key that was meant for that.
    pub(super) fn confirm_unless_busy(
        &mut self,
        title: String,
        preview: Vec<PreviewLine>,
        question: String,
        action: ConfirmedAction,
    ) {
        if self.dialogs.is_empty() && !self.is_quitting {
            self.confirm(title, preview, question, action);
        }
    }

    /// Enter does not agree: the one that led here is too easily pressed twice.
    pub(super) fn act_in_confirm(&mut self, action: Action) -> ActionResult {
        let Some(Dialog::Confirm(dialog)) = self.dialogs.last_mut() else {
            return Ok(());
        };

        match action {
            Action::Move(motion) => dialog.cursor.scroll(motion),
            Action::Agree => self.agree(),
            Action::AgreeOtherwise if dialog.other_answer().is_some() => self.agree_otherwise(),
            Action::Decline | Action::Back | Action::Quit => self.decline()?,
            _ => return Err("Press y for yes, or n for no.".to_owned()),
        }
        Ok(())
    }

    fn agree_otherwise(&mut self) {
        let Some(Dialog::Confirm(dialog)) = self.dialogs.pop() else {
            return;
        };

        match dialog.action {
            ConfirmedAction::AcceptProposal(proposal) => self.accept_for_project(*proposal),
            ConfirmedAction::RemovePlugin(name) => self.remove_plugin(name, DataFate::Delete),
            _ => {}
        }
    }

    fn agree(&mut self) {
        let Some(Dialog::Confirm(dialog)) = self.dialogs.pop() else {
            return;
        };

        match dialog.action {
            ConfirmedAction::Call { tool, arguments } => self.call_tool(&tool, &arguments),
            ConfirmedAction::AcceptProposal(proposal) => self.accept(*proposal),
            ConfirmedAction::RemovePlugin(name) => self.remove_plugin(name, DataFate::Keep),
            ConfirmedAction::Sync(proposal) => self.sync(*proposal),
            ConfirmedAction::AcceptTools(reviews) => self.accept_tools(reviews),
            ConfirmedAction::BlockTools(tools) => self.block_tools(tools),
            ConfirmedAction::AddServers(drafts) => self.complete_drafts(drafts),
            ConfirmedAction::KeepSecrets(servers) => self.keep_secrets(servers),
            ConfirmedAction::RemoveServer(id) => self.remove_server(id),
            ConfirmedAction::RemoveFromAgent(server) => self.remove_from_agent(server),
            ConfirmedAction::Link(proposal) => self.link(*proposal),
            ConfirmedAction::Adopt { agent, preview } => self.adopt(agent, preview),
            ConfirmedAction::HandBack { agent, server } => self.hand_back(agent, server),
            ConfirmedAction::StartCopies { rows, change } => self.start_copies(rows, change),
            ConfirmedAction::AllowHelper(server) => self.allow_helper(*server),
            ConfirmedAction::EndOrphans(shown) => self.end_orphans(shown),
            ConfirmedAction::Forget { server, what } => self.forget(*server, what),
            ConfirmedAction::OpenAddress { address, answers } => {
                self.open_requested_address(address, &answers);
            }
        }
    }

    fn decline(&mut self) -> ActionResult {
        let Some(Dialog::Confirm(dialog)) = self.dialogs.pop() else {
            return Ok(());
        };

        match dialog.action {
            // Back to the arguments, which may be what was wrong.
            ConfirmedAction::Call { tool, .. } => self.open_call(tool)?,
            ConfirmedAction::KeepSecrets(servers) => {
                if let [only] = &servers[..] {
                    self.give_new_credentials(only.clone())?;
                }
            }
            ConfirmedAction::OpenAddress { answers, .. } => {
                let _ = answers.try_send(Some(json!({ "action": "decline" })));
            }
            _ => {}
        }
        Ok(())
    }
}
