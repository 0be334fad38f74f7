//! What keys, the mouse, snapshots and jobs do to the model.
//!
//! A key becomes an [`Action`] in `input`, and goes from here to the dialog on top or to the panes.
//! An action that does not apply says why.

mod adoption;
mod agent_servers;
mod background;
mod browse;
mod calls;
mod clipboard;
mod confirm;
mod copies;
mod credentials;
mod dialogs;
mod editor;
mod fetch;
mod forms;
mod input;
mod installs;
mod links;
mod marketplaces;
mod mouse;
mod navigation;
mod orphans;
mod own_servers;
mod panes;
mod plugin_settings;
mod progress;
mod questions;
mod registry;
mod review;
mod save;
mod scaffold;
mod search;
mod servers;
mod settings;
mod sign_in;
mod snippets;
mod switches;
mod sync;
mod undo;
mod usage;

use super::jobs::JobEvent;
use super::keys::Action;
use super::model::cursor::Cursor;
use super::model::dialog::Dialog;
use super::model::{App, TerminalTask};

/// The error is why the action does not apply here.
type ActionResult = Result<(), String>;

impl App {
    /// Begins to quit. The screen stays until the servers have stopped.
    pub fn stop(&mut self) {
        self.is_quitting = true;
        self.dialogs.clear();
        self.engines.stop();
    }

    fn act(&mut self, action: Action) {
        if self.is_quitting {
            if action == Action::Interrupt {
                self.terminal_task = Some(TerminalTask::ExitNow);
            }
            return;
        }

        if let Err(why) = self.dispatch(action) {
            self.say(why);
        }
    }

    fn dispatch(&mut self, action: Action) -> ActionResult {
        match action {
            Action::Interrupt => self.stop(),
            Action::Suspend => self.suspend()?,
            _ if !self.dialogs.is_empty() => self.act_in_dialog(action)?,
            Action::Quit => self.stop(),
            Action::Help => self.dialogs.push(Dialog::Help(Cursor::default())),
            Action::Rescan => self.rescan(JobEvent::Say("Rescanned.".to_owned())),
            Action::Undo => self.undo(),
            Action::ListChanges => self.list_changes(),
            _ => self.act_in_panes(action)?,
        }
        Ok(())
    }

    fn suspend(&mut self) -> ActionResult {
        if self.snapshot.live.has_guests {
            let why = "Others use this window's servers, and would freeze with it. \
                Quit instead: one of them takes over.";
            return Err(why.to_owned());
        }

        self.terminal_task = Some(TerminalTask::Suspend);
        Ok(())
    }
}
