//! What keys, the mouse, snapshots and news do to the model. An action that does not apply says why.

mod calls;
mod credentials;
mod dialogs;
mod fetch;
mod forms;
mod installs;
mod marketplaces;
mod own_servers;
mod panes;
mod servers;
mod settings;
mod sign_in;

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};

use super::jobs::JobEvent;
use super::keys::{self, Action, Mode, Motion};
use super::model::dialog::{Dialog, Reader};
use super::model::{App, Focus, TerminalTask};
use crate::base::text;
use crate::ops::{OpError, OpResult};

/// The error is why the action does not apply here.
type ActionResult = Result<(), String>;

const WHEEL_LINES: usize = 3;
const MAX_PASTE_CHARACTERS: usize = 16 * 1024;

impl App {
    pub fn on_event(&mut self, event: Event) {
        match &event {
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            // Lets a test see that a panic leaves neither a broken terminal nor a server.
            Event::Key(key) if cfg!(debug_assertions) && key.code == KeyCode::F(12) => {
                panic!("F12 was pressed in a debug build")
            }
            Event::Key(key) => {
                self.flash = None;
                match keys::action(*key, self.mode()) {
                    Some(action) => self.act(action),
                    None => self.type_in(to_input_request(&event)),
                }
            }
            Event::Paste(text) => {
                let characters = text
                    .trim_end_matches(['\r', '\n'])
                    .chars()
                    .take(MAX_PASTE_CHARACTERS);
                self.type_in(
                    characters.map(|c| InputRequest::InsertChar(if c == '\r' { '\n' } else { c })),
                );
            }
            Event::Mouse(mouse) if !self.is_quitting => self.on_mouse(*mouse),
            _ => {}
        }
        self.follow_selection();
    }

    fn act(&mut self, action: Action) {
        if let Err(why) = self.try_to_act(action) {
            self.say(why);
        }
    }

    fn try_to_act(&mut self, action: Action) -> ActionResult {
        match action {
            Action::Interrupt if self.is_quitting => {
                self.terminal_task = Some(TerminalTask::LeaveNow)
            }
            _ if self.is_quitting => {}
            Action::Interrupt => self.stop(),
            Action::Suspend => self.suspend()?,
            _ if !self.dialogs.is_empty() => self.act_in_dialog(action)?,
            Action::Quit => self.stop(),
            Action::Help => self.dialogs.push(Dialog::Help(Default::default())),
            Action::Rescan => self.rescan(JobEvent::Say("Rescanned.".to_owned())),
            _ => self.act_in_panes(action)?,
        }
        Ok(())
    }

    fn suspend(&mut self) -> ActionResult {
        if self.engine.has_guests() {
            return Err(
                "Others use this window's servers, and would freeze with it. Quit instead: one of them takes over."
                    .to_owned(),
            );
        }
        self.terminal_task = Some(TerminalTask::Suspend);
        Ok(())
    }

    pub fn stop(&mut self) {
        self.is_quitting = true;
        self.dialogs.clear();
        self.engine.stop();
    }

    fn type_in(&mut self, requests: impl IntoIterator<Item = InputRequest>) {
        if self.mode() != Mode::Typing {
            return;
        }
        // True when the text changed, and not only the cursor.
        let edit = |input: &mut Input, requests: Vec<InputRequest>| {
            requests
                .into_iter()
                .filter_map(|request| input.handle(request))
                .filter(|change| change.value)
                .count()
                > 0
        };
        let requests: Vec<InputRequest> = requests.into_iter().collect();
        match (self.dialogs.last_mut(), &mut self.search) {
            (Some(Dialog::Form(form)), _) => {
                if let Some(line) = form.lines.get_mut(form.focus) {
                    forms::type_in(line, &requests);
                }
            }
            (Some(Dialog::SignIn(sign_in)), _) => _ = edit(&mut sign_in.input, requests),
            (Some(Dialog::Sources(sources)), _) => {
                if edit(&mut sources.query, requests) {
                    sources.cursor.index = 0;
                }
            }
            (_, Some(search)) => {
                if edit(&mut search.query, requests) {
                    search.run();
                }
            }
            _ if self.tree.is_typing => {
                edit(&mut self.tree.filter, requests);
                self.tree.rebuild(&self.snapshot);
            }
            _ => {
                edit(&mut self.details.log.query, requests);
                self.details.log.anchor = None;
                self.details.select(None);
            }
        }
    }

