//! Chooses the keys that are worth a hint for what is selected, most useful first.

use std::borrow::Cow;

use crate::frontend::tui::keys::{Action, Motion};
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::details::Tab;
use crate::frontend::tui::model::dialog::Dialog;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::frontend::tui::model::search::Search;
use crate::model::catalog::{CatalogTool, LeftOut};

pub struct KeyHint {
    pub action: Action,
    pub text: Cow<'static, str>,
}

impl KeyHint {
    pub const fn new(action: Action, text: &'static str) -> Self {
        Self {
            action,
            text: Cow::Borrowed(text),
        }
    }
}

pub fn current(app: &App) -> Vec<KeyHint> {
    let mut list = HintList::default();

    if let Some(dialog) = app.dialogs.last() {
        list.add_for_dialog(dialog);
    } else if let Some(search) = &app.search {
        list.add_for_catalog(app, search);
    } else if app.usage.is_some() {
        list.add_for_usage(app);
    } else if let Some(tab) = app.focused_tab() {
        list.add_for_tab(app, tab);
    } else {
        list.add_for_row(app);
    }
    list.hints
}

#[derive(Default)]
pub struct HintList {
    hints: Vec<KeyHint>,
}

impl HintList {
    pub fn add(&mut self, action: Action, text: impl Into<Cow<'static, str>>) {
        let text = text.into();
        self.hints.push(KeyHint { action, text });
    }

    fn add_for_dialog(&mut self, dialog: &Dialog) {
        match dialog {
            Dialog::Help(_) | Dialog::Tool(..) => {
                self.add(Action::Move(Motion::Down), "scroll");
                self.add(Action::Back, "close");
            }
            Dialog::Reader(reader) => {
                self.add(Action::Copy, "copy");
                self.add(Action::Settings, "save");
                if reader.tool.is_some() {
                    self.add(Action::Restart, "call again");
                }
                self.add(Action::Move(Motion::Down), "scroll");
                self.add(Action::Back, "close");
            }
            Dialog::Progress(dialog) if dialog.outlives_dialog => self.add(Action::Back, "hide"),
            Dialog::Progress(_) => self.add(Action::Back, "cancel"),
            Dialog::Install(_) => {
                self.add(Action::Enter, "look at it");
                self.add(Action::Move(Motion::Down), "next");
                self.add(Action::Back, "close");
            }
            Dialog::SignIn(_) => {
                self.add(Action::Copy, "copy the address");
                self.add(Action::OtherPane, "give a key instead");
                self.add(Action::Back, "cancel");
            }
            Dialog::Confirm(confirm) => {
                self.add(Action::Agree, "yes");
                if let Some(answer) = confirm.other_answer() {
                    self.add(Action::AgreeOtherwise, answer);
                }
                self.add(Action::Decline, "no");
            }
            Dialog::Form(form) => self.add_for_form(form),
        }
    }

    fn add_for_form(&mut self, form: &Form) {
        let submit = match form.purpose {
            _ if form.next_question().is_some() => "next",
            Purpose::Call(_) => "call",
            Purpose::Answer(_) => "answer",
            Purpose::Prompt { .. } | Purpose::Template { .. } => "read",
            Purpose::NewServer
            | Purpose::NewServerIn(_)
            | Purpose::NewMarketplace
            | Purpose::Blanks(_) => "add",
            Purpose::Forget { .. } => "choose",
            _ => "save",
        };
        self.add(Action::Enter, submit);

        if form.fields.len() > 1 {
            self.add(Action::OtherPane, "next field");
        }
        if form.allows_editor() {
            self.add(Action::Edit, "$EDITOR");
        }
        self.add(Action::Back, "cancel");
    }

    fn add_for_catalog(&mut self, app: &App, search: &Search) {
        let tool = search.selected();
        if let Some(tool) = tool {
            self.add_call(tool);
        }

        if search.is_typing {
            self.add(Action::OtherPane, "to the list, to block or allow");
        } else {
            if let Some(tool) = tool {
                self.add_block(app, tool);
                self.add(Action::Right, "more");
            }
            self.add(Action::Filter, "search");
        }
        self.add(Action::Back, "back");
    }

    fn add_for_usage(&mut self, app: &App) {
        self.add(Action::BlockUnused, "block the unused");
        if let Some(tool) = app.tool() {
            self.add_block(app, tool);
        }
        self.add(Action::Back, "back");
        self.add_block_in_project(app);
    }

    fn add_block_in_project(&mut self, app: &App) {
        if app.tool().is_some_and(|tool| app.agent_of(tool).is_none()) {
            self.add(Action::ToggleInProject, "this project only");
        }
    }

    fn add_for_tab(&mut self, app: &App, tab: Tab) {
        match tab {
            Tab::Overview => {
                self.add_ways_out_of_tab();
                self.add_for_row(app);
            }
            Tab::Tools => self.add_for_tools_tab(app),
            Tab::Log => {
                self.add(Action::Filter, "search");
                self.add(Action::Move(Motion::Last), "follow");
                self.add(Action::Copy, "copy");
                self.add_ways_out_of_tab();
            }
            Tab::Problems => {
                self.add_mending_keys(app);
                self.add(Action::Edit, "edit at the line");
                self.add(Action::Copy, "copy");
                self.add_ways_out_of_tab();
            }
            Tab::Browse => {
                self.add(Action::Enter, "read");
                self.add_ways_out_of_tab();
            }
            Tab::Traffic => {
                self.add(Action::Enter, "read");
                self.add(Action::Filter, "search");
                self.add_ways_out_of_tab();
            }
        }
    }

    fn add_ways_out_of_tab(&mut self) {
        self.add(Action::Back, "back");
        self.add(Action::NextTab, "next tab");
    }

    fn add_for_tools_tab(&mut self, app: &App) {
        let tool = app.tool();
        if let Some(tool) = tool {
            self.add_call(tool);
            self.add_block(app, tool);
        }
        self.add(Action::Filter, "search all");
        self.add(Action::Back, "back");
        if tool.is_some() {
            self.add(Action::Right, "more");
        }
        self.add(Action::NextTab, "next tab");
        self.add_block_in_project(app);
    }

    fn add_call(&mut self, tool: &CatalogTool) {
        if tool.left_out.is_none() {
            self.add(Action::Enter, "call");
        }
    }

    fn add_block(&mut self, app: &App, tool: &CatalogTool) {
        if let Some(agent) = app.agent_of(tool) {
            let is_hidden = tool.left_out == Some(LeftOut::HiddenByAgent);
            let verb = if is_hidden { "show" } else { "hide" };
            self.add(Action::Toggle, format!("{verb} in {}", agent.title()));
            return;
        }

        match tool.left_out {
            Some(LeftOut::Blocked | LeftOut::ByProject(_)) => self.add(Action::Toggle, "allow"),
            Some(reason) if reason.is_over_cap() => self.add(Action::Toggle, "keep"),
            _ => self.add(Action::Toggle, "block"),
        }
    }
}
