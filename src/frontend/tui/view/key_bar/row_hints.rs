//! The hints for the selected row of the tree, most useful first.

use super::hints::HintList;
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::details::Problem;
use crate::frontend::tui::model::tree::Row;
use crate::frontend::tui::model::{App, Focus};
use crate::frontend::tui::view::spans::fit;
use crate::model::agent::{LINK_NAME, LinkState};
use crate::model::failure::Failure;
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::scope::Ruling;
use crate::model::snapshot::DisplayStatus;
use crate::model::status::Status;
use crate::model::switch::{Position, Switch};

const MAX_NAME_WIDTH: usize = 18;

impl HintList {
    pub fn add_for_row(&mut self, app: &App) {
        if app.tree.is_narrowed() && app.focus == Focus::Tree {
            self.add(Action::Back, "show all");
        }
        if let Some(text) = switch_text(app) {
            self.add(Action::Toggle, text);
        }
        if app
            .servers()
            .iter()
            .any(|row| app.snapshot.has_orphans(row))
        {
            self.add(Action::EndOrphans, "end what was left");
        }

        self.add_mending_keys(app);
        self.add_link_keys(app);
        self.add_connection_keys(app);
        if app.agent().is_some() {
            self.add(Action::Undo, "undo");
            self.add_viewing_keys(app);
            self.add_agent_keys(app);
        } else {
            self.add_viewing_keys(app);
            self.add_managing_keys(app);
        }
    }

    pub fn add_mending_keys(&mut self, app: &App) {
        let mut servers = app.servers().iter();
        if servers.any(|server| app.snapshot.tool_changes(server).is_some()) {
            self.add(Action::Review, "review");
        }

        let wants_sync = |row: &Row| {
            row.is_project_file() || row.ruling(&app.snapshot.outline) == Ruling::AwaitsSync
        };
        if app.tree.selected().is_some_and(wants_sync) {
            self.add(Action::Sync, "sync");
        }
    }

    fn add_link_keys(&mut self, app: &App) {
        if !app.doubles().is_empty() {
            self.add(Action::KeepOne, "keep one");
        }

        let is_on_heading = app.tree.selected().is_some_and(Row::is_heading);
        match app.agent().map(|agent| &agent.link) {
            Some(LinkState::Stale(_)) => self.add(Action::Link, "mend the link"),
            Some(LinkState::Sound) if is_on_heading => self.add(Action::Unlink, "unlink"),
            Some(_) if is_on_heading => self.add(Action::Link, "link"),
            _ => {}
        }
    }

    fn add_agent_keys(&mut self, app: &App) {
        if let Switch::InAgent(_) = app.switch() {
            self.add(Action::ToggleInProject, "this project only");
        }
        self.add(Action::AddServer, "add a server");

        match app.selected_server() {
            Some(server) if server.is_adopted() => self.add(Action::Adopt, "hand back"),
            _ if app.agent_plugin().is_none() && app.servers().iter().any(may_be_adopted) => {
                self.add(Action::Adopt, "adopt");
            }
            _ => {}
        }

        if app.selected_server().is_some() && app.agent_plugin().is_none() {
            self.add(Action::Remove, "remove");
        }
        if app
            .server()
            .is_some_and(|server| server.credentials.is_some())
        {
            self.add(Action::Forget, "forget a secret");
        }
    }

    fn add_connection_keys(&mut self, app: &App) {
        let has = |status| has_server_with(app, status);

        let servers = || app.servers().iter();
        let blames_entry = |row| {
            app.snapshot
                .last_failure(row)
                .is_some_and(Failure::blames_entry)
        };

        if servers().any(|row| row.earlier_secrets.is_some()) {
            self.add(Action::GiveCredentials, "keep its secrets");
        } else if let Some(name) = servers().find_map(|row| app.snapshot.wanted_variable(row)) {
            self.add(
                Action::GiveCredentials,
                format!("give {}", fit(name, MAX_NAME_WIDTH)),
            );
        } else if servers().any(blames_entry) && !has_problem_in_file(app) {
            self.add(Action::Edit, "edit");
        } else if has(DisplayStatus::NeedsAuth) {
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
        if app
            .server()
            .is_some_and(|server| !is_untried_copy(app, server))
        {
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

        let has_settings = app.plugin().is_some_and(|it| !it.info.settings.is_empty());
        if has_settings || app.server().is_some() {
            self.add(Action::Settings, "settings");
        }
        if app.server().is_some_and(|it| it.credentials.is_some()) {
            self.add(Action::Forget, "forget a secret");
        }

        let row = app.tree.selected();
        if row.is_some_and(|row| row.switchable(&app.snapshot.outline).is_some()) {
            self.add(Action::ToggleInProject, "this project only");
            self.add(Action::Usage, "usage");
        }

        self.add(Action::AddServer, "add a server");
        self.add(Action::AddMarketplace, "add a marketplace");
    }
}

/// What `space` would do, such as "disable notes" or "disable in Claude Code".
fn switch_text(app: &App) -> Option<String> {
    let outline = &app.snapshot.outline;
    let verb = |is_on| if is_on { "disable" } else { "enable" };

    let marked = app.marked_switches();
    if !marked.is_empty() {
        let verb = verb(outline.common_position(&marked) == Position::Off);
        return Some(format!("{verb} {} marked", marked.len()));
    }

    let switch = app.switch();
    let verb = verb(outline.is_on(&switch)?);
    match switch {
        Switch::Sentinel { plugin: name }
        | Switch::Skill { skill: name, .. }
        | Switch::Tool { tool: name, .. }
        | Switch::SettingsKey { server: name }
        | Switch::ConfigKey { server: name } => {
            Some(format!("{verb} {}", fit(&name, MAX_NAME_WIDTH)))
        }
        Switch::InProject(_) => Some(format!("{verb} here")),
        Switch::EveryProject(_) => Some(format!("{verb} everywhere")),
        Switch::InAgent(item) => Some(format!("{verb} in {}", item.agent.title())),
        Switch::Absent { .. } => None,
    }
}

fn has_server_with(app: &App, status: DisplayStatus) -> bool {
    let mut servers = app.servers().iter();
    servers.any(|server| app.snapshot.display_status(server) == status)
}

/// Most of an agent's servers are never tried, and so have no log.
fn is_untried_copy(app: &App, server: &ServerRow) -> bool {
    let status = app.snapshot.status(server);
    server.agent_item.is_some() && status.is_none_or(|status| *status == Status::Declared)
}

fn may_be_adopted(server: &ServerRow) -> bool {
    server.is_local() && server.key != LINK_NAME && !server.is_adopted()
}

fn lacks_variables(server: &ServerRow) -> bool {
    matches!(server.eligibility, Eligibility::MissingVariables(_))
}

fn has_problem_in_file(app: &App) -> bool {
    app.problems()
        .iter()
        .any(|problem| matches!(problem, Problem::File(_)))
}