    fn on_mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let is_on_panes = self.dialogs.is_empty() && self.search.is_none();
        let motion = match mouse.kind {
            MouseEventKind::ScrollUp => Motion::Up,
            MouseEventKind::ScrollDown => Motion::Down,
            MouseEventKind::Down(MouseButton::Left) => return self.on_click(at),
            _ => return,
        };
        match is_on_panes {
            true if self.areas.tree.contains(at) => {
                self.tree.cursor.go(motion, self.tree.rows.len())
            }
            true => (0..WHEEL_LINES).for_each(|_| self.move_in_details(motion)),
            false if matches!(self.dialogs.last(), Some(Dialog::Form(_))) => {}
            false => (0..WHEEL_LINES).for_each(|_| self.act(Action::Move(motion))),
        }
    }

    fn on_click(&mut self, at: Position) {
        match (self.dialogs.last_mut(), &mut self.search) {
            (Some(Dialog::Sources(sources)), _) => _ = sources.cursor.click(at),
            (Some(_), _) => {}
            (None, Some(search)) => _ = search.cursor.click(at),
            (None, None) if self.areas.tree.contains(at) => {
                (self.focus, self.details.log.is_typing) = (Focus::Tree, false);
                self.tree.cursor.click(at);
            }
            (None, None) if self.areas.details.contains(at) && self.tree.selected().is_some() => {
                (self.focus, self.tree.is_typing) = (Focus::Details, false);
                match self.areas.tabs.iter().find(|(area, _)| area.contains(at)) {
                    Some((_, tab)) => self.show_tab(*tab),
                    None => _ = self.details.cursor.click(at),
                }
            }
            (None, None) => {}
        }
    }

    pub fn on_snapshot(&mut self) {
        self.snapshot = self.engine.snapshot();
        self.tree.rebuild(&self.snapshot);
        if let Some(search) = &mut self.search {
            search.adopt(&self.snapshot.catalog);
        }
    }

    pub fn on_tick(&mut self) {
        self.flash
            .take_if(|flash| flash.until.is_some_and(|until| until <= Instant::now()));
    }

    pub fn on_job_event(&mut self, news: JobEvent) {
        match news {
            JobEvent::Done => {}
            JobEvent::Say(text) => self.say(text),
            JobEvent::Failed(error) => self.on_failed(&error),
            JobEvent::FormRefused { form, depth, error } => {
                self.on_form_refused(form, depth, error)
            }
            JobEvent::SkillRead { name, text } => self
                .dialogs
                .push(Dialog::Reader(Reader::of_text(name, text))),
            JobEvent::MarketplaceAdded { form, outcome } => {
                self.on_marketplace_added(form, outcome)
            }
            JobEvent::ServerAdded { id, added } => self.on_server_added(id, &added),
            JobEvent::Finished(outcome) => self.on_finished(outcome),
            JobEvent::Entries(entries) => self.details.append(entries),
            JobEvent::Offers(offers) => self.details.offers = Some(offers),
            JobEvent::Status(status) => {
                if let Some(working) = self.working() {
                    working.status = status;
                }
            }
            JobEvent::Progress(params) => self.on_progress(&params),
            JobEvent::Question(question) => self.on_question(question),
            JobEvent::Answered(outcome) => self.on_answered(outcome),
            JobEvent::Installable(installable) => self.on_installable(installable),
            JobEvent::Proposed(proposed) => self.on_proposed(proposed),
            JobEvent::Installed(name) => self.on_installed(&name),
            JobEvent::LossByRemoval { plugin, loss } => self.on_loss_by_removal(&plugin, loss),
            JobEvent::SignInAddress(address) => self.on_sign_in_address(address),
            JobEvent::SignInImpossible(error) => self.on_sign_in_impossible(&error),
        }
    }

    /// Runs an operation in the background. Only the snapshot that follows changes what is shown.
    fn change(&self, operation: impl Future<Output = OpResult<JobEvent>> + Send + 'static) {
        self.jobs
            .change(async move { operation.await.unwrap_or_else(JobEvent::Failed) });
    }

    /// A request that does not apply gets a passing note, and a failure stays until the next key.
    fn on_failed(&mut self, error: &OpError) {
        match error {
            OpError::Invalid(why) => self.say(text::sentence(why)),
            _ => self.complain(error),
        }
    }

    fn copy(&mut self, what: &str, text: String) {
        self.terminal_task = Some(TerminalTask::Copy(
            crate::base::text::block(&text).into_owned(),
        ));
        self.say(format!("Sent {what} to the terminal's clipboard."));
    }
}
