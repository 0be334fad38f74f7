//! Which key does what in the tree and the details pane.

use super::ActionResult;
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::model::details::Tab;
use crate::frontend::tui::model::dialog::Dialog;
use crate::frontend::tui::model::{App, Focus};
use crate::model::agent::AgentScope;
use crate::model::server::ServerOrigin;
use crate::ops::connections::ConnectionChange;

impl App {
    pub(super) fn act_in_panes(&mut self, action: Action) -> ActionResult {
        if self.search.is_some() {
            return self.act_in_catalog(action);
        }
        if self.usage.is_some() {
            return self.act_in_usage(action);
        }
        if self.is_typing_filter() {
            self.act_in_filter(action);
            return Ok(());
        }

        match action {
            Action::Install => self.open_install_dialog(),
            Action::AddServer => match self.agent() {
                Some(agent) => self.open_new_server_in(agent.name),
                None => self.open_new_server(),
            },
            Action::AddMarketplace => self.open_new_marketplace(""),
            Action::NewPlugin => self.open_new_plugin(),
            Action::Catalog => self.open_catalog(),
            Action::Sync => self.propose_sync(),
            Action::Export => self.export(),
            Action::Usage => self.open_usage(),
            Action::BlockUnused => return Err("w shows what is unused; b is for there.".to_owned()),
            Action::Review => self.review_tools()?,
            Action::Filter => self.start_search(),
            Action::ProblemsOnly => self.toggle_problems_only(),
            Action::Back => self.go_back(),
            Action::Left | Action::OtherPane if self.focus == Focus::Details => {
                self.focus = Focus::Tree;
            }

            // Every other action needs a row.
            _ if self.tree.selected().is_none() => {
                return Err("There is no row to act on.".to_owned());
            }
            _ if self.focus == Focus::Tree => self.act_in_tree(action)?,
            _ => self.act_in_details(action)?,
        }
        Ok(())
    }

    fn act_in_tree(&mut self, action: Action) -> ActionResult {
        match action {
            Action::Move(motion) => self.move_in_tree(motion),
            Action::Left => self.tree.fold(&self.snapshot),
            Action::Right => self.tree.unfold(&self.snapshot),
            Action::Enter => self.open_details(),
            Action::OtherPane => self.focus = Focus::Details,
            _ => self.act_on_row(action)?,
        }
        Ok(())
    }

    fn act_in_details(&mut self, action: Action) -> ActionResult {
        match (self.details.tab, action) {
            (_, Action::Move(motion)) => self.move_in_details(motion),
            (
                Tab::Tools,
                Action::Enter
                | Action::Right
                | Action::Toggle
                | Action::ToggleInProject
                | Action::Copy,
            ) => {
                self.act_on_tool(action)?;
            }
            (Tab::Browse, Action::Enter) => self.read_selected()?,
            (Tab::Traffic, Action::Enter) => self.read_message()?,
            (Tab::Problems, Action::Enter) => self.edit_selection()?,
            _ => self.act_on_row(action)?,
        }
        Ok(())
    }

    /// The actions that do the same in either pane.
    fn act_on_row(&mut self, action: Action) -> ActionResult {
        match action {
            Action::Arrange(arrangement) => self.arrange_tree(arrangement)?,
            Action::NextTab => self.step_tabs(1),
            Action::PreviousTab => self.step_tabs(-1),
            Action::Log => self.focus_tab(Tab::Log),
            Action::Tools => self.focus_tab(Tab::Tools),
            Action::Edit => self.edit_selection()?,
            Action::Copy => self.copy_selection()?,
            Action::Toggle => self.toggle(None)?,
            Action::ToggleInProject => self.toggle(Some(AgentScope::Project))?,
            Action::Connect => self.change_connections(ConnectionChange::Connect)?,
            Action::Disconnect => self.change_connections(ConnectionChange::Disconnect)?,
            Action::Restart => self.change_connections(ConnectionChange::Restart)?,
            Action::EndOrphans => self.ask_to_end_orphans()?,
            Action::Adopt => self.preview_adoption()?,
            Action::Forget => self.choose_what_to_forget()?,
            Action::Settings => self.open_settings()?,
            Action::GiveCredentials => self.give_credentials()?,
            Action::Update => self.update_plugin()?,
            Action::Pin => self.pin_plugin()?,
            Action::RollBack => self.roll_back_plugin()?,
            Action::Link => self.propose_link()?,
            Action::Unlink => self.unlink()?,
            Action::KeepOne => self.choose_copy_to_keep()?,
            Action::Remove => self.ask_to_remove()?,
            _ => {}
        }
        Ok(())
    }

    /// For the selected tool, in the Tools tab, the catalog or the ranking by usage.
    pub(super) fn act_on_tool(&mut self, action: Action) -> ActionResult {
        let tool = self.tool().cloned().ok_or("There is no tool here.")?;
        match action {
            Action::Toggle => self.toggle_tool(tool),
            Action::ToggleInProject => self.toggle_tool_in_project(tool)?,
            Action::Copy if self.agent_of(&tool).is_some() => {
                self.copy("its name", tool.tool.name.clone());
            }
            Action::Copy => self.copy("its name", tool.name),
            Action::Right => self.dialogs.push(Dialog::Tool(tool, Cursor::default())),
            _ => self.open_call(tool)?,
        }
        Ok(())
    }

    /// For a key that only works in the workspace. `instead` follows "It belongs to the agent;".
    pub(super) fn refuse_in_agent(&self, instead: &str) -> ActionResult {
        match self.agent() {
            Some(agent) => Err(format!("It belongs to {}; {instead}.", agent.name.title())),
            None => Ok(()),
        }
    }

    fn go_back(&mut self) {
        let is_searching_log = !self.details.log.query.value().is_empty();
        match self.focus {
            Focus::Details if is_searching_log => self.details.end_search(),
            Focus::Details => self.focus = Focus::Tree,
            Focus::Tree if self.tree.is_narrowed() => self.show_all_rows(),
            Focus::Tree => self.clear_marks(),
        }
    }

    fn ask_to_remove(&mut self) -> ActionResult {
        if let Some(agent) = self.agent() {
            return self.remove_selected_from(agent.name);
        }
        if let Some(plugin) = self.plugin() {
            self.ask_to_remove_plugin(plugin.info.clone());
            return Ok(());
        }

        let row = self
            .selected_server()
            .filter(|row| row.origin == ServerOrigin::Workspace)
            .ok_or("Select a plugin, or one of your own servers.")?;
        self.ask_to_remove_server(row.clone());
        Ok(())
    }
}
