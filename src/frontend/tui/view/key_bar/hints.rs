//! Chooses the keys that are worth a hint for what is selected, most useful first.

use std::borrow::Cow;

use crate::frontend::tui::keys::{Action, Motion};
use crate::frontend::tui::model::details::{Problem, Tab};
use crate::frontend::tui::model::dialog::Dialog;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::frontend::tui::model::search::Search;
use crate::frontend::tui::model::{App, Focus};
use crate::frontend::tui::view::spans::fit;
use crate::model::catalog::{CatalogTool, LeftOut};
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::plugin::PluginState;
use crate::model::snapshot::DisplayStatus;
use crate::model::switch::Switch;

const MAX_NAME_WIDTH: usize = 18;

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
        list.add_for_catalog(search);
    } else if let Some(tab) = app.focused_tab() {
        list.add_for_tab(app, tab);
    } else {
        list.add_for_row(app);
    }
    list.hints
}

#[derive(Default)]
struct HintList {
    hints: Vec<KeyHint>,
}

impl HintList {
    fn add(&mut self, action: Action, text: impl Into<Cow<'static, str>>) {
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
                if confirm.offers_purge() {
                    self.add(Action::AgreeAndPurge, "yes, and delete its data");
                }
                self.add(Action::Decline, "no");
            }
            Dialog::Form(form) => self.add_for_form(form),
        }
    }

    fn add_for_form(&mut self, form: &Form) {
        let submit = match form.purpose {
            Purpose::Call(_) => "call",
            Purpose::Answer(_) => "answer",
            Purpose::Prompt { .. } | Purpose::Template { .. } => "read",
            Purpose::NewServer | Purpose::NewMarketplace => "add",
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

    fn add_for_catalog(&mut self, search: &Search) {
        let tool = search.selected();
        if let Some(tool) = tool {
            self.add_call(tool);
        }

        if search.is_typing {
            self.add(Action::OtherPane, "to the list, to block or allow");
        } else {
            if let Some(tool) = tool {
                self.add_block(tool);
                self.add(Action::Right, "more");
            }
            self.add(Action::Filter, "search");
        }
        self.add(Action::Back, "back");
    }

    fn add_for_tab(&mut self, app: &App, tab: Tab) {
        match tab {
            Tab::Overview => {
                self.add_ways_out_of_tab();
                self.add_for_row(app);
            }
            Tab::Tools => self.add_for_tools_tab(app.tool()),
            Tab::Log => {
                self.add(Action::Filter, "search");
                self.add(Action::Move(Motion::Last), "follow");
                self.add(Action::Copy, "copy");
                self.add_ways_out_of_tab();
            }
            Tab::Problems => {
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

    fn add_for_tools_tab(&mut self, tool: Option<&CatalogTool>) {
        if let Some(tool) = tool {
            self.add_call(tool);
            self.add_block(tool);
        }
        self.add(Action::Filter, "search all");
        self.add(Action::Back, "back");
        if tool.is_some() {
            self.add(Action::Right, "more");
        }
        self.add(Action::NextTab, "next tab");
    }

    fn add_call(&mut self, tool: &CatalogTool) {
        if tool.left_out.is_none() {
            self.add(Action::Enter, "call");
        }
    }

    fn add_block(&mut self, tool: &CatalogTool) {
        match tool.left_out {
            Some(LeftOut::Blocked) => self.add(Action::Toggle, "allow"),
            _ => self.add(Action::Toggle, "block"),
        }
    }

    fn add_for_row(&mut self, app: &App) {
        if app.tree.is_narrowed() && app.focus == Focus::Tree {
            self.add(Action::Back, "show all");
        }
        if let Some(text) = switch_text(app) {
            self.add(Action::Toggle, text);
        }

        self.add_connection_keys(app);
        self.add_viewing_keys(app);
        self.add_managing_keys(app);
    }

    fn add_connection_keys(&mut self, app: &App) {
        let has = |status| has_server_with(app, status);

        if has(DisplayStatus::NeedsAuth) {
            if app.servers().iter().any(lacks_variables) {
                self.add(Action::GiveCredentials, "give the secret");
            } else {
                self.add(Action::GiveCredentials, "sign in");
            }
        }
        if has(DisplayStatus::Declared) {
            self.add(Action::Connect, "connect");
        }

        let is_retrying = has(DisplayStatus::Retrying);
        if is_retrying || has(DisplayStatus::Failed) {
            self.add(Action::Restart, "retry");
        }
        if is_retrying || has(DisplayStatus::Connected) || has(DisplayStatus::Connecting) {
            self.add(Action::Disconnect, "disconnect");
        }
    }

    fn add_viewing_keys(&mut self, app: &App) {
        let has_row = app.tree.selected().is_some();

        if has_row && app.areas.details.is_empty() {
            self.add(Action::Enter, "details");
        }
        if has_row && has_problem_in_file(app) {
            self.add(Action::Edit, "edit");
        }
        if has_server_with(app, DisplayStatus::Connected) {
            self.add(Action::Tools, "tools");
        }
        if app.server().is_some() {
            self.add(Action::Log, "log");
        }
        if has_row {
            self.add(Action::Filter, "filter");
        }
        if !app.snapshot.catalog.items.is_empty() {
            self.add(Action::Catalog, "catalog");
        }
    }

    fn add_managing_keys(&mut self, app: &App) {
        self.add(Action::Install, "install");
        if app.plugin().is_some_and(|plugin| plugin.record.is_some()) {
            self.add(Action::Update, "update");
        }

        if let Some(server) = app.server() {
            self.add(Action::Settings, "settings");
            if server.credentials.is_some() {
                self.add(Action::Forget, "forget a secret");
            }
        }

        self.add(Action::AddServer, "add a server");
        self.add(Action::AddMarketplace, "add a marketplace");
    }
}

/// What `space` would do, such as "disable notes".
fn switch_text(app: &App) -> Option<String> {
    let is_off;
    let name = match app.switch() {
        Switch::Sentinel { plugin } => {
            is_off = app.plugin()?.info.state == PluginState::Disabled;
            plugin
        }
        Switch::ConfigKey { server } => {
            is_off = app.selected_server()?.eligibility == Eligibility::Disabled;
            server
        }
        Switch::InAgent(_) | Switch::Absent { .. } => return None,
    };

    let verb = if is_off { "enable" } else { "disable" };
    Some(format!("{verb} {}", fit(&name, MAX_NAME_WIDTH)))
}

fn has_server_with(app: &App, status: DisplayStatus) -> bool {
    let mut servers = app.servers().iter();
    servers.any(|server| app.snapshot.display_status(server) == status)
}

fn lacks_variables(server: &ServerRow) -> bool {
    matches!(server.eligibility, Eligibility::MissingVariables(_))
}

fn has_problem_in_file(app: &App) -> bool {
    app.problems()
        .iter()
        .any(|problem| matches!(problem, Problem::File(_)))
}
